package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
)

// A screen is the page that a terminal gets without --verbose. It has the main table, whatever
// else the run was made to find out, and the answer last, since the end is what stays in sight.
// It stays short however large the run is, and says how much it leaves out.

// These bound the parts of a screen.
const (
	mostScreenRows = 20
	// mostRowsBesideRanking is the most levels that are still shown if a ranking stands in for them.
	mostRowsBesideRanking = 10
	// mostMinorRows bounds each table but the main one.
	mostMinorRows     = 8
	mostScreenAnswers = 3
	mostScreenCauses  = 2
	// mostRivals is the most targets that can be told apart without a ranking's table.
	mostRivals = 3
)

const verboseHint = "--verbose has more."

func writeScreen(w io.Writer, p *page.Page) error {
	_, err := io.WriteString(w, p.Text())
	return err
}

func runScreen(f *compare.Findings) *page.Page {
	p := &page.Page{
		Title:    cmp.Or(f.Name, "loadgen run"),
		Subtitle: subtitle(f.Run),
		Banner:   banner(f),
		Answers:  screenAnswers(f),
	}
	isRanked := needsRankingTable(f)
	if isRanked && len(f.Levels) > mostRowsBesideRanking && (f.IsMatrix() || len(f.Targets) > mostRivals) {
		p.Add(loneRanking(f))
	} else {
		p.Add(mainScreenSections(f.Run)...)
		p.Add(closeUpSections(f.Run)...)
		if isRanked || hasRanking(f) && len(f.Unranked) > 0 && f.IsMatrix() {
			p.Add(rankingSection(f))
		}
	}
	if f.Base != nil {
		p.Add(briefComparisons(f)...)
	} else {
		p.Add(comparisonCaveats(f))
	}
	p.Add(unpassedGates(f))
	return p
}

// loneRanking stands in for the main table, and so says what that was of.
func loneRanking(f *compare.Findings) page.Section {
	section := rankingSection(f)
	_, common := labelsOf(f.Run)
	section.Notes = append(section.Notes,
		words(sentence("All have: ", common, ", "), fmt.Sprintf("--verbose prints the %d levels.", len(f.Levels))))
	return section
}

// needsRankingTable reports whether there is a ranking that the main table would not show at a glance.
func needsRankingTable(f *compare.Findings) bool {
	if !hasRanking(f) || len(f.Ranking) == 0 || len(contested(f)) == 0 {
		return false
	}
	return f.IsMatrix() || len(f.Targets) > mostRivals || f.By == analysis.GoodputPerGPU
}

func screenAnswers(f *compare.Findings) []string {
	ranking := rankingAnswers(f)
	// Without an SLO, the comparisons of a few targets say all that their ranking would.
	if !needsRankingTable(f) && len(f.Comparisons) > 0 && f.Base == nil && !anyHasSLO(f.Targets) {
		ranking = nil
	}
	return slices.Concat(
		cliffAnswers(f.Run),
		ranking,
		briefComparisonAnswers(f),
		runAnswers(f),
		firstOf(causeAnswers(f), mostScreenCauses),
		breakdownAnswers(f.Run),
		taskAnswers(f.Run),
		payoffAnswers(f),
		gateAnswers(f),
	)
}

// closeUpSections returns the tables that have several rows a level, for just the level that the answer names.
func closeUpSections(run *analysis.Run) []page.Section {
	sweeps := sweepsOf(run)
	if len(sweeps) != 1 {
		return nil
	}
	narrowed := *run
	narrowed.Levels = []*analysis.Level{representative(sweeps[0])}
	return []page.Section{
		shortened(turnSection(&narrowed)),
		shortened(workerSection(&narrowed)),
	}
}

// unpassedGates lists the checks that failed, and then those that are undecided. An answer counts all of them.
func unpassedGates(f *compare.Findings) page.Section {
	narrowed := *f
	narrowed.Gates = nil
	for _, outcome := range []compare.Outcome{compare.Failed, compare.Undecided} {
		for _, check := range f.Gates {
			if check.Outcome == outcome {
				narrowed.Gates = append(narrowed.Gates, check)
			}
		}
	}
	section := shortened(gateSection(&narrowed))
	section.Title = "Gate checks that did not pass"
	section.BacksAnswer = true
	return section
}

// shortened keeps a table's first rows, and says how many more it has.
func shortened(s page.Section) page.Section {
	if more := len(s.Table.Rows) - mostMinorRows; more > 0 {
		s.Table.Rows = s.Table.Rows[:mostMinorRows]
		s.Notes = slices.Insert(slices.Clone(s.Notes), 0, verboseHas(more, "more row"))
	}
	return s
}

func verboseHas(count int, things string) string {
	return "--verbose prints " + units.Plural(count, things) + "."
}
