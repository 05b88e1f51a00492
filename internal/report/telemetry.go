package report

import (
	"fmt"
	"strconv"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// knownCells prints some of a level's figures with their marks.
func knownCells(l *analysis.Level, figures ...*analysis.Figure) (cells []string) {
	for _, figure := range figures {
		cells = append(cells, knownCell(figure, l))
	}
	return cells
}

func energySection(run *analysis.Run) page.Section {
	header := []string{"GPUs", "power", "energy", "per token", "per output token"}
	return perLevel(run, "GPU energy", header, energyRow, "per token is of input and output tokens together.")
}

func energyRow(l *analysis.Level) []string {
	if l.Energy == nil {
		return nil
	}
	return append([]string{strconv.Itoa(l.Energy.GPUs)}, knownCells(l,
		analysis.MeanPower, analysis.TotalEnergy, analysis.EnergyPerToken, analysis.EnergyPerOutputToken)...)
}

func speculationSection(run *analysis.Run) page.Section {
	return perLevel(run, "Speculative decoding", []string{"accepted", "tokens a step"}, speculationRow)
}

func speculationRow(l *analysis.Level) []string {
	if l.Speculation == nil {
		return nil
	}
	return knownCells(l, analysis.DraftAcceptance, analysis.AcceptedLength)
}

// workerSection has a row for each worker of each level.
func workerSection(run *analysis.Run) page.Section {
	table := page.Table{
		Header: []string{
			"level", "worker", "requests", "input", "output", "cache", "queue", "queued", "running", "waiting", "KV use",
		},
		Left: []int{0, 1},
	}
	for _, l := range run.Levels {
		for _, w := range l.Workers {
			table.Add("", append([]string{l.String()}, workerCells(w)...)...)
		}
	}
	if len(table.Rows) == 0 {
		return page.Section{}
	}
	return page.Section{
		Title: "Workers",
		Table: table.Trimmed(),
		Notes: []string{"By their own counters, over all phases. queue is the mean wait; queued, the share of " +
			"the time with a queue; the last three are peaks."},
	}
}

func workerCells(w *analysis.Worker) []string {
	const longestName = 80
	whole := func(v *float64) string {
		return optional(v, func(v float64) string { return fmt.Sprintf("%.0f", v) })
	}
	cache := page.None
	if w.CachedTokens != nil && w.PromptTokens != nil && *w.PromptTokens > 0 {
		cache = units.Percent(*w.CachedTokens / *w.PromptTokens)
	}
	return []string{
		safe.Clip(w.Name, longestName),
		whole(w.Requests), whole(w.PromptTokens), whole(w.OutputTokens), cache,
		millis(w.MeanQueue), share(w.QueuedShare),
		whole(w.PeakRunning), whole(w.PeakWaiting), share(w.PeakKVUsage),
	}
}
