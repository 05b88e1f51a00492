package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// A matrixRow is a level, or a point that failed before it had any.
type matrixRow struct {
	target *analysis.Target
	level  *analysis.Level
}

func matrixRows(run *analysis.Run) (rows []matrixRow) {
	for _, t := range run.Targets {
		for _, sweep := range t.Sweeps {
			for _, l := range sweep.Levels {
				rows = append(rows, matrixRow{t, l})
			}
		}
		if t.Failure != "" && len(t.Levels) == 0 {
			rows = append(rows, matrixRow{target: t})
		}
	}
	return rows
}

// representative picks the best level inside the SLO, or else the best, or else the last.
func representative(sweep *analysis.Sweep) *analysis.Level {
	var inside, best *analysis.Level
	if sweep.Target.Search == nil {
		inside, _ = sweep.Best(couldRunForGood)
	}
	if i := slices.IndexFunc(sweep.Levels, func(l *analysis.Level) bool { return l.Best }); i >= 0 {
		best = sweep.Levels[i]
	}
	return cmp.Or(inside, best, sweep.Levels[len(sweep.Levels)-1])
}

// A label is a column that says which level a row is.
type label struct {
	header string
	of     func(r matrixRow) string
}

// labelsOf returns the columns that tell the run's levels apart, and the words for what they have in common.
func labelsOf(run *analysis.Run) (labels []label, common []string) {
	if len(run.Scenario.Names()) > 1 {
		labels = append(labels, label{"target", func(r matrixRow) string { return r.target.Name }})
	}
	at := run.Targets[0].Settings.Point
	for i, param := range at.Params {
		labels = append(labels, label{param.Key, func(r matrixRow) string {
			return r.target.Settings.Point.Params[i].Brief()
		}})
	}
	if len(run.Levels) == 0 {
		return labels, nil
	}
	// add gives a trait a column only if it varies, and the matrix does not show it already.
	add := func(header, prefix string, isShown bool, of func(l *analysis.Level) string) {
		first := of(run.Levels[0])
		switch varies := slices.ContainsFunc(run.Levels, func(l *analysis.Level) bool { return of(l) != first }); {
		case !varies && first != "":
			common = append(common, prefix+first)
		case varies && !isShown:
			labels = append(labels, label{header, ofLevel(of)})
		}
	}
	hasSweeps := slices.ContainsFunc(run.Targets, func(t *analysis.Target) bool { return len(t.Sweeps) > 1 })
	showsLengths := !hasSweeps && (at.Varies("input_tokens") || at.Varies("output_tokens"))
	add("model", "", at.Varies("model"), func(l *analysis.Level) string { return safe.Clip(l.Of.Model(), 40) })
	add("lengths", "", showsLengths, func(l *analysis.Level) string { return l.Load.Lengths() })
	add("SLO", "SLO ", at.Varies("slo"), func(l *analysis.Level) string { return l.Of.SLO })
	if slices.ContainsFunc(run.Targets, searchesSessions) {
		showsLoad := at.Varies("concurrency") || at.Varies("rate")
		add("at", "", showsLoad, func(l *analysis.Level) string { return l.Load.Pacing().String() })
	}
	return append(labels, loadLabel(run)), common
}

func ofLevel(of func(l *analysis.Level) string) func(r matrixRow) string {
	return func(r matrixRow) string {
		if r.level == nil {
			return page.None
		}
		return of(r.level)
	}
}

func loadLabel(run *analysis.Run) label {
	first := run.Levels[0]
	isUnlike := func(l *analysis.Level) bool { return l.Load.Shape().Words != first.Load.Shape().Words }
	if slices.ContainsFunc(run.Levels, isUnlike) {
		return label{"load", ofLevel(func(l *analysis.Level) string {
			return l.Load.Shape().Words.Short + " " + l.Load.ValueText()
		})}
	}
	return label{first.Load.Shape().Words.Short, ofLevel(func(l *analysis.Level) string { return l.Load.ValueText() })}
}

// matrixSection returns one table for all points.
func matrixSection(run *analysis.Run) page.Section {
	columns := mainFigures(run.Targets...)
	labels, common := labelsOf(run)
	table := page.Table{Header: []string{""}, Left: []int{0}}
	for _, label := range labels {
		table.Left = append(table.Left, len(table.Header))
		table.Header = append(table.Header, label.header)
	}
	table.Header = append(table.Header, "ok", "fail")
	for _, figure := range columns {
		table.Header = append(table.Header, figure.Column.Header)
	}
	used := map[mark]bool{}
	for _, r := range matrixRows(run) {
		rowMark, tone := r.mark()
		used[rowMark] = true
		cells := []string{string(rowMark)}
		for _, label := range labels {
			cells = append(cells, label.of(r))
		}
		cells = append(cells, r.figures(columns, used)...)
		table.Add(tone, cells...)
	}
	return page.Section{Title: matrixTitle(run, common), Table: table.Trimmed(), Notes: legend(run, used)}
}

func matrixTitle(run *analysis.Run, common []string) string {
	title := "Matrix"
	if names := run.Scenario.Names(); len(names) == 1 && names[0] != scenario.DefaultTarget {
		title += " of " + names[0]
	}
	if len(common) > 0 {
		title += ": " + strings.Join(common, ", ")
	}
	return title
}

func (r matrixRow) mark() (mark, page.Tone) {
	if r.level == nil || r.target.Failure != "" && !r.level.Complete {
		return failedMark, page.Bad
	}
	rowMark, tone := markOf(r.level)
	// A level is not the best for being its point's only one.
	if rowMark == bestMark && len(r.target.Levels) == len(r.target.Sweeps) {
		return noMark, ""
	}
	return rowMark, tone
}

// figures notes in used the marks that it has printed.
func (r matrixRow) figures(columns []*analysis.Figure, used map[mark]bool) []string {
	if r.level == nil {
		return slices.Repeat([]string{page.None}, 2+len(columns))
	}
	return figureCells(r.level, columns, used)
}

// figureCells returns a level's counts and figures, and notes in used the marks that they have.
func figureCells(l *analysis.Level, columns []*analysis.Figure, used map[mark]bool) []string {
	cells := []string{strconv.Itoa(l.Requests.OK), strconv.Itoa(l.Requests.Failed)}
	for _, figure := range columns {
		cell, cellMark := mainCell(figure, l)
		used[cellMark] = true
		cells = append(cells, cell)
	}
	return cells
}

// failedPointAnswers says how much of the matrix is missing.
func failedPointAnswers(run *analysis.Run) []string {
	failed := run.FailedPoints()
	if len(failed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Could not measure %d of %s: %s.",
		len(failed), units.Plural(len(run.Targets), "point"), analysis.ListTargets(failed))}
}
