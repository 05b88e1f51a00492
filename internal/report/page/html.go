package page

import (
	_ "embed"
	"html/template"
	"slices"
	"strings"
	"sync"

	"loadgen/internal/report/chart"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/thin"
	"loadgen/internal/support/units"
)

var (
	//go:embed page.html
	htmlSource string
	//go:embed page.css
	style string
)

var htmlTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Parse(htmlSource))
})

// mostBytes keeps a page small enough to mail.
const mostBytes = 1_900_000

// However large a page is, it keeps this many folds of a gallery, and rows of a table.
const (
	fewestFolds = 12
	fewestRows  = 50
)

// A document is what the template lays out.
type document struct {
	*Page
	Charts
	Tables []Section
}

// HTML lays the page out as one file that needs no network and runs no script. If it would be over mostBytes, it
// loses folded charts, and then the ends of its longest tables, and says so. Answers and doubts are never cut.
func (p *Page) HTML(charts Charts) (string, error) {
	charts.Galleries = charts.withoutLead()
	d := document{Page: p, Charts: charts, Tables: slices.Clone(p.Sections)}
	for {
		var b strings.Builder
		if err := htmlTemplate().Execute(&b, d); err != nil {
			return "", err
		}
		if b.Len() <= mostBytes || !d.dropFolds() && !d.dropRows() {
			return safe.Lines(b.String()), nil
		}
	}
}

// dropFolds reports whether any gallery had folds to spare.
func (d document) dropFolds() (hasDropped bool) {
	for i := range d.Galleries {
		if g := &d.Galleries[i]; len(g.Folds) > fewestFolds {
			kept := thin.Evenly(g.Folds, max(len(g.Folds)/2, fewestFolds))
			g.FoldsCut += len(g.Folds) - len(kept)
			g.Folds = kept
			hasDropped = true
		}
	}
	return hasDropped
}

// dropRows takes a quarter off the longest table, and cuts the others to match. It reports whether it could.
func (d document) dropRows() bool {
	longest := 0
	for _, s := range d.Tables {
		longest = max(longest, len(s.Table.Rows))
	}
	most := max(longest*3/4, fewestRows)
	for i := range d.Tables {
		table := &d.Tables[i].Table
		table.RowsCut += max(len(table.Rows)-most, 0)
		table.Rows = table.Rows[:min(len(table.Rows), most)]
	}
	return longest > most
}

// Style returns all of the CSS.
func (document) Style() template.CSS { return template.CSS(chart.Style + style) }

// Verdicts returns the answers that are not causes.
func (d document) Verdicts() []string {
	isCause := func(answer string) bool { return slices.Contains(d.Causes, answer) }
	return slices.DeleteFunc(slices.Clone(d.Answers), isCause)
}

// HasLongerDoubts reports whether the brief doubts leave anything unsaid.
func (d document) HasLongerDoubts() bool { return !slices.Equal(d.Doubts, d.BriefDoubts) }

// IsInvalid reports whether any doubt is grave.
func (d document) IsInvalid() bool {
	return slices.ContainsFunc(d.Doubts, func(doubt Doubt) bool { return doubt.Grave })
}

// Status counts the doubts, for the top of the page.
func (d document) Status() string {
	count := units.Plural(len(d.BriefDoubts), "reason") + " for doubt"
	switch {
	case d.IsInvalid():
		return "Invalid figures: " + count
	case len(d.Doubts) > 0:
		return count
	}
	return "No warnings"
}

// IsOpen reports whether a table shows without a click: the first does, if it is short.
func (d document) IsOpen(index int) bool {
	const mostRows = 16
	return index == 0 && len(d.Tables[index].Table.Rows) <= mostRows
}
