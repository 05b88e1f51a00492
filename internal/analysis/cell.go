package analysis

import (
	"time"

	"loadgen/internal/analysis/overtime"
	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// A Cell is one repeat of a level in one round.
type Cell struct {
	Round    int       `json:"round"`
	Repeat   int       `json:"repeat"`
	Attempt  int       `json:"attempt"`
	Started  time.Time `json:"started"`
	Complete bool      `json:"complete"`
	metrics.Summary

	// Timeline holds the measured requests, or a sample of them.
	Timeline Timeline `json:"-"`

	name metrics.Cell
	// confirm marks a search's longer step.
	confirm bool
	// whole has all of the records, and turns the measured ones of each turn.
	whole *Group
	turns map[int]*Group
	// stages has a cell for each stage, made for the window stagedIn.
	stages   []*Cell
	stagedIn metrics.Window
	overTime *overtime.Log
	// mix is nil unless the target has classes.
	mix *cellMix

	records int
	// ends counts the shards that have ended the cell, and promised the records that they wrote.
	ends, promised int

	// judged is set while Complete, Summary and notes are up to date.
	judged bool
	notes  notes
}

func newCell(start *rundir.Event, target *targetLog, found *rundir.Target, shards int) *Cell {
	level := load.Level(*start.Load)
	known := conditions{
		settings: target.settings,
		stock:    &target.stock,
		control:  &target.control,
		round:    start.Round,
		answers:  &target.answers,
		found:    found,
		level:    level,
		traits:   level.Shape().Traits,
		shards:   shards,
		began:    start.At,
	}
	// The load counts as measured by count, until an event gives it a window.
	return &Cell{
		Round:   start.Round,
		Repeat:  start.Repeat,
		Attempt: start.Attempt,
		Started: start.Wall,
		name:    *start.Cell,
		confirm: start.Confirm,
		whole:   newGroup(known),
	}
}

// Window returns the timed window, or else the span of the measured requests.
func (c *Cell) Window() metrics.Window { return c.whole.tally.Window() }

// Evidence returns what servers and devices said, or nil if nothing was gathered.
func (c *Cell) Evidence() *rundir.Evidence { return c.whole.evidence }

// isComplete counts records as well as ends, since one log can be cut shorter than the other.
func (c *Cell) isComplete() bool { return c.ends >= c.whole.shards && c.records >= c.promised }

func (c *Cell) addEvent(e *rundir.Event) {
	switch {
	case e.Kind == rundir.Start && e.StartsBusy:
		c.whole.startsBusy = true
	case e.Kind == rundir.Window:
		c.whole.began = e.Began
		if e.Window != nil && c.records == 0 {
			c.narrowWindow(*e.Window)
		}
	case e.Kind == rundir.HealthSampled && e.Health != nil:
		c.whole.health = append(c.whole.health, *e.Health)
	case e.Kind == rundir.EvidenceGathered:
		c.whole.evidence = e.Evidence
		c.whole.stored = c.whole.stock.stored
	case e.Kind == rundir.End:
		c.ends++
		c.promised += e.Records
	}
}

// narrowWindow takes in one shard's window. Shards end their warm-ups at their
// own moments, and all of them were measuring where their windows overlap.
func (c *Cell) narrowWindow(own metrics.Window) {
	g := c.whole
	overlap := metrics.Window{Start: max(g.window.Start, own.Start), End: min(g.window.End, own.End)}
	switch {
	case !g.timed():
		g.window = own
	case overlap.End > overlap.Start:
		g.window = overlap
	}
	g.tally = g.newTally()
	c.mix.forget(g)
}

func (c *Cell) add(r *metrics.Record) {
	c.records++
	c.addToClass(r)
	c.whole.add(r)
	c.addOverTime(r)
	c.addToStages(r)
	if r.Phase != metrics.Measure {
		return
	}
	c.Timeline.add(r)
	if r.Turn != nil {
		c.turn(*r.Turn).add(r)
	}
}

// judge brings the cell's figures and notes up to date.
func (c *Cell) judge() {
	if c.judged {
		return
	}
	c.judged = true
	c.Complete = c.isComplete()
	c.whole.complete = c.Complete
	ofShares := c.judgeClasses()
	c.notes = c.whole.judge()
	c.finishClasses(ofShares)
	c.noteSurplus()
	c.judgeStages()
	c.Summary = c.whole.Summary
}

// StatsOf pools the figures of some cells.
func StatsOf(cells []*Cell) *Stats {
	groups := make([]*Group, len(cells))
	for i, c := range cells {
		groups[i] = c.whole
	}
	return pool(groups)
}

// Units pools the level's finished cells into independent measurements. The repeats
// of one round share a server's luck, so with rounds they count as one.
func (l *Level) Units(byRound bool) (units []*Stats) {
	var groups [][]*Cell
	for _, c := range l.Cells {
		last := len(groups) - 1
		switch {
		case !c.Complete:
		case byRound && last >= 0 && groups[last][0].Round == c.Round:
			groups[last] = append(groups[last], c)
		default:
			groups = append(groups, []*Cell{c})
		}
	}
	for _, cells := range groups {
		units = append(units, StatsOf(cells))
	}
	return units
}
