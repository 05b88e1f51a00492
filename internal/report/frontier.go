package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/rank"
	"loadgen/internal/report/page"
	"loadgen/internal/support/thin"
)

// mostFrontierRows bounds the table of a frontier.
const mostFrontierRows = 12

// speedNames has each speed's name for people.
var speedNames = map[rank.Speed]string{rank.TTFT: "TTFT", rank.UserSpeed: "one user's speed"}

// groupsWithFrontier returns those that have set-ups to choose between, or figures per GPU.
func groupsWithFrontier(f *compare.Findings) (groups []*rank.Group) {
	hasChoice := func(frontier *rank.Frontier) bool { return len(frontier.Points)+len(frontier.Beaten) > 1 }
	for _, g := range f.Groups {
		if (g.Size() > 1 || f.By == analysis.GoodputPerGPU) && slices.ContainsFunc(g.Frontiers, hasChoice) {
			groups = append(groups, g)
		}
	}
	return firstOf(groups, mostGroups)
}

func frontierSections(f *compare.Findings) (sections []page.Section) {
	for _, g := range groupsWithFrontier(f) {
		sections = append(sections, frontierSection(g))
	}
	return sections
}

func frontierTitle(g *rank.Group) string {
	if g.Work == "" {
		return "Frontier"
	}
	return "Frontier for " + g.Work
}

func frontierSection(g *rank.Group) page.Section {
	throughput := g.Frontiers[0].Throughput
	var levels []*analysis.Level
	against := map[*analysis.Level][]string{}
	for _, frontier := range g.Frontiers {
		for _, p := range frontier.Points {
			if against[p.Level] == nil {
				levels = append(levels, p.Level)
			}
			against[p.Level] = append(against[p.Level], speedNames[frontier.X])
		}
	}
	slices.SortStableFunc(levels, func(a, b *analysis.Level) int {
		ofA, _ := throughput.Of(&a.Stats)
		ofB, _ := throughput.Of(&b.Stats)
		return cmp.Compare(ofB, ofA)
	})
	table := page.Table{
		Header: []string{
			"level", throughputLabel(throughput), "TTFT p50", "tokens/s/user", "cost/1M", "SLO", "against",
		},
		Left: []int{0, 6},
	}
	for _, l := range thin.Evenly(levels, mostFrontierRows) {
		table.Add("", frontierRow(l, throughput, against[l])...)
	}
	note := "No other level has both more throughput and more speed. " +
		"Invalid, overloaded and doubted levels are left out."
	if len(levels) > mostFrontierRows {
		note += fmt.Sprintf(" These are %d of %d; summary.json has all.", mostFrontierRows, len(levels))
	}
	return page.Section{Title: frontierTitle(g), Table: table.Trimmed(), Notes: []string{note}}
}

func frontierRow(l *analysis.Level, throughput *analysis.Figure, against []string) []string {
	speed := number(userSpeedOf(l))
	if speed != page.None && l.Doubt(analysis.TPOTMedian) != "" {
		speed += string(doubtMark)
	}
	slo := "missed"
	if !l.Of.HasSLO() {
		slo = page.None
	} else if l.MeetsSLO() {
		slo = "met"
	}
	return []string{
		l.String(), knownCell(throughput, l), knownCell(analysis.TTFTMedian, l), speed,
		knownCell(analysis.TokenCost, l), slo, strings.Join(against, ", "),
	}
}

func throughputLabel(figure *analysis.Figure) string {
	switch figure {
	case analysis.TotalRatePerGPU:
		return "total tokens/s per GPU"
	case analysis.TotalRate:
		return "total tokens/s"
	case analysis.OutputRatePerGPU:
		return "output tokens/s per GPU"
	}
	return tokensAxis.Label
}

func userSpeedOf(l *analysis.Level) *float64 {
	if l.TPOT == nil || l.TPOT.P50 <= 0 {
		return nil
	}
	return new(1000 / l.TPOT.P50)
}
