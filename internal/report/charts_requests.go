package report

import (
	"fmt"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/thin"
	"loadgen/internal/support/units"
)

// These bound the size of a page.
const (
	mostCloseUps           = 6
	mostLevelsInOneChart   = 7
	mostChartsOfSideBySide = 4
	mostSteps              = 200
)

// A closeUp is a level that is drawn request by request.
type closeUp struct {
	name string
	// group chooses its colour.
	group int
	level *analysis.Level
}

func detailCharts(sides []compare.Side) []page.Section {
	if len(sides) == 0 {
		return nil
	}
	sides = thin.Evenly(sides, mostCurves)
	requests := page.Section{Title: "Request by request"}
	for _, lines := range distributions(sides) {
		requests.Draw(lines)
	}
	levels := closeUps(sides)
	for _, c := range levels {
		requests.Draw(timeline(c))
	}
	return []page.Section{requests, evidenceCharts(levels)}
}

func levelName(l *analysis.Level) string { return l.Name(l.Load.Shape().Words.Name) }

// closeUps picks each target's heaviest level and, if there is only one target, its best.
func closeUps(sides []compare.Side) (all []closeUp) {
	for group, side := range sides {
		heaviest := side.Target.Levels[0]
		for _, l := range side.Target.Levels {
			if l.Load.Value() >= heaviest.Load.Value() {
				heaviest = l
			}
		}
		for _, l := range side.Target.Levels {
			if l == heaviest || l.Best && len(sides) == 1 {
				all = append(all, closeUp{words(sideName(side), levelName(l)), group, l})
			}
		}
	}
	return thin.Evenly(all, mostCloseUps)
}

// distributions overlays one target's levels, or several targets at each of a few levels.
func distributions(sides []compare.Side) (charts []chart.Lines) {
	levels := sides[0].Target.Levels
	if len(sides) == 1 {
		var shown []closeUp
		for group, l := range thin.Evenly(levels, mostLevelsInOneChart) {
			shown = append(shown, closeUp{levelName(l), group, l})
		}
		return []chart.Lines{distribution("TTFT distribution", shown)}
	}
	if _, isSwept := sweptParam(sides); isSwept && len(levels) == 1 {
		// The points may differ in their load or their lengths, and then have no level in common.
		var shown []closeUp
		for group, side := range thin.Evenly(sides, mostLevelsInOneChart) {
			shown = append(shown, closeUp{sideName(side), group, side.Target.Levels[0]})
		}
		return []chart.Lines{distribution("TTFT distribution", shown)}
	}
	for _, l := range thin.Evenly(levels, mostChartsOfSideBySide) {
		var shown []closeUp
		for group, side := range sides {
			if match := side.Target.Match(l); match != nil {
				shown = append(shown, closeUp{sideName(side), group, match})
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
	lines := chart.Lines{
		Title: title,
		X:     chart.Axis{Label: "TTFT (" + unit + ")"},
		Y:     chart.Axis{Label: "requests at or below (%)", Linear: true},
	}
	for _, c := range levels {
		series := chart.Series{Name: c.name, Group: c.group, Plain: true}
		sorted := c.level.TTFTs()
		steps := min(len(sorted), mostSteps)
		for i := range steps {
			x := float64(sorted[(i+1)*len(sorted)/steps-1]) / scale
			foot := chart.Point{X: x, Y: 100 * float64(i) / float64(steps)}
			top := chart.Point{X: x, Y: 100 * float64(i+1) / float64(steps)}
			series.Points = append(series.Points, foot, top)
		}
		lines.Series = append(lines.Series, series)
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
	var length time.Duration
	for _, span := range cell.Timeline {
		length = max(length, span.End-origin)
	}
	unit, scale := timeUnit(units.ToMillis(length))
	position := func(at time.Duration) float64 { return units.ToMillis(at-origin) / scale }
	t.X = chart.Axis{Label: "time since the first was due (" + unit + ")"}
	if len(c.level.Cells) > 1 || len(cell.Timeline) < cell.Requests.OK+cell.Requests.Failed {
		t.Caption = fmt.Sprintf("The first %s of the first repeat.", units.Plural(len(cell.Timeline), "measured request"))
	}
	for i, span := range cell.Timeline {
		for _, s := range stagesOf(span) {
			// A stage too short to see would only crowd the legend.
			if s.to-s.from > length/1000 || s.kind == chart.Failed {
				t.Bars = append(t.Bars, chart.Bar{Row: i + 1, Stage: s.kind, From: position(s.from), To: position(s.to)})
			}
		}
	}
	return t
}

// A stage is a part of a request's life.
type stage struct {
	kind     chart.Stage
	from, to time.Duration
}

func stagesOf(span analysis.Span) []stage {
	waiting := stage{chart.Waiting, span.Due, span.Sent}
	if span.Failed {
		return []stage{waiting, {chart.Failed, span.Sent, span.End}}
	}
	stages := []stage{waiting, {chart.Prefill, span.Sent, span.First}, {chart.Decoding, span.First, span.End}}
	for _, stall := range span.Stalls {
		stages = append(stages, stage{chart.Stalled, stall.Start, stall.End})
	}
	return stages
}
