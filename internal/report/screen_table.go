package report

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
)

// A screenTable lays out some rows within the terminal's width.
type screenTable struct {
	title  string
	labels []label
	rows   []screenRow
}

// mainScreenSections returns the main table of a screen, which takes several if it is too wide for one.
// The last has the notes.
func mainScreenSections(run *analysis.Run) (sections []page.Section) {
	rows, leftOut := screenRows(run)
	if len(rows) == 0 {
		return nil
	}
	var shown []column
	for _, t := range screenTables(run, rows) {
		main, apart := t.arrange(usualColumns(run), specialColumns(run))
		sections = slices.Concat(sections, t.sections(main), t.highlights(run).sections(apart))
		shown = slices.Concat(shown, main, apart)
	}
	if len(sections) == 0 {
		return nil // every row is a point that failed, so no column has a figure
	}
	more := verboseHint
	if leftOut > 0 {
		more = verboseHas(leftOut, "more row")
	}
	last := &sections[len(sections)-1]
	last.Notes = slices.Concat(sweepNotes(run), verifiedNotes(run), proofNotes(run))
	last.Notes = append(last.Notes, glosses(shown), words(explainMarks(run, marksIn(rows, shown)), more))
	return sections
}

// screenTables returns one table for all sweeps, unless what tells them apart would leave no room for their figures.
func screenTables(run *analysis.Run, rows []screenRow) (tables []screenTable) {
	labels, common := labelsOf(run)
	whole := screenTable{strings.Join(common, ", "), labels, rows}
	if run.IsMatrix() {
		whole.title = matrixTitle(run, common)
		return []screenTable{whole}
	}
	sweeps := sweepsOf(run)
	if len(sweeps) != 1 && whole.with(withoutMinor(usualColumns(run))).Fits() {
		return []screenTable{whole}
	}
	for _, sweep := range sweeps {
		own := slices.DeleteFunc(slices.Clone(rows), func(r screenRow) bool {
			return !slices.Contains(sweep.Levels, r.level)
		})
		if len(own) > 0 {
			load := label{sweep.Levels[0].Load.Shape().Words.Short, ofLevel(loadCell)}
			tables = append(tables, screenTable{sweepTitle(sweep), []label{load}, own})
		}
	}
	if len(tables) == 0 {
		return []screenTable{whole}
	}
	return tables
}

// arrange returns the columns of the main table, and those that need a table apart.
// One table is best, even without the minor columns.
func (t screenTable) arrange(usual, special []column) (main, apart []column) {
	usual = slices.DeleteFunc(usual, t.isEmpty)
	special = slices.DeleteFunc(special, t.isEmpty)
	for _, columns := range [][]column{usual, withoutMinor(usual)} {
		if all := slices.Concat(columns, special); t.with(all).Fits() {
			return all, nil
		}
	}
	if t.with(usual).Fits() {
		return usual, special
	}
	return withoutMinor(usual), special
}

// highlights returns the rows for a table apart. Of several long sweeps, those are the best level
// of each, and any that is invalid.
func (t screenTable) highlights(run *analysis.Run) screenTable {
	t.title = ""
	sweeps := sweepsOf(run)
	if len(sweeps) == 1 || len(t.rows) <= mostMinorRows {
		return t
	}
	isBest := map[*analysis.Level]bool{}
	for _, sweep := range sweeps {
		isBest[representative(sweep)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(t.rows), func(r screenRow) bool {
		return r.level != nil && r.level.Valid && !isBest[r.level]
	})
	if len(kept) < len(t.rows) {
		t.title = fmt.Sprintf("More figures, for %d of those %d rows", len(kept), len(t.rows))
		t.rows = kept
	}
	return t
}

// sections fills as many tables as the columns need. Labels that take nearly a whole line get
// a few columns all the same, since a table for each would be harder to read than long lines.
func (t screenTable) sections(columns []column) (sections []page.Section) {
	const fewest = 6
	for len(columns) > 0 {
		n := len(columns)
		for n > fewest && !t.with(columns[:n]).Fits() {
			n--
		}
		sections = append(sections, page.Section{Title: t.title, Table: t.with(columns[:n])})
		columns = columns[n:]
		t.title = ""
	}
	return sections
}

func (t screenTable) isEmpty(c column) bool {
	return !slices.ContainsFunc(t.rows, func(r screenRow) bool {
		text, _ := r.cell(c)
		return text != page.None && text != ""
	})
}

func (r screenRow) cell(c column) (string, mark) {
	if r.level == nil {
		return page.None, noMark
	}
	return c.cell(r.measured())
}

func (r screenRow) mark() mark {
	switch {
	case r.part == nil:
		rowMark, _ := r.matrixRow.mark()
		return rowMark
	case !r.part.Valid:
		return invalidMark
	}
	return noMark
}

// with returns the table of some columns. A class or a stage is named under its level's load.
func (t screenTable) with(columns []column) (table page.Table) {
	for i, label := range t.labels {
		table.Left = append(table.Left, i)
		table.Header = append(table.Header, label.header)
	}
	for _, c := range columns {
		table.Header = append(table.Header, c.header)
	}
	table.Header[0] = "  " + table.Header[0]
	for _, r := range t.rows {
		cells := make([]string, len(t.labels))
		if r.part != nil {
			cells[len(cells)-1] = " " + partName(r.part)
		} else {
			for i, label := range t.labels {
				cells[i] = label.of(r.matrixRow)
			}
		}
		for _, c := range columns {
			text, _ := r.cell(c)
			cells = append(cells, text)
		}
		cells[0] = fmt.Sprintf("%1s %s", r.mark(), cells[0])
		table.Add("", cells...)
	}
	return table
}

func marksIn(rows []screenRow, columns []column) map[mark]bool {
	used := map[mark]bool{}
	for _, r := range rows {
		used[r.mark()] = true
		for _, c := range columns {
			_, cellMark := r.cell(c)
			used[cellMark] = true
		}
	}
	return used
}

func glosses(columns []column) string {
	var all []string
	for _, c := range columns {
		if c.gloss != "" && !slices.Contains(all, c.gloss) {
			all = append(all, c.gloss)
		}
	}
	return sentence("", all, "; ")
}

// sweepNotes says which of an SLO's limits a lone sweep misses first, and whether TBT spans several tokens.
func sweepNotes(run *analysis.Run) []string {
	var limits string
	if sweeps := sweepsOf(run); len(sweeps) == 1 {
		if l := limitingLevel(sweeps[0]); l != nil {
			limits = limitsNote(&analysis.Sweep{Target: l.Of, Levels: []*analysis.Level{l}})
		}
	}
	var chunks string
	most := 0.0
	for _, l := range run.Levels {
		if hasWideChunks(l) && *l.TokensPerChunk > most {
			most = *l.TokensPerChunk
			chunks = "Tokens per chunk, which TBT spans: up to " + number(l.TokensPerChunk) + "."
		}
	}
	return withoutBlanks(words(limits, chunks))
}
