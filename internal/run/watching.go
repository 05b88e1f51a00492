package run

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/rivo/uniseg"

	"loadgen/internal/analysis"
	"loadgen/internal/plan"
	"loadgen/internal/report"
	"loadgen/internal/run/live"
)

// This file tells package live what to show of a run.

// runInView leaves no live lines behind. It removes them as soon as ctx ends, since a second Ctrl-C exits at once.
func (r *runner) runInView(ctx context.Context) error {
	remove := func() { r.journal.console.Draw() }
	defer remove()
	defer context.AfterFunc(ctx, remove)()
	return r.run(ctx)
}

// withProgress shows the person watching how far the cell has come.
func (m *meter) withProgress(ctx context.Context, c *measurement, inner func() error) error {
	m.itinerary.begin()
	load := m.liveLoad(c)
	c.progress = live.Show(ctx, m.journal.console, load)
	err := inner()
	c.progress.Stop()
	if m.journal.reader == nil {
		// A shard never sees a whole level, and so has no row for it.
		m.journal.console.Printf("%s: %s", load.Title, c.progress.Outcome())
	}
	return err
}

func (m *meter) liveLoad(c *measurement) live.Load {
	load := live.Load{
		Title:           m.itinerary.levelOf(c.Cell) + ": " + c.target.label(c.Cell, m.scenario.Rounds),
		Origin:          m.journal.origin,
		Span:            c.Measure.Duration,
		Warmup:          c.Warmup.Duration,
		WarmsUntilReply: c.Warmup.UntilReply || c.Warmup.Requests > 0,
		Stages:          c.Level.Schedule(),
		Place:           m.itinerary.placeOf(c.Cell),
		Classes:         map[string]live.Class{},
	}
	switch {
	case c.Measure.Requests > 0:
		load.Requests = m.shards.Share(c.Warmup.Requests + c.Measure.Requests)
	case c.Measure.Duration == 0:
		load.Requests = m.shards.Share(c.jobs.Count)
	}
	hasLead := slices.ContainsFunc(c.target.classes, func(class *target) bool { return !class.Settings.HasOwnLoad() })
	for _, class := range c.target.traffic() {
		load.Classes[class.Settings.Class.Name] = live.Class{
			SLO:          class.Settings.SLO,
			IsBackground: hasLead && class.Settings.HasOwnLoad(),
		}
	}
	return load
}

// showRequests shows some requests that belong to no level.
func (m *meter) showRequests(ctx context.Context, title string, requests int) *live.Progress {
	return live.Show(ctx, m.journal.console, live.Load{Title: title, Origin: m.journal.origin, Requests: requests})
}

// A levelColumn is one column of the rows of finished levels.
type levelColumn struct {
	live.Column
	cell func(*analysis.Level) string
}

func figureColumn(figure *analysis.Figure, width, rank int) levelColumn {
	return levelColumn{
		Column: live.Column{Header: figure.Column.Header, Width: width, Rank: rank},
		cell:   func(l *analysis.Level) string { return report.Marked(figure, l) },
	}
}

func levelColumns(hasSLO bool) []levelColumn {
	columns := []levelColumn{
		{live.Column{Header: "ok", Width: 5, Rank: 3}, func(l *analysis.Level) string { return strconv.Itoa(l.Requests.OK) }},
		{live.Column{Header: "fail", Width: 4}, func(l *analysis.Level) string { return strconv.Itoa(l.Requests.Failed) }},
		figureColumn(analysis.TTFTMedian, 8, 0),
		figureColumn(analysis.TTFTTail, 6, 1),
		figureColumn(analysis.TBTMedian, 7, 2),
		figureColumn(analysis.TBTTail, 6, 4),
		figureColumn(analysis.Throughput, 5, 0),
	}
	if hasSLO {
		columns = append(columns, figureColumn(analysis.Attainment, 6, 0))
	}
	return columns
}

// levelRows prints a row for each level that has been finished.
type levelRows struct {
	table   live.Table
	columns []levelColumn
}

func (s *Setup) newLevelRows() *levelRows {
	rows := &levelRows{table: live.Table{Console: s.console}}
	hasSLO := false
	for _, t := range s.targets {
		for _, class := range t.traffic() {
			hasSLO = hasSLO || class.Settings.SLO.String() != ""
		}
		for _, point := range t.Points {
			width := uniseg.StringWidth(t.rowLabel(plan.Cell{Point: point, Confirm: isSearch(t.Target)}, s.Scenario.Rounds-1))
			if isSearch(t.Target) {
				const moreDigits = 3
				width += moreDigits
			}
			rows.table.LabelWidth = max(rows.table.LabelWidth, width)
		}
	}
	rows.columns = levelColumns(hasSLO)
	for _, column := range rows.columns {
		rows.table.Columns = append(rows.table.Columns, column.Column)
	}
	return rows
}

// rowLabel names the rounds that a level's figures have pooled by the end of one.
func (t *target) rowLabel(c plan.Cell, round int) string {
	if round == 0 {
		return t.levelLabel(c)
	}
	return fmt.Sprintf("%s, %d rounds", t.levelLabel(c), round+1)
}

// showLevel prints the row of a level whose last cell has been read back.
func (r *runner) showLevel(t *target, c plan.Cell) {
	isOnlyLevel := r.meter.itinerary.levels == 1 && !r.meter.itinerary.hasSearch
	if isOnlyLevel || r.journal.reader == nil {
		return // the results come next, or from merging the shards
	}
	level := r.journal.reader.Level(c.Name)
	if level == nil {
		return
	}
	var cells []string
	for _, column := range r.rows.columns {
		cells = append(cells, column.cell(level))
	}
	note := ""
	if len(level.Invalid) > 0 {
		note = "invalid: " + string(level.Invalid[0].Code)
	}
	r.rows.table.Row(t.rowLabel(c, c.Name.Round), cells, note)
}
