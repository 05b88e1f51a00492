package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/rank"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/thin"
)

// These bound the table of a frontier, and what its charts draw.
const (
	mostFrontierRows = 12
	mostNamedSetups  = 7
	mostFaintPoints  = 500
)

// speedNames has each speed's name for people.
var speedNames = map[rank.Speed]string{rank.TTFT: "TTFT", rank.UserSpeed: "one user's speed"}

// frontierSections returns one for each group that has set-ups to choose between, or figures per GPU.
func frontierSections(f *compare.Findings, withCharts bool) (sections []page.Section) {
	for _, g := range f.Groups {
		if len(sections) == mostGroups || g.Size() == 1 && f.By != analysis.GoodputPerGPU {
			continue
		}
		if slices.ContainsFunc(g.Frontiers, func(fr *rank.Frontier) bool { return len(fr.Points)+len(fr.Beaten) > 1 }) {
			sections = append(sections, frontierSection(g, withCharts))
		}
	}
	return sections
}

func frontierSection(g *rank.Group, withCharts bool) page.Section {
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
	section := page.Section{Title: "Frontier", Table: table.Trimmed(), Notes: []string{note}, Detail: true}
	if g.Work != "" {
		section.Title += " for " + g.Work
	}
	if withCharts {
		named := namedSetups(g, levels)
		for _, frontier := range g.Frontiers {
			section.Draw(frontierChart(frontier, named))
		}
	}
	return section
}

func frontierRow(l *analysis.Level, throughput *analysis.Figure, against []string) []string {
	speed := number(userSpeedOf(l))
	if speed != page.None && l.Doubt(analysis.TPOTMedian) != "" {
		speed += string(doubtMark)
	}
	slo := "missed"
	if l.Of.SLO == "" {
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

// namedSetups picks those that get a colour of their own: the ones on a frontier, and then the best ranked.
func namedSetups(g *rank.Group, onFrontier []*analysis.Level) (named []*analysis.Target) {
	levels := slices.Clone(onFrontier)
	for _, e := range g.Entries {
		levels = append(levels, e.Level)
	}
	for _, l := range levels {
		if len(named) < mostNamedSetups && !slices.Contains(named, l.Of) {
			named = append(named, l.Of)
		}
	}
	return named
}

func frontierChart(frontier *rank.Frontier, named []*analysis.Target) chart.Lines {
	drawn := chart.Lines{
		Title:   "Frontier against " + speedNames[frontier.X],
		Caption: "Each point is a level. Up and to the right is better.",
		X:       userSpeedAxis,
		Y:       chart.Axis{Label: throughputLabel(frontier.Throughput), Linear: true},
	}
	if frontier.X == rank.TTFT {
		drawn.Caption = "Each point is a level. Up and to the left is better."
		drawn.X = chart.Axis{Label: "TTFT p50 (ms)"}
	}
	edge := chart.Series{Name: "frontier", Plain: true, Faint: true}
	for _, p := range frontier.Points {
		edge.Points = append(edge.Points, chart.Point{X: p.X, Y: p.Y})
	}
	others := chart.Series{Name: "other set-ups", Scatter: true, Faint: true}
	setups := make([]chart.Series, len(named))
	for i, t := range named {
		setups[i] = chart.Series{Name: t.String(), Group: i, Scatter: true}
	}
	for _, p := range slices.Concat(frontier.Points, frontier.Beaten) {
		series := &others
		if i := slices.Index(named, p.Level.Of); i >= 0 {
			series = &setups[i]
		}
		series.Points = append(series.Points, chart.Point{X: p.X, Y: p.Y})
	}
	others.Points = thin.Evenly(others.Points, mostFaintPoints)
	drawn.Series = append([]chart.Series{edge, others}, setups...)
	return drawn
}
