package report

import (
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
)

// mostClasses bounds those that get charts or an answer of their own. The table has them all.
const mostClasses = 6

// classSection gives each class of each level the columns of the main table.
func classSection(run *analysis.Run) page.Section {
	columns := mainFigures(run.Targets...)
	table := page.Table{Header: []string{"level", "class", "ok", "fail"}, Left: []int{0, 1}}
	for _, figure := range columns {
		table.Header = append(table.Header, figure.Column.Header)
	}
	used := map[mark]bool{}
	for _, l := range run.Levels {
		for _, class := range l.ClassLevels() {
			var tone page.Tone
			if !class.Valid || !class.MeetsSLO() {
				tone = page.Bad
			}
			name := class.Part.Class
			if !class.Valid {
				name = string(invalidMark) + " " + name
			}
			table.Add(tone, append([]string{levelAmongAll(run, l), name}, figureCells(class, columns, used)...)...)
		}
	}
	if len(table.Rows) == 0 {
		return page.Section{}
	}
	return page.Section{
		Title: "Classes",
		Table: table.Trimmed(),
		Notes: []string{
			"Each request is judged by its own class's SLO. A level is inside the SLO only if every class is.",
		},
	}
}

// levelAmongAll is a level's shortest name that tells it from the run's others.
func levelAmongAll(run *analysis.Run, l *analysis.Level) string {
	if len(run.Targets) > 1 {
		return l.String()
	}
	return l.Name(l.Load.Shape().Words.Short)
}

// describeMix names a target's classes with their loads and lengths, or returns "".
func describeMix(sweep *analysis.Sweep) string {
	var parts []string
	for _, class := range sweep.Levels[0].ClassLevels() {
		part := class.Part.Class + " at " + class.Of.Settings.LoadText()
		if lengths := class.Lengths(); lengths != "" {
			part += " (" + lengths + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " + ")
}

// describeAttainment says how a level fell short of the SLO.
func describeAttainment(l *analysis.Level) string {
	if misses := l.DescribeMisses(); misses != "" {
		return "where " + misses
	}
	return "with attainment " + share(l.Attainment)
}

// lacksOnlyRequests reports whether a level is outside the SLO only because a class had no measured request.
func lacksOnlyRequests(l *analysis.Level) bool {
	missed := l.MissedClasses()
	return len(missed) > 0 && !slices.ContainsFunc(missed, func(class *analysis.Level) bool {
		return class.Attainment != nil
	})
}

// withTraffic returns each of the run's levels or, in its place, its classes.
func withTraffic(run *analysis.Run) (all []*analysis.Level) {
	for _, l := range run.Levels {
		if classes := l.ClassLevels(); len(classes) > 0 {
			all = append(all, classes...)
		} else {
			all = append(all, l)
		}
	}
	return all
}
