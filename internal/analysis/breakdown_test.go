package analysis_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/cause"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// oneAtATime returns four warm-up requests with the given TTFT, and then eight measured ones of 100 ms.
func oneAtATime(warmup time.Duration) []metrics.Record {
	return testkit.Repeat(12, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i)*time.Second, 100*time.Millisecond, 10*time.Millisecond, 20)
		if i < 4 {
			r = testkit.Success(r.Sent, warmup, 10*time.Millisecond, 20)
			r.Phase = metrics.Warmup
		}
		return r
	})
}

func counted(requests, queue, prefill float64) rundir.Sample {
	return rundir.Sample{
		rundir.QueueCount: requests, rundir.QueueSeconds: queue,
		rundir.PrefillCount: requests, rundir.PrefillSeconds: prefill,
	}
}

func levelOf(t *testing.T, records []metrics.Record, evidence *rundir.Evidence) *analysis.Level {
	b := testkit.NewRunBuilder(t, "concurrency: 1\ninput_tokens: 1000\noutput_tokens: 20")
	b.Cell(metrics.Cell{}, records, rundir.Event{Kind: rundir.EvidenceGathered, Evidence: evidence})
	return b.Results().Levels[0]
}

func partsOf(l *analysis.Level) (text string) {
	for _, part := range []*analysis.Figure{
		analysis.QueuePart, analysis.KVLoadPart, analysis.PrefillPart, analysis.OtherPart,
	} {
		if ms, known := part.Of(&l.Stats); known {
			text += fmt.Sprintf("%.0f ", ms)
		} else {
			text += "? "
		}
	}
	return text + string(l.BreakdownSource)
}

