package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/trend"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/safe"
)

const (
	mostNightsInChart = 400
	// mostSymbols is the most points on a line that each get one.
	mostSymbols = 60
)

// trendCharts leads with a figure that has regressed, or else with one that has shifted, or else with the first.
func trendCharts(t *trend.Trend) (charts page.Charts) {
	var regressed, shifted page.Gallery
	for _, h := range t.Histories {
		gallery := page.Gallery{Title: h.Name + ", night by night"}
		for _, figure := range figuresOf(h) {
			drawn := historyChart(h, figure)
			if len(t.Histories) > 1 {
				drawn.Title = h.Name + ": " + drawn.Title
			}
			gallery.Draw(drawn)
			if slices.ContainsFunc(h.Series, func(s *trend.Series) bool { return s.Figure == figure && s.Regressed }) {
				regressed.Draw(drawn)
			} else if len(drawn.Events) > 0 {
				shifted.Draw(drawn)
			}
		}
		charts.Galleries = append(charts.Galleries, gallery)
	}
	for _, g := range append([]page.Gallery{regressed, shifted}, charts.Galleries...) {
		charts.LeadWith(g)
	}
	return charts
}

func isDrawn(s *trend.Series) bool { return s.Level != trend.AllLevels && !s.Echo }

func figuresOf(h *trend.History) (figures []*analysis.Figure) {
	for _, s := range h.Series {
		if isDrawn(s) && !slices.Contains(figures, s.Figure) {
			figures = append(figures, s.Figure)
		}
	}
	return figures
}

// historyChart has a line for each level, and marks the nights on which lasting changes began.
func historyChart(h *trend.History, figure *analysis.Figure) chart.Lines {
	first := max(len(h.Nights)-mostNightsInChart, 0)
	lines := chart.Lines{
		Title: strings.ToUpper(figure.Label[:1]) + figure.Label[1:],
		X:     nightAxis(h.Nights[first:]),
		Y:     chart.Axis{Label: figure.Unit.String()},
	}
	var shiftedAt []int
	var all []*trend.Series
	for _, s := range h.Series {
		if s.Figure != figure {
			continue
		}
		if s.Shift != nil && s.Shift.Night >= first {
			shiftedAt = append(shiftedAt, s.Shift.Night-first)
		}
		if isDrawn(s) {
			all = append(all, s)
		}
	}
	if len(all) > mostCurves {
		lines.Caption = fmt.Sprintf("These are %d of %d levels, those that changed first.", mostCurves, len(all))
		slices.SortStableFunc(all, func(a, b *trend.Series) int { return cmp.Compare(newsOf(b), newsOf(a)) })
	}
	for group, s := range firstOf(all, mostCurves) {
		lines.Series = append(lines.Series, chart.Series{
			Name: s.Level, Group: group, Plain: len(h.Nights) > mostSymbols, Points: nightlyPoints(s, first),
		})
	}
	if h.Outcome == trend.Invalid {
		lines.Caption = words("The newest run cannot be gated, and is not drawn.", lines.Caption)
	}
	slices.Sort(shiftedAt)
	for _, night := range slices.Compact(shiftedAt) {
		lines.Events = append(lines.Events, chart.Rule{Name: "lasting change", At: float64(night)})
	}
	return lines
}

// newsOf is highest for a series that has regressed, and 0 for one that has not changed.
func newsOf(s *trend.Series) int {
	switch {
	case s.Regressed:
		return 2
	case s.Shift != nil:
		return 1
	}
	return 0
}

// nightlyPoints starts at the given night, and leaves a gap where a night lacks the figure or had it in doubt.
func nightlyPoints(s *trend.Series, first int) (points []chart.Point) {
	for night, v := range s.Values[first:] {
		point := chart.Point{X: float64(night), Y: math.NaN()}
		if v != nil {
			point.Y = *v
			point.Tip = s.Figure.Unit.Format(*v)
		}
		points = append(points, point)
	}
	if doubt := s.NewestDoubt(); doubt != "" {
		newest := &points[len(points)-1]
		newest.Trust = chart.Doubted
		newest.Tip += " (in doubt: " + doubt + ")"
	}
	return points
}

// nightAxis names the nights by their dates or, if two share one, by their runs.
func nightAxis(nights []trend.Night) chart.Axis {
	const longestName = 16
	layout := "Jan 2"
	if nights[0].Started.UTC().Year() != nights[len(nights)-1].Started.UTC().Year() {
		layout = time.DateOnly
	}
	var dates, runs []string
	for _, night := range nights {
		dates = append(dates, night.Started.UTC().Format(layout))
		runs = append(runs, safe.Clip(night.Run, longestName))
	}
	if len(slices.Compact(slices.Clone(dates))) < len(dates) {
		return chart.Axis{Label: "run", Names: runs}
	}
	return chart.Axis{Label: "night", Names: dates}
}
