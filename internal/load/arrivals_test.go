package load

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"loadgen/pkg/workload"
)

func TestAWindowOffersExactlyItsRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.Float64Range(0.5, 500).Draw(t, "rate")
		seconds := rapid.Float64Range(2, 20).Draw(t, "seconds")
		shape := rapid.SampledFrom([]float64{0.001, 0.5, 1, math.Inf(1)}).Draw(t, "shape")
		mostTurns := rapid.IntRange(1, 4).Draw(t, "most turns")
		turns := func(index int) int { return 1 + index%mostTurns }
		at := exactArrivals(rate, rate*seconds, workload.Arrivals(1, shape, 1), turns)

		// The warm-up goes through the times first.
		_, _ = at(int(2 * rate * seconds))
		requests := 0
		var previous time.Duration
		for index := 0; float64(requests) < math.Round(rate*seconds); index++ {
			due, _ := at(index)
			if due < previous || due.Seconds() > seconds+float64(mostTurns)/rate {
				t.Fatalf("job %d is due at %v, after one at %v", index, due, previous)
			}
			previous = due
			requests += turns(index)
			if next, _ := at(index + 1); float64(requests) >= math.Round(rate*seconds) {
				if want := float64(requests) / rate; math.Abs(next.Seconds()-want) > 1e-6 {
					t.Fatalf("%d requests take %v, want %v s", requests, next, want)
				}
			}
		}
	})
}

func TestPoissonGapsStayPoisson(t *testing.T) {
	const requests = 10_000
	at := exactArrivals(100, requests, workload.Arrivals(1, 1, 1), func(int) int { return 1 })
	longer := 0
	for index := range requests {
		from, _ := at(index)
		if to, _ := at(index + 1); to-from > 10*time.Millisecond {
			longer++
		}
	}
	if share := float64(longer) / requests; math.Abs(share-1/math.E) > 0.02 {
		t.Errorf("%.3f of the gaps are above the mean, want 1/e", share)
	}
}
