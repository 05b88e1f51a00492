package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
)

var (
	tokensAxis    = chart.Axis{Label: "output tokens/s", Linear: true}
	userSpeedAxis = chart.Axis{Label: "tokens/s for one user (1 / median TPOT)", Linear: true}
)

var latencyTitles = map[*analysis.Latency]string{
	analysis.TTFT: "Time to first token",
	analysis.TPOT: "Time per output token",
	analysis.TBT:  "Time between tokens",
	analysis.E2E:  "Time to the end of a reply",
}

// mostOpenClasses is how many classes show their charts without a click.
const mostOpenClasses = 2

// loadGalleries draws the levels against their load, and then each class of them. One point makes no curve.
func loadGalleries(f *compare.Findings, sides []compare.Side) []page.Gallery {
	c := curvesOf(sides, f.Ranking)
	if !slices.ContainsFunc(c.all, curve.hasCourse) {
		return nil
	}
	whole := page.Gallery{Title: "Against " + c.against, Notes: c.notes()}
	if len(c.all) == 1 {
		whole.Draw(c.throughputChart())
		whole.Draw(c.latencyCharts()...)
	} else {
		// Targets that are set side by side differ most in how soon they answer.
		whole.Draw(c.latencyCharts()...)
		whole.Draw(c.throughputChart(), c.goodputChart())
	}
	whole.Draw(c.attainmentChart(), c.taskChart())
	// A frontier shows the same trade-off.
	if len(groupsWithFrontier(f)) == 0 {
		whole.Draw(c.tradeOffChart())
	}
	galleries := []page.Gallery{whole}
	for i, name := range firstOf(classNames(sides), mostClasses) {
		own := c.ofClass(name)
		gallery := page.Gallery{Title: "Class " + name + ", against " + c.against}
		gallery.Folded = i >= mostOpenClasses
		gallery.Draw(own.latencyCharts()...)
		if len(own.all) > 1 {
			gallery.Draw(own.throughputChart(), own.attainmentChart())
		}
		galleries = append(galleries, gallery)
	}
	return galleries
}

