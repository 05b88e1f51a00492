package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/support/thin"
)

// taskAnswers speaks of one level with tasks: the best, or else the last. Several targets have their comparison.
func taskAnswers(run *analysis.Run) []string {
	var chosen *analysis.Level
	for _, l := range run.Levels {
		if l.Valid && l.Tasks != nil && (chosen == nil || !chosen.Best) {
			chosen = l
		}
	}
	if chosen == nil || len(run.Targets) > 1 {
		return nil
	}
	var parts []string
	say := func(format string, figure *analysis.Figure) {
		if cell := knownCell(figure, chosen); cell != page.None {
			parts = append(parts, fmt.Sprintf(format, cell))
		}
	}
	say("%s each at the median", analysis.TaskTimeMedian)
	if len(parts) == 0 {
		parts = append(parts, "too few ran from start to end to time one")
	}
	say("finishing at %s", analysis.TaskRate)
	say("%s of their time at the server", analysis.TaskServerShare)
	say("%s of the ideal cache hits", analysis.HitsOfIdeal)
	return []string{fmt.Sprintf("Tasks at %s: %s.", levelName(chosen), strings.Join(parts, ", "))}
}

func taskSection(run *analysis.Run) page.Section {
	header := []string{"finished", "failed", "cut off", "joined", "time p50", "p90", "p99", "mean", "rate", "server"}
	section := perRow(withTraffic(run), "Tasks", header, taskRow,
		"A task is a conversation, or an agent with its sub-agents. Joined ones began part-way or in the warm-up.",
		"The times allow for the tasks that were cut off, and are left out where the level was too short to show "+
			"them. server is the share of a task's time in which the server had a request of it.")
	section.Detail = true
	return section
}

func taskRow(l *analysis.Level) (cells []string) {
	if l.Tasks == nil {
		return nil
	}
	for _, count := range []int{l.Tasks.Finished, l.Tasks.Failed, l.Tasks.CutOff, l.Tasks.Joined} {
		cells = append(cells, strconv.Itoa(count))
	}
	return append(cells, knownCells(l, analysis.TaskTimeMedian, analysis.TaskTimeP90, analysis.TaskTimeP99,
		analysis.TaskTimeMean, analysis.TaskRate, analysis.TaskServerShare)...)
}

func idleSection(f *compare.Findings, withCharts bool) page.Section {
	header := append([]string{"ideal hits", "observed", "of the ideal"}, analysis.IdleLabels()...)
	section := perLevel(f.Run, idleTitle, header, idleRow,
		"Under each idle time is the share of the ideal hits that its requests got, and their number.")
	section.Detail = true
	if withCharts {
		section.Figures = idleChart(sidesOf(f)).Figures
	}
	return section
}

const idleTitle = "Cache hits by idle time"

func idleRow(l *analysis.Level) []string {
	if l.Reuse == nil || l.Reuse.OfIdeal == nil {
		return nil
	}
	cells := knownCells(l, analysis.IdealHits, analysis.CacheHits, analysis.HitsOfIdeal)
	for i, cell := range knownCells(l, analysis.IdleHits...) {
		if cell != page.None {
			cell += fmt.Sprintf(" (%d)", l.Reuse.ByIdle[i].Requests)
		}
		cells = append(cells, cell)
	}
	return cells
}

// idleChart draws a few levels of one target, or the heaviest of each of several.
func idleChart(sides []compare.Side) page.Section {
	shown := closeUps(sides)
	if len(sides) == 1 {
		shown = nil
		for _, l := range thin.Evenly(sides[0].Target.Levels, mostLevelsInOneChart) {
			shown = append(shown, closeUp{name: levelName(l), level: l})
		}
	}
	lines := chart.Lines{
		Title:   "Hits against idle time",
		Caption: "Hits fall where the cache no longer keeps a context for that long.",
		X:       chart.Axis{Label: "time since the context was last used", Names: analysis.IdleLabels(), Linear: true},
		Y:       chart.Axis{Label: "hits (% of the ideal)", Linear: true},
	}
	for group, c := range shown {
		series := chart.Series{Name: c.name, Group: group}
		for i, figure := range analysis.IdleHits {
			if hits, exists := figure.Of(&c.level.Stats); exists {
				isDoubtful := !c.level.Valid || c.level.Doubt(figure) != ""
				series.Points = append(series.Points, chart.Point{X: float64(i), Y: 100 * hits, Doubtful: isDoubtful})
			}
		}
		lines.Series = append(lines.Series, series)
	}
	section := page.Section{Title: idleTitle}
	// With one idle time there is no curve.
	if slices.ContainsFunc(lines.Series, func(s chart.Series) bool { return len(s.Points) > 1 }) {
		section.Draw(lines)
	}
	return section
}

func turnSection(run *analysis.Run) page.Section {
	const mostOnTerminal = 16
	table := page.Table{
		Header: []string{"level", "turn", "ok", "fail", "prompt tokens", "TTFT p50", "p99", "cache"},
		Left:   []int{0},
	}
	hasRanges := false
	for _, l := range withTraffic(run) {
		for _, turn := range l.TurnRanges() {
			name := strconv.Itoa(turn.Turn + 1)
			if turn.Last > 0 {
				name += "-" + strconv.Itoa(turn.Last+1)
				hasRanges = true
			}
			table.Add("",
				l.String(),
				name,
				strconv.Itoa(turn.Requests.OK),
				strconv.Itoa(turn.Requests.Failed),
				number(turn.PromptTokens),
				median(turn.TTFT),
				tail(turn.TTFT),
				share(turn.CacheHitRatio))
		}
	}
	return page.Section{Title: "Turns", Table: table, Detail: hasRanges && len(table.Rows) > mostOnTerminal}
}
