package analysis_test

import (
	"math"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func TestAStreamLeftOpenIsNoLoad(t *testing.T) {
	records := testkit.Repeat(40, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i/2)*400*ms, 10*ms, 10*ms, 10)
		r.End = 400 * ms
		return r
	})
	l := judged(t, "concurrency: 2", records)
	if math.Abs(*l.MeanConcurrency-0.5) > 0.03 || !l.Warned(analysis.LowConcurrency) {
		t.Errorf("%.2f in flight, want 0.5; the warnings are %v", *l.MeanConcurrency, l.Warnings)
	}
	wantDoubt(t, l, true, map[string]bool{"ttft.p50": true, "requests_per_s": false})
	wantDoubt(t, l, false, map[string]bool{"ttft.p50": false, "requests_per_s": true})
}

func TestOneSlowSuccessExcusesNoHang(t *testing.T) {
	records := serial(40, nil)
	hung := testkit.Failure(0, "silent")
	hung.End = 8 * time.Second
	records = append(records, hung, testkit.Success(0, 5*time.Second, ms, 10))
	if l := judged(t, "concurrency: 3", records); !l.Warned(analysis.HungRequests) {
		t.Errorf("the warnings are %v", l.Warnings)
	}
}

func TestAStreamThatBrokeOffHasAnEndlessGap(t *testing.T) {
	l := judged(t, "concurrency: 1", serial(25, func(i int, r *metrics.Record) {
		if i == 0 {
			r.Status = "timeout"
		}
	}))
	for name, want := range map[string]float64{"tbt.max": math.Inf(1), "tbt.p99": 10} {
		figure, err := analysis.FigureNamed(name)
		testkit.Must(t, err)
		if got, _ := figure.Felt(&l.Stats); got != want {
			t.Errorf("%s is felt as %v, want %v", name, got, want)
		}
	}
}

func TestRepliesCutWithABareDoneMayBeFailures(t *testing.T) {
	l := judged(t, "concurrency: 1\nignore_eos: false", serial(16, func(i int, r *metrics.Record) {
		if i%8 == 0 {
			r.FinishReason = ""
			r.AskedOutputTokens = 20
		}
	}))
	testkit.Contains(t, l.Warnings[0].Message, "no finish reason")
	wantDoubt(t, l, true, map[string]bool{"error_rate": true, "attainment": true, "ttft.p50": false})
}

func TestALimitOnAPercentileOfGapsSharesTheirDoubt(t *testing.T) {
	inBursts := serial(4, func(_ int, r *metrics.Record) {
		for i := range r.Chunks {
			r.Chunks[i] = r.Chunks[min(i/4*4+3, 9)]
		}
		r.SharedStamps = 7
	})
	for limit, isDoubted := range map[string]bool{"5ms": true, "10s": false} {
		l := judged(t, "concurrency: 1\nslo: tbt.p50="+limit, inBursts)
		wantDoubt(t, l, true, map[string]bool{"attainment": isDoubted})
	}
}

func TestWhatCountsCannotAllBeTrue(t *testing.T) {
	const oneSlot = "concurrency: 1"
	cached := func(tokens int) []metrics.Record {
		return serial(4, func(_ int, r *metrics.Record) {
			r.CachedTokens = &tokens
			r.ReusableTokens = new(1000)
		})
	}
	lagging := hits(0, 0)
	lagging[rundir.Requests] = 1
	for _, j := range []judgement{
		{
			name: "misses that the counters call hits", scenario: oneSlot + "\nexpect_cache: miss",
			records: cached(0), events: evidence(hits(3968, 0), -1), invalid: codes(analysis.CacheUnconfirmed),
		},
		{
			name: "hits that the counters lack", scenario: oneSlot + "\nexpect_cache: hit",
			records: cached(992), events: evidence(hits(0, 0), -1), invalid: codes(analysis.CacheUnconfirmed),
		},
		{
			name: "the same with nothing declared", scenario: oneSlot,
			records: cached(992), events: evidence(hits(0, 0), -1), warnings: codes(analysis.CacheCountsDisagree),
		},
		{
			name: "counters of one tier", scenario: oneSlot + "\nexpect_cache: hit",
			records: cached(992), events: evidence(rundir.Sample{rundir.LocalTokens: 0}, -1),
		},
		{
			name: "counters that lag", scenario: oneSlot + "\nexpect_cache: hit",
			records: cached(992), events: evidence(lagging, -1),
		},
		{
			name: "texts of many sizes with one length", scenario: oneSlot,
			records: serial(4, func(i int, r *metrics.Record) {
				r.AskedPromptTokens = 0
				r.LeastPromptTokens = 400 + 100*i
			}),
			warnings: codes(analysis.PromptLength), says: "had 1000 tokens each",
		},
	} {
		j.check(t)
	}
}
