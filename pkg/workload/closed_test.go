package workload

import (
	"testing"

	"loadgen/pkg/stream"
)

func TestClosedLoop(t *testing.T) {
	checkTimelines(t, []timelineCase{
		{name: "by count", opts: Options{Pacer: Slots(2), Measure: requests(5)}, want: "j0@0 j1@0 j2@100 j3@100 j4@200", took: 300 * ms},
		{name: "more slots than requests", opts: Options{Pacer: Slots(8), Measure: requests(2)}, want: "j0@0 j1@0", took: 100 * ms},
		{name: "until the source ends", opts: Options{Pacer: Slots(2), Source: named("j", 3)}, want: "j0@0 j1@0 j2@100", took: 200 * ms},
		{
			name: "refills without waiting for the slowest", opts: Options{Pacer: Slots(2), Measure: requests(5)},
			server: &fake{takes: times{"j0": 1500 * ms}}, want: "j0@0 j1@0 j2@100 j3@200 j4@300", took: 1500 * ms,
		},
		{
			name: "connecting is lag, and a failure frees its slot", opts: Options{Pacer: Slots(1), Measure: requests(3)},
			server: &fake{connect: times{"j0": 7 * ms}, fails: map[string]stream.Status{"j1": stream.HTTPError}},
			want:   "j0@0+7 j1@107!http_error j2@207", took: 307 * ms,
		},
		{
			name: "warm-up comes on top and does not drain", opts: Options{Pacer: Slots(2), Warmup: requests(2), Measure: requests(2)},
			server: &fake{takes: times{"j0": 250 * ms}}, want: "warm:j0@0 warm:j1@0 j2@100 j3@200", took: 300 * ms,
		},
		{
			name: "warm-up with its own source",
			opts: Options{Pacer: Slots(1), Warmup: lasting(150 * ms), WarmupSource: named("w", -1), Measure: requests(2)},
			want: "warm:w0@0 warm:w1@100 j0@200 j1@300", took: 400 * ms,
		},
		{
			name: "warm-up source runs out",
			opts: Options{Pacer: Slots(1), Warmup: requests(5), WarmupSource: named("w", 1), Measure: requests(2)},
			want: "warm:w0@0 j0@100 j1@200", took: 300 * ms,
		},
		{
			name: "warm-up until a reply", opts: Options{Pacer: Slots(2), WarmupUntilReply: true, Measure: requests(1)},
			server: &fake{takes: times{"j0": 150 * ms}}, want: "warm:j0@0 warm:j1@0 j2@100", took: 200 * ms,
		},
		{
			name: "cooldown lasts until the measured requests end", opts: Options{Pacer: Slots(2), Measure: lasting(150 * ms)},
			server: &fake{takes: times{"j0": 350 * ms}},
			want:   "j0@0 j1@0 j2@100 cool:j3@200 cool:j4@300!cancelled", window: span{0, 150 * ms}, took: 350 * ms,
		},
		{
			name: "window after a timed warm-up", opts: Options{Pacer: Slots(1), Warmup: lasting(150 * ms), Measure: lasting(230 * ms)},
			want: "warm:j0@0 warm:j1@100 j2@200 j3@300 cool:j4@400!cancelled", window: span{150 * ms, 380 * ms}, took: 430 * ms,
		},
		{
			name: "window after a counted warm-up is half open",
			opts: Options{Pacer: Slots(1), Warmup: requests(1), Measure: lasting(200 * ms)},
			want: "warm:j0@0 j1@100 j2@200 cool:j3@300!cancelled", window: span{100 * ms, 300 * ms}, took: 350 * ms,
		},
		{
			name: "window cut short by the source", opts: Options{Pacer: Slots(1), Source: named("j", 2), Measure: lasting(900 * ms)},
			want: "j0@0 j1@100", window: span{0, 200 * ms}, took: 200 * ms,
		},
	})
}

func TestClosedLoopHoldsItsConcurrency(t *testing.T) {
	for _, n := range []int{1, 3, 64} {
		server := &fake{}
		got := play(t, Options{Senders: []Sender{server}, Pacer: Slots(n), Warmup: requests(n), Measure: requests(4 * n)}, 0)
		if server.peak != n || len(got.records) != 5*n || got.took != 500*ms {
			t.Errorf("%d slots: peak %d and %d requests in %v, want %d and %d in 500ms", n, server.peak, len(got.records), got.took, n, 5*n)
		}
	}
}

func TestWave(t *testing.T) {
	checkTimelines(t, []timelineCase{
		{
			name: "ignores the limits", opts: Options{Pacer: Wave(3), Warmup: requests(1), Measure: lasting(10 * ms)},
			want: "j0@0 j1@0 j2@0", took: 100 * ms,
		},
		{
			name: "waits for every connection", opts: Options{Pacer: Wave(3)},
			server: &fake{connect: times{"j1": 40 * ms, "j2": 10 * ms}}, want: "j0@40 j1@40 j2@40", took: 140 * ms,
		},
		{
			name: "a failed connection neither blocks it nor starts its window", opts: Options{Pacer: Wave(2)},
			server: &fake{connect: times{"j1": 40 * ms}, fails: map[string]stream.Status{"j0": stream.ConnectError}},
			want:   "j0@40!connect_error j1@40", took: 140 * ms,
		},
		{name: "a short source", opts: Options{Pacer: Wave(3), Source: named("j", 1)}, want: "j0@0", took: 100 * ms},
		{
			name: "later turns are not held", opts: Options{Pacer: Wave(2), Source: talks(2, 5*ms)},
			want: "a0@0 b0@0 a1@105 b1@105", took: 205 * ms,
		},
	})
}
