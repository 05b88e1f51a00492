package report

import (
	"cmp"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/trend"
	"loadgen/internal/load"
	"loadgen/internal/report/page"
	"loadgen/internal/scenario"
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
		hidden := f.Comparisons[mostScreenAnswers:]
		answers = append(answers, words(verboseHas(more, "more comparison"),
			nameThose("Worse in some figure: ", hidden, isEverWorse),
			nameThose("Not compared at some level: ", hidden, isEverRefused)))
	}
	return answers
}

// nameThose lists the first few candidates that are picked, or returns "".
func nameThose(opening string, all []*compare.Comparison, picks func(*compare.Comparison) bool) string {
	var names []string
	for _, c := range all {
		if picks(c) {
			names = append(names, c.Candidate)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return opening + units.FirstFew(names) + "."
}

func isEverWorse(c *compare.Comparison) bool {
	return slices.ContainsFunc(changesOf(c), func(r listedChange) bool { return isWorse(r.change) })
}

func isEverRefused(c *compare.Comparison) bool { return len(refusals(c)) > 0 }

// briefComparisons returns the tables of the first comparisons, which share the room for rows.
func briefComparisons(f *compare.Findings) (sections []page.Section) {
	shown := firstComparisons(f).Comparisons
	for _, c := range shown {
		sections = append(sections, comparisonSection(withMainChanges(c, mostChangeRows/len(shown))))
	}
	shared := takeSharedNotes(sections)
	for i, c := range shown {
		if more := len(changesOf(c)) - len(sections[i].Table.Rows); more > 0 {
			sections[i].Notes = append(sections[i].Notes, verboseHas(more, "more row"))
		}
	}
	return append(sections, page.Section{Title: "In each of these comparisons", Notes: shared})
}

// takeSharedNotes removes the notes that all of several sections have, and returns them.
func takeSharedNotes(sections []page.Section) []string {
	if len(sections) < 2 {
		return nil
	}
	shared := slices.Clone(sections[0].Notes)
	for _, s := range sections[1:] {
		shared = slices.DeleteFunc(shared, func(note string) bool { return !slices.Contains(s.Notes, note) })
	}
	for i, s := range sections {
		sections[i].Notes = slices.DeleteFunc(s.Notes, func(note string) bool { return slices.Contains(shared, note) })
	}
	return shared
}

// A changeKey names a row of a comparison's table.
type changeKey struct {
	pair   *compare.Pair
	figure *analysis.Figure
}

type listedChange struct {
	changeKey
	change compare.Change
}

func changesOf(c *compare.Comparison) (rows []listedChange) {
	for _, pair := range c.Pairs() {
		for _, change := range pair.Changes {
			if hasRow(pair, change) {
				rows = append(rows, listedChange{changeKey{pair, change.Figure}, change})
			}
		}
	}
	return rows
}

// weight orders the rows for a screen: the verdicts that the answer speaks of, with the bad ones first, then
// whatever else got worse, may have, or got better.
// It is 0 for a row that is left out even if there is room.
func (r listedChange) weight() int {
	isHeadline := slices.Contains(compare.Headlines, r.figure)
	switch {
	case isHeadline && isWorse(r.change):
		return 5
	case isHeadline && isBetter(r.change):
		return 4
	case isWorse(r.change):
		return 3
	case isHeadline || r.change.MayBeMuchWorse():
		return 2
	case isBetter(r.change):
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
	var pooling string
	for _, c := range firstComparisons(f).Comparisons {
		pooling = cmp.Or(pooling, poolingNote(c))
		own := slices.Concat(refusals(c), withoutBlanks(unlikeWorkNote(c)))
		if diff := c.ServerConfig; diff != nil && len(diff.Changes) > 0 {
			own = append(own, configNotes(c)[0])
		}
		for i, note := range own {
			own[i] = c.Candidate + " against " + c.Base + ": " + lowerFirstWord(note)
		}
		for _, note := range append(own, c.Notes...) {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	if more := len(notes) - mostMinorRows; more > 0 {
		notes = append(notes[:mostMinorRows], verboseHas(more, "more note"))
	}
	return page.Section{Notes: append(notes, withoutBlanks(pooling)...)}
}

// unlikeWorkNote leaves out the differences that the main table shows, and those that change no request.
func unlikeWorkNote(c *compare.Comparison) string {
	narrowed := *c
	narrowed.Differences = slices.DeleteFunc(slices.Clone(c.Differences), func(d scenario.Difference) bool {
		key := d.Key.Plain()
		return !d.Workload || load.IsSwept(key) || key == "expect_cache" || key == "slo" || key == "attainment"
	})
	return words(differences(&narrowed)...)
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
	} else if last := &p.Sections[len(p.Sections)-1]; len(last.Notes) == 0 {
		last.Notes = []string{verboseHint}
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
