package report

import (
	"fmt"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/report/chart"
	"loadgen/internal/support/units"
)

// trustIn says how far some of a level's figures can be relied on and, in brackets, why not further.
func trustIn(l *analysis.Level, figures ...*analysis.Figure) (chart.Trust, string) {
	if !l.Valid {
		return chart.Invalid, "(invalid)"
	}
	for _, figure := range figures {
		if doubt := l.Doubt(figure); doubt != "" {
			return chart.Doubted, "(in doubt: " + doubt + ")"
		}
		if figure.IsEstimated(&l.Stats) {
			return chart.Doubted, "(chunks counted as tokens)"
		}
	}
	if !l.Complete {
		return chart.Doubted, "(incomplete)"
	}
	return chart.Sound, ""
}

// nameWithTrust names a line that has no points which could be marked.
func nameWithTrust(name string, l *analysis.Level, figure *analysis.Figure) string {
	switch trust, _ := trustIn(l, figure); trust {
	case chart.Invalid:
		return name + " (invalid)"
	case chart.Doubted:
		return name + " (in doubt)"
	default:
		return name
	}
}

// pointOf returns one of a level's figures in its own unit, with no X. A tail gets no error bar: that of
// one repeat rests on a few requests, and is no estimate of the tail of all of them.
func pointOf(l *analysis.Level, figure *analysis.Figure, spread analysis.Spread) (chart.Point, bool) {
	value, exists := figure.Of(&l.Stats)
	point := chart.Point{Y: value, Tip: figure.Unit.Format(value)}
	if interval := spread.Interval(figure); interval != nil && !figure.IsTail() {
		point.Range = &chart.Range{Low: interval.Low, High: interval.High}
		brief := figure.Unit.FormatBriefly
		point.Tip += fmt.Sprintf(" (%s to %s)", brief(interval.Low), brief(interval.High))
	}
	if figure.IsMerelyMax(&l.Summary) {
		point.Tip += " (merely the maximum)"
	}
	var why string
	point.Trust, why = trustIn(l, figure)
	point.Tip = words(point.Tip, why)
	return point, exists
}

// percentScale is the share that one percent is.
const percentScale = 0.01

// scaled returns a point in a unit that is worth so many of its own.
func scaled(p chart.Point, scale float64) chart.Point {
	p.Y /= scale
	if p.Range != nil {
		p.Range = &chart.Range{Low: p.Range.Low / scale, High: p.Range.High / scale}
	}
	return p
}

// timeUnit returns the unit, and its milliseconds, that suits times up to the longest.
func timeUnit(longest float64) (name string, ms float64) {
	if longest >= 5000 {
		return "s", 1000
	}
	return "ms", 1
}

// limitsOn returns each limit that some level's SLO has on the latency.
func limitsOn(levels []*analysis.Level, latency *analysis.Latency, scale float64) (rules []chart.Rule) {
	for _, l := range levels {
		if len(l.Classes) > 0 {
			continue // each class has its own, on charts of its own
		}
		slo := l.Of.Settings.SLO
		for _, name := range slo.Names() {
			limit, _ := slo.Limit(name)
			rule := chart.Rule{Name: fmt.Sprintf("SLO %s=%v", name, limit), At: units.ToMillis(limit) / scale}
			if analysis.LatencyOfLimit(name) == latency && !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// describeLag warns if a latency could lie under its limit while requests miss that, or else returns "".
// The limits on TTFT and E2E count from when a request was due, and the latencies from when it was sent.
func describeLag(levels []*analysis.Level, latency *analysis.Latency) string {
	const noticeable = 0.1
	if latency != analysis.TTFT && latency != analysis.E2E {
		return ""
	}
	longest := 0.0
	for _, l := range levels {
		limit, isLimited := l.Of.Settings.SLO.Limit(latency.Name)
		if isLimited && l.Lag != nil && l.Lag.P99 > noticeable*units.ToMillis(limit) {
			longest = max(longest, l.Lag.P99)
		}
	}
	if longest == 0 {
		return ""
	}
	return "The SLO also counts the wait to be sent, which is not drawn. Its p99 reached " + units.Millis(longest) + "."
}

// figureNamed returns a figure that is known to exist.
func figureNamed(name string) *analysis.Figure {
	figure, err := analysis.FigureNamed(name)
	if err != nil {
		panic(err)
	}
	return figure
}
