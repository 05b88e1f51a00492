package recovery

import (
	"math"
	"slices"
	"time"
)

// A baseline is how requests fared before a spike. The zero baseline is none, and leaves only the SLO to go by.
type baseline struct {
	requests []Request
	// wait and perToken are the most that still count as usual.
	wait, perToken time.Duration
}

func (b baseline) exists() bool { return len(b.requests) > 0 }

// Times this close to each other are alike, however short they are.
const (
	waitJitter = 10 * time.Millisecond
	paceJitter = 2 * time.Millisecond
)

// newBaseline says why some requests make none, or returns "" with it.
func newBaseline(requests []Request) (baseline, string) {
	successes := slices.DeleteFunc(slices.Clone(requests), hasFailed)
	switch {
	case len(requests) < fewest:
		return baseline{}, "too few requests came before it"
	case len(successes) < fewest || 2*len(successes) < len(requests):
		return baseline{}, "too many requests failed before it"
	case !isSteady(successes):
		return baseline{}, "the waits before it were not steady"
	}
	return baseline{
		requests: requests,
		wait:     alike(quantile(successes, waitOf, 0.9), waitJitter),
		perToken: alike(quantile(successes, paceOf, 0.9), paceJitter),
	}, ""
}

// alike returns the longest time that passes for the same as another.
func alike(d, jitter time.Duration) time.Duration { return d + max(d/4, jitter) }

// isSteady reports false if most of one half of the requests waited clearly longer than most of the other.
func isSteady(requests []Request) bool {
	exceeds := func(a, b []Request) bool {
		return quantile(a, waitOf, 0.25) > alike(quantile(b, waitOf, 0.75), waitJitter)
	}
	early, late := requests[:len(requests)/2], requests[len(requests)/2:]
	return !exceeds(early, late) && !exceeds(late, early)
}

func waitOf(r Request) time.Duration { return r.Wait }
func paceOf(r Request) time.Duration { return r.PerToken }
func hasFailed(r Request) bool       { return r.Failed }

func quantile(requests []Request, of func(Request) time.Duration, q float64) time.Duration {
	values := make([]time.Duration, len(requests))
	for i, r := range requests {
		values[i] = of(r)
	}
	slices.Sort(values)
	return values[min(int(q*float64(len(values))), len(values)-1)]
}

// isSlow reports whether a request failed, or was outside the SLO and beyond the usual.
func (b baseline) isSlow(r Request) bool {
	return r.Failed || !r.MetSLO && (!b.exists() || r.Wait > b.wait || r.PerToken > b.perToken)
}

// forRelapse returns the baseline with limits that random arrivals do not reach by themselves: twice its
// slowest request, and halfway to the spike's requests on a logarithmic scale.
func (b baseline) forRelapse(spike []Request) baseline {
	if !b.exists() {
		return b
	}
	usual := slices.DeleteFunc(slices.Clone(b.requests), hasFailed)
	raised := func(limit time.Duration, of func(Request) time.Duration) time.Duration {
		var halfway float64
		if len(spike) > 0 {
			halfway = math.Sqrt(float64(limit) * float64(quantile(spike, of, 0.9)))
		}
		return max(2*limit, 2*quantile(usual, of, 0.99), time.Duration(halfway))
	}
	return baseline{requests: b.requests, wait: raised(b.wait, waitOf), perToken: raised(b.perToken, paceOf)}
}

// clearedAt returns when a slow request stopped being held up.
func (b baseline) clearedAt(r Request) time.Duration {
	if b.exists() && !r.Failed && r.PerToken <= b.perToken {
		return r.Due + r.Wait
	}
	return r.End
}
