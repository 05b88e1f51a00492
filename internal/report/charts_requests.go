package report

import (
	"fmt"
	"slices"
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
	mostCloseUps           = 4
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

func requestGallery(sides []compare.Side) page.Gallery {
	gallery := page.Gallery{Title: "Request by request", Folded: true}
	for _, lines := range distributions(thin.Evenly(sides, mostLevelsInOneChart)) {
		gallery.Draw(lines)
	}
	for _, c := range closeUps(sides) {
		gallery.Draw(timeline(c))
	}
	return gallery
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
		Y:     chart.Axis{Label: "successful requests at or below (%)", Linear: true, End: 100},
		Hover: chart.ByStep,
	}
	var drawn []*analysis.Level
	for _, c := range levels {
		drawn = append(drawn, c.level)
		for _, limit := range limitsOn([]*analysis.Level{c.level}, analysis.TTFT, scale) {
			if !slices.Contains(lines.Events, limit) {
				lines.Events = append(lines.Events, limit)
			}
		}
		series := chart.Series{Name: nameWithTrust(c.name, c.level, analysis.TTFTMedian), Group: c.group, Plain: true}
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
	lines.Caption = describeLag(drawn, analysis.TTFT)
	return lines
}

// timeline draws a level's first repeat. Requests that are too short to see on the level's clock each get their own.
func timeline(c closeUp) chart.Timeline {
	const mostLengthsAcross = 12
	cell := c.level.Cells[0]
	spans := cell.Timeline.Spans()
	t := chart.Timeline{
		Title:   "Timeline, " + nameWithTrust(c.name, c.level, analysis.TTFTMedian),
		Caption: timelineCaption(c.level),
	}
	var length, longest time.Duration
	for _, span := range spans {
		length = max(length, span.End-spans[0].Due)
		longest = max(longest, span.End-span.Due)
	}
	isAligned := length > mostLengthsAcross*longest
	since := "the first was due"
	if isAligned {
		length = longest
		since = "each was due"
	}
	unit, scale := timeUnit(units.ToMillis(length))
	t.X = chart.Axis{Label: "time since " + since + " (" + unit + ")"}
	for _, span := range spans {
		origin := spans[0].Due
		request := chart.Request{Tip: describeSpan(span, origin)}
		if isAligned {
			origin = span.Due
		}
		position := func(at time.Duration) float64 { return units.ToMillis(at-origin) / scale }
		for _, s := range stagesOf(span) {
			// A stage too short to see would only crowd the legend.
			if s.to-s.from > length/1000 || s.kind == chart.Failed {
				drawn := chart.Span{Stage: s.kind, From: position(s.from), To: position(s.to)}
				request.Spans = append(request.Spans, drawn)
			}
		}
		t.Requests = append(t.Requests, request)
	}
	return t
}

func timelineCaption(l *analysis.Level) string {
	cell := l.Cells[0]
	drawn := len(cell.Timeline.Spans())
	caption := units.Plural(drawn, "measured request")
	if all := cell.Requests.OK + cell.Requests.Failed; drawn < all {
		caption = fmt.Sprintf("A sample of %d, from start to end, of the %d measured requests", drawn, all)
	}
	if len(l.Cells) > 1 {
		caption += " of the first repeat"
	}
	return caption + "."
}

func describeSpan(span analysis.Span, origin time.Duration) string {
	since := func(from, to time.Duration) string { return units.Millis(units.ToMillis(to - from)) }
	due := "due at " + since(origin, span.Due)
	if span.Failed {
		return due + ", failed after " + since(span.Sent, span.End)
	}
	return due + ", TTFT " + since(span.Sent, span.First) + ", E2E " + since(span.Sent, span.End)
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