func TestThePartsOfTTFT(t *testing.T) {
	const slow, usual = 700 * time.Millisecond, 100 * time.Millisecond
	timed := func(queue, prefill *time.Duration) []metrics.Record {
		records := oneAtATime(slow)
		for i := range records {
			records[i].ServerQueue = queue
			records[i].ServerPrefill = prefill
		}
		return records
	}
	ms := func(n time.Duration) *time.Duration { return new(n * time.Millisecond) }
	loaded := func(seconds float64) rundir.Sample {
		s := counted(12, 0.72, 0.36)
		s[rundir.ExternalTokens] = 9000
		s[rundir.KVLoadSeconds] = seconds
		return s
	}
	afterWarmup := []rundir.TimedSample{{}, {Sample: counted(2, 1.2, 0.1)}, {Sample: counted(5, 2.46, 0.23)}}
	for _, tt := range []struct {
		name    string
		records []metrics.Record
		totals  rundir.Sample
		series  []rundir.TimedSample
		want    string
	}{
		{"timings come before counters", timed(ms(20), ms(70)), counted(12, 1, 1), nil, "20 0 70 10 requests"},
		{"a server that times no queue", timed(nil, ms(70)), nil, nil, "? 0 70 30 requests"},
		{"times longer than ours", timed(ms(80), ms(70)), nil, nil, "? ? ? ? "},
		{"counters", oneAtATime(usual), counted(12, 0.72, 0.36), nil, "60 0 30 10 counters"},
		{"a slow warm-up is cut off", oneAtATime(slow), counted(12, 2.88, 0.44), afterWarmup, "60 0 30 10 counters"},
		{"or else nothing is known", oneAtATime(slow), counted(12, 2.88, 0.44), nil, "? ? ? ? "},
		{"other traffic", oneAtATime(usual), counted(20, 0.72, 0.36), nil, "? ? ? ? "},
		{"a timed load leaves the queue", oneAtATime(usual), loaded(0.6), nil, "10 50 30 10 counters"},
		{"a load that is not timed", oneAtATime(usual), loaded(0), nil, "60 ? 30 10 counters"},
		{"a silent server", oneAtATime(usual), nil, nil, "? ? ? ? "},
	} {
		l := levelOf(t, tt.records, &rundir.Evidence{Server: tt.totals, Series: tt.series})
		if got := partsOf(l); got != tt.want {
			t.Errorf("%s: the parts are %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestTTFTByHitAndMiss(t *testing.T) {
	records := testkit.Repeat(9, func(i int) metrics.Record {
		cached := []int{0, 400, 992}[i%3]
		r := testkit.Success(time.Duration(i)*2*time.Second, time.Duration(1000-cached)*time.Millisecond, 0, 1)
		r.CachedTokens = &cached
		r.ReusableTokens = new(1000)
		return r
	})
	l := levelOf(t, records, nil)
	if l.HitTTFT.N != 3 || l.HitTTFT.Max != 8 || l.MissTTFT.N != 3 || l.MissTTFT.Min != 1000 {
		t.Errorf("hits %+v and misses %+v; want 3 of 8 ms and 3 of 1 s, without the partial hits", l.HitTTFT, l.MissTTFT)
	}
}

func TestAWaitThatNoEvidenceExplainsIsUnknown(t *testing.T) {
	// Eight requests are sent at once, and answered one after another.
	records := testkit.Repeat(8, func(i int) metrics.Record {
		return testkit.Success(0, time.Duration(20+i*220)*time.Millisecond, 10*time.Millisecond, 20)
	})
	unsampled := counted(8, 6.1, 0.15)
	unsampled[rundir.Waiting] = 0
	for name, totals := range map[string]rundir.Sample{
		"turn on its metrics":    nil,
		"look at the gateway":    counted(8, 0.01, 0.15),
		"no page shows what for": counted(8, 6.1, 0.15),
		"too few samples":        unsampled,
	} {
		found := levelOf(t, records, &rundir.Evidence{Server: totals}).Bottleneck
		if found.Code != cause.Unknown {
			t.Errorf("%s: got %+v, want unknown", name, found)
		}
		testkit.Contains(t, found.Message, name)
	}
}

func TestAQueueAtOneWorkerPointsAtTheRouting(t *testing.T) {
	records := testkit.Repeat(8, func(i int) metrics.Record {
		return testkit.Success(0, time.Duration(20+i*220)*time.Millisecond, 10*time.Millisecond, 20)
	})
	totals := counted(8, 6.1, 0.15)
	totals[rundir.Running] = 1
	full := rundir.TimedSample{Sample: rundir.Sample{rundir.Running: 1, rundir.Waiting: 4}}
	found := levelOf(t, records, &rundir.Evidence{
		Server: totals,
		Series: []rundir.TimedSample{{}, full, full},
		Workers: []rundir.Worker{
			{Name: "idle", Scrapes: 3},
			{Name: "full", Sample: totals, Scrapes: 3, ScrapesWithQueue: 2},
		},
	}).Bottleneck
	if found.Code != cause.Slots {
		t.Errorf("got %+v, want slots", found)
	}
	testkit.Contains(t, found.Message, "since full had a queue")
}

func TestDraftsInRepliesGiveTheAcceptance(t *testing.T) {
	records := oneAtATime(time.Second)
	for i := range records {
		records[i].DraftedTokens = 16
		records[i].AcceptedTokens = 12
	}
	if got := levelOf(t, records, nil).Speculation; got == nil || *got.Acceptance != 0.75 || got.AcceptedLength != nil {
		t.Errorf("got %+v, want an acceptance of 0.75 and no length", got)
	}
}

func TestPromptsThatSlowNothingAreNoLimit(t *testing.T) {
	// Two requests are let in at a time. Each takes 100 ms to start, whatever the other does, and 30 ms more.
	records := testkit.Repeat(16, func(i int) metrics.Record {
		queue := time.Duration(i/2) * 130 * time.Millisecond
		r := testkit.Success(time.Duration(i%2)*time.Millisecond, queue+100*time.Millisecond, 5*time.Millisecond, 7)
		r.ServerQueue = &queue
		r.ServerPrefill = new(100 * time.Millisecond)
		return r
	})
	full := rundir.Sample{rundir.Running: 2, rundir.Waiting: 6, rundir.KVUsage: 0.1}
	evidence := &rundir.Evidence{Server: full, Series: []rundir.TimedSample{{}, {Sample: full}}}
	if found := levelOf(t, records, evidence).Bottleneck; found.Code != cause.Slots {
		t.Errorf("got %+v, want slots", found)
	}
}

func TestAServerThatTurnsLoadAwayIsNotSaidToHaveNoLimit(t *testing.T) {
	records := testkit.Repeat(20, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i)*time.Second, 300*time.Millisecond, 10*time.Millisecond, 2)
		if i%5 == 0 {
			r.Status = "http_error"
			r.Chunks = nil
		}
		return r
	})
	b := testkit.NewRunBuilder(t, "concurrency: 1\nmax_error_rate: 50%")
	b.Cell(metrics.Cell{}, records)
	found := b.Results().Levels[0].Bottleneck
	if found.Code != cause.Unknown {
		t.Errorf("got %+v", found)
	}
	testkit.Contains(t, found.Message, "20% of the requests failed")
}

