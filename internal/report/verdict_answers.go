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
	parts = append(parts, otherFindings(c, compare.Worse), otherFindings(c, compare.Better))
	if why := headlineDoubt(c); why != "" {
		parts = append(parts, "It is in doubt because "+why)
	}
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

// otherFindings names the figures with a verdict that no headline figure has, since the answer would hide them.
func otherFindings(c *compare.Comparison, verdict compare.Verdict) string {
	var labels []string
	for _, pair := range c.Levels {
		for _, change := range pair.Changes {
			switch {
			case change.Verdict != verdict:
			case slices.Contains(compare.Headlines, change.Figure):
				return ""
			case hasRow(pair, change) && !slices.Contains(labels, change.Figure.Label):
				labels = append(labels, change.Figure.Label)
			}
		}
	}
	switch {
	case len(labels) == 0:
		return ""
	case len(c.Levels) > 1:
		return fmt.Sprintf("At one level or more it is %s in %s", verdict, units.FirstFew(labels))
	}
	return fmt.Sprintf("It is %s in %s", verdict, units.FirstFew(labels))
}

func headlineDoubt(c *compare.Comparison) (why string) {
	for _, pair := range c.Levels {
		for _, figure := range compare.Headlines {
			change, _ := pair.ChangeIn(figure)
			why = cmp.Or(why, change.Undecided)
		}
	}
	return why
}
