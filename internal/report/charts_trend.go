package report

import (
	"slices"
	"strings"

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
	for _, s := range h.Series {
		if s.Figure != figure {
			continue
		}
		if s.Shift != nil && s.Shift.Night >= first {
			shiftedAt = append(shiftedAt, s.Shift.Night-first)
		}
		if !isDrawn(s) {
			continue
		}
		if len(lines.Series) == mostCurves {
			lines.Caption = "There was no room for the other levels."
			continue
		}
		series := chart.Series{Name: s.Level, Group: len(lines.Series), Plain: len(h.Nights) > mostSymbols}
		for night, v := range s.Values[first:] {
			if v != nil {
				point := chart.Point{X: float64(night), Y: *v, Tip: figure.Unit.Format(*v)}
				series.Points = append(series.Points, point)
			}
		}
		lines.Series = append(lines.Series, series)
	}
	slices.Sort(shiftedAt)
	for _, night := range slices.Compact(shiftedAt) {
		lines.Events = append(lines.Events, chart.Rule{Name: "lasting change", At: float64(night)})
	}
	return lines
}

// nightAxis names the nights by their dates or, if two share one, by their runs.
func nightAxis(nights []trend.Night) chart.Axis {
	const longestName = 16
	var dates, runs []string
	for _, night := range nights {
		dates = append(dates, night.Started.UTC().Format("Jan 2"))
		runs = append(runs, safe.Clip(night.Run, longestName))
	}
	if len(slices.Compact(slices.Clone(dates))) < len(dates) {
		return chart.Axis{Label: "run", Names: runs}
	}
	return chart.Axis{Label: "night", Names: dates}
}
