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
	most := analysis.Goodput
	if !l.Of.HasSLO() {
		most = analysis.Throughput
	}
	return fmt.Sprintf("No level is named the best. The most %s seems to be at %s (%s), but %s.",
		most.Label, l.Load, headline(l),
		cmp.Or(l.DoubtOfVerdict(analysis.Attainment, true), l.DoubtOfVerdict(analysis.Goodput, true)))
}

// headline gives a level's main figures, and explains their mark, since a sentence has no legend.
func headline(l *analysis.Level) string {
	text := headlineFigures(l)
	shown := []*analysis.Figure{analysis.Throughput, analysis.RequestRate, analysis.TTFTMedian, analysis.TTFTTail}
	if l.Of.HasSLO() {
		shown[1] = analysis.Goodput
	}
	if slices.ContainsFunc(shown, func(f *analysis.Figure) bool { return l.Doubt(f) != "" }) {
		text += fmt.Sprintf(", where %s marks a doubt", doubtMark)
	}
	return text
}

func headlineFigures(l *analysis.Level) string {
	tokens, _ := cellOf(analysis.Throughput, l)
	requests := number(l.GoodputPerSecond) + markIfDoubted(analysis.Goodput, l) + " good"
	if !l.Of.HasSLO() {
		requests, _ = cellOf(analysis.RequestRate, l)
	}
	text := fmt.Sprintf("%s requests/s, %s output tokens/s", requests, tokens)
	if l.TTFT == nil {
		return text
	}
	tailName := "p99"
	if isMerelyMax(l.TTFT) {
		tailName = "slowest"
	}
	median := units.Millis(l.TTFT.P50) + markIfDoubted(analysis.TTFTMedian, l)
	tail := units.Millis(l.TTFT.P99) + markIfDoubted(analysis.TTFTTail, l)
	return text + fmt.Sprintf(", TTFT p50 %s and %s %s", median, tailName, tail)
}

func markIfDoubted(figure *analysis.Figure, l *analysis.Level) string {
	if l.Doubt(figure) == "" {
		return ""
	}
	return string(doubtMark)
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
