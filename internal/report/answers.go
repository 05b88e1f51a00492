package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/support/units"
)

// mostAnswers keeps the top of a page short. The tables have the rest.
const mostAnswers = 8

// runAnswers says for each sweep which level is best.
func runAnswers(f *compare.Findings) (answers []string) {
	if len(f.Levels) == 0 {
		return append([]string{"Nothing was measured."}, failedPointAnswers(f.Run)...)
	}
	// Targets that are set against each other, with no SLO, are answered by their comparison.
	comparesTargets := len(f.Comparisons) > 0 && f.Base == nil
	for _, sweep := range sweepsToAnswer(f) {
		prefix := ""
		if name := sweepName(f.Run, sweep); name != "" {
			prefix = name + ": "
		}
		switch {
		case sweep.Target.Search != nil:
			answers = append(answers, prefix+sweep.Target.Search.Message)
		case len(f.Targets) > 1 && f.IsMatrix():
			// The table and the ranking speak for the points.
		case sweep.Target.SLO != "" || !comparesTargets:
			answers = append(answers, prefix+sweepAnswer(sweep))
		}
	}
	return slices.Concat(firstOf(answers, mostAnswers), failedPointAnswers(f.Run))
}

// sweepName tells a sweep from the run's others, or is "" if there are none.
func sweepName(run *analysis.Run, sweep *analysis.Sweep) string {
	var parts []string
	if len(run.Targets) > 1 {
		parts = append(parts, sweep.Target.String())
	}
	if len(sweep.Target.Sweeps) > 1 {
		parts = append(parts, sweep.Lengths)
	}
	return strings.Join(parts, ", ")
}

func sweepAnswer(sweep *analysis.Sweep) string {
	t := sweep.Target
	inside, doubtedInside := sweep.Best(couldRunForGood)
	best, doubted := sweep.Best(func(*analysis.Level) bool { return true })
	unmeasured, doubtedUnmeasured := sweep.Best(lacksOnlyRequests)
	switch {
	case !slices.ContainsFunc(sweep.Levels, func(l *analysis.Level) bool { return l.Valid }):
		return "No level is valid, so there is no result."
	case sweep.Levels[0].Stages != nil:
		return stagedAnswer(sweep.Levels[0])
	case t.SLO == "" && best != nil:
		return fmt.Sprintf("The most throughput was at %s: %s. Add --slo to find the best level inside your limits.",
			best.Load, headline(best))
	case t.SLO != "" && inside != nil && inside.DoubtOfVerdict(analysis.Attainment, true) != "":
		return doubtedAnswer(inside)
	case t.SLO != "" && inside != nil:
		return fmt.Sprintf("The best level inside the SLO (%s) is %s: %s.", t.Goal(), inside.Load, headline(inside))
	case t.SLO != "" && doubtedInside != nil:
		return doubtedAnswer(doubtedInside)
	case doubted != nil:
		return doubtedAnswer(doubted)
	case unmeasured != nil || doubtedUnmeasured != nil:
		return doubtedAnswer(cmp.Or(unmeasured, doubtedUnmeasured))
	case t.SLO == "":
		return "No request finished inside a measured window."
	case best != nil && best.MeetsSLO():
		return fmt.Sprintf("The SLO (%s) was met only by a level that is incomplete or saturated, %s: %s.",
			t.Goal(), best.Load, headline(best))
	case best != nil:
		return fmt.Sprintf("No level meets the SLO (%s). The most goodput was at %s, %s: %s.",
			t.Goal(), best.Load, describeAttainment(best), headline(best))
	}
	return fmt.Sprintf("No request of a valid level met the SLO (%s).", t.SLO)
}

func couldRunForGood(l *analysis.Level) bool { return l.Complete && l.MeetsSLO() && !l.Saturated() }

