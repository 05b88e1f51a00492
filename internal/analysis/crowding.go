package analysis

import "math"

// Crowding is how far a level's requests held each other up. It sets how much the length of replies can matter.
type Crowding struct {
	// startShare is the most of the server's time that went on what a reply costs whatever its length.
	startShare float64
	// queueOfTTFT and queueOfE2E are how much of those means may have gone on waiting for other replies to end.
	queueOfTTFT, queueOfE2E float64
	// queued and decoding are mean numbers of requests.
	queued, decoding float64
	// overload is the offered rate over the achieved one if a backlog kept growing, and otherwise 0.
	overload float64
}

// Worst returns the larger of each measure, for levels that are pooled.
func (c Crowding) Worst(other Crowding) Crowding {
	return Crowding{
		startShare:  max(c.startShare, other.startShare),
		queueOfTTFT: max(c.queueOfTTFT, other.queueOfTTFT),
		queueOfE2E:  max(c.queueOfE2E, other.queueOfE2E),
		queued:      max(c.queued, other.queued),
		decoding:    max(c.decoding, other.decoding),
		overload:    max(c.overload, other.overload),
	}
}

func (l *Level) crowding() Crowding {
	perMilli := valueOr(l.RequestsPerSecond, 0) / 1000
	if l.TTFT == nil || l.E2E == nil || l.TTFT.Mean == 0 || perMilli == 0 {
		return Crowding{}
	}
	queue := l.mostQueueMillis()
	c := Crowding{
		// The server can be starting a reply only while some request has no token yet.
		startShare:  min(perMilli*l.TTFT.Mean+l.stallShare(), 1),
		queueOfTTFT: min(queue/l.TTFT.Mean, 1),
		queueOfE2E:  min(queue/l.E2E.Mean, 1),
		queued:      perMilli * queue,
		decoding:    perMilli * l.decodeMillis(),
	}
	if l.Backlog == Growing {
		c.overload = max(valueOr(l.OfferedRate, 0) / *l.RequestsPerSecond, 1)
	}
	return c
}

func (s *Stats) decodeMillis() float64 { return s.E2E.Mean - s.TTFT.Mean }

// stallShare returns how much of a request went on gaps that were longer than usual.
func (s *Stats) stallShare() float64 {
	if s.TBT == nil || s.TBT.Mean <= s.TBT.P50 {
		return 0
	}
	return (1 - s.TBT.P50/s.TBT.Mean) * s.decodeMillis() / s.E2E.Mean
}

// mostQueueMillis returns how long requests may have queued on average. It takes the server's word if it gave any.
func (l *Level) mostQueueMillis() float64 {
	// TTFT is this long beside the rest of a reply once there are a quarter more requests than places.
	const leastOfDecoding = 0.25
	queue, isKnown := QueuePart.Of(&l.Stats)
	switch {
	case isKnown:
		return queue
	case l.TTFT.Mean < leastOfDecoding*l.decodeMillis():
		return 0
	case l.Load.Shape().Scheduled && l.Backlog != Growing:
		// A server that keeps up has a free place now and then.
		return l.TTFT.Mean - l.TTFT.Min
	}
	return l.TTFT.Mean
}

func (c Crowding) queues() bool {
	const leastShare = 0.1
	return c.queueOfTTFT >= leastShare
}

// queueLeft returns the share of the wait that would be left under the same arrivals, given the logarithm of how
// much less work each brought.
func (c Crowding) queueLeft(lessWork float64) float64 {
	if c.overload > 0 {
		// A backlog grows with the excess of the load over what the server can do.
		excess := c.overload*math.Exp(-lessWork) - 1
		if excess <= 0 {
			return 0
		}
		return excess / (c.overload - 1)
	}
	// In Sakasegawa's estimate for a queue with n places and the utilization u, the wait goes as
	// u^√(2n+2) / (1−u), and about u / (1−u) requests are waiting.
	return math.Exp(-lessWork*math.Sqrt(2*c.decoding+2)) / (1 + lessWork*c.queued)
}
