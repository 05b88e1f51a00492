package analysis

import (
	"math"

	"loadgen/internal/load"
	"loadgen/pkg/metrics"
)

// Beside a limit, a little time decides many requests. So where a figure rests on an SLO, it is the
// lead in time that another cause has to explain.

// latencyLead returns the winner's widest lead in a mean latency. Levels at two loads that both meet an SLO
// have like latencies however far apart the loads are, so their whole sweeps are compared too.
func (c Contest) latencyLead() float64 {
	lead := c.Winner.meanLatencies().leadOver(c.Loser.meanLatencies())
	if c.Winner.Load == c.Loser.Load {
		return lead
	}
	winner := TimingsOf(c.Winner.Of.LevelsLike(c.Winner))
	loser := TimingsOf(c.Loser.Of.LevelsLike(c.Loser))
	return max(lead, winner.LeadOver(loser))
}

// Timings is how fast a server was at one level, or over the steps of a sweep or a search.
type Timings struct {
	// latencies leaves out all but the lightest of an open loop's steps, since near the server's
	// limit a little more work makes them many times longer. The rates speak for those steps.
	latencies map[load.Level]meanLatencies
	// mostRate is the highest request rate of an open loop. If isSaturated is set, the server could do no more.
	mostRate    float64
	isSaturated bool
}

// TimingsOf returns those of some levels.
func TimingsOf(levels []*Level) Timings {
	t := Timings{latencies: map[load.Level]meanLatencies{}}
	lightest := math.Inf(1)
	for _, l := range levels {
		lightest = min(lightest, l.Load.Value())
	}
	for _, l := range levels {
		isOpen := l.Load.Shape().Scheduled
		if !isOpen || l.Load.Value() == lightest {
			t.latencies[l.Load] = l.meanLatencies()
		}
		if isOpen {
			t.mostRate = max(t.mostRate, valueOr(l.RequestsPerSecond, 0))
			t.isSaturated = t.isSaturated || l.Saturated()
		}
	}
	return t
}

// LeadOver returns the most times that the other server was slower, at the same load or at its limit. It is at least 1.
func (t Timings) LeadOver(other Timings) float64 {
	lead := 1.0
	for at, own := range t.latencies {
		lead = max(lead, own.leadOver(other.latencies[at]))
	}
	if other.isSaturated && other.mostRate > 0 {
		lead = max(lead, t.mostRate/other.mostRate)
	}
	return lead
}

// meanLatencies are those that an SLO can limit. One that is not known is 0.
type meanLatencies [3]float64

func (s *Stats) meanLatencies() (means meanLatencies) {
	for i, d := range []*metrics.Distribution{s.TTFT, s.TPOT, s.E2E} {
		if d != nil {
			means[i] = d.Mean
		}
	}
	return means
}

func (m meanLatencies) leadOver(others meanLatencies) float64 {
	lead := 1.0
	for i, own := range m {
		if own > 0 {
			lead = max(lead, others[i]/own)
		}
	}
	return lead
}
