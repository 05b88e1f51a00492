package report

import (
	"fmt"
	"slices"
	"strconv"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/rank"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
)

// These keep the ranking short, however large the matrix. summary.json has all of it.
const (
	mostRanked   = 10
	mostGroups   = 4
	mostUnranked = 3
)

// hasRanking reports whether the run has anything to choose between. One target's lengths are no choice.
func hasRanking(f *compare.Findings) bool {
	ranked := slices.DeleteFunc(slices.Clone(f.Targets), searchesSessions)
	return len(ranked) > 1 && len(f.Levels) > 0 && !differsOnlyInSize(f)
}

func searchesSessions(t *analysis.Target) bool { return t.Settings.SearchesSessions() }

// contested returns the groups that have several set-ups.
func contested(f *compare.Findings) []*rank.Group {
	return slices.DeleteFunc(slices.Clone(f.Groups), func(g *rank.Group) bool { return g.Size() == 1 })
}

func rankingAnswers(f *compare.Findings) (answers []string) {
	if !hasRanking(f) {
		return nil
	}
	groups := contested(f)
	if len(groups) == 0 {
		return []string{fmt.Sprintf("No set-up is named the best, since they differ in their work (%s).", f.Unlike())}
	}
	for _, g := range firstOf(groups, mostGroups) {
		if g.Work == "" {
			answers = append(answers, "Ranking: "+g.Message)
		} else {
			answers = append(answers, "Ranking for "+g.Work+": "+g.Message)
		}
	}
	if more := len(groups) - mostGroups; more > 0 {
		answers = append(answers, "summary.json has "+units.Plural(more, "more ranking")+".")
	}
	return answers
}

// sweepsToAnswer returns those that need an answer of their own. A ranking answers for its set-ups,
// unless they are two, or a few searches, which have more to say than its table.
func sweepsToAnswer(f *compare.Findings) []*analysis.Sweep {
	sweeps := sweepsOf(f.Run)
	isFew := len(sweeps) <= 2 || f.Search != nil && len(sweeps) <= mostGroups
	if isFew || !hasRanking(f) {
		return sweeps
	}
	return slices.DeleteFunc(sweeps, func(s *analysis.Sweep) bool { return !searchesSessions(s.Target) })
}

// rankedRows picks the top of each group, or of the whole ranking if no set-up has a rival.
func rankedRows(f *compare.Findings) (entries []*rank.Entry) {
	if len(contested(f)) == 0 {
		return firstOf(f.Ranking, mostRanked)
	}
	each := max(mostRanked/len(f.Groups), 2)
	for _, g := range f.Groups {
		entries = append(entries, firstOf(g.Entries, each)...)
	}
	return firstOf(entries, mostRanked)
}

func rankingSection(f *compare.Findings) page.Section {
	if !hasRanking(f) {
		return page.Section{}
	}
	title := "Ranking, by each set-up's best level inside the SLO"
	goodput := analysis.Goodput.Column.Header
	if !anyHasSLO(f.Targets) {
		title = "Ranking, by each set-up's most requests/s, for want of an --slo"
		goodput = analysis.RequestRate.Column.Header
	}
	if f.By == analysis.GoodputPerGPU {
		goodput += "/GPU"
	}
	table := page.Table{
		Header: []string{"", "set-up", "work", "load", goodput, "TTFT p50", "TPOT", "cost/1M", "against the first"},
		Left:   []int{0, 1, 2, 8},
	}
	entries := rankedRows(f)
	for _, e := range entries {
		var tone page.Tone
		if e.Best {
			tone = page.Good
		}
		table.Add(tone, rankedRow(f, e)...)
	}
	section := page.Section{Title: title, BacksAnswer: true}
	if len(entries) > 0 {
		section.Table = table.Trimmed()
	}
	section.Notes = withoutBlanks(rankingLegend(f, entries), unrankedNote(f.Unranked), modelsNote(entries))
	return section
}

func rankedRow(f *compare.Findings, e *rank.Entry) []string {
	l := e.Level
	group := f.Groups[e.Group]
	place := page.None
	switch {
	case e.Rank == nil:
		place = string(doubtMark)
	case isTiedWithPrevious(e):
		place = strconv.Itoa(*e.Rank) + "="
	case group.Size() > 1:
		place = strconv.Itoa(*e.Rank)
	}
	score := knownCell(f.By, l)
	if e.AtLeast {
		score = "≥" + score
	}
	work := group.Work
	if group.Size() == 1 && e.Params != nil && len(e.Of.Sweeps) == 1 {
		work = "" // its point says what sets it apart
	}
	return []string{
		place, e.String(), work, l.Load.ValueText(), score,
		knownCell(analysis.TTFTMedian, l), knownCell(analysis.TPOTMedian, l), knownCell(analysis.TokenCost, l),
		standing(e),
	}
}

func isTiedWithPrevious(e *rank.Entry) bool {
	return e.AgainstPrevious != nil && e.AgainstPrevious.Standing == rank.Tied
}

func standing(e *rank.Entry) string {
	gap := e.AgainstFirst
	switch {
	case e.Doubt != "":
		return "in doubt: " + e.Doubt
	case e.Best:
		return "the best"
	case gap == nil:
		return ""
	}
	if gap.Undecided != "" {
		return units.Change(gap.Estimate) + ", undecided"
	}
	return units.Change(gap.Estimate) + ", " + string(gap.Standing)
}

func rankingLegend(f *compare.Findings, shown []*rank.Entry) string {
	var parts []string
	if slices.ContainsFunc(shown, isTiedWithPrevious) {
		parts = append(parts, "= cannot be told apart from the row above")
	}
	if slices.ContainsFunc(shown, func(e *rank.Entry) bool { return e.AtLeast }) {
		parts = append(parts, "≥ its peak was not found")
	}
	if more := len(f.Ranking) - len(shown); more > 0 {
		parts = append(parts, fmt.Sprintf("summary.json has %d more", more))
	}
	return sentence("", parts, "; ")
}

func unrankedNote(all []*rank.Unranked) string {
	var items []string
	for _, u := range firstOf(all, mostUnranked) {
		name := u.String()
		if len(u.Of.Sweeps) > 1 {
			name += ", " + u.Lengths
		}
		items = append(items, name+": "+u.Reason)
	}
	if more := len(all) - mostUnranked; more > 0 {
		items = append(items, fmt.Sprint(more, " more"))
	}
	return sentence("Not ranked: ", items, "; ")
}

func modelsNote(entries []*rank.Entry) string {
	if slices.ContainsFunc(entries, func(e *rank.Entry) bool { return e.Of.Model() != entries[0].Of.Model() }) {
		return "The set-ups serve different models, whose quality is not measured."
	}
	return ""
}
