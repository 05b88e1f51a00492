// Package page lays out a report for a terminal, as Markdown or as HTML. All
// text in a Page is plain, and each layout escapes it in its own way.
package page

import (
	"slices"

	"loadgen/internal/report/chart"
)

// A Page is a report, with its answer first.
type Page struct {
	Title, Subtitle string
	// Banner is something that no reader may miss.
	Banner  string
	Answers []string
	// Doubts are left out of the terminal's layout, since they go to standard error.
	Doubts   []Doubt
	Sections []Section
	// Commands run it again.
	Commands []string
}

// A Doubt is a reason to mistrust some figures. A Grave one makes them invalid.
type Doubt struct {
	Grave       bool
	Where, Text string
}

// A Section has any of a table, notes and figures.
type Section struct {
	Title   string
	Table   Table
	Notes   []string
	Figures []chart.Figure
	// Detail keeps it off the terminal.
	Detail bool
}

// A Table has right-aligned columns, but for those listed in Left.
type Table struct {
	Header []string
	Left   []int
	Rows   []Row
}

// A Row is a line of a table.
type Row struct {
	Cells []string
	Tone  Tone
}

// A Tone is how a row stands out in HTML. Its text must say the same.
type Tone string

// The tones.
const (
	Good Tone = "good"
	Bad  Tone = "bad"
)

// None stands for a figure that does not exist.
const None = "-"

// Add appends a row.
func (t *Table) Add(tone Tone, cells ...string) { t.Rows = append(t.Rows, Row{cells, tone}) }

// IsLeft reports whether a column is left-aligned.
func (t Table) IsLeft(column int) bool { return slices.Contains(t.Left, column) }

// Trimmed returns the table without the columns that hold nothing.
func (t Table) Trimmed() Table {
	kept := Table{Rows: make([]Row, len(t.Rows))}
	for column, name := range t.Header {
		if !slices.ContainsFunc(t.Rows, func(r Row) bool { return r.Cells[column] != None && r.Cells[column] != "" }) {
			continue
		}
		if t.IsLeft(column) {
			kept.Left = append(kept.Left, len(kept.Header))
		}
		kept.Header = append(kept.Header, name)
		for i, row := range t.Rows {
			kept.Rows[i] = Row{append(kept.Rows[i].Cells, row.Cells[column]), row.Tone}
		}
	}
	return kept
}

// Add appends the sections that have anything in them.
func (p *Page) Add(sections ...Section) {
	for _, s := range sections {
		if len(s.Table.Rows)+len(s.Notes)+len(s.Figures) > 0 {
			p.Sections = append(p.Sections, s)
		}
	}
}

// Draw adds a chart, if it has anything to show.
func (s *Section) Draw(c interface{ Draw() (chart.Figure, bool) }) {
	if figure, ok := c.Draw(); ok {
		s.Figures = append(s.Figures, figure)
	}
}
