package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/support/units"
)

// comparisonAnswers gives each comparison's verdict in a few sentences.
func comparisonAnswers(f *compare.Findings) (answers []string) {
	for _, c := range firstOf(f.Comparisons, mostAnswers) {
		answers = append(answers, comparisonAnswer(c))
	}
	return answers
}

// comparisonAnswer begins like "Against local, array starts replies 34% sooner (31% to 36%)."
func comparisonAnswer(c *compare.Comparison) string {
	var parts []string
	subject := "Against " + c.Base + ", " + c.Candidate
	for _, figure := range compare.Headlines {
		if text := c.Sentence(subject, figure); text != "" {
			parts = append(parts, text)
			subject = "It"
		}
	}
	refused := len(refusals(c))
	switch {
	case len(parts) == 0 && refused > 0:
		return fmt.Sprintf("%s could not be compared at %s.", subject, units.Plural(refused, "level"))
	case len(c.Levels) == 0:
		return subject + " has no level with the same load and lengths."
	case len(parts) == 0:
		return subject + " has no TTFT or throughput to compare."
	}
	parts = append(parts, classAnswers(c)...)
	parts = append(parts,
		otherFindings(c, "is worse", isWorse),
		otherFindings(c, "is better", isBetter),
		otherFindings(c, "may be much worse", compare.Change.MayBeMuchWorse))
	parts = append(parts, unevenFailures(c), headlineDoubt(c))
	if refused > 0 {
		parts = append(parts, units.Plural(refused, "level")+" could not be compared")
	}
	parts = append(parts, c.Advice(compare.Headlines...))
	return strings.Join(withoutBlanks(parts...), ". ") + "."
}

// classAnswers says how each class's TTFT went in a comparison, since a pooled median may be one class's alone.
func classAnswers(c *compare.Comparison) (parts []string) {
	for _, class := range firstOf(c.CandidateSide.Target.Classes, mostClasses) {
		part := analysis.Part{Class: class.Settings.Class.Name}
		own := *c
		own.Levels = slices.DeleteFunc(c.Pairs(), func(p *compare.Pair) bool { return p.Part != part })
		parts = append(parts, own.Sentence("In class "+part.Class+" it", analysis.TTFTMedian))
	}
	return parts
}

// otherFindings names the figures of one kind that the sentences on the headline figures would hide.
func otherFindings(c *compare.Comparison, predicate string, isOfKind func(compare.Change) bool) string {
	var labels []string
	for _, level := range c.Levels {
		for _, pair := range level.WithParts() {
			for _, change := range pair.Changes {
				// The ratio improves when the median worsens, so p99 itself speaks for the tail.
				isRatio := change.Figure == analysis.TailRatio
				if !isOfKind(change) || !hasRow(pair, change) || hasSentence(pair, change) || isRatio {
					continue
				}
				label := change.Figure.Label + partSuffix(pair.Part)
				isImplied := implies(level, change, isOfKind) || implies(pair, change, isOfKind) && pair.Class != ""
				if !isImplied && !slices.Contains(labels, label) {
					labels = append(labels, label)
				}
			}
		}
	}
	switch {
	case len(labels) == 0:
		return ""
	case len(c.Levels) > 1:
		return fmt.Sprintf("At one level or more it %s in %s", predicate, units.FirstFew(labels))
	}
	return fmt.Sprintf("It %s in %s", predicate, units.FirstFew(labels))
}

func isWorse(c compare.Change) bool  { return c.Verdict == compare.Worse }
func isBetter(c compare.Change) bool { return c.Verdict == compare.Better }

// hasSentence reports whether a change is one of those that an answer always speaks of.
func hasSentence(pair *compare.Pair, change compare.Change) bool {
	if pair.IsWhole() {
		return slices.Contains(compare.Headlines, change.Figure)
	}
	return pair.Stage == 0 && change.Figure == analysis.TTFTMedian
}

// implies reports whether a pair's sentences lead a reader to expect a change: one tells of the same kind,
// of a like size, and none of the opposite.
func implies(pair *compare.Pair, change compare.Change, isOfKind func(compare.Change) bool) (isImplied bool) {
	const likeSize = 3
	for _, told := range pair.Changes {
		switch {
		case !hasSentence(pair, told):
		case isOfKind(told) || isWorse(told) && change.MayBeMuchWorse():
			isImplied = isImplied || change.Size() <= likeSize*told.Size()
		case told.Verdict != compare.Unclear:
			return false
		}
	}
	return isImplied
}

// partSuffix follows a figure's label: " of class chat", or "" for a whole level.
func partSuffix(part analysis.Part) string {
	return strings.ReplaceAll(part.Suffix(), ", ", " of ")
}

// headlineDoubt gives the first reason for which a headline figure has no verdict, or "".
func headlineDoubt(c *compare.Comparison) string {
	for _, pair := range c.Levels {
		for _, figure := range compare.Headlines {
			if change, _ := pair.ChangeIn(figure); change.Undecided != "" {
				return "The change in " + figure.Label + " is in doubt because " + change.Undecided
			}
		}
	}
	return ""
}

// unevenFailures names the level at which the sides' shares of failed requests are furthest apart, since no
// compared figure shows them. It returns "" if they are close at every level.
func unevenFailures(c *compare.Comparison) (text string) {
	const noticeable = 0.005
	failed := func(l *analysis.Level) float64 {
		return float64(l.Requests.Failed) / float64(max(l.Requests.OK+l.Requests.Failed, 1))
	}
	widest := noticeable
	for _, pair := range c.Levels {
		base, candidate := failed(pair.Base), failed(pair.Candidate)
		if gap := math.Abs(candidate - base); gap > widest {
			widest = gap
			text = fmt.Sprintf("At %s, %s of its requests failed, against %s of the base's",
				pair.Candidate.NameAtPoint(pair.Shape().Words.Name), units.Percent(candidate), units.Percent(base))
		}
	}
	return text
}
