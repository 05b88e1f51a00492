package run

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"loadgen/internal/analysis"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
)

func TestTextUnderAChunkIsWarnedOfBeforeTheRun(t *testing.T) {
	for flags, want := range map[string]bool{
		"--sessions 2 --input-tokens 200 --expect-cache external":                  true,
		"--sessions 2 --input-tokens 1k,200 --expect-cache external":               true,
		"--prefix-tokens 200 --input-tokens 1k --expect-cache external":            true,
		"--sessions 2 --input-tokens 200 --expect-cache external --cache-chunk 16": false,
		"--sessions 2 --input-tokens 200 --expect-cache hit":                       false,
		"--sessions 2 --input-tokens 200":                                          false,
	} {
		setup, err := newFake(t).setUp(flags)
		testkit.Must(t, err)
		if got := slices.Contains(testkit.Codes(setup.warnings.unsaved), analysis.SmallWorkingSet); got != want {
			t.Errorf("%s: warned is %t, want %t", flags, got, want)
		}
	}
}

func TestTheCauseSaysWhatWouldHelp(t *testing.T) {
	for name, c := range map[string]struct {
		config      sim.Config
		keys        string
		says, omits string
	}{
		"missed alone": {sim.Default(), "concurrency: 1,4\nslo: ttft=1ms,e2e=1m", "misses the SLO's ttft, so", "ideal"},
		"too slow":     {sim.Default(), "concurrency: 4\nslo: ttft=1ms", "a lone request would need", "ideal"},
		"no room":      {withoutCache(), "concurrency: 4\nsessions: 8", "give the cache more room", "lone"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := machines{"default": {config: c.config}}.run(t, c.keys, "requests: 8\ninput_tokens: 4k\noutput_tokens: 2")
			got := f.Levels[len(f.Levels)-1].Bottleneck.Message
			if !strings.Contains(got, c.says) || strings.Contains(got, c.omits) {
				t.Errorf("%s: want %q and no %q in: %s", name, c.says, c.omits, got)
			}
		})
	}
}
