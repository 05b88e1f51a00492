package report

import (
	"fmt"
	"slices"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/report/page"
	"loadgen/internal/support/alike"
	"loadgen/internal/support/units"
)

// TrendDoubts names the runs that a trend leaves out, and the figures that it could not gate.
func TrendDoubts(t *trend.Trend) (doubts []page.Doubt) {
	for _, left := range leftOutOf(t) {
		doubts = append(doubts, page.Doubt{Where: left.Run, Text: "left out: " + left.Reason})
	}
	for _, h := range t.Histories {
		for _, gap := range h.Gaps() {
			doubts = append(doubts, page.Doubt{Where: h.Name, Text: "not gated: " + gap})
		}
	}
	return doubts
}

// BriefTrendDoubts is TrendDoubts with one entry for each reason, however many runs or levels have it.
func BriefTrendDoubts(t *trend.Trend) (doubts []page.Doubt) {
	for _, same := range alike.Groups(leftOutOf(t), func(l trend.LeftOut) string { return l.Reason }) {
		doubts = append(doubts, page.Doubt{
			Where: same[0].Run + andMore(len(same)-1),
			Text:  "left out: " + same[0].Reason,
		})
	}
	for _, h := range t.Histories {
		for _, same := range alike.Groups(h.NotGated, func(gap trend.Gap) string { return gap.Reason }) {
			phrases := (&trend.History{NotGated: same}).Gaps()
			doubts = append(doubts, page.Doubt{
				Where: h.Name,
				Text:  "not gated: " + phrases[0] + likewiseAt(len(phrases)-1),
			})
		}
	}
	return doubts
}

func andMore(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", count)
}

func likewiseAt(levels int) string {
	if levels == 0 {
		return ""
	}
	return "; likewise at " + units.Plural(levels, "more level")
}

func leftOutOf(t *trend.Trend) []trend.LeftOut {
	all := slices.Clone(t.Unreadable)
	for _, h := range t.Histories {
		all = append(all, h.LeftOut...)
	}
	return all
}
