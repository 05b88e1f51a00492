package report

import (
	"fmt"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
)

var (
	tokensAxis    = chart.Axis{Label: "output tokens/s", Linear: true}
	userSpeedAxis = chart.Axis{Label: "tokens/s for one user (1 / median TPOT)", Linear: true}
)

// loadCharts draws the figures of all levels against their load.
func loadCharts(sides []compare.Side) page.Section {
	// One point makes no curve.
	if len(sides) == 0 || len(sides) == 1 && len(sides[0].Target.Levels) == 1 {
		return page.Section{}
	}
	c := curvesOf(sides)
	hasSLO := slices.ContainsFunc(sides, func(s compare.Side) bool { return s.Target.SLO != "" })
	section := page.Section{Title: "Against " + c.against}
	if c.leftOut > 0 {
		section.Notes = []string{fmt.Sprintf("The charts have room for %d of %d curves, taken at even steps.",
			len(c.all), len(c.all)+c.leftOut)}
	}
	section.Draw(latencyChart(c, "Time to first token", analysis.TTFT))
	section.Draw(latencyChart(c, "Time between tokens", analysis.TBT, analysis.TPOT))
	section.Draw(throughputChart(c, hasSLO))
	section.Draw(chart.Lines{
		Title:   "Throughput against one user's speed",
		Caption: "Each point is a level. Up and to the right is better.",
		X:       userSpeedAxis,
		Y:       tokensAxis,
		Series:  c.series(userSpeedOf, line{y: throughputOf}),
	})
	return section
}

// timeUnit returns the unit, and its milliseconds, that suits times up to the longest.
func timeUnit(longest float64) (name string, ms float64) {
	if longest >= 5000 {
		return "s", 1000
	}
	return "ms", 1
}

// latencyChart draws a latency's p50 and p99, with the SLO's limits on it and on those alike.
func latencyChart(c curves, title string, latency *analysis.Latency, alike ...*analysis.Latency) chart.Lines {
	var longest float64
	for _, curve := range c.all {
		for _, l := range curve.levels {
			if d := latency.Of(&l.Summary); d != nil {
				longest = max(longest, d.P99)
			}
		}
	}
	unit, scale := timeUnit(longest)
	lineOf := func(statistic string) line {
		return line{statistic, func(l *analysis.Level) *float64 {
			if ms := latency.Statistic(&l.Summary, statistic); ms != nil {
				return new(*ms / scale)
			}
			return nil
		}}
	}
	return chart.Lines{
		Title:  title,
		X:      c.axis,
		Y:      chart.Axis{Label: latency.Label + " (" + unit + ")"},
		Series: c.series(c.position, lineOf("p50"), lineOf("p99")),
		Rules:  limitsOn(c, append(alike, latency), scale),
	}
}

// limitsOn returns each limit that some curve's SLO has on one of the latencies.
func limitsOn(c curves, latencies []*analysis.Latency, scale float64) (rules []chart.Rule) {
	for _, curve := range c.all {
		if len(curve.levels[0].Classes) > 0 {
			continue // each class has its own, on charts of its own
		}
		slo := curve.levels[0].Of.Settings.SLO
		for _, name := range slo.Names() {
			limit, _ := slo.Limit(name)
			rule := chart.Rule{Name: fmt.Sprintf("SLO %s=%v", name, limit), Y: units.ToMillis(limit) / scale}
			if slices.Contains(latencies, analysis.LatencyOfLimit(name)) && !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

func throughputChart(c curves, hasSLO bool) chart.Lines {
	drawn := chart.Lines{Title: "Throughput", X: c.axis, Y: tokensAxis}
	lines := []line{{"throughput", throughputOf}}
	if hasSLO {
		drawn.Title = "Throughput and goodput"
		drawn.Caption = "Goodput counts only the requests that met the SLO."
		lines = append(lines, line{"goodput", func(l *analysis.Level) *float64 { return l.GoodputTokensPerSecond }})
	}
	drawn.Series = c.series(c.position, lines...)
	return drawn
}

func throughputOf(l *analysis.Level) *float64 {
	if l.Requests.OK == 0 {
		return nil
	}
	return l.OutputTokensPerSecond
}

func userSpeedOf(l *analysis.Level) *float64 {
	if l.TPOT == nil || l.TPOT.P50 <= 0 {
		return nil
	}
	return new(1000 / l.TPOT.P50)
}
