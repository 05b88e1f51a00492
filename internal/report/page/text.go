package page

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"loadgen/internal/support/safe"
)

// Width is the most columns that a line on a terminal takes.
const Width = 100

// Text lays the page out for a terminal, where the end is what stays in sight:
// the answer comes last.
func (p *Page) Text() string {
	var b strings.Builder
	b.WriteString(wrap(p.Title+". "+p.Subtitle, Width, ""))
	b.WriteString(wrap(p.Banner, Width, ""))
	for _, s := range p.Sections {
		if s.Detail || len(s.Table.Rows)+len(s.Notes) == 0 {
			continue
		}
		b.WriteString("\n" + wrap(s.Title, Width, ""))
		b.WriteString(s.Table.text())
		for _, note := range s.Notes {
			b.WriteString(wrap(note, Width, ""))
		}
	}
	b.WriteString("\n")
	for _, answer := range p.Answers {
		b.WriteString(wrap(answer, Width, "  "))
	}
	return b.String()
}

// wrap breaks text at spaces, and indents the lines after the first. A word
// that is too long keeps its line.
func wrap(text string, width int, indent string) string {
	var b strings.Builder
	column := 0
	for word := range strings.FieldsSeq(safe.Line(text)) {
		switch size := uniseg.StringWidth(word); {
		case column == 0:
			column = size
		case column+1+size > width:
			b.WriteString("\n" + indent)
			column = len(indent) + size
		default:
			b.WriteString(" ")
			column += 1 + size
		}
		b.WriteString(word)
	}
	if column > 0 {
		b.WriteString("\n")
	}
	return b.String()
}

// text narrows the gaps if the table is wide, and wraps a last column of prose.
func (t Table) text() string {
	if len(t.Rows) == 0 {
		return ""
	}
	rows := append([]Row{{Cells: t.Header}}, t.Rows...)
	widths, total := make([]int, len(t.Header)), 0
	for column := range widths {
		for _, row := range rows {
			widths[column] = max(widths[column], uniseg.StringWidth(safe.Line(row.Cells[column])))
		}
		total += widths[column]
	}
	last, gap := len(widths)-1, "  "
	if total+2*last > Width && !t.IsLeft(last) {
		gap = " "
	}
	var b strings.Builder
	for _, row := range rows {
		cells := slices.Clone(row.Cells)
		for column, cell := range cells {
			cell = safe.Line(cell)
			padding := strings.Repeat(" ", widths[column]-uniseg.StringWidth(cell))
			if cells[column] = padding + cell; t.IsLeft(column) {
				cells[column] = cell + padding
			}
		}
		if start := total - widths[last] + last*len(gap); t.IsLeft(last) {
			cells[last] = strings.ReplaceAll(strings.TrimSpace(wrap(cells[last], max(Width-start, 24), "")), "\n", "\n"+strings.Repeat(" ", start))
		}
		b.WriteString(strings.TrimRight(strings.Join(cells, gap), " ") + "\n")
	}
	return b.String()
}