func classNames(sides []compare.Side) (names []string) {
	for _, side := range sides {
		for _, class := range side.Target.Classes {
			if name := class.Settings.Class.Name; !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// notes explains the error bars, or their lack, and owns up to any curves that are left out.
func (c curves) notes() []string {
	notes := []string{"A level that was measured once has no error bar; --repeats 5 gives it one."}
	if slices.ContainsFunc(c.levels(), func(l *analysis.Level) bool { return len(c.spreads[l]) > 1 }) {
		notes = []string{"Error bars are 95% intervals over rounds, or else repeats; a p99 has none. " +
			"A point pools all of their requests, and so may lie off the middle of its bar."}
	}
	room := fmt.Sprintf("The charts have room for %d of %d curves", len(c.all), len(c.all)+c.leftOut)
	if c.areBest {
		notes = append(notes, room+": those that rank highest.")
	} else if c.leftOut > 0 {
		notes = append(notes, room+", taken at even steps.")
	}
	return notes
}

// A line is a figure that is drawn for each curve. Its kind tells it from the chart's other lines.
type line struct {
	kind   string
	figure *analysis.Figure
}

// series draws the first line solid, and any other dashed. The lines of a lone curve differ in colour too.
func (c curves) series(scale float64, lines ...line) (all []chart.Series) {
	for group, curve := range c.all {
		for i, line := range lines {
			s := chart.Series{Name: curve.name, Kind: line.kind, Group: group, Dashed: i > 0}
			if len(c.all) == 1 {
				s.Name = ""
				s.Group = i
			}
			for _, l := range curve.levels {
				point, exists := pointOf(l, line.figure, c.spreads[l])
				if !exists {
					point.Y = math.NaN() // a line across the level would stand for a value
				}
				point.X = c.position(l)
				s.Points = append(s.Points, scaled(point, scale))
			}
			all = append(all, s)
		}
	}
	return all
}

// latencyCharts gives a median and its tail one chart, unless that would make a thicket of lines.
func (c curves) latencyCharts() (charts []chart.Chart) {
	both := []string{"p50", "p99"}
	ofPace, ofGaps := both, both
	if len(c.all) == 1 {
		charts = append(charts, c.latencyChart(analysis.TTFT, both...))
	} else {
		charts = append(charts, c.latencyChart(analysis.TTFT, "p50"), c.latencyChart(analysis.TTFT, "p99"))
		ofPace, ofGaps = []string{"p50"}, []string{"p99"}
	}
	charts = append(charts, c.latencyChart(analysis.TPOT, ofPace...), c.latencyChart(analysis.TBT, ofGaps...))
	if whole := c.latencyChart(analysis.E2E, ofPace...); whole.Rules != nil {
		charts = append(charts, whole)
	}
	return charts
}

// latencyChart draws statistics of a latency, with the SLO's limits on it.
func (c curves) latencyChart(latency *analysis.Latency, statistics ...string) chart.Lines {
	drawn := chart.Lines{Title: latencyTitles[latency], X: c.axis}
	var lines []line
	var longest float64
	for _, statistic := range statistics {
		figure := figureNamed(latency.Name + "." + statistic)
		lines = append(lines, line{statistic, figure})
		longest = max(longest, c.highest(figure))
	}
	if len(lines) == 1 {
		drawn.Title += ", " + strings.Replace(statistics[0], "p50", "median", 1)
		lines[0].kind = ""
	}
	unit, scale := timeUnit(longest)
	drawn.Y = chart.Axis{Label: latency.Label + " (" + unit + ")"}
	drawn.Series = c.series(scale, lines...)
	drawn.Rules = limitsOn(c.levels(), latency, scale)
	drawn.Events = c.failures()
	drawn.Caption = words(c.describeMereMaxima(lines), describeLag(c.levels(), latency))
	return drawn
}

// failures marks the levels at which nothing succeeded. They have no latency, and would drop off its chart unseen.
func (c curves) failures() (events []chart.Rule) {
	for _, l := range c.levels() {
		if l.Requests.OK == 0 && l.Requests.Failed > 0 {
			events = append(events, chart.Rule{Name: "all failed", At: c.position(l)})
		}
	}
	if len(c.all) > 1 {
		for i := range events {
			events[i].Name = "all failed on a curve"
		}
	}
	slices.SortFunc(events, func(a, b chart.Rule) int { return cmp.Compare(a.At, b.At) })
	return slices.Compact(events)
}

// describeMereMaxima says on the page what only a tip would, since a tip is not printed.
func (c curves) describeMereMaxima(lines []line) string {
	levels := c.levels()
	count := 0
	for _, l := range levels {
		if slices.ContainsFunc(lines, func(one line) bool { return one.figure.IsMerelyMax(&l.Summary) }) {
			count++
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("At %d of %d levels, p99 is merely the maximum of few samples.", count, len(levels))
}

func (c curves) highest(figure *analysis.Figure) (most float64) {
	for _, l := range c.levels() {
		value, _ := figure.Of(&l.Stats)
		most = max(most, value)
	}
	return most
}

// withSLO returns the curves whose levels were held to an SLO. Goodput and attainment say nothing of the others.
func (c curves) withSLO() curves {
	c.all = slices.Clone(c.all)
	for i, curve := range c.all {
		c.all[i].levels = slices.DeleteFunc(slices.Clone(curve.levels), func(l *analysis.Level) bool {
			return !l.Of.HasSLO()
		})
	}
	return c
}

const goodputCaption = "Goodput counts only the requests that met the SLO."

// throughputChart adds a lone curve's goodput.
func (c curves) throughputChart() chart.Lines {
	drawn := chart.Lines{Title: "Throughput", X: c.axis, Y: tokensAxis}
	lines := []line{{figure: analysis.Throughput}}
	if len(c.all) == 1 && len(c.withSLO().levels()) == len(c.levels()) {
		drawn.Title = "Throughput and goodput"
		drawn.Caption = goodputCaption
		lines = []line{{"throughput", analysis.Throughput}, {"goodput", figureNamed("goodput_tokens_per_s")}}
	}
	drawn.Series = c.series(1, lines...)
	if best := c.best(); best != nil {
		drawn.Events = []chart.Rule{{Name: "best inside the SLO", At: c.position(best)}}
	}
	return drawn
}

// best returns the level that the answer names as the best inside the SLO, if the chart is of that one sweep.
func (c curves) best() *analysis.Level {
	levels := c.levels()
	if len(c.all) != 1 || !levels[0].Of.HasSLO() || levels[0].Of != levels[len(levels)-1].Of {
		return nil
	}
	t := levels[0].Of
	if len(t.Sweeps) != 1 {
		return nil
	}
	best, _ := t.Sweeps[0].Best(couldRunForGood)
	if t.Search != nil {
		best = nil
		if i := slices.IndexFunc(levels, func(l *analysis.Level) bool { return l.Best }); i >= 0 {
			best = levels[i]
		}
	}
	if !slices.Contains(levels, best) || best.DoubtOfVerdict(analysis.Attainment, true) != "" {
		return nil
	}
	return best
}

func (c curves) goodputChart() chart.Lines {
	return chart.Lines{
		Title:   "Goodput",
		Caption: goodputCaption,
		X:       c.axis,
		Y:       chart.Axis{Label: "good requests/s", Linear: true},
		Series:  c.withSLO().series(1, line{figure: analysis.Goodput}),
	}
}

// attainmentChart draws a lone curve's classes in its place, since each has to meet its own SLO.
func (c curves) attainmentChart() chart.Lines {
	drawn := chart.Lines{
		Title:  "Requests inside the SLO",
		X:      c.axis,
		Y:      chart.Axis{Label: "attainment (%)", Linear: true, End: 100},
		Series: c.withSLO().series(percentScale, line{figure: analysis.Attainment}),
	}
	judged := c.withSLO().levels()
	if len(c.all) == 1 && len(c.levels()[0].Classes) > 0 {
		drawn.Series = nil
		judged = nil
		for group, class := range firstOf(c.levels()[0].ClassLevels(), mostClasses) {
			own := c.ofClass(class.Part.Class).withSLO()
			judged = append(judged, own.levels()...)
			for _, s := range own.series(percentScale, line{figure: analysis.Attainment}) {
				s.Name = class.Part.Class
				s.Group = group
				drawn.Series = append(drawn.Series, s)
			}
		}
	}
	for _, l := range judged {
		wanted := l.Of.Settings.Attainment
		if rule := (chart.Rule{Name: "goal " + share(&wanted), At: 100 * wanted}); !slices.Contains(drawn.Rules, rule) {
			drawn.Rules = append(drawn.Rules, rule)
		}
	}
	return drawn
}

func (c curves) taskChart() chart.Lines {
	unit, scale := timeUnit(c.highest(analysis.TaskTimeMedian))
	return chart.Lines{
		Title:  "Time for a whole task, median",
		X:      c.axis,
		Y:      chart.Axis{Label: "task time (" + unit + ")"},
		Series: c.series(scale, line{figure: analysis.TaskTimeMedian}),
	}
}

func (c curves) tradeOffChart() chart.Lines {
	drawn := chart.Lines{
		Title:   "Throughput against one user's speed",
		Caption: "Each point is a level. Up and to the right is better.",
		X:       userSpeedAxis,
		Y:       tokensAxis,
		Hover:   chart.ByPoint,
	}
	for group, curve := range c.all {
		series := chart.Series{Name: curve.name, Group: group}
		for _, l := range curve.levels {
			speed := userSpeedOf(l)
			tokens, exists := analysis.Throughput.Of(&l.Stats)
			if speed == nil || !exists {
				continue
			}
			trust, why := trustIn(l, analysis.Throughput, analysis.TPOTMedian)
			tip := fmt.Sprintf("%s\n%s in all, %s for one user %s",
				l, analysis.Throughput.Unit.Format(tokens), number(speed), why)
			series.Points = append(series.Points, chart.Point{X: *speed, Y: tokens, Trust: trust, Tip: tip})
		}
		drawn.Series = append(drawn.Series, series)
	}
	return drawn
}
