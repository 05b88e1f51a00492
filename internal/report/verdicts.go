package report

import (
	"cmp"
	"fmt"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/page"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

var (
	outcomeTones = map[compare.Outcome]page.Tone{compare.Passed: page.Good, compare.Failed: page.Bad}
	verdictTones = map[compare.Verdict]page.Tone{compare.Better: page.Good, compare.Worse: page.Bad}
)

func gateSection(f *compare.Findings) page.Section {
	table := page.Table{Header: []string{"gate", "level", "result", "why"}, Left: []int{0, 1, 2, 3}}
	for _, check := range f.Gates {
		table.Add(outcomeTones[check.Outcome], check.Condition, check.Level, string(check.Outcome), check.Message)
	}
	section := page.Section{Title: "Gates", Table: table}
	if slices.ContainsFunc(f.Gates, func(check compare.Check) bool { return check.IsRelative }) {
		section.Notes = []string{"A gate asks one question, so its interval is not widened as a verdict's is."}
	}
	return section
}

func comparisonSections(f *compare.Findings) (sections []page.Section) {
	for _, c := range f.Comparisons {
		table, hasMaximum := changeTable(c)
		notes := append(refusals(c), undecidedNotes(c)...)
		if len(table.Rows) > 0 {
			note := "Figures are geometric means over repeats or rounds. " +
				"Intervals are 95% ones, widened so that luck alone seldom gives any verdict in the whole table."
			if hasMaximum {
				note += " " + string(maximumMark) + " In one repeat, p99 is merely the maximum."
			}
			notes = append(notes, note)
		}
		notes = append(notes, c.Notes...)
		notes = append(notes, differences(c)...)
		notes = append(notes, configNotes(c)...)
		sections = append(sections, page.Section{Title: c.Candidate + " against " + c.Base, Table: table, Notes: notes})
		sections = append(sections, configSection(c))
	}
	return sections
}

// changeTable also reports whether it has marked a figure as merely the maximum.
func changeTable(c *compare.Comparison) (table page.Table, hasMaximum bool) {
	const longestName = 14
	table.Header = []string{
		"level", "figure", safe.Clip(c.Base, longestName), safe.Clip(c.Candidate, longestName),
		"change", "interval", "verdict",
	}
	table.Left = []int{0, 1, 6}
	for _, pair := range c.Pairs() {
		level := pair.Candidate.NameAtPoint(pair.Shape().Words.Short)
		for _, change := range pair.Changes {
			if !hasRow(pair, change) {
				continue
			}
			figure := change.Figure
			label := figure.Label
			if figure.IsMerelyMax(&pair.Candidate.Cells[0].Summary) {
				label += string(maximumMark)
				hasMaximum = true
			}
			size, interval := sizeCells(change)
			table.Add(verdictTones[change.Verdict],
				level,
				label,
				figure.Unit.Format(change.Base),
				figure.Unit.Format(change.Candidate),
				size,
				interval,
				verdictCell(change))
			level = "" // only its first row names it
		}
	}
	return table, hasMaximum
}

// sizeCells prints a change and its interval. A rise from zero has no percentage, and a share that
// rose from nearly zero has none that helps, so a share is then given in percentage points.
func sizeCells(c compare.Change) (size, interval string) {
	const hundredfold = 99
	switch {
	case c.Figure.Unit == analysis.Share && c.Estimate >= hundredfold:
		return fmt.Sprintf("%+.1f points", 100*(c.Candidate-c.Base)), page.None
	case c.Base == 0 && c.Candidate > 0:
		return "from zero", page.None
	}
	return units.Change(c.Estimate), compare.IntervalText(c.VerdictInterval)
}

func verdictCell(c compare.Change) string {
	words := compare.Words(c.Verdict, c.Reason)
	if c.Reason == compare.TooFew {
		return fmt.Sprintf("%s (needs %d)", words, c.UnitsNeeded)
	}
	return words
}

// hasRow leaves out a change that only repeats another, as goodput does if neither side has an SLO.
func hasRow(pair *compare.Pair, change compare.Change) bool {
	lacksSLO := change.Figure.NeedsSLO() && !hasSLO(pair.Base.Of) && !hasSLO(pair.Candidate.Of)
	return !lacksSLO && !pair.IsEcho(change)
}

func refusals(c *compare.Comparison) (notes []string) {
	for _, pair := range c.Levels {
		if pair.Refused != "" {
			level := pair.Candidate.NameAtPoint(pair.Shape().Words.Name)
			notes = append(notes, fmt.Sprintf("Not compared at %s, because %s.", level, pair.Refused))
		}
	}
	return notes
}

// undecidedNotes gives the first reason at each level that has one, and each reason once.
func undecidedNotes(c *compare.Comparison) (notes []string) {
	told := map[string]bool{}
	for _, pair := range c.Levels {
		if why := whyUndecided(pair.Changes); why != "" && !told[why] {
			told[why] = true
			level := pair.Candidate.NameAtPoint(pair.Shape().Words.Name)
			notes = append(notes, fmt.Sprintf("In doubt, since %s (%s).", why, level))
		}
	}
	return firstOf(notes, mostAnswers)
}

func whyUndecided(changes []compare.Change) (why string) {
	for _, change := range changes {
		why = cmp.Or(why, change.Undecided)
	}
	return why
}

func differences(c *compare.Comparison) []string {
	shown := func(value string) string { return cmp.Or(safe.Clip(value, 40), "unset") }
	var workload, setup []string
	for _, d := range c.Differences {
		text := fmt.Sprintf("%s (%s → %s)", d.Key, shown(d.Base), shown(d.Candidate))
		if d.Workload {
			workload = append(workload, text)
		} else {
			setup = append(setup, text)
		}
	}
	return withoutBlanks(
		sentence("The workloads differ in: ", workload, ", "),
		sentence("The set-ups differ in: ", setup, ", "))
}
