package analysis

import (
	"slices"
	"strconv"
	"strings"

	"loadgen/pkg/metrics"
)

// A Latency is one of a level's distributions.
type Latency struct {
	Name, Label string
	// Of returns nil if the level has no such latency.
	Of func(*metrics.Summary) *metrics.Distribution

	basis basis
}

// The latencies.
var (
	TTFT = &Latency{"ttft", "TTFT", func(s *metrics.Summary) *metrics.Distribution { return s.TTFT }, onFirstChunk}
	TBT  = &Latency{"tbt", "TBT", func(s *metrics.Summary) *metrics.Distribution { return s.TBT }, onGaps}
	TPOT = &Latency{"tpot", "TPOT", func(s *metrics.Summary) *metrics.Distribution { return s.TPOT }, onPace}
	E2E  = &Latency{"e2e", "E2E", func(s *metrics.Summary) *metrics.Distribution { return s.E2E }, onLastChunk}
	Lag  = &Latency{"lag", "lag", func(s *metrics.Summary) *metrics.Distribution { return s.Lag }, onLag}
)

// Latencies lists them all.
var Latencies = []*Latency{TTFT, TBT, TPOT, E2E, Lag}

func latencyNamed(name string) *Latency {
	for _, l := range Latencies {
		if l.Name == name {
			return l
		}
	}
	return nil
}

// Statistics lists those that a distribution holds ready.
var Statistics = []string{"mean", "p50", "p90", "p95", "p99", "max"}

// Statistic returns one of the Statistics, or nil if there is no such latency.
func (l *Latency) Statistic(s *metrics.Summary, name string) *float64 {
	d := l.Of(s)
	if d == nil {
		return nil
	}
	values := []float64{d.Mean, d.P50, d.P90, d.P95, d.P99, d.Max}
	return &values[slices.Index(Statistics, name)]
}

// latencyFigure completes a figure that is a statistic of a latency.
func latencyFigure(l *Latency, statistic string, f Figure) *Figure {
	f.Name = l.Name + "." + statistic
	f.Label = l.Label + " " + statistic
	f.Unit = Milliseconds
	f.basis = l.basis
	f.latency = l
	f.statistic = statistic
	f.value = func(s *Stats) *float64 {
		if slices.Contains(Statistics, statistic) {
			return l.Statistic(&s.Summary, statistic)
		}
		if v, exists := f.inMetrics().Of(s.tallies...); exists {
			return &v
		}
		return nil
	}
	return &f
}

// figures returns a figure for each of the Statistics.
func (l *Latency) figures() (all []*Figure) {
	for _, statistic := range Statistics {
		all = append(all, latencyFigure(l, statistic, Figure{}))
	}
	return all
}

// tailShare returns the share of a latency's samples that lie beyond its statistic. A
// mean counts as a high percentile, since a few long samples move it.
func (f *Figure) tailShare() float64 {
	percentile, err := strconv.ParseFloat(strings.TrimPrefix(f.statistic, "p"), 64)
	switch {
	case err == nil:
		return min(percentile, 100-percentile) / 100
	case f.statistic == "max":
		return 0
	}
	return 0.02
}

// inMetrics returns a latency's figure as package metrics knows it.
func (f *Figure) inMetrics() metrics.Figure {
	parsed, _ := metrics.ParseFigure(f.Name) // latencyFigure is given only valid names
	return parsed
}

// IsTail reports whether the figure is a p99, which one slow request can move.
func (f *Figure) IsTail() bool { return f.statistic == "p99" }

// IsMerelyMax reports whether the figure is a tail with too few samples to differ from the maximum.
func (f *Figure) IsMerelyMax(s *metrics.Summary) bool {
	if !f.IsTail() {
		return false
	}
	d := f.latency.Of(s)
	return d != nil && slices.Contains(d.MerelyMax, f.statistic)
}

// LatencyOfLimit returns the latency that one of an SLO's limits, such as "tbt.p95", is on.
func LatencyOfLimit(limit string) *Latency {
	name, _, _ := strings.Cut(limit, ".")
	return latencyNamed(name)
}

func basisOfSLO(slo metrics.SLO) (all basis) {
	for _, limit := range slo.Names() {
		all |= basisOfLimit(limit)
	}
	return all
}

func basisOfLimit(limit string) basis {
	if latency := LatencyOfLimit(limit); latency != TBT {
		return latency.basis
	}
	if strings.Contains(limit, ".") {
		return onLongestGaps | onGaps
	}
	return onLongestGaps
}

// leastTailOfGaps returns the smallest share of a request's gaps that lies beyond a percentile which the SLO limits.
func leastTailOfGaps(slo metrics.SLO) float64 {
	least := 1.0
	for _, limit := range slo.Names() {
		if _, statistic, isPercentile := strings.Cut(limit, "."); isPercentile {
			least = min(least, (&Figure{statistic: statistic}).tailShare())
		}
	}
	return least
}
