package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/collect"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
)

// A closeUp is a level that gets charts of its own.
type closeUp struct {
	name  string
	group int
	level *analysis.Level
}

func levelName(l *analysis.Level) string {
	name := l.Load.String()
	if len(groupsOf(l.Of)) > 1 {
		name += " (" + l.Load.Lengths() + ")"
	}
	return name
}

// evenly picks at most n items, the last among them.
func evenly[T any](items []T, n int) (picked []T) {
	for i := range min(n, len(items)) {
		picked = append(picked, items[(i+1)*len(items)/min(n, len(items))-1])
	}
	return picked
}

// closeUps picks each target's best level and its heaviest; with several targets, only the heaviest.
func closeUps(arms []compare.Arm) (all []closeUp) {
	for group, a := range arms {
		heaviest := a.Target.Levels[0]
		for _, l := range a.Target.Levels {
			if l.Load.Load() >= heaviest.Load.Load() {
				heaviest = l
			}
		}
		for _, l := range a.Target.Levels {
			if l == heaviest || l.Best && len(arms) == 1 {
				all = append(all, closeUp{words(a.Name, levelName(l)), group, l})
			}
		}
	}
	return evenly(all, 6)
}

func detailFigures(arms []compare.Arm) []page.Section {
	if len(arms) == 0 {
		return nil
	}
	requests := page.Section{Title: "Request by request"}
	for _, lines := range distributions(arms) {
		requests.Draw(lines)
	}
	for _, c := range closeUps(arms) {
		requests.Draw(timeline(c))
	}
	return []page.Section{requests, evidenceFigures(closeUps(arms))}
}

// distributions overlays one target's levels, or several targets at each of a few levels.
func distributions(arms []compare.Arm) (charts []chart.Lines) {
	if len(arms) == 1 {
		var shown []closeUp
		for group, l := range evenly(arms[0].Target.Levels, 7) {
			shown = append(shown, closeUp{levelName(l), group, l})
		}
		return []chart.Lines{distribution("TTFT distribution", shown)}
	}
	for _, l := range evenly(arms[0].Target.Levels, 4) {
		var shown []closeUp
		for group, a := range arms {
			if match := a.Target.Match(l); match != nil {
				shown = append(shown, closeUp{a.Name, group, match})
			}
		}
		charts = append(charts, distribution("TTFT distribution, "+levelName(l), shown))
	}
	return charts
}

func distribution(title string, levels []closeUp) chart.Lines {
	var longest float64
	for _, c := range levels {
		if c.level.TTFT != nil {
			longest = max(longest, c.level.TTFT.Max)
		}
	}
	unit, scale := timeUnit(longest)
	lines := chart.Lines{Title: title, X: chart.Axis{Label: "TTFT (" + unit + ")"}, Y: chart.Axis{Label: "requests at or below (%)", Linear: true}}
	for _, c := range levels {
		values, s := c.level.TTFTs(), chart.Series{Name: c.name, Group: c.group, Plain: true}
		steps := min(len(values), 200)
		for i := range steps {
			x := float64(values[(i+1)*len(values)/steps-1]) / scale
			s.Points = append(s.Points, chart.Point{X: x, Y: 100 * float64(i) / float64(steps)}, chart.Point{X: x, Y: 100 * float64(i+1) / float64(steps)})
		}
		lines.Series = append(lines.Series, s)
	}
	return lines
}

func timeline(c closeUp) chart.Timeline {
	cell := c.level.Cells[0]
	t := chart.Timeline{Title: "Timeline, " + c.name}
	if len(cell.Timeline) == 0 {
		return t
	}
	origin := cell.Timeline[0].Due
	last := slices.MaxFunc(cell.Timeline, func(a, b analysis.Span) int { return cmp.Compare(a.End, b.End) })
	unit, scale := timeUnit(units.ToMillis(last.End - origin))
	t.X = chart.Axis{Label: "time since the first was due (" + unit + ")"}
	if len(c.level.Cells) > 1 || len(cell.Timeline) < cell.Requests.OK+cell.Requests.Failed {
		t.Caption = fmt.Sprintf("The first %s of the first repeat.", units.Plural(len(cell.Timeline), "measured request"))
	}
	for i, span := range cell.Timeline {
		add := func(stage chart.Stage, from, to time.Duration) {
			// A stage too short to see would only crowd the legend.
			if to-from > (last.End-origin)/1000 || stage == chart.Failed {
				t.Bars = append(t.Bars, chart.Bar{Row: i + 1, Stage: stage, From: units.ToMillis(from-origin) / scale, To: units.ToMillis(to-origin) / scale})
			}
		}
		add(chart.Waiting, span.Due, span.Sent)
		if span.Failed {
			add(chart.Failed, span.Sent, span.End)
			continue
		}
		add(chart.Prefill, span.Sent, span.First)
		add(chart.Decoding, span.First, span.End)
		for _, stall := range span.Stalls {
			add(chart.Stalled, stall.Start, stall.End)
		}
	}
	return t
}

func evidenceFigures(levels []closeUp) page.Section {
	x := chart.Axis{Label: "time in the first repeat (s)", Linear: true}
	disk := chart.Lines{Title: "Device reads", X: x, Y: chart.Axis{Label: "GB/s", Linear: true}}
	hits := chart.Lines{Title: "Tokens served from a cache", X: x, Y: chart.Axis{Label: "thousands of tokens so far", Linear: true}}
	queue := chart.Lines{Title: "Requests at the server", X: x, Y: chart.Axis{Label: "requests", Linear: true}}
	for _, c := range levels {
		e := c.level.Cells[0].Evidence
		if e == nil {
			continue
		}
		// add leaves out a line that never leaves zero.
		add := func(lines *chart.Lines, name string, dashed bool, points []chart.Point) {
			if slices.ContainsFunc(points, func(p chart.Point) bool { return p.Y > 0 }) {
				lines.Series = append(lines.Series, chart.Series{Name: c.name + name, Group: len(lines.Series), Dashed: dashed, Plain: true, Points: points})
				if len(levels) > 1 && levels[0].group != levels[1].group {
					lines.Series[len(lines.Series)-1].Group = c.group
				}
			}
		}
		over := func(value func(collect.Sample) float64) (points []chart.Point) {
			for _, p := range e.Series {
				points = append(points, chart.Point{X: p.At.Seconds(), Y: value(p.Sample)})
			}
			return points
		}
		add(&disk, "", false, readRates(e.Device))
		add(&hits, ": external", false, over(func(s collect.Sample) float64 { tokens, _ := s.External(); return tokens / 1000 }))
		add(&hits, ": GPU", true, over(func(s collect.Sample) float64 { return s[collect.LocalTokens] / 1000 }))
		add(&queue, ": running", false, over(func(s collect.Sample) float64 { return s[collect.Running] }))
		add(&queue, ": waiting", true, over(func(s collect.Sample) float64 { return s[collect.Waiting] }))
	}
	s := page.Section{Title: "Evidence over time"}
	for _, lines := range []chart.Lines{disk, hits, queue} {
		s.Draw(lines)
	}
	return s
}

func readRates(d *collect.Device) (points []chart.Point) {
	for i := 1; d != nil && i < len(d.Series); i++ {
		from, to := d.Series[i-1], d.Series[i]
		rate := (to.Bytes - from.Bytes) / (to.At - from.At).Seconds() / 1e9
		points = append(points, chart.Point{X: from.At.Seconds(), Y: rate}, chart.Point{X: to.At.Seconds(), Y: rate})
	}
	return points
}
