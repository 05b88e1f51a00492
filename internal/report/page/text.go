package page

import (
	"strings"

	"github.com/rivo/uniseg"

	"loadgen/internal/support/safe"
)

// Width is the most columns that a line on a terminal takes.
const Width = 100

// minWrapWidth is the narrowest that a table's last column is wrapped to, even if the table then exceeds Width.
const minWrapWidth = 24

// wideGap parts the columns of a table that has room for it.
const wideGap = "  "

// Text lays the page out for a terminal. The answer comes last, because the end
// is what stays in sight.
func (p *Page) Text() string {
	var b strings.Builder
	b.WriteString(wrap(p.Title+". "+p.Subtitle, Width, ""))
	b.WriteString(wrap(p.Banner, Width, ""))
	for _, backsAnswer := range []bool{false, true} {
		for _, s := range p.Sections {
			if s.BacksAnswer == backsAnswer && s.hasText() {
				b.WriteString(s.text())
			}
		}
	}
	b.WriteString("\n")
	for _, answer := range p.Answers {
		b.WriteString(wrap(answer, Width, "  "))
	}
	return b.String()
}

func (s Section) text() string {
	var b strings.Builder
	b.WriteString("\n" + wrap(s.Title, Width, ""))
	b.WriteString(s.Table.text())
	for _, note := range s.Notes {
		b.WriteString(wrap(note, Width, ""))
	}
	return b.String()
}

// wrap breaks text at spaces, and indents the lines after the first. A word
// that is too long for any line is not broken.
func wrap(text string, width int, indent string) string {
	var b strings.Builder
	column := 0
	for word := range strings.FieldsSeq(safe.Line(text)) {
		size := uniseg.StringWidth(word)
		switch {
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

// text lays a table out in aligned columns. A left-aligned last column is taken
// for prose, and is wrapped to fit. Any other table that is too wide gets narrower gaps.
func (t Table) text() string {
	if len(t.Rows) == 0 {
		return ""
	}
	rows := append([]Row{{Cells: t.Header}}, t.Rows...)
	widths := columnWidths(rows)
	last := len(widths) - 1
	endsInProse := t.IsLeft(last)
	gap := wideGap
	if !endsInProse && columnStart(widths, last, gap)+widths[last] > Width {
		gap = " "
	}
	var b strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row.Cells))
		for column, cell := range row.Cells {
			cells[column] = t.pad(safe.Line(cell), column, widths[column])
		}
		if endsInProse {
			cells[last] = wrapCell(cells[last], columnStart(widths, last, gap))
		}
		b.WriteString(strings.TrimRight(strings.Join(cells, gap), " ") + "\n")
	}
	return b.String()
}

// Fits reports whether a table takes no more than Width on a terminal, without wrapping.
func (t Table) Fits() bool {
	widths := columnWidths(append([]Row{{Cells: t.Header}}, t.Rows...))
	return columnStart(widths, len(widths), wideGap) <= Width+len(wideGap)
}

// columnWidths returns the width of each column's widest cell. The first row is the header.
func columnWidths(rows []Row) []int {
	widths := make([]int, len(rows[0].Cells))
	for column := range widths {
		for _, row := range rows {
			widths[column] = max(widths[column], uniseg.StringWidth(safe.Line(row.Cells[column])))
		}
	}
	return widths
}

// columnStart returns how far into a line a column begins.
func columnStart(widths []int, column int, gap string) int {
	start := 0
	for _, width := range widths[:column] {
		start += width + len(gap)
	}
	return start
}

// pad aligns a cell within its column's width.
func (t Table) pad(cell string, column, width int) string {
	padding := strings.Repeat(" ", width-uniseg.StringWidth(cell))
	if t.IsLeft(column) {
		return cell + padding
	}
	return padding + cell
}

// wrapCell wraps a cell that begins part of the way into a line, and lines up the rest below its start.
func wrapCell(cell string, start int) string {
	wrapped := strings.TrimSpace(wrap(cell, max(Width-start, minWrapWidth), ""))
	return strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", start))
}
