package report

import (
	"cmp"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

func sweepsOf(run *analysis.Run) (all []*analysis.Sweep) {
	for _, t := range run.Targets {
		all = append(all, t.Sweeps...)
	}
	return all
}

func anyHasSLO(targets []*analysis.Target) bool {
	return slices.ContainsFunc(targets, (*analysis.Target).HasSLO)
}

// mainFigures returns the columns of the main table of some targets. If none has an SLO, every request
// would count as good, so the request rate stands in for the figures that need one.
func mainFigures(targets ...*analysis.Target) []*analysis.Figure {
	figures := analysis.Columns()
	if anyHasSLO(targets) {
		return figures
	}
	figures[slices.Index(figures, analysis.Goodput)] = analysis.RequestRate
	return slices.DeleteFunc(figures, (*analysis.Figure).NeedsSLO)
}

// levelSections returns the main table of each sweep. The last one has the legend.
func levelSections(run *analysis.Run) (sections []page.Section) {
	if run.IsMatrix() {
		return []page.Section{matrixSection(run)}
	}
	used := map[mark]bool{}
	for _, sweep := range sweepsOf(run) {
		sections = append(sections, page.Section{
			Title: sweepTitle(sweep),
			Table: levelTable(sweep, used),
			Notes: withoutBlanks(chunkNote(sweep), limitsNote(sweep)),
		})
	}
	if len(sections) > 0 {
		last := &sections[len(sections)-1]
		last.Notes = append(last.Notes, legend(run, used)...)
	}
	return sections
}

func sweepTitle(sweep *analysis.Sweep) string {
	t := sweep.Target
	parts := withoutBlanks(t.Model(), sweep.Lengths, describeMix(sweep))
	if t.Settings.SearchesSessions() {
		parts = append(parts, sweep.Levels[0].Load.Pacing().String())
	}
	if t.SLO != "" {
		parts = append(parts, "SLO "+t.SLO)
	}
	if t.Name == scenario.DefaultTarget {
		return strings.Join(parts, ", ")
	}
	return t.Name + ": " + strings.Join(parts, ", ")
}

// levelTable notes in used the marks that it has printed.
func levelTable(sweep *analysis.Sweep, used map[mark]bool) page.Table {
	columns := mainFigures(sweep.Target)
	loadHeader := "  " + sweep.Levels[0].Load.Shape().Words.Short
	table := page.Table{Left: []int{0}, Header: []string{loadHeader, "ok", "fail"}}
	for _, figure := range columns {
		table.Header = append(table.Header, figure.Column.Header)
	}
	for _, l := range sweep.Levels {
		rowMark, tone := markOf(l)
		used[rowMark] = true
		first := cmp.Or(string(rowMark), " ") + " " + loadCell(l)
		table.Add(tone, append([]string{first}, figureCells(l, columns, used)...)...)
		addStageRows(&table, l, columns, used)
	}
	return table
}

func markOf(l *analysis.Level) (mark, page.Tone) {
	switch {
	case !l.Valid:
		return invalidMark, page.Bad
	case !l.Complete:
		return doubtMark, ""
	case l.Best && l.MeetsSLO():
		return bestMark, page.Good
	case l.Best:
		return bestMark, ""
	}
	return noMark, ""
}

// legend explains the columns, and the marks that were used.
func legend(run *analysis.Run, used map[mark]bool) []string {
	var glosses []string
	for _, figure := range mainFigures(run.Targets...) {
		glosses = append(glosses, glossOf[figure])
	}
	return withoutBlanks(sentence("", withoutBlanks(glosses...), "; "), explainMarks(run, used))
}

// glossOf explains the figures whose headers do not.
var glossOf = map[*analysis.Figure]string{
	analysis.TailRatio:  "ratio is TTFT p99/p50",
	analysis.TPOTMedian: "TPOT is the median",
	analysis.Goodput:    "goodput is requests/s inside the SLO",
}

func explainMarks(run *analysis.Run, used map[mark]bool) string {
	best := "most throughput"
	switch {
	case run.Search != nil:
		best = "what the search found"
	case slices.ContainsFunc(run.Levels, func(l *analysis.Level) bool { return l.Best && !l.MeetsSLO() }):
		best = "best goodput, even if outside the SLO"
	case anyHasSLO(run.Targets):
		best = "best goodput"
	}
	meanings := []struct {
		mark mark
		text string
	}{
		{bestMark, best},
		{invalidMark, "invalid"},
		{failedMark, "could not be measured"},
		{doubtMark, "incomplete or in doubt"},
		{maximumMark, "merely the maximum of few samples"},
		{estimateMark, "chunks counted as tokens"},
	}
	var marks []string
	for _, meaning := range meanings {
		if used[meaning.mark] {
			marks = append(marks, string(meaning.mark)+" "+meaning.text)
		}
	}
	return sentence("", marks, "; ")
}

// sentence lists items after some opening words, or returns "" if there are none.
func sentence(opening string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return opening + strings.Join(items, separator) + "."
}

func hasWideChunks(l *analysis.Level) bool {
	return l.TokensPerChunk != nil && *l.TokensPerChunk >= 1.05
}

// chunkNote names the levels at which the server sent several tokens at a time.
func chunkNote(sweep *analysis.Sweep) string {
	var items []string
	for _, l := range sweep.Levels {
		if hasWideChunks(l) {
			items = append(items, number(l.TokensPerChunk)+" at "+l.Load.ValueText())
		}
	}
	return sentence("Tokens per chunk, which TBT spans: ", items, ", ")
}

// limitsNote shows which of an SLO's several limits were missed.
func limitsNote(sweep *analysis.Sweep) string {
	var items []string
	for _, l := range sweep.Levels {
		if len(l.ClauseAttainment) <= 1 || *l.Attainment >= 1 {
			continue
		}
		parts := []string{"at " + l.Load.ValueText()}
		for _, limit := range sweep.Target.Settings.SLO.Names() {
			parts = append(parts, limit+" "+units.Percent(l.ClauseAttainment[limit]))
		}
		items = append(items, strings.Join(parts, ", "))
	}
	return sentence("Attainment of each limit: ", items, "; ")
}
