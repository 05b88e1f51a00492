package report

import (
	"cmp"
	"slices"
	"strconv"

	"loadgen/internal/analysis"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
)

// A column is one of a screen's main table, other than its labels.
type column struct {
	header string
	// loneHeader is set if the header leans on that of a minor column beside it.
	loneHeader string
	// gloss explains the header, or is "".
	gloss string
	// isMinor is set if the column gives way when the table is too wide.
	isMinor bool
	cell    func(l *analysis.Level) (string, mark)
}

func figureColumn(header string, figure *analysis.Figure) column {
	return column{header: header, gloss: glossOf[figure], cell: func(l *analysis.Level) (string, mark) {
		if _, exists := figure.Of(&l.Stats); !exists {
			return page.None, noMark
		}
		return mainCell(figure, l)
	}}
}

func textColumn(header string, text func(l *analysis.Level) string) column {
	return column{header: header, cell: func(l *analysis.Level) (string, mark) { return text(l), noMark }}
}

func (c column) explained(gloss string) column {
	c.gloss = c.header + " is " + gloss
	return c
}

// minorFigures can be guessed from their neighbours.
var minorFigures = []*analysis.Figure{analysis.TailRatio, analysis.TBTMedian}

// usualColumns are those of every run.
func usualColumns(run *analysis.Run) []column {
	columns := []column{
		textColumn("ok", func(l *analysis.Level) string { return strconv.Itoa(l.Requests.OK) }),
		textColumn("fail", func(l *analysis.Level) string { return strconv.Itoa(l.Requests.Failed) }),
	}
	for _, figure := range mainFigures(run.Targets...) {
		c := figureColumn(figure.Column.Header, figure)
		c.isMinor = slices.Contains(minorFigures, figure) || figure == analysis.CacheHits && !needsCacheColumn(run)
		if figure == analysis.TBTTail {
			c.loneHeader = figure.Label
		}
		columns = append(columns, c)
	}
	return columns
}

// needsCacheColumn reports whether the cached share of prompts says something that no column of hits does.
func needsCacheColumn(run *analysis.Run) bool {
	return slices.ContainsFunc(run.Levels, func(l *analysis.Level) bool {
		hasHits := l.CacheHitRatio != nil && *l.CacheHitRatio > 0
		return l.Load.Shape().Recorded || hasHits && !bearsOnCache(l)
	})
}

// withoutMinor narrows a table.
func withoutMinor(columns []column) (kept []column) {
	for _, c := range columns {
		if !c.isMinor {
			c.header = cmp.Or(c.loneHeader, c.header)
			kept = append(kept, c)
		}
	}
	return kept
}

// specialColumns have what this run in particular was made to find out. Those without a value are not shown.
func specialColumns(run *analysis.Run) []column {
	return slices.Concat(loadColumns(run), cacheColumns(run), taskColumns(run), hardwareColumns())
}

func loadColumns(run *analysis.Run) (columns []column) {
	isOpen := func(l *analysis.Level) bool { return l.OfferedRate != nil && l.Stages == nil }
	if slices.ContainsFunc(run.Levels, isOpen) && anyHasSLO(run.Targets) {
		columns = append(columns, figureColumn(analysis.RequestRate.Column.Header, analysis.RequestRate))
	}
	if slices.ContainsFunc(run.Levels, func(l *analysis.Level) bool { return l.Backlog == analysis.Growing }) {
		columns = append(columns, textColumn("backlog", func(l *analysis.Level) string { return string(l.Backlog) }))
	}
	// The answer has the recovery of a single level.
	if len(run.Levels) > 1 {
		columns = append(columns, figureColumn("recovery", analysis.RecoveryTime))
	}
	return append(columns, textColumn("search", func(l *analysis.Level) string { return string(l.Outcome) }))
}

func cacheColumns(run *analysis.Run) (columns []column) {
	if slices.ContainsFunc(run.Levels, func(l *analysis.Level) bool { return l.Load.Shape().Recorded }) {
		columns = append(columns, figureColumn("ideal", analysis.IdealHits).explained("what an endless cache would hit"))
	}
	if slices.ContainsFunc(run.Levels, func(l *analysis.Level) bool { return l.WorkingSet != nil }) {
		columns = append(columns, figureColumn("KV", analysis.WorkingSetBytes).explained("the working set's size"))
	}
	device := func(of func(d *analysis.Device) string) func(l *analysis.Level) string {
		return func(l *analysis.Level) string {
			if l.Cache.Device == nil {
				return page.None
			}
			return of(l.Cache.Device)
		}
	}
	return append(columns,
		textColumn("hits", hitsCell),
		textColumn("right", func(l *analysis.Level) string { return verifiedCell(l.Integrity) }),
		textColumn("read", device(func(d *analysis.Device) string { return units.Size(d.ReadBytes) })),
		textColumn("expected", device(func(d *analysis.Device) string { return optional(d.ExpectedBytes, units.Size) })),
		figureColumn("busy rate", analysis.ReadBandwidth),
	)
}

// taskColumns are for several targets. The answer has the tasks of a single one.
func taskColumns(run *analysis.Run) []column {
	if len(run.Targets) == 1 {
		return nil
	}
	return []column{
		figureColumn("task p50", analysis.TaskTimeMedian),
		figureColumn("of ideal", analysis.HitsOfIdeal).explained("the share of the possible cache hits"),
	}
}

func hardwareColumns() []column {
	return []column{
		figureColumn("total/GPU", analysis.TotalRatePerGPU).explained("input and output tokens/s"),
		figureColumn("cost/1M", analysis.TokenCost),
		figureColumn("power", analysis.MeanPower),
		figureColumn("per token", analysis.EnergyPerToken),
		figureColumn("drafts", analysis.DraftAcceptance).explained("the share accepted"),
		figureColumn("MFU est.", analysis.MFU),
		figureColumn("MBU est.", analysis.MBU),
	}
}
