package analysis_test

import (
	"fmt"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// inTurn returns requests of 10 tokens, each sent as the one before ends.
func inTurn(n int, times func(i int) (ttft, gap time.Duration)) []metrics.Record {
	var at time.Duration
	return testkit.Repeat(n, func(i int) metrics.Record {
		ttft, gap := times(i)
		r := testkit.Success(at, ttft, gap, 10)
		at += r.End
		return r
	})
}

func TestRepeatsThatAreFarApartAreMarked(t *testing.T) {
	even := func(n int, ttft, gap time.Duration) []metrics.Record {
		return inTurn(n, func(int) (time.Duration, time.Duration) { return ttft, gap })
	}
	withMisses := func(misses int) []metrics.Record {
		return inTurn(20, func(i int) (time.Duration, time.Duration) {
			if i < misses {
				return 600 * ms, 10 * ms
			}
			return 100 * ms, 10 * ms
		})
	}
	for name, c := range map[string]struct {
		first, second []metrics.Record
		ttft, tpot    bool
	}{
		"cold, then cached":      {even(20, 600*ms, 10*ms), even(20, 100*ms, 10*ms), true, false},
		"one request in each":    {even(1, 600*ms, 10*ms), even(1, 100*ms, 10*ms), true, false},
		"slower decoding":        {even(20, 100*ms, 10*ms), even(20, 100*ms, 60*ms), false, true},
		"30% either way":         {even(20, 70*ms, 7*ms), even(20, 130*ms, 13*ms), false, false},
		"a fast server's jitter": {even(20, 2*ms, ms), even(20, 12*ms, 3*ms), false, false},
		"a median that flips":    {withMisses(8), withMisses(12), false, false},
	} {
		for _, unit := range []string{"repeats", "rounds"} {
			b := testkit.NewRunBuilder(t, fmt.Sprintf("concurrency: 1\n%s: 2", unit))
			b.Cell(metrics.Cell{}, c.first)
			b.Cell(map[string]metrics.Cell{"repeats": {Repeat: 1}, "rounds": {Round: 1}}[unit], c.second)
			l := b.Results().Levels[0]
			isMarked := c.ttft || c.tpot
			if l.Warned(analysis.RepeatsDiffer) != isMarked || (l.Doubt(analysis.Throughput) != "") != isMarked ||
				(l.Doubt(analysis.TTFTMedian) != "") != c.ttft || (l.Doubt(analysis.TPOTMedian) != "") != c.tpot {
				t.Errorf("%s, in %s: got the warnings %v", name, unit, l.Warnings)
			}
		}
	}
}

func TestRepliesFromAGatewaysCacheAreMarked(t *testing.T) {
	// Of 20 replies, the last few come at once after a wait. The others take 100ms and then 20ms a token.
	replies := func(sudden int, wait time.Duration) []metrics.Record {
		records := inTurn(20, func(i int) (time.Duration, time.Duration) {
			if i < 20-sudden {
				return 100 * ms, 20 * ms
			}
			return wait, 0
		})
		for i := range records {
			records[i].ReusableTokens = nil
		}
		return records
	}
	for name, c := range map[string]struct {
		records []metrics.Record
		want    bool
	}{
		"some from a cache": {replies(6, 30*ms), true},
		"all from a cache":  {replies(20, 5*ms), true},
		"some held back":    {replies(6, 280*ms), false},
		"all held back":     {replies(20, 280*ms), false},
		"all streamed":      {replies(0, 0), false},
	} {
		b := testkit.NewRunBuilder(t, "concurrency: 1\ndataset: builtin:prompts.jsonl\nverbatim: true")
		b.Cell(metrics.Cell{}, c.records)
		l := b.Results().Levels[0]
		if l.Warned(analysis.CachedReplies) != c.want || (l.DoubtOfVerdict(analysis.Throughput, true) != "") != c.want {
			t.Errorf("%s: got the warnings %v", name, l.Warnings)
		}
	}
}

func TestAFewStallsAfterTheFirstChunkAreNoEarlyOpening(t *testing.T) {
	// Each reply has one chunk more than its tokens.
	for stalled, want := range map[int]bool{3: false, 20: true} {
		records := serial(20, nil)
		for i := range records {
			r := &records[i]
			r.Chunks = append([]time.Duration{r.Chunks[0] - 10*ms}, r.Chunks...)
			if i < stalled {
				r.Chunks[0] = 5 * ms
			}
		}
		b := testkit.NewRunBuilder(t, "concurrency: 1")
		b.Cell(metrics.Cell{}, records)
		if l := b.Results().Levels[0]; l.Warned(analysis.MiscountedTokens) != want {
			t.Errorf("%d stalled: got the warnings %v", stalled, l.Warnings)
		}
	}
}