func doubtedAnswer(l *analysis.Level) string {
	return fmt.Sprintf("No level is named the best. The most goodput seems to be at %s (%s), but %s.",
		l.Load, headline(l),
		cmp.Or(l.DoubtOfVerdict(analysis.Attainment, true), l.DoubtOfVerdict(analysis.Goodput, true)))
}

func headline(l *analysis.Level) string {
	tokens, _ := cellOf(analysis.Throughput, l)
	text := fmt.Sprintf("%s good requests/s, %s output tokens/s", number(l.GoodputPerSecond), tokens)
	if l.TTFT == nil {
		return text
	}
	tailName := "p99"
	if isMerelyMax(l.TTFT) {
		tailName = "slowest"
	}
	return text + fmt.Sprintf(", TTFT p50 %s and %s %s", units.Millis(l.TTFT.P50), tailName, units.Millis(l.TTFT.P99))
}

func comparisonAnswers(f *compare.Findings) (answers []string) {
	for _, c := range firstOf(f.Comparisons, mostAnswers) {
		parts := withoutBlanks(summarize(c, analysis.TTFTMedian), summarize(c, analysis.Throughput))
		parts = append(parts, classAnswers(c)...)
		refused := 0
		why := ""
		for _, pair := range c.Levels {
			if pair.Refused != "" {
				refused++
			}
			why = cmp.Or(why, whyUndecided(slices.DeleteFunc(slices.Clone(pair.Changes), isOutsideHeadline)))
		}
		if why != "" {
			parts = append(parts, "It is undecided because "+why)
		}
		if refused > 0 {
			parts = append(parts, units.Plural(refused, "level")+" could not be compared")
		}
		if len(parts) == 0 {
			parts = []string{"No level has the same load and lengths"}
		}
		answers = append(answers, fmt.Sprintf("%s against %s. %s.", c.Candidate, c.Base, strings.Join(parts, ". ")))
	}
	return answers
}

func isOutsideHeadline(c compare.Change) bool {
	return c.Figure != analysis.TTFTMedian && c.Figure != analysis.Throughput
}

// summarize says how one figure went over all levels: "TTFT p50: better at every level (-31% to -26%)".
func summarize(c *compare.Comparison, figure *analysis.Figure) string {
	estimates := map[string][]float64{}
	levels := 0
	hasInterval := false
	for _, pair := range c.Levels {
		for _, change := range pair.Changes {
			if change.Figure == figure {
				estimates[change.VerdictText()] = append(estimates[change.VerdictText()], change.Estimate)
				levels++
				hasInterval = hasInterval || change.Interval != nil
			}
		}
	}
	if levels == 0 {
		return ""
	}
	var parts []string
	verdicts := []string{string(compare.Better), string(compare.Worse), string(compare.Undecided), string(compare.Unclear)}
	for _, verdict := range verdicts {
		if len(estimates[verdict]) == 0 {
			continue
		}
		words := verdict
		if !hasInterval {
			words = "too few repeats to tell"
		}
		parts = append(parts, words+describeEstimates(estimates[verdict], levels))
	}
	return strings.ToUpper(figure.Label[:1]) + figure.Label[1:] + ": " + strings.Join(parts, ", ")
}

// describeEstimates says at how many of the levels the estimates were made, and how large they are.
func describeEstimates(estimates []float64, levels int) string {
	size := units.Change(slices.Min(estimates))
	if len(estimates) > 1 {
		size += " to " + units.Change(slices.Max(estimates))
	}
	switch {
	case len(estimates) < levels:
		return fmt.Sprintf(" at %d of %d levels (%s)", len(estimates), levels, size)
	case levels > 1:
		return fmt.Sprintf(" at every level (%s)", size)
	}
	return fmt.Sprintf(" (%s)", size)
}

func gateAnswers(f *compare.Findings) (answers []string) {
	var parts []string
	for _, outcome := range []compare.Outcome{compare.Failed, compare.Undecided, compare.Passed} {
		if n := f.Count(outcome); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", outcome))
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
