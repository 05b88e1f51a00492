package metrics

import (
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRank(t *testing.T) {
	for _, tt := range []struct {
		p       float64
		n, want int
	}{
		{50, 1, 1}, {50, 2, 1}, {50, 3, 2}, {90, 16, 15}, {7, 100, 7}, {99, 100, 99}, {99, 101, 100},
		{99.9, 1000, 999}, {99.9, 1001, 1000}, {100, 9, 9}, {1e-9, 9, 1}, {99, 2_000_000_000, 1_980_000_000},
	} {
		if got := rank(tt.p, tt.n); got != tt.want {
			t.Errorf("rank(%v, %d) = %d, want %d", tt.p, tt.n, got, tt.want)
		}
	}
}

func TestDistribution(t *testing.T) {
	for _, want := range []Distribution{
		{N: 1, Mean: 1, Min: 1, P50: 1, P90: 1, P95: 1, P99: 1, Max: 1, MerelyMax: []string{"p50", "p90", "p95", "p99"}},
		{N: 16, Mean: 8.5, Std: math.Sqrt(21.25), Min: 1, P50: 8, P90: 15, P95: 16, P99: 16, Max: 16, MerelyMax: []string{"p95", "p99"}},
		{N: 10_000, Mean: 5000.5, Std: math.Sqrt(8333333.25), Min: 1, P50: 5000, P90: 9000, P95: 9500, P99: 9900, Max: 10_000},
	} {
		tally := tallyOf("", Window{})
		for i := range want.N {
			tally.Add(success(0, want.N-i))
		}
		if got := Summarize(tally).TTFT; !reflect.DeepEqual(got, &want) {
			t.Errorf("1 to %d:\n got %+v\nwant %+v", want.N, got, want)
		}
	}
}

func TestTBTIsWithinATenthOfAPercent(t *testing.T) {
	gap := rapid.Custom(func(t *rapid.T) time.Duration {
		return time.Duration(rapid.Int64Range(0, 1<<rapid.IntRange(1, 42).Draw(t, "bits")).Draw(t, "gap"))
	})
	rapid.Check(t, func(t *rapid.T) {
		gaps := rapid.SliceOfN(gap, 1, 300).Draw(t, "gaps")
		tallies := []*Tally{tallyOf("", Window{}), tallyOf("", Window{}), tallyOf("", Window{})}
		for i, gap := range gaps {
			tallies[i%2].Add(&Record{Phase: Measure, Status: OK, Chunks: []time.Duration{1, 1 + gap}})
		}
		got, want := Summarize(tallies...).TBT, exact(slices.Clone(gaps)).distribution()
		if got.N != want.N || got.Min != want.Min || got.Max != want.Max || !near(got.Mean, want.Mean) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		for _, pair := range [][2]float64{{got.P50, want.P50}, {got.P90, want.P90}, {got.P95, want.P95}, {got.P99, want.P99}} {
			if math.Abs(pair[0]-pair[1]) > pair[1]/1000 {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}
