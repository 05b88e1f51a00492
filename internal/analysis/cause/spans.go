package cause

import (
	"cmp"
	"slices"
	"time"
)

// An occupancy is how some spans of time overlap.
type occupancy struct {
	// covered is the seconds in which any was open, sum the seconds of all of them,
	// and span those from the first to the last.
	covered, sum, span float64
	peak               int
}

// occupancyOf takes one span of each request.
func occupancyOf(requests []*request, span func(*request) (from, to time.Duration)) (o occupancy) {
	starts := make([]time.Duration, 0, len(requests))
	ends := make([]time.Duration, 0, len(requests))
	for _, r := range requests {
		if from, to := span(r); to > from {
			starts = append(starts, from)
			ends = append(ends, to)
			o.sum += (to - from).Seconds()
		}
	}
	if len(starts) == 0 {
		return o
	}
	slices.Sort(starts)
	slices.Sort(ends)
	o.span = (ends[len(ends)-1] - starts[0]).Seconds()
	o.covered = o.span
	ended := 0
	for i, start := range starts {
		for ends[ended] <= start {
			ended++
		}
		if i > 0 && ended == i {
			o.covered -= (start - ends[ended-1]).Seconds()
		}
		o.peak = max(o.peak, i+1-ended)
	}
	return o
}

// A burst is some prompts that were wholly computed within a known time.
type burst struct{ tokens, seconds float64 }

func (b burst) isFasterThan(other burst) bool {
	return b.tokens > 0 && b.seconds > 0 && (other.tokens == 0 || b.tokens*other.seconds > other.tokens*b.seconds)
}

// fastestBurst bounds a server's prefill speed from below. It looks at each prompt alone, and
// at the prompts answered since a moment at which none was waiting.
func fastestBurst(finished []*request, computed func(*request) float64) (fastest burst) {
	consider := func(b burst) {
		if b.isFasterThan(fastest) {
			fastest = b
		}
	}
	slices.SortFunc(finished, func(a, b *request) int { return cmp.Compare(a.sent, b.sent) })
	for rest := finished; len(rest) > 0; {
		began := rest[0].sent
		ended := rest[0].first
		size := 1
		for ; size < len(rest) && rest[size].sent < ended; size++ {
			ended = max(ended, rest[size].first)
		}
		together := rest[:size]
		rest = rest[size:]
		slices.SortFunc(together, func(a, b *request) int { return cmp.Compare(a.first, b.first) })
		tokens := 0.0
		for _, r := range together {
			tokens += computed(r)
			consider(burst{tokens, (r.first - began).Seconds()})
			consider(burst{computed(r), r.ttft()})
			consider(burst{computed(r), min(float64(r.prefill), r.ttft())})
		}
	}
	return fastest
}
