package analysis

import (
	"loadgen/internal/load"
	"loadgen/pkg/metrics"
)

// Beside a limit, a little time decides many requests. So where a figure rests on an SLO, it is the
// lead in time that another cause has to explain.

// latencyLead returns the winner's widest lead in a mean latency. Levels at two loads that both meet an SLO
// have like latencies however far apart the loads are, so their targets are compared where both were measured.
func (c Contest) latencyLead() float64 {
	lead := c.Winner.meanLatencies().leadOver(c.Loser.meanLatencies())
	if c.Winner.Load == c.Loser.Load {
		return lead
	}
	return max(lead, ByLoad(c.Winner.sweepLevels()).LeadOver(ByLoad(c.Loser.sweepLevels())))
}

// sweepLevels returns the levels of the target that have this one's lengths.
func (l *Level) sweepLevels() (levels []*Level) {
	for _, other := range l.Of.Levels {
		if other.Load.Lengths() == l.Load.Lengths() {
			levels = append(levels, other)
		}
	}
	return levels
}

// LatenciesByLoad holds the mean latencies of some levels, by their load.
type LatenciesByLoad map[load.Level]meanLatencies

// ByLoad returns the mean latencies of the levels.
func ByLoad(levels []*Level) LatenciesByLoad {
	all := LatenciesByLoad{}
	for _, l := range levels {
		all[l.Load] = l.meanLatencies()
	}
	return all
}

// LeadOver returns the most times that any of the others is longer at the same load, and at least 1.
func (l LatenciesByLoad) LeadOver(others LatenciesByLoad) float64 {
	lead := 1.0
	for at, own := range l {
		lead = max(lead, own.leadOver(others[at]))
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
