package report

import (
	"fmt"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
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
	return perRow(withTraffic(run), "Tasks", header, taskRow,
		"A task is a conversation, or an agent with its sub-agents. Joined ones began part-way or in the warm-up.",
		"The times allow for the tasks that were cut off, and are left out where the level was too short to show "+
			"them. server is the share of a task's time in which the server had a request of it.")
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

func idleSection(run *analysis.Run) page.Section {
	header := append([]string{"ideal hits", "observed", "of the ideal"}, analysis.IdleLabels()...)
	return perLevel(run, idleTitle, header, idleRow,
		"Under each idle time is the share of the ideal hits that its requests got, and their number.")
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

func turnSection(run *analysis.Run) page.Section {
	table := page.Table{
		Header: []string{"level", "turn", "ok", "fail", "prompt tokens", "TTFT p50", "p99", "cache"},
		Left:   []int{0},
	}
	for _, l := range withTraffic(run) {
		for _, turn := range l.TurnRanges() {
			name := strconv.Itoa(turn.Turn + 1)
			if turn.Last > 0 {
				name += "-" + strconv.Itoa(turn.Last+1)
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
	return page.Section{Title: "Turns", Table: table}
}
