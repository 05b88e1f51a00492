package interop

import (
	"slices"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
)

func TestLlama(t *testing.T) {
	l := newLab(t, "llama")
	l.start(t, "llama")
	for _, api := range []string{"chat", "completions"} {
		t.Run(api, func(t *testing.T) {
			const sweep = "--concurrency 1-8 --requests 16 --input-tokens 2000 --output-tokens 16 --expect-cache miss"
			checkSweep(t, l.run(t, sweep+" --api "+api).Exits(0), 2000)
		})
	}
	t.Run("refusals", func(t *testing.T) {
		l.run(t, "--input-tokens 40000").Exits(2).Says("context of 8192")
		l.run(t, "--model other").Exits(2).Says(`no model "other"`, "tiny")
	})
	t.Run("sessions", func(t *testing.T) {
		const waves = "--sessions 2 --wave --concurrency 1 --repeats 2 " +
			"--input-tokens 2000 --output-tokens 8 --settle 0s"
		l.run(t, waves+" --expect-cache hit").Exits(0)
		level := l.run(t, waves+` --expect-cache hit --extra-body {"cache_prompt":false}`).Exits(4).Levels()[0]
		if !slices.Contains(testkit.Codes(level.Invalid), analysis.CacheMismatch) {
			t.Errorf("with the cache off, the reasons are %v", level.Invalid)
		}
	})
	l.checkTraffic(t,
		"--rate 2,5 --duration 4s --input-tokens 200 --output-tokens 16",
		"--input-tokens 1000 --output-tokens 16",
		"--requests 12 --input-tokens 2000 --output-tokens 8")
}
