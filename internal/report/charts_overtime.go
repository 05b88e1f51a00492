package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/thin"
	"loadgen/internal/support/units"
)

const (
	mostLevelsOverTime = 100
	// mostLevelsWithHover is the most levels whose values over time are on the page as text too, which takes five
	// times the bytes of their lines.
	mostLevelsWithHover = 24
)

const overTimeNote = "TTFT and failures are those of the requests that were due at the time. " +
	"Waiting requests are due and have no token yet. Any grey is the warm-up."

// overTimeGallery shows a lone level's figures over time, and gives each of several a fold. They are
// detail unless the load itself changed over time.
func overTimeGallery(sides []compare.Side) page.Gallery {
	var levels []closeUp
	gallery := page.Gallery{Title: "Over time", Notes: []string{overTimeNote}, Folded: true}
	for _, side := range sides {
		for _, l := range side.Target.Levels {
			if l.OverTime != nil {
				levels = append(levels, closeUp{name: words(sideName(side), levelName(l)), level: l})
				gallery.Folded = gallery.Folded && !isStaged(l)
			}
		}
	}
	if len(levels) == 1 {
		gallery.Folded = false
		gallery.Notes = append(gallery.Notes, overTimeCaption(levels[0].level))
		gallery.Draw(overTimeCharts(levels[0].level, chart.ByColumn)...)
		return gallery
	}
	hover := chart.ByColumn
	if len(levels) > mostLevelsWithHover {
		hover = chart.NoHover
	}
	for i, c := range thin.Evenly(levels, mostLevelsOverTime) {
		fold := page.Gallery{Title: c.name, Notes: []string{overTimeCaption(c.level)}}
		fold.Folded = i > 1 || !isStaged(c.level)
		fold.Draw(overTimeCharts(c.level, hover)...)
		gallery.Folds = append(gallery.Folds, fold)
	}
	gallery.FoldsCut = len(levels) - len(gallery.Folds)
	return gallery
}

// A trace has a value for each window, or nil where its line has a gap.
type trace struct {
	// figure names the level's figure whose doubts the trace shares.
	name, figure string
	values       []*float64
}

func overTimeCharts(l *analysis.Level, hover chart.Hover) (charts []chart.Chart) {
	s := l.OverTime
	frame := chart.Lines{
		X:           chart.Axis{Label: "time (s)", Linear: true, End: s.Window * float64(len(s.Due))},
		ShadedUntil: s.MeasuredFrom,
		Hover:       hover,
	}
	prefix := "stage "
	for _, stage := range l.Stages {
		frame.Events = append(frame.Events, chart.Rule{Name: fmt.Sprint(prefix, stage.Stage), At: stage.Start})
		prefix = ""
	}
	draw := func(title, quantity string, limits []chart.Rule, traces ...trace) {
		lines := frame
		lines.Title = title
		lines.Y = chart.Axis{Label: quantity, Linear: true}
		lines.Rules = limits
		for group, t := range traces {
			lines.Series = append(lines.Series, t.series(l, group))
		}
		charts = append(charts, lines)
	}
	limits := func(latency *analysis.Latency) []chart.Rule { return limitsOn([]*analysis.Level{l}, latency, 1) }
	draw(latencyTitles[analysis.TTFT], "TTFT (ms)", limits(analysis.TTFT),
		trace{"p50", "ttft.p50", s.TTFTP50}, trace{"max", "ttft.max", s.TTFTMax})
	draw("Request rate", "requests/s", nil,
		trace{"succeeded", "requests_per_s", s.Requests}, trace{"due", "offered_per_s", s.DueRate})
	draw("Requests under way", "requests", nil,
		trace{"in flight", "mean_concurrency", s.InFlight}, trace{"waiting", "mean_concurrency", s.Waiting})
	draw(latencyTitles[analysis.TBT], "TBT (ms)", limits(analysis.TBT),
		trace{"p50", "tbt.p50", s.TBTP50}, trace{"p99", "tbt.p99", s.TBTP99})
	draw("Throughput", tokensAxis.Label, nil, trace{"output", analysis.Throughput.Name, s.OutputTokens})
	if slices.Max(s.Failed) > 0 {
		draw("Failures", "% of those due", nil, trace{"failed", "error_rate", percentages(s.Failed, s.Due)})
	}
	return charts
}

// series joins the middles of the windows.
func (t trace) series(l *analysis.Level, group int) chart.Series {
	window := l.OverTime.Window
	series := chart.Series{Name: nameWithTrust(t.name, l, figureNamed(t.figure)), Group: group, Plain: true}
	for i, v := range t.values {
		point := chart.Point{X: (float64(i) + 0.5) * window, Y: math.NaN()}
		if v != nil {
			point.Y = *v
		}
		series.Points = append(series.Points, point)
	}
	return series
}

func percentages(parts, wholes []int) []*float64 {
	all := make([]*float64, len(parts))
	for i, whole := range wholes {
		if whole > 0 {
			all[i] = new(100 * float64(parts[i]) / float64(whole))
		}
	}
	return all
}

func overTimeCaption(l *analysis.Level) string {
	s := l.OverTime
	parts := []string{"Windows of " + units.Millis(1000*s.Window) + "."}
	if most, least := slices.Max(s.Repeats), slices.Min(s.Repeats); least < most {
		parts = append(parts, fmt.Sprintf("%d repeats lie over each other, and %d lasted to the end.", most, least))
	} else if most > 1 {
		parts = append(parts, fmt.Sprintf("%d repeats lie over each other.", most))
	}
	if slices.Max(s.Failed) == 0 {
		parts = append(parts, "No request failed.")
	}
	return strings.Join(parts, " ")
}
