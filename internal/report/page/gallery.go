package page

import (
	"slices"

	"loadgen/internal/report/chart"
	"loadgen/internal/support/thin"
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
}

// Draw adds the charts that have anything to show.
func (g *Gallery) Draw(charts ...chart.Chart) {
	for _, c := range charts {
		if figure, ok := c.Draw(); ok {
			g.Figures = append(g.Figures, figure)
		}
	}
}

// Thin keeps some of the folds, at even steps.
func (g *Gallery) Thin(most int) {
	g.FoldsCut += max(len(g.Folds)-most, 0)
	g.Folds = thin.Evenly(g.Folds, most)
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
			kept = append(kept, g)
		}
	}
	return kept
}
