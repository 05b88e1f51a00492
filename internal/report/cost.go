package report

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
)

// costColumns are the figures of the table of token rates and cost, with their headers.
var costColumns = []struct {
	header string
	figure *analysis.Figure
}{
	{"input", analysis.InputRate},
	{"total", analysis.TotalRate},
	{"output/GPU", analysis.OutputRatePerGPU},
	{"total/GPU", analysis.TotalRatePerGPU},
	{"goodput/GPU", analysis.GoodputPerGPU},
	{"cost/1M", analysis.TokenCost},
	{"cost/1M output", analysis.OutputTokenCost},
}

func costSection(run *analysis.Run) page.Section {
	var header []string
	for _, column := range costColumns {
		header = append(header, column.header)
	}
	title, note := "Tokens per second", "Input includes cached tokens."
	if slices.ContainsFunc(run.Levels, func(l *analysis.Level) bool { return l.PerMillionOutputTokens != nil }) {
		title += ", and cost"
		note += " cost/1M is of input and output tokens together; each cost bears all of the GPUs."
	}
	return perLevel(run, title, header, costRow, note)
}

func costRow(l *analysis.Level) (cells []string) {
	if l.InputTokensPerSecond == nil && l.OutputTokensPerGPU == nil {
		return nil
	}
	for _, column := range costColumns {
		cell := knownCell(column.figure, l)
		if column.figure.NeedsSLO() && !l.Of.HasSLO() {
			cell = page.None
		}
		cells = append(cells, cell)
	}
	return cells
}
