package page

import "slices"

// A Table has right-aligned columns, except for those listed in Left.
type Table struct {
	Header []string
	Left   []int
	Rows   []Row
	// RowsCut counts the rows that HTML had no room for.
	RowsCut int
}

// A Row is a line of a table.
type Row struct {
	Cells []string
	Tone  Tone
}

// A Tone is how a row stands out in HTML. The other layouts have no tones, so
// the row's text must say the same.
type Tone string

// A row has one of these tones, or none.
const (
	Good Tone = "good"
	Bad  Tone = "bad"
)

// None stands for a figure that does not exist.
const None = "-"

// Add appends a row.
func (t *Table) Add(tone Tone, cells ...string) {
	t.Rows = append(t.Rows, Row{Cells: cells, Tone: tone})
}

// IsLeft reports whether a column is left-aligned.
func (t Table) IsLeft(column int) bool { return slices.Contains(t.Left, column) }

// Trimmed returns the table without the columns that hold nothing.
func (t Table) Trimmed() Table {
	kept := Table{Rows: make([]Row, len(t.Rows))}
	for column, name := range t.Header {
		if t.isEmpty(column) {
			continue
		}
		if t.IsLeft(column) {
			kept.Left = append(kept.Left, len(kept.Header))
		}
		kept.Header = append(kept.Header, name)
		for i, row := range t.Rows {
			kept.Rows[i].Cells = append(kept.Rows[i].Cells, row.Cells[column])
			kept.Rows[i].Tone = row.Tone
		}
	}
	return kept
}

func (t Table) isEmpty(column int) bool {
	for _, row := range t.Rows {
		if cell := row.Cells[column]; cell != None && cell != "" {
			return false
		}
	}
	return true
}
