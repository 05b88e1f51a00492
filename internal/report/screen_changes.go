package report

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/trend"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
)

// These bound the screens of a comparison and of a trend.
const (
	mostChangeRows      = 15
	mostScreenNights    = 7
	mostScreenHistories = 2
)

func comparisonScreen(f *compare.Findings) *page.Page {
	p := comparisonHead(f)
	p.Answers = slices.Concat(briefComparisonAnswers(f), breakEvenAnswers(f), gateAnswers(f))
	p.Add(briefComparisons(f)...)
	p.Add(unpassedGates(f))
	return p
}

// firstComparisons returns the findings with only the comparisons that a screen has room for.
func firstComparisons(f *compare.Findings) *compare.Findings {
	narrowed := *f
	narrowed.Comparisons = firstOf(f.Comparisons, mostScreenAnswers)
	return &narrowed
}

func briefComparisonAnswers(f *compare.Findings) []string {
	answers := comparisonAnswers(firstComparisons(f))
	if more := len(f.Comparisons) - mostScreenAnswers; more > 0 {
		answers = append(answers, verboseHas(more, "more comparison"))
	}
	return answers
}

// briefComparisons returns the tables of the first comparisons, which share the room for rows.
func briefComparisons(f *compare.Findings) (sections []page.Section) {
	shown := firstComparisons(f).Comparisons
	for _, c := range shown {
		narrowed := *f
		narrowed.Comparisons = []*compare.Comparison{withMainChanges(c, mostChangeRows/len(shown))}
		section := comparisonSections(&narrowed)[0]
		section.Notes = slices.DeleteFunc(section.Notes, func(note string) bool {
			return slices.ContainsFunc(sections, func(s page.Section) bool { return slices.Contains(s.Notes, note) })
		})
		if more := len(changesOf(c)) - len(section.Table.Rows); more > 0 {
			section.Notes = append(section.Notes, verboseHas(more, "more row"))
		}
		sections = append(sections, section)
	}
	return sections
}

// A changeKey names a row of a comparison's table.
type changeKey struct {
	pair   *compare.Pair
	figure *analysis.Figure
}

type listedChange struct {
	changeKey
	verdict compare.Verdict
}

func changesOf(c *compare.Comparison) (rows []listedChange) {
	for _, pair := range c.Pairs() {
		for _, change := range pair.Changes {
			if hasRow(pair, change) {
				rows = append(rows, listedChange{changeKey{pair, change.Figure}, change.Verdict})
			}
		}
	}
	return rows
}

// weight orders the rows for a screen: the figures that the answer speaks of, then whatever
// else got worse or better. It is 0 for a row that is left out even if there is room.
func (r listedChange) weight() int {
	isHeadline := slices.Contains(compare.Headlines, r.figure)
	switch {
	case isHeadline && r.verdict != compare.Unclear:
		return 4
	case r.verdict == compare.Worse:
		return 3
	case isHeadline:
		return 2
	case r.verdict == compare.Better:
		return 1
	}
	return 0
}

// withMainChanges returns a copy of a comparison that has only its weightiest changes.
func withMainChanges(c *compare.Comparison, most int) *compare.Comparison {
	rows := slices.DeleteFunc(changesOf(c), func(r listedChange) bool { return r.weight() == 0 })
	slices.SortStableFunc(rows, func(a, b listedChange) int { return b.weight() - a.weight() })
	isKept := map[changeKey]bool{}
	for _, r := range firstOf(rows, most) {
		isKept[r.changeKey] = true
	}
	narrowed := *c
	narrowed.Levels = keepChanges(c.Levels, isKept)
	return &narrowed
}

func keepChanges(pairs []*compare.Pair, isKept map[changeKey]bool) (copies []*compare.Pair) {
	for _, pair := range pairs {
		narrowed := *pair
		narrowed.Changes = slices.DeleteFunc(slices.Clone(pair.Changes), func(change compare.Change) bool {
			return !isKept[changeKey{pair, change.Figure}]
		})
		narrowed.Parts = keepChanges(pair.Parts, isKept)
		copies = append(copies, &narrowed)
	}
	return copies
}

// comparisonCaveats is for a run's own targets, whose figures are in the main table. It has what
// bears on their verdicts, each thing once.
func comparisonCaveats(f *compare.Findings) page.Section {
	var notes []string
	for _, c := range firstComparisons(f).Comparisons {
		own := slices.Concat(refusals(c), c.Notes)
		if diff := c.ServerConfig; diff != nil && len(diff.Changes) > 0 {
			own = append(own, c.Candidate+" against "+c.Base+": "+lowerFirstWord(configNotes(c)[0]))
		}
		for _, note := range own {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	if more := len(notes) - mostMinorRows; more > 0 {
		notes = append(notes[:mostMinorRows], verboseHas(more, "more note"))
	}
	return page.Section{Notes: notes}
}

// trendScreen has the latest nights, and the figures that moved. Of many scenarios, only those
// that regressed get tables.
func trendScreen(t *trend.Trend) *page.Page {
	p := trendHead(t)
	shown := t.Histories
	if len(shown) > mostScreenHistories {
		shown = slices.DeleteFunc(slices.Clone(shown), func(h *trend.History) bool {
			return h.Outcome != trend.Regressed
		})
	}
	for _, h := range firstOf(shown, mostScreenHistories) {
		nights := nightSection(h, mostScreenNights)
		if len(h.Nights) > mostScreenNights {
			nights.Notes = []string{"These are the latest of " + units.Plural(len(h.Nights), "night") + "."}
		}
		p.Add(nights, shortened(newestSection(h, movedSeries(h))))
	}
	if len(p.Sections) == 0 {
		p.Add(page.Section{Notes: []string{verboseHint}})
	} else {
		last := &p.Sections[len(p.Sections)-1]
		last.Notes = []string{words(append(last.Notes, verboseHint)...)}
	}
	return p
}

// movedSeries returns those that regressed, and then those with a lasting change.
func movedSeries(h *trend.History) []*trend.Series {
	var regressed, shifted []*trend.Series
	for _, s := range h.Series {
		if s.Regressed {
			regressed = append(regressed, s)
		} else if s.Shift != nil {
			shifted = append(shifted, s)
		}
	}
	return append(regressed, shifted...)
}
