package live

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"loadgen/internal/support/console"
)

const (
	gap         = "  "
	labelHeader = "level"
	keptRank    = 2
	// plainWidth is the room that a row has in a log.
	plainWidth = 120
)

// A Column is one of a Table's figures.
type Column struct {
	Header string
	Width  int
	// Rank orders the columns by importance. A narrow terminal drops the highest first, and keeps those of rank 0.
	Rank int
}

// A Table prints rows as they come. Its widths are fixed beforehand, so that they all fit under one header.
type Table struct {
	Console    *console.Console
	LabelWidth int
	Columns    []Column

	// header is the last one printed. Another is needed only if the terminal has been resized.
	header string
}

// Row prints a label, a cell for each column, and a note if there is one.
func (t *Table) Row(label string, cells []string, note string) {
	width := t.Console.Width()
	if width == 0 {
		width = plainWidth
	}
	l := t.layout(width)
	var headers []string
	for _, column := range t.Columns {
		headers = append(headers, column.Header)
	}
	if header := l.row(labelHeader, headers); header != t.header {
		t.header = header
		t.Console.Printf("%s", header)
	}
	text := l.row(label, cells)
	switch {
	case note == "":
	case l.width()+len(gap+note) <= width:
		text += gap + note
	default:
		text += "\n" + gap + note
	}
	t.Console.Printf("%s", text)
}

// A layout is a table at one width. It shows the columns up to a rank.
type layout struct {
	labelWidth int
	columns    []Column
	rank       int
}

// layout drops columns until the rest fit. If the labels leave no room even for those up to keptRank,
// they go on lines of their own.
func (t *Table) layout(width int) layout {
	l := layout{labelWidth: max(t.LabelWidth, len(labelHeader)), columns: t.Columns, rank: keptRank}
	if l.width() > width {
		l.labelWidth = len(labelHeader)
	}
	l.rank = slices.MaxFunc(t.Columns, func(a, b Column) int { return a.Rank - b.Rank }).Rank
	for l.rank > 0 && l.width() > width {
		l.rank--
	}
	return l
}

func (l layout) width() int {
	width := l.labelWidth
	for _, column := range l.columns {
		if column.Rank <= l.rank {
			width += len(gap) + column.Width
		}
	}
	return width
}

func (l layout) row(label string, cells []string) string {
	text := label + padding(label, l.labelWidth)
	if uniseg.StringWidth(label) > l.labelWidth {
		text = label + "\n" + padding("", l.labelWidth)
	}
	for i, column := range l.columns {
		if column.Rank <= l.rank {
			// A cell that is a little too wide takes some of the gap.
			text += " " + padding(cells[i], column.Width+len(gap)-1) + cells[i]
		}
	}
	return text
}

func padding(text string, width int) string {
	return strings.Repeat(" ", max(width-uniseg.StringWidth(text), 0))
}
