package analysis_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func judged(t *testing.T, scenario string, records []metrics.Record, events ...rundir.Event) *analysis.Level {
	b := testkit.NewRunBuilder(t, scenario)
	b.Cell(metrics.Cell{}, records, events...)
	return b.Results().Levels[0]
}

// wantDoubt fails unless a verdict on each figure is doubted, or is not, as wanted.
func wantDoubt(t *testing.T, l *analysis.Level, seemsGood bool, want map[string]bool) {
	t.Helper()
	for name, isDoubted := range want {
		figure, err := analysis.FigureNamed(name)
		testkit.Must(t, err)
		if doubt := l.DoubtOfVerdict(figure, seemsGood); (doubt != "") != isDoubted {
			t.Errorf("%s: the doubt is %q; the warnings are %v", name, doubt, l.Warnings)
		}
	}
}

// served returns requests that were due at the given times, at a server that prefills 20 a second. The
// client sends nothing during the stall.
func served(due []time.Duration, stall metrics.Window) []metrics.Record {
	var free time.Duration
	return testkit.Repeat(len(due), func(i int) metrics.Record {
		sent := due[i]
		if sent >= stall.Start && sent < stall.End {
			sent = stall.End
		}
		free = max(free, sent) + 50*ms
		r := testkit.Success(sent, free-sent, ms, 2)
		r.Due = due[i]
		return r
	})
}

func evenly(n int, gap time.Duration) (due []time.Duration) {
	for i := range n {
		due = append(due, time.Duration(i)*gap)
	}
	return due
}

func atRandom(random *rand.Rand, n int, span time.Duration) (due []time.Duration) {
	for range n {
		due = append(due, time.Duration(random.Int64N(int64(span))))
	}
	slices.Sort(due)
	return due
}

func TestChanceIsNoBacklog(t *testing.T) {
	found := 0
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		if l := judged(t, "rate: 16", served(atRandom(random, 48, 3*time.Second), metrics.Window{})); l.Saturated() {
			t.Errorf("seed %d: at 80%% of the capacity: %v", seed, l.Warnings)
		}
		if judged(t, "rate: 30", served(atRandom(random, 90, 3*time.Second), metrics.Window{})).Saturated() {
			found++
		}
	}
	if found < 30 {
		t.Errorf("at 150%% of the capacity, only %d of 30 levels had a backlog", found)
	}
}

func TestABacklogInThePace(t *testing.T) {
	longer := testkit.Repeat(60, func(i int) metrics.Record {
		return testkit.Success(time.Duration(i)*100*ms, 20*ms, 20*ms, 5+i)
	})
	if l := judged(t, "rate: 10", longer); l.Backlog != analysis.Steady {
		t.Errorf("replies that only get longer: %v", l.Warnings)
	}
	slower := testkit.Repeat(600, func(i int) metrics.Record {
		return testkit.Success(time.Duration(i)*100*ms, 20*ms, time.Duration(10+i)*ms/2, 20)
	})
	wantDoubt(t, judged(t, "rate: 10", slower), true, map[string]bool{"tpot.p50": true, "tbt.p50": true})
	queued := served(evenly(600, 40*ms), metrics.Window{})
	wantDoubt(t, judged(t, "rate: 25", queued), true, map[string]bool{"ttft.p50": true, "tpot.p50": false})
}

func TestChanceAtTheEdgesIsAShortWindow(t *testing.T) {
	// Six requests of 4 s come just before the window closes, and none just before it opens.
	due := append(evenly(24, time.Second), evenly(6, 500*ms)...)
	records := testkit.Repeat(30, func(i int) metrics.Record {
		return testkit.Success(due[i]+5*time.Second+time.Duration(i/24)*27*time.Second, 250*ms, 250*ms, 16)
	})
	window := rundir.Event{Kind: rundir.Window, Window: &metrics.Window{Start: 5 * time.Second, End: 35 * time.Second}}
	l := judged(t, "rate: 1", records, window)
	if !slices.Equal(testkit.Codes(l.Warnings), codes(analysis.ShortWindow)) {
		t.Errorf("the warnings are %v", l.Warnings)
	}
	wantDoubt(t, l, true, map[string]bool{"requests_per_s": true, "ttft.p50": false})
}

func TestTheQueueAfterAStallIsTheClients(t *testing.T) {
	const scenario = "rate: 19\narrival: constant\nslo: ttft=200ms"
	records := served(evenly(200, time.Second/19), metrics.Window{Start: time.Second, End: 1600 * ms})
	want := map[string]bool{"ttft.p50": true, "attainment": true}
	wantDoubt(t, judged(t, scenario, records), false, want)
	for i := range 38 {
		records[i].Phase = metrics.Warmup
	}
	wantDoubt(t, judged(t, scenario, records), false, want)
}

func TestRefusalsOfABurstAreTheClients(t *testing.T) {
	refused := func(stall time.Duration, first, count int) *analysis.Level {
		records := served(evenly(100, 200*ms), metrics.Window{Start: 2 * time.Second, End: 2*time.Second + stall})
		for i := first; i < first+count; i++ {
			due := records[i].Due
			records[i] = testkit.Failure(records[i].Sent, "HTTP 429")
			records[i].Due = due
		}
		return judged(t, "rate: 5\narrival: constant", records)
	}
	wantDoubt(t, refused(time.Second, 12, 3), false, map[string]bool{"error_rate": true})
	wantDoubt(t, refused(time.Second, 60, 3), false, map[string]bool{"error_rate": false})
	if refused(2*time.Second, 12, 8).IsServersFault() || !refused(2*time.Second, 60, 8).IsServersFault() {
		t.Error("too many failures are the server's fault if, and only if, they came long after the stall")
	}
}
