package report

import (
	"fmt"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/rank"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/thin"
	"loadgen/internal/support/units"
)

// mostFaintPoints bounds the levels of the set-ups that have no colour of their own.
const mostFaintPoints = 200

// frontierGalleries folds all but the first group's, and that too if the run only compares a few targets.
func frontierGalleries(f *compare.Findings) (galleries []page.Gallery) {
	for i, g := range groupsWithFrontier(f) {
		gallery := page.Gallery{
			Title:  frontierTitle(g),
			Notes:  []string{"Each point is a level. Invalid, overloaded and doubted ones are left out."},
			Folded: i > 0 || !f.IsMatrix() && f.By != analysis.GoodputPerGPU,
		}
		named := namedSetups(f, g)
		for _, frontier := range g.Frontiers {
			gallery.Draw(frontierChart(frontier, named))
		}
		galleries = append(galleries, gallery)
	}
	return galleries
}

// namedSetups picks those that get a colour of their own: the ones on a frontier, and then the best ranked. They
// keep the order of the run, which gives them the colours that they have in other charts.
func namedSetups(f *compare.Findings, g *rank.Group) []*analysis.Target {
	var levels []*analysis.Level
	for _, frontier := range g.Frontiers {
		for _, p := range frontier.Points {
			levels = append(levels, p.Level)
		}
	}
	for _, e := range g.Entries {
		levels = append(levels, e.Level)
	}
	named := map[*analysis.Target]bool{}
	for _, l := range levels {
		if len(named) < clearCurves {
			named[l.Of] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(f.Targets), func(t *analysis.Target) bool { return !named[t] })
}

func frontierChart(frontier *rank.Frontier, named []*analysis.Target) chart.Lines {
	drawn := chart.Lines{
		Title:   "Frontier against " + speedNames[frontier.X],
		Caption: "Up and to the right is better.",
		X:       userSpeedAxis,
		Y:       chart.Axis{Label: throughputLabel(frontier.Throughput), Linear: true},
		Hover:   chart.ByPoint,
	}
	if frontier.X == rank.TTFT {
		drawn.Caption = "Up and to the left is better."
		drawn.X = chart.Axis{Label: "TTFT p50 (ms)"}
	}
	edge := chart.Series{Name: "frontier", Plain: true, Faint: true}
	for _, p := range frontier.Points {
		edge.Points = append(edge.Points, chart.Point{X: p.X, Y: p.Y})
	}
	others := chart.Series{Name: "other set-ups", Scatter: true, Faint: true}
	setups := make([]chart.Series, len(named))
	for i, t := range named {
		setups[i] = chart.Series{Name: t.String(), Group: i, Scatter: true}
	}
	for _, p := range slices.Concat(frontier.Points, frontier.Beaten) {
		series := &others
		if i := slices.Index(named, p.Level.Of); i >= 0 {
			series = &setups[i]
		}
		tip := fmt.Sprintf("%s\n%s: %s\n%s: %s",
			p.Level, drawn.Y.Label, units.Round(p.Y), drawn.X.Label, units.Round(p.X))
		series.Points = append(series.Points, chart.Point{X: p.X, Y: p.Y, Tip: tip})
	}
	others.Points = thin.Evenly(others.Points, mostFaintPoints)
	drawn.Series = append([]chart.Series{edge, others}, setups...)
	return drawn
}
