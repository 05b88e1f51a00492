package workload

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
)

func TestOpenLoop(t *testing.T) {
	steady := Schedule{At: every(40 * ms)}
	checkTimelines(t, []timelineCase{
		{name: "does not wait for replies", opts: Options{Pacer: steady, Measure: requests(3)}, want: "j0@0 j1@40 j2@80", took: 180 * ms},
		{
			name: "until the schedule ends",
			opts: Options{Pacer: Schedule{At: func(i int) (time.Duration, bool) { return 30 * ms, i < 2 }}, WarmupSource: named("w", -1)},
			want: "j0@30 j1@30", took: 130 * ms,
		},
		{
			name: "waiting under the limit is lag",
			opts: Options{Pacer: Schedule{At: every(40 * ms), MaxConcurrency: 1}, Measure: requests(3)},
			want: "j0@0 j1@40+60 j2@80+120", took: 300 * ms,
		},
		{
			name: "waiting too long is a timeout",
			opts: Options{Pacer: Schedule{At: every(40 * ms), MaxConcurrency: 1, MaxWait: 50 * ms}, Measure: requests(4)},
			want: "j0@0 @40+50!timeout j2@80+20 @120+50!timeout", took: 200 * ms,
		},
		{
			name: "timed", opts: Options{Pacer: steady, Warmup: lasting(30 * ms), Measure: lasting(80 * ms)},
			want: "warm:j0@0 j1@40 j2@80 cool:j3@120!cancelled cool:j4@160!cancelled", window: span{30 * ms, 110 * ms}, took: 180 * ms,
		},
		{
			name: "a quiet end of the window still counts",
			opts: Options{Pacer: Schedule{At: every(time.Hour)}, Measure: lasting(500 * ms)},
			want: "j0@0", window: span{0, 500 * ms}, took: 500 * ms,
		},
		{
			name:   "the backlog of a window is measured",
			opts:   Options{Pacer: Schedule{At: every(40 * ms), MaxConcurrency: 2}, Source: named("j", 5), Measure: lasting(130 * ms)},
			server: &fake{takes: times{"j4": time.Hour, "j2": 90 * ms}},
			want:   "j0@0 j1@40 j2@80+20 j3@120+20 cool:j4@160+30!cancelled", window: span{0, 130 * ms}, took: 240 * ms,
		},
		{
			name: "own warm-up by count",
			opts: Options{Pacer: steady, Warmup: requests(2), WarmupSource: named("w", -1), Measure: requests(2)},
			want: "warm:w0@0 warm:w1@40 j0@80 j1@120", took: 220 * ms,
		},
		{
			name: "own warm-up by time",
			opts: Options{Pacer: steady, Warmup: lasting(50 * ms), WarmupSource: named("w", -1), Measure: requests(2)},
			want: "warm:w0@0 warm:w1@40 j0@50 j1@90", took: 190 * ms,
		},
		{
			name: "own warm-up by count and time needs both",
			opts: Options{Pacer: steady, Warmup: Limit{Requests: 3, Duration: 50 * ms}, WarmupSource: named("w", -1), Measure: requests(1)},
			want: "warm:w0@0 warm:w1@40 warm:w2@80 j0@120", took: 220 * ms,
		},
		{
			name: "own warm-up until a reply",
			opts: Options{Pacer: steady, WarmupUntilReply: true, WarmupSource: named("w", -1), Measure: requests(1)},
			want: "warm:w0@0 warm:w1@40 warm:w2@80 j0@120", took: 220 * ms,
		},
		{
			name: "own warm-up runs out",
			opts: Options{Pacer: steady, Warmup: requests(9), WarmupSource: named("w", 1), Measure: requests(1)},
			want: "warm:w0@0 j0@40", took: 140 * ms,
		},
	})
}

func TestOpenLoopDoesNotDrift(t *testing.T) {
	jobs := named("j", -1)
	slowOnce := func(index int) Job {
		if index == 10 {
			time.Sleep(time.Second)
		}
		return jobs(index)
	}
	got := play(t, Options{Pacer: Schedule{At: Arrivals(3, math.Inf(1), 0)}, Source: slowOnce, Measure: requests(3001)}, 0)
	if last := got.records[3000]; last.Due != 1000*time.Second || last.Lag() != 0 {
		t.Errorf("the last request was due at %v with lag %v, want 1000s and 0", last.Due, last.Lag())
	}
	if late := got.records[10]; late.Lag() != 666666667 || late.Queue != 0 {
		t.Errorf("the late request has lag %v and queue %v, want 666.666667ms and 0", late.Lag(), late.Queue)
	}
}

func TestQueueExplainsLagUnderTheLimit(t *testing.T) {
	server := &fake{}
	got := play(t, Options{Senders: []Sender{server}, Pacer: Schedule{At: every(ms), MaxConcurrency: 4}, Measure: requests(40)}, 0)
	for i, r := range got.records {
		if want := time.Duration(i/4) * 96 * ms; r.Lag() != want || r.Queue != want {
			t.Errorf("request %d has lag %v and queue %v, want %v", i, r.Lag(), r.Queue, want)
		}
	}
	if server.peak != 4 {
		t.Errorf("peak %d, want 4", server.peak)
	}
}

func TestArrivalStatistics(t *testing.T) {
	for _, shape := range []float64{0.25, 1, 4, math.Inf(1)} {
		at, gaps := Arrivals(50, shape, 1), make([]float64, 50_000)
		last, _ := at(0)
		if last != 0 {
			t.Errorf("shape %v: the first arrival is at %v, want 0", shape, last)
		}
		for i := range gaps {
			next, ok := at(i + 1)
			if !ok || next < last {
				t.Fatalf("shape %v: arrival %d is %v, %v after %v", shape, i+1, next, ok, last)
			}
			gaps[i], last = (next - last).Seconds(), next
		}
		mean, sd := stat.MeanStdDev(gaps, nil)
		if cv := 1 / math.Sqrt(shape); math.Abs(mean*50-1) > 0.03 || math.Abs(sd/mean-cv) > 0.03*cv+1e-9 {
			t.Errorf("shape %v: mean gap %v with variation %v, want 0.02 with %v", shape, mean, sd/mean, cv)
		}
	}
}

func TestArrivalsDependOnlyOnSeedAndIndex(t *testing.T) {
	want, _ := Arrivals(5, 1, 7)(100)
	at := Arrivals(5, 1, 7)
	for _, before := range []int{3, 100, 500} {
		at(before)
		if got, _ := at(100); got != want {
			t.Errorf("arrival 100 after asking for %d = %v, want %v", before, got, want)
		}
	}
	if other, _ := Arrivals(5, 1, 8)(100); other == want {
		t.Errorf("seeds 7 and 8 both give %v", want)
	}
}

func TestImpossibleArrivals(t *testing.T) {
	for _, tt := range [][2]float64{{0, 1}, {-1, 1}, {1, 0}, {math.NaN(), 1}, {1, math.NaN()}, {1e-300, 1}} {
		if at, ok := Arrivals(tt[0], tt[1], 0)(1); ok {
			t.Errorf("rate %v and shape %v give an arrival at %v", tt[0], tt[1], at)
		}
	}
}
