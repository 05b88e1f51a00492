package analysis_test

import (
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func TestLawsThatRecordsCanBreak(t *testing.T) {
	const oneSlot = "concurrency: 1"
	cached := func(tokens, reusable int) []metrics.Record {
		return serial(4, func(_ int, r *metrics.Record) {
			r.CachedTokens = &tokens
			r.ReusableTokens = &reusable
		})
	}
	for _, j := range []judgement{
		{
			name: "more cached than the prompt", scenario: oneSlot, records: cached(1984, 1000),
			warnings: codes(analysis.ImpossibleHits), says: "1984 tokens cached in a prompt of 1000",
		},
		{
			name: "more cached than was sent before", scenario: oneSlot + "\nexpect_cache: hit",
			records: cached(800, 400),
			invalid: codes(analysis.CacheUnconfirmed), warnings: codes(analysis.ImpossibleHits), says: "only 400",
		},
		{
			name: "a counter that counts each attempt", scenario: oneSlot + "\nexpect_cache: external",
			records: cached(992, 1000), events: evidence(hits(0, 8000), 0),
			invalid: codes(analysis.CacheUnconfirmed), warnings: codes(analysis.ImpossibleHits), says: "counted 8000",
		},
		{
			name: "a prompt from a file is cut", scenario: oneSlot,
			records: serial(4, func(_ int, r *metrics.Record) {
				r.AskedPromptTokens = 0
				r.LeastPromptTokens = 9000
			}),
			warnings: codes(analysis.PromptLength), says: "1000 for at least 9000",
		},
		{
			name: "usage below the chunks", scenario: oneSlot,
			records: serial(4, func(_ int, r *metrics.Record) {
				r.OutputTokens = 5
				r.AskedOutputTokens = 5
			}),
			warnings: codes(analysis.MiscountedTokens), says: "10 for 5",
		},
		{
			name: "a gateway's text before the first token", scenario: oneSlot,
			records: serial(4, func(_ int, r *metrics.Record) {
				r.Chunks = append([]time.Duration{5 * ms}, r.Chunks...)
			}),
			warnings: codes(analysis.MiscountedTokens), says: "TTFT is too low",
		},
		{
			name: "a prefill node's token long before the rest", scenario: oneSlot,
			records: serial(4, func(_ int, r *metrics.Record) { r.Chunks[0] = 5 * ms }),
		},
		{
			name: "a failure in the warm-up", scenario: oneSlot,
			records: serial(4, func(i int, r *metrics.Record) {
				if i == 0 {
					*r = testkit.Failure(0, "cold")
					r.Phase = metrics.Warmup
				}
			}),
			warnings: codes(analysis.UnmeasuredFailures), says: "1 http_error (cold)",
		},
		{
			name: "resends", scenario: oneSlot,
			records:  serial(10, func(i int, r *metrics.Record) { r.Resent = i%5 == 0 }),
			warnings: codes(analysis.Resends), says: "2 of 10",
		},
		{
			name: "a resend to a server that keeps no connection", scenario: oneSlot,
			records: serial(10, func(i int, r *metrics.Record) {
				r.Resent = i == 5
				r.Connect = time.Microsecond
				r.Due -= r.Connect
			}),
		},
		{
			name: "a quarter of the rate", scenario: "rate: 20\narrival: constant", records: serial(40, nil),
			warnings: codes(analysis.OfferedRate), says: "not the 156 that 20.0/s makes",
		},
		{
			name: "only first turns", scenario: oneSlot + "\nturns: 4",
			records: serial(16, func(_ int, r *metrics.Record) {
				r.Turn = new(0)
				r.Turns = 4
			}),
			warnings: codes(analysis.UnevenMix), says: "75% of them",
		},
	} {
		j.check(t)
	}
}

func TestHitsProveNothingIfPopulatingHitToo(t *testing.T) {
	for claimed, isValid := range map[int]bool{0: true, 999: false} {
		b := testkit.NewRunBuilder(t, "concurrency: 1\nsessions: 4\nexpect_cache: hit")
		b.Cell(metrics.Cell{}, serial(8, func(i int, r *metrics.Record) {
			r.Session = new(i % 4)
			r.ReusableTokens = new(1000)
			r.CachedTokens = new(999)
			if i < 4 {
				r.Phase = metrics.Populate
				r.CachedTokens = &claimed
			}
		}))
		if l := b.Results().Levels[0]; slices.Contains(testkit.Codes(l.Invalid), analysis.CacheUnconfirmed) == isValid {
			t.Errorf("with %d tokens cached while populating, the level is invalid for %v", claimed, l.Invalid)
		}
	}
}

// stalledLevel has 200 requests with a TTFT of 110 ms, of which so many left a second late.
func stalledLevel(t *testing.T, late int) *analysis.Level {
	b := testkit.NewRunBuilder(t, "rate: 5\narrival: constant\nslo: ttft=500ms")
	records := serial(200, func(i int, r *metrics.Record) {
		if i > 100 && i <= 100+late {
			r.Sent += time.Second
		}
	})
	stall := rundir.Health{Elapsed: 40 * time.Second, Stalls: 1, Stalled: time.Second, DelayMax: time.Second}
	b.Cell(metrics.Cell{}, records, health(stall)...)
	return b.Results().Levels[0]
}

func TestAStallTouchesOnlyTheFiguresThatItCanMove(t *testing.T) {
	l := stalledLevel(t, 5)
	note := l.Warnings[0]
	if note.Code != analysis.ClientBusy || note.Law != "blame_is_fair" {
		t.Fatalf("the first warning is %s, under the law %q", note.Code, note.Law)
	}
	for name, want := range map[string]bool{
		"ttft.p50": false, "ttft.p95": true, "slo_attainment": true, "output_tokens_per_s": false,
	} {
		figure, err := analysis.FigureNamed(name)
		testkit.Must(t, err)
		if isDoubted := l.Doubt(figure) != ""; isDoubted != want || slices.Contains(note.Touches, name) != want {
			t.Errorf("%s: doubted is %v, and the note touches %v", name, isDoubted, note.Touches)
		}
		if doubt := l.DoubtOfVerdict(figure, true); doubt != "" {
			t.Errorf("%s: a pass is doubted, though a stall can only do harm: %s", name, doubt)
		}
	}
}

func TestNoLevelIsTheBestOnAGoodputInDoubt(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1,1")
	b.Cell(metrics.Cell{Level: 0}, serial(4, nil))
	b.Cell(metrics.Cell{Level: 1}, testkit.Repeat(4, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i)*120*ms, 110*ms, 10*ms, 2)
		r.AskedOutputTokens = 10
		return r
	}))
	for _, l := range b.Results().Levels {
		if l.Best {
			t.Errorf("level %d is the best, though the faster one had short replies", l.Index)
		}
	}
}
