package report

import (
	"slices"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/report/page"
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
	for _, alike := range groupBy(leftOutOf(t), func(l trend.LeftOut) string { return l.Reason }) {
		doubts = append(doubts, page.Doubt{
			Where: alike[0].Run + andMore(len(alike)-1),
			Text:  "left out: " + alike[0].Reason,
		})
	}
	for _, h := range t.Histories {
		for _, alike := range groupBy(h.NotGated, func(gap trend.Gap) string { return gap.Reason }) {
			phrases := (&trend.History{NotGated: alike}).Gaps()
			doubts = append(doubts, page.Doubt{
				Where: h.Name,
				Text:  "not gated: " + phrases[0] + likewiseAt(len(phrases)-1),
			})
		}
	}
	return doubts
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

// groupBy gathers the items that have the same key, in the order of each key's first item.
func groupBy[T any](items []T, keyOf func(T) string) (groups [][]T) {
	index := map[string]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, isKnown := index[key]; !isKnown {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}
