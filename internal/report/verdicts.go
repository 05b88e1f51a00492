package report

import (
	"cmp"
	"fmt"
	"math"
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
		sections = append(sections, comparisonSection(c), configSection(c))
	}
	return sections
}

func comparisonSection(c *compare.Comparison) page.Section {
	table, hasMaximum := changeTable(c)
	var method []string
	if hasChange(c, func(change compare.Change) bool { return change.Interval != nil }) {
		method = append(method, "Figures are geometric means over repeats or rounds. "+
			"Intervals are 95% ones, widened so that luck alone seldom gives any verdict in the whole table.")
	}
	if hasMaximum {
		method = append(method, string(maximumMark)+" A repeat has so few samples that its p99 is merely the maximum.")
	}
	notes := slices.Concat(refusals(c), undecidedNotes(c), method, withoutBlanks(poolingNote(c)),
		c.Notes, differences(c), configNotes(c))
	return page.Section{Title: c.Candidate + " against " + c.Base, Table: table, Notes: notes}
}

func hasChange(c *compare.Comparison, picks func(compare.Change) bool) bool {
	return slices.ContainsFunc(c.Pairs(), func(p *compare.Pair) bool { return slices.ContainsFunc(p.Changes, picks) })
}

// poolingNote explains the widest gap between a change and what the two levels' own figures make it. It
// looks at the figures that answers quote, and returns "" if no reader would notice a gap.
func poolingNote(c *compare.Comparison) string {
	const noticeable = 0.02
	var note string
	widest := noticeable
	for _, pair := range c.Levels {
		for _, figure := range compare.Headlines {
			change, exists := pair.ChangeIn(figure)
			base, _ := figure.Of(&pair.Base.Stats)
			candidate, _ := figure.Of(&pair.Candidate.Stats)
			if !exists || base == 0 || change.Base == 0 {
				continue
			}
			pooled := candidate/base - 1
			// Rounding hides a few points of a large change.
			if gap := math.Abs(pooled-change.Estimate) / max(1+change.Estimate, 1); gap > widest {
				widest = gap
				note = fmt.Sprintf("A level's own figures pool all its requests, but a verdict averages its repeats: "+
					"at %s, the change in %s is %s pooled and %s averaged.", pair.Candidate, figure.Label,
					units.Change(pooled), units.Change(change.Estimate))
			}
		}
	}
	return note
}

// sideHeaders returns the names of the two sides, or their roles if a column is too narrow to tell them apart.
func sideHeaders(c *compare.Comparison) (base, candidate string) {
	const longest = 14
	base = safe.Clip(c.Base, longest)
	candidate = safe.Clip(c.Candidate, longest)
	if base == candidate {
		return "base", "candidate"
	}
	return base, candidate
}

// changeTable also reports whether it has marked a figure as merely the maximum.
func changeTable(c *compare.Comparison) (table page.Table, hasMaximum bool) {
	base, candidate := sideHeaders(c)
	table.Header = []string{"level", "figure", base, candidate, "change", "interval", "verdict"}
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
	// With one repeat every row would have the same number, which a note gives.
	if c.Reason == compare.TooFew && min(c.Units[0], c.Units[1]) > 1 {
		return fmt.Sprintf("%s (needs %d)", words, c.UnitsNeeded)
	}
	return words
}

// hasRow leaves out a change that only repeats another, as goodput does if neither side has an SLO.
func hasRow(pair *compare.Pair, change compare.Change) bool {
	lacksSLO := change.Figure.NeedsSLO() && !pair.Base.Of.HasSLO() && !pair.Candidate.Of.HasSLO()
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
	var workload, setup []string
	for _, d := range c.Differences {
		base, candidate := compare.ConfigChange{Base: d.Base, Candidate: d.Candidate}.Shown()
		text := fmt.Sprintf("%s (%s → %s)", d.Key, base, candidate)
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
