package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/cause"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/page"
	"loadgen/internal/support/alike"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// mostCauses keeps the top of a page short. The table has every level's code.
const mostCauses = 3

// causeAnswers say for each sweep why it is no faster. Sweeps that share a cause share a sentence,
// which is about the ranking's leader if it is one of them.
func causeAnswers(f *compare.Findings) (answers []string) {
	var limiting []*analysis.Level
	for _, sweep := range leaderFirst(f) {
		if l := limitingLevel(sweep); l != nil {
			limiting = append(limiting, l)
		}
	}
	codeOf := func(l *analysis.Level) cause.Code { return l.Bottleneck.Code }
	for _, same := range firstOf(alike.Groups(limiting, codeOf), mostCauses) {
		first := same[0]
		where := first.String()
		if others := same[1:]; len(others) == 1 {
			where += " (the same cause as at " + others[0].String() + ")"
		} else if len(others) > 1 {
			where += fmt.Sprintf(" (the same cause as in %s)", units.Plural(len(others), "other sweep"))
		}
		answers = append(answers, "At "+where+": "+lowerFirstWord(first.Bottleneck.Message))
	}
	return answers
}

func leaderFirst(f *compare.Findings) []*analysis.Sweep {
	sweeps := sweepsOf(f.Run)
	if !hasRanking(f) || len(f.Ranking) == 0 {
		return sweeps
	}
	i := slices.IndexFunc(sweeps, func(s *analysis.Sweep) bool { return slices.Contains(s.Levels, f.Ranking[0].Level) })
	if i < 0 {
		return sweeps
	}
	return slices.Concat(sweeps[i:i+1], sweeps[:i], sweeps[i+1:])
}

// breakdownAnswers stands in for the table of where TTFT went, with the level at which a lone sweep meets its limit.
func breakdownAnswers(run *analysis.Run) []string {
	sweeps := sweepsOf(run)
	if len(sweeps) != 1 {
		return nil
	}
	l := limitingLevel(sweeps[0])
	if l == nil || l.Breakdown == nil || l.Stages != nil {
		return nil
	}
	var parts []string
	for i, figure := range ttftParts {
		if ms, _ := figure.Of(&l.Stats); ms != 0 {
			parts = append(parts, ttftPartNames[i]+" "+knownCell(figure, l))
		}
	}
	return withoutBlanks(sentence("The parts of its mean TTFT: ", parts, ", "))
}

// The parts that add up to the mean TTFT, and their short names.
var (
	ttftParts     = []*analysis.Figure{analysis.QueuePart, analysis.KVLoadPart, analysis.PrefillPart, analysis.OtherPart}
	ttftPartNames = []string{"queue", "KV load", "prefill", "other"}
)

// limitingLevel returns the lightest level that missed the SLO, or else the heaviest. It returns
// nil if there is nothing to say of it.
func limitingLevel(sweep *analysis.Sweep) *analysis.Level {
	levels := slices.DeleteFunc(slices.Clone(sweep.Levels), func(l *analysis.Level) bool { return !l.Valid })
	if len(levels) == 0 {
		return nil
	}
	slices.SortStableFunc(levels, func(a, b *analysis.Level) int { return cmp.Compare(a.Load.Value(), b.Load.Value()) })
	chosen := levels[len(levels)-1]
	if i := slices.IndexFunc(levels, func(l *analysis.Level) bool { return !l.MeetsSLO() }); i >= 0 {
		chosen = levels[i]
	}
	if code := chosen.Bottleneck.Code; chosen.MeetsSLO() && (code == cause.None || code == cause.Unknown) {
		return nil
	}
	return chosen
}

// lowerFirstWord leaves an abbreviation as it is.
func lowerFirstWord(sentence string) string {
	word, rest, _ := strings.Cut(sentence, " ")
	if word == strings.ToUpper(word) {
		return sentence
	}
	return strings.ToLower(word) + " " + rest
}

func breakdownSection(run *analysis.Run) page.Section {
	header := slices.Concat([]string{"mean TTFT"}, ttftPartNames, []string{"hits p50", "misses p50", "cause"})
	var notes []string
	if slices.ContainsFunc(run.Levels, hasLongOtherOnVLLM) {
		notes = append(notes, "On vLLM, other includes the wait for the step in progress, which its queue time leaves out.")
	}
	return perLevel(run, "Where TTFT went", header, breakdownRow, notes...)
}

func hasLongOtherOnVLLM(l *analysis.Level) bool {
	isVLLM := len(l.Of.Servers) > 0 && l.Of.Servers[0].Software == "vllm"
	return isVLLM && l.Breakdown != nil && *l.Breakdown.Other > l.TTFT.Mean/10
}

func breakdownRow(l *analysis.Level) []string {
	isSplit := l.HitTTFT != nil && l.MissTTFT != nil
	if l.Breakdown == nil && !isSplit {
		return nil
	}
	cells := []string{units.Millis(l.TTFT.Mean)}
	for _, part := range ttftParts {
		cell, _ := cellOf(part, l)
		cells = append(cells, cell)
	}
	for _, some := range []*metrics.Distribution{l.HitTTFT, l.MissTTFT} {
		cell := page.None
		if isSplit {
			cell = fmt.Sprintf("%s (%d)", median(some), some.N)
		}
		cells = append(cells, cell)
	}
	return append(cells, string(l.Bottleneck.Code))
}

func causeSection(run *analysis.Run) page.Section {
	table := page.Table{Header: []string{"level", "cause", "evidence, and what to try"}, Left: []int{0, 1, 2}}
	for _, l := range run.Levels {
		table.Add("", l.String(), string(l.Bottleneck.Code), l.Bottleneck.Message)
	}
	return page.Section{Title: "What limits each level", Table: table}
}
