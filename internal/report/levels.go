package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A group is the levels of one target that have the same lengths.
type group struct {
	target  *analysis.Target
	lengths string
	levels  []*analysis.Level
}

func groupsOf(t *analysis.Target) (all []group) {
	for _, l := range t.Levels {
		i := slices.IndexFunc(all, func(g group) bool { return g.lengths == l.Load.Lengths() })
		if i < 0 {
			i, all = len(all), append(all, group{target: t, lengths: l.Load.Lengths()})
		}
		all[i].levels = append(all[i].levels, l)
	}
	return all
}

func groups(run *analysis.Run) (all []group) {
	for _, t := range run.Targets {
		all = append(all, groupsOf(t)...)
	}
	return all
}

// name tells the group from the run's others, or is "" if there are none.
func (g group) name(run *analysis.Run) string {
	var parts []string
	if len(run.Targets) > 1 {
		parts = append(parts, g.target.Name)
	}
	if len(groupsOf(g.target)) > 1 {
		parts = append(parts, g.lengths)
	}
	return strings.Join(parts, ", ")
}

func (g group) title() string {
	var parts []string
	for _, part := range []string{g.target.Model(), g.lengths} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	if g.target.SLO != "" {
		parts = append(parts, "SLO "+g.target.SLO)
	}
	if g.target.Name == scenario.DefaultTarget {
		return strings.Join(parts, ", ")
	}
	return g.target.Name + ": " + strings.Join(parts, ", ")
}

func optional(v *float64, format func(float64) string) string {
	if v == nil {
		return page.None
	}
	return format(*v)
}

func number(v *float64) string { return optional(v, units.Round) }
func share(v *float64) string  { return optional(v, units.Percent) }
func millis(v *float64) string { return optional(v, units.Millis) }

func bandwidth(v float64) string { return units.Size(v) + "/s" }

// The marks in a table of levels.
const (
	bestMark       = "*"
	invalidMark    = "!"
	incompleteMark = "?"
	maximumMark    = "^"
	estimateMark   = "~"
)

var legend = []struct{ mark, meaning string }{
	{bestMark, "best goodput"}, {invalidMark, "invalid"}, {incompleteMark, "incomplete"},
	{maximumMark, "merely the maximum (too few samples)"}, {estimateMark, "chunks counted as tokens"},
}

func median(d *metrics.Distribution) string {
	if d == nil {
		return page.None
	}
	return units.Millis(d.P50)
}

func tail(d *metrics.Distribution) string {
	switch {
	case d == nil:
		return page.None
	case slices.Contains(d.MerelyMax, "p99"):
		return units.Millis(d.P99) + maximumMark
	}
	return units.Millis(d.P99)
}

func tokenRate(l *analysis.Level) string {
	if l.TokensEstimated {
		return estimateMark + number(l.OutputTokensPerSecond)
	}
	return number(l.OutputTokensPerSecond)
}

func markOf(l *analysis.Level) (string, page.Tone) {
	switch {
	case !l.Valid:
		return invalidMark, page.Bad
	case !l.Complete:
		return incompleteMark, ""
	case l.Best && l.MeetsSLO():
		return bestMark, page.Good
	case l.Best:
		return bestMark, ""
	}
	return " ", ""
}

func levelSections(run *analysis.Run) (sections []page.Section) {
	var printed strings.Builder
	for _, g := range groups(run) {
		load := strings.Replace(g.levels[0].Load.LoadName(), "concurrency", "conc", 1)
		t := page.Table{Left: []int{0}, Header: []string{
			"  " + load, "ok", "fail", "TTFT p50", "p99", "ratio", "TBT p50", "p99", "TPOT", "tok/s", "goodput", "attain", "cache",
		}}
		for _, l := range g.levels {
			mark, tone := markOf(l)
			t.Add(tone, mark+" "+l.Load.LoadText(), strconv.Itoa(l.Requests.OK), strconv.Itoa(l.Requests.Failed),
				median(l.TTFT), tail(l.TTFT), number(l.TailRatio), median(l.TBT), tail(l.TBT), median(l.TPOT),
				tokenRate(l), number(l.GoodputPerSecond), share(l.Attainment), share(l.CacheHitRatio))
		}
		fmt.Fprint(&printed, t.Rows)
		sections = append(sections, page.Section{Title: g.title(), Table: t, Notes: g.notes()})
	}
	var marks []string
	for _, entry := range legend {
		if strings.Contains(printed.String(), entry.mark) {
			marks = append(marks, entry.mark+" "+entry.meaning)
			if entry.mark == bestMark && run.Search != nil {
				marks[0] = bestMark + " what the search found"
			}
		}
	}
	if n := len(sections); n > 0 {
		notes := &sections[n-1].Notes
		if *notes = append(*notes, "ratio is TTFT p99/p50; TPOT is the median; goodput is requests/s inside the SLO."); len(marks) > 0 {
			*notes = append(*notes, strings.Join(marks, "; ")+".")
		}
	}
	return sections
}

// notes says what the columns have no room for.
func (g group) notes() (notes []string) {
	var chunks, clauses []string
	for _, l := range g.levels {
		if l.TokensPerChunk != nil && *l.TokensPerChunk >= 1.05 {
			chunks = append(chunks, number(l.TokensPerChunk)+" at "+l.Load.LoadText())
		}
		if len(l.ClauseAttainment) > 1 && *l.Attainment < 1 {
			var parts []string
			for clause := range strings.SplitSeq(g.target.SLO, ",") {
				name, _, _ := strings.Cut(clause, "=")
				parts = append(parts, name+" "+units.Percent(l.ClauseAttainment[name]))
			}
			clauses = append(clauses, "at "+l.Load.LoadText()+", "+strings.Join(parts, ", "))
		}
	}
	if len(chunks) > 0 {
		notes = append(notes, "Tokens per chunk, which TBT spans: "+strings.Join(chunks, ", ")+".")
	}
	if len(clauses) > 0 {
		notes = append(notes, "Attainment of each limit: "+strings.Join(clauses, "; ")+".")
	}
	return notes
}
