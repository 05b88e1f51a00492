package analysis

import "strconv"

// RestsOnTail reports whether the figure is a p99, or a p99 over its median.
func (f *Figure) RestsOnTail() bool { return f.IsTail() || f == TailRatio }

// Shoulder is for a figure that rests on a tail. It returns the figure with a lower percentile in the p99's
// place: the highest that one or two mishaps cannot move, or else the median.
func (f *Figure) Shoulder(s *Stats) (float64, bool) {
	const (
		leastShare = 0.02
		mishaps    = 3
	)
	latency := f.latency
	if f == TailRatio {
		latency = TTFT
	}
	d := latency.Of(&s.Summary)
	if d == nil {
		return 0, false
	}
	samples := mishaps
	if latency == TBT {
		// One stall is a long gap in every open stream.
		samples *= max(s.PeakConcurrency, 1)
	}
	beyond := min(max(float64(samples)/float64(d.N), leastShare), 0.5)
	// A percentile is the sample below those beyond it, so this one rests on the last of the mishaps.
	statistic := "p" + strconv.FormatFloat(100*(1-beyond)+0.01, 'f', 2, 64)
	value, exists := latencyFigure(latency, statistic, Figure{}).Of(s)
	if f == TailRatio {
		return value / d.P50, exists && d.P50 > 0
	}
	return value, exists
}
