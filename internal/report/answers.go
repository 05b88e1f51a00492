package report

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/support/units"
)

// mostAnswers keeps the top of a page short. The tables have the rest.
const mostAnswers = 8

func runAnswers(f *compare.Findings) (answers []string) {
	if len(f.Levels) == 0 {
		return []string{"Nothing was measured."}
	}
	for _, g := range groups(f.Run) {
		prefix := ""
		if name := g.name(f.Run); name != "" {
			prefix = name + ": "
		}
		switch {
		case g.target.Search != nil:
			answers = append(answers, prefix+g.target.Search.Message)
		case len(f.Comparisons) == 0 || g.target.SLO != "" || f.Base != nil:
			answers = append(answers, prefix+g.answer())
		}
	}
	return answers[:min(len(answers), mostAnswers)]
}

// answer names the level with the most goodput among those inside the SLO.
func (g group) answer() string {
	var inside, best *analysis.Level
	for _, l := range g.levels {
		if l.Best {
			best = l
		}
		if l.Valid && l.Complete && l.MeetsSLO() && !l.Saturated() && l.GoodputPerSecond != nil &&
			(inside == nil || *l.GoodputPerSecond > *inside.GoodputPerSecond) {
			inside = l
		}
	}
	goal := fmt.Sprintf("%s for %s of requests", g.target.SLO, units.Percent(g.target.Settings.Attainment))
	switch {
	case !slices.ContainsFunc(g.levels, func(l *analysis.Level) bool { return l.Valid }):
		return "No level is valid, so there is no result."
	case g.target.SLO == "" && best != nil:
		return fmt.Sprintf("The most throughput was at %s: %s. Add --slo to find the best level inside your limits.", best.Load, headline(best))
	case g.target.SLO == "":
		return "No request finished inside a measured window."
	case inside != nil:
		return fmt.Sprintf("The best level inside the SLO (%s) is %s: %s.", goal, inside.Load, headline(inside))
	case best != nil && best.MeetsSLO():
		return fmt.Sprintf("The SLO (%s) was met only by a level that is incomplete or saturated, %s: %s.", goal, best.Load, headline(best))
	case best != nil:
		return fmt.Sprintf("No level meets the SLO (%s). The most goodput was at %s, with attainment %s: %s.",
			goal, best.Load, share(best.Attainment), headline(best))
	}
	return fmt.Sprintf("No request of a valid level met the SLO (%s).", g.target.SLO)
}

func headline(l *analysis.Level) string {
	text := fmt.Sprintf("%s good requests/s, %s output tokens/s", number(l.GoodputPerSecond), tokenRate(l))
	if l.TTFT != nil {
		slow := map[bool]string{true: "slowest", false: "p99"}[slices.Contains(l.TTFT.MerelyMax, "p99")]
		text += fmt.Sprintf(", TTFT p50 %s and %s %s", units.Millis(l.TTFT.P50), slow, units.Millis(l.TTFT.P99))
	}
	return text
}

func comparisonAnswers(f *compare.Findings) (answers []string) {
	for _, c := range f.Comparisons {
		parts := []string{summarize(c, compare.TTFTMedian), summarize(c, compare.Throughput)}
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
		refused := 0
		for _, p := range c.Levels {
			if p.Refused != "" {
				refused++
			}
		}
		if refused > 0 {
			parts = append(parts, units.Plural(refused, "level")+" could not be compared")
		}
		if len(parts) == 0 {
			parts = []string{"No level has the same load and lengths"}
		}
		answers = append(answers, fmt.Sprintf("%s against %s. %s.", c.Candidate, c.Base, strings.Join(parts, ". ")))
	}
	return answers[:min(len(answers), mostAnswers)]
}

// summarize says how one figure went over all levels: "TTFT p50: better at every level (-31% to -26%)".
func summarize(c *compare.Comparison, m compare.Measure) string {
	estimates, total, undecidable := map[compare.Verdict][]float64{}, 0, true
	for _, p := range c.Levels {
		for _, change := range p.Changes {
			if change.Figure == m.Name {
				estimates[change.Verdict], total = append(estimates[change.Verdict], change.Estimate), total+1
				undecidable = undecidable && change.Interval == nil
			}
		}
	}
	var parts []string
	for _, v := range []compare.Verdict{compare.Better, compare.Worse, compare.Unclear} {
		found := estimates[v]
		if len(found) == 0 {
			continue
		}
		text, size := string(v), units.Change(slices.Min(found))
		if undecidable {
			text = "too few repeats to tell"
		}
		if len(found) > 1 {
			size += " to " + units.Change(slices.Max(found))
		}
		if len(found) < total {
			text += fmt.Sprintf(" at %d of %d levels", len(found), total)
		} else if total > 1 {
			text += " at every level"
		}
		parts = append(parts, text+" ("+size+")")
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.ToUpper(m.Label[:1]) + m.Label[1:] + ": " + strings.Join(parts, ", ")
}

func gateAnswers(f *compare.Findings) (answers []string) {
	counts := map[compare.Outcome]int{}
	for _, c := range f.Gates {
		counts[c.Outcome]++
	}
	var parts []string
	for _, outcome := range []compare.Outcome{compare.Failed, compare.Undecided, compare.Passed} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	if len(parts) > 0 {
		answers = append(answers, "Gate checks: "+strings.Join(parts, ", ")+".")
	}
	if n := len(f.Invalid()); n > 0 && n < len(f.Levels) {
		answers = append(answers, fmt.Sprintf("Invalid levels, on which no answer rests: %d of %d.", n, len(f.Levels)))
	}
	return answers
}
