package analysis

import "math"

// Crowding is how far a level's requests waited for each other. It sets how much the length of replies can matter.
type Crowding struct {
	// Waiting is the mean number of requests that had no token yet, and Decoding that of the others.
	Waiting, Decoding float64
	// Queues is set if much of TTFT may have been spent waiting for other replies to end.
	Queues bool
	// Overload is the offered rate over the achieved one if a backlog kept growing, and otherwise 0.
	Overload float64
}

func (l *Level) crowding() Crowding {
	rate := valueOr(l.RequestsPerSecond, 0)
	if l.TTFT == nil || l.E2E == nil || rate == 0 {
		return Crowding{}
	}
	c := Crowding{
		Waiting:  rate * l.TTFT.Mean / 1000,
		Decoding: rate * (l.E2E.Mean - l.TTFT.Mean) / 1000,
		Queues:   l.mayQueue(),
	}
	if l.Backlog == Growing {
		c.Overload = max(valueOr(l.OfferedRate, 0)/rate, 1)
	}
	return c
}

// relief returns the logarithm of how many times shorter the waits of steady arrivals would be, given the logarithm
// of how much less work each brought. In Sakasegawa's estimate for a queue with c places and the utilization u,
// the wait goes as u^√(2c+2) / (1−u), and about u / (1−u) requests are waiting.
func (c Crowding) relief(lessWork float64) float64 {
	return lessWork*math.Sqrt(2*c.Decoding+2) + math.Log1p(lessWork*c.Waiting)
}

// mayQueue takes the server's word if it gave any. Otherwise it asks whether TTFT is long beside
// the rest of a reply, as it is once a quarter more requests are in flight than there are places.
func (s *Stats) mayQueue() bool {
	const leastOfTTFT, leastOfDecoding = 0.1, 0.25
	if queue, isKnown := QueuePart.Of(s); isKnown {
		return queue >= leastOfTTFT*s.TTFT.Mean
	}
	return s.TTFT.Mean >= leastOfDecoding*(s.E2E.Mean-s.TTFT.Mean)
}
