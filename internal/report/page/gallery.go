package page

import (
	"slices"

	"loadgen/internal/report/chart"
)

// Charts are what HTML adds to a page.
type Charts struct {
	// Lead stands beside the answer, and is left out of any gallery that has it too.
	Lead      *chart.Figure
	Galleries []Gallery
}

// A Gallery is the charts on one subject.
type Gallery struct {
	Title   string
	Notes   []string
	Figures []chart.Figure
	// Folded hides the gallery until a reader opens it.
	Folded bool
	// Folds are galleries inside this one, and FoldsCut counts those that there was no room for.
	Folds    []Gallery
	FoldsCut int
	// Legend holds the keys that all of the figures share. HTML sets it.
	Legend []chart.Key
}

// Draw adds the charts that have anything to show.
func (g *Gallery) Draw(charts ...chart.Chart) {
	for _, c := range charts {
		if figure, ok := c.Draw(); ok {
			g.Figures = append(g.Figures, figure)
		}
	}
}

// LeadWith makes a gallery's first chart the lead, unless there is one already.
func (c *Charts) LeadWith(g Gallery) {
	if c.Lead == nil && len(g.Figures) > 0 {
		c.Lead = &g.Figures[0]
	}
}

// withoutLead returns the galleries that have anything to add to the lead.
func (c Charts) withoutLead() (kept []Gallery) {
	isLead := func(f chart.Figure) bool { return c.Lead != nil && f.Drawing == c.Lead.Drawing }
	for _, g := range c.Galleries {
		g.Figures = slices.DeleteFunc(slices.Clone(g.Figures), isLead)
		if len(g.Figures) > 0 || len(g.Folds) > 0 {
			g.shareLegend()
			kept = append(kept, g)
		}
	}
	return kept
}

// shareLegend takes the keys that every figure has out of their legends, if they would be long to repeat.
func (g *Gallery) shareLegend() {
	const fewestShared = 4
	if len(g.Figures) < 2 {
		return
	}
	shared := slices.DeleteFunc(slices.Clone(g.Figures[0].Legend), func(key chart.Key) bool {
		return slices.ContainsFunc(g.Figures, func(f chart.Figure) bool { return !slices.Contains(f.Legend, key) })
	})
	if len(shared) < fewestShared {
		return
	}
	g.Legend = shared
	for i, f := range g.Figures {
		g.Figures[i].Legend = slices.DeleteFunc(slices.Clone(f.Legend), func(key chart.Key) bool {
			return slices.Contains(shared, key)
		})
	}
}

// IsOneFigure reports whether the gallery has only one figure, whose title then stands for its own.
func (g Gallery) IsOneFigure() bool { return len(g.Figures) == 1 && len(g.Folds) == 0 }