func TestLongPromptsOnAnIdleServerAreNoLimit(t *testing.T) {
	for every, want := range map[time.Duration]cause.Code{time.Second: cause.None, 310 * time.Millisecond: cause.Prefill} {
		records := testkit.Repeat(8, func(i int) metrics.Record {
			r := testkit.Success(time.Duration(i)*every, 300*time.Millisecond, 10*time.Millisecond, 2)
			r.ServerPrefill = new(299 * time.Millisecond)
			return r
		})
		if found := levelOf(t, records, nil).Bottleneck; found.Code != want {
			t.Errorf("a request every %v: got %+v, want %s", every, found, want)
		}
	}
}

func TestADeviceThatWasSoonDoneIsNotTheCause(t *testing.T) {
	hit := testkit.Success(0, 2*time.Second, 10*time.Millisecond, 8)
	hit.CachedTokens = new(992)
	hit.ReusableTokens = new(1000)
	// It shows that computing the hit's last tokens takes next to no time.
	cold := testkit.Success(3*time.Second, 2*time.Second, 10*time.Millisecond, 8)
	cold.Phase = metrics.Populate
	cold.Session = new(0)
	totals := counted(1, 1.9, 0.09)
	totals[rundir.ExternalTokens] = 992
	for busy, isStorage := range map[time.Duration]bool{3 * time.Second: true, 100 * time.Millisecond: false} {
		device := &rundir.Device{ReadBytes: 1e9, BusyBytes: 1e9, Busy: busy}
		found := levelOf(t, []metrics.Record{hit, cold}, &rundir.Evidence{Server: totals, Device: device}).Bottleneck
		if (found.Code == cause.Storage) != isStorage {
			t.Errorf("a device that read for %v: got %+v", busy, found)
		}
	}
}

// The times are from vLLM on a CPU, whose steps nearly all held prompts and whose speed varied.
func TestStepsFullOfPromptsAreNotDecoding(t *testing.T) {
	var records []metrics.Record
	for _, r := range []struct{ together, sent, ttft, gap, prefill time.Duration }{
		{1, 0, 3292, 9526, 3212}, {3, 0, 12822, 12465, 9528}, {3, 0, 25289, 2929, 15600}, {1, 0, 28218, 9061, 15395},
		{1, 12823, 15396, 9064, 2927}, {3, 25289, 11994, 13937, 9062}, {3, 28220, 23008, 9749, 13940},
		{2, 37283, 23708, 11889, 9747}, {3, 51230, 21657, 8808, 11910}, {3, 60978, 20718, 3096, 8814},
	} {
		const ms = time.Millisecond
		record := testkit.Success(r.sent*ms, r.ttft*ms, r.gap*ms, 2)
		record.PromptTokens = new(600)
		record.ServerQueue = new(time.Duration)
		record.ServerPrefill = new(r.prefill * ms)
		records = append(records, slices.Repeat([]metrics.Record{record}, int(r.together))...)
	}
	if found := levelOf(t, records, nil).Bottleneck; found.Code != cause.Prefill {
		t.Errorf("got %+v, want prefill", found)
	}
}
