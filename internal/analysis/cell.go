package analysis

import (
	"time"

	"loadgen/internal/collect"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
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

	// Evidence is nil if none was gathered.
	Evidence *collect.Evidence `json:"-"`
	// Timeline holds the first measured requests.
	Timeline []Span `json:"-"`

	name     metrics.Cell
	load     scenario.Level
	confirm  bool
	settings *scenario.Target
	found    *rundir.Target
	shards   int

	// From the events.
	began    time.Duration
	window   metrics.Window // zero unless timed
	health   []rundir.ClientHealth
	ends     int
	promised int // records, by the ends

	// From the records.
	tally    *metrics.Tally
	turns    map[int]*metrics.Tally
	records  int
	failures map[metrics.Status]*Failure
	lengths  lengthStats
	cache    cacheStats
	client   clientStats
	pace     paceStats
	work     workStats

	// closed is set while Summary and doubts are up to date.
	closed bool
	doubts doubts
}

func newCell(start *rundir.Event, settings *scenario.Target, found *rundir.Target, shards int) *Cell {
	tally := metrics.NewTally(settings.SLO, metrics.Window{})
	if start.Load.Mode == scenario.ClosedLoop {
		tally = metrics.NewLoopTally(settings.SLO, start.Load.Concurrency) // until a window says that it was timed
	}
	return &Cell{
		Round: start.Round, Repeat: start.Repeat, Attempt: start.Attempt, Started: start.Wall,
		name: *start.Cell, load: *start.Load, confirm: start.Confirm, settings: settings, found: found, shards: shards,
		began: start.At, tally: tally,
		turns: map[int]*metrics.Tally{}, failures: map[metrics.Status]*Failure{},
	}
}

func (c *Cell) timed() bool { return c.window != metrics.Window{} }

// Window returns the timed window, or else the span of the measured requests.
func (c *Cell) Window() metrics.Window { return c.tally.Window() }

// complete also counts records, since one log can be cut shorter than the other.
func (c *Cell) complete() bool { return c.ends >= c.shards && c.records >= c.promised }

func (c *Cell) addEvent(e *rundir.Event) {
	switch {
	case e.Kind == rundir.Window:
		c.began = e.Began
		if e.Window == nil || c.records > 0 {
			return
		}
		// Shards hand over from warm-up at their own moments. All of them were
		// measuring where their windows overlap.
		if shared := (metrics.Window{Start: max(c.window.Start, e.Window.Start), End: min(c.window.End, e.Window.End)}); shared.End > shared.Start {
			c.window = shared
		} else if !c.timed() {
			c.window = *e.Window
		}
		c.tally = metrics.NewTally(c.settings.SLO, c.window)
	case e.Kind == rundir.Health && e.Health != nil:
		c.health = append(c.health, *e.Health)
	case e.Kind == rundir.Evidence:
		c.Evidence = e.Evidence
	case e.Kind == rundir.End:
		c.ends++
		c.promised += e.Records
	}
}

func (c *Cell) add(r *metrics.Record) {
	c.records++
	c.tally.Add(r)
	c.cache.add(r, c.cacheRule())
	if c.found.System.Params > 0 {
		c.work.add(r, c.window)
	}
	if r.Phase != metrics.Measure {
		return
	}
	c.addSpan(r)
	if r.Turn != nil {
		c.addTurn(r)
	}
	if r.Status == metrics.Cancelled {
		return
	}
	c.pace.add(r)
	c.client.add(r, c.began, c.load.Mode)
	if r.Status == metrics.OK {
		c.lengths.add(r)
		return
	}
	if c.failures[r.Status] == nil {
		c.failures[r.Status] = &Failure{Status: r.Status, Example: r.Error}
	}
	c.failures[r.Status].Count++
}

// addTurn leaves out all chunks but the first, so that a turn needs no histogram of gaps.
func (c *Cell) addTurn(r *metrics.Record) {
	if c.turns[*r.Turn] == nil {
		c.turns[*r.Turn] = metrics.NewTally(metrics.SLO{}, metrics.Window{})
	}
	first := *r
	first.Chunks = r.Chunks[:min(len(r.Chunks), 1)]
	c.turns[*r.Turn].Add(&first)
}

// close derives the cell's figures and judges it.
func (c *Cell) close() {
	if c.closed {
		return
	}
	c.closed, c.Complete, c.Summary, c.doubts = true, c.complete(), metrics.Summarize(c.tally), doubts{}
	c.trimTimeline()
	c.judgeLengths()
	c.judgeClient()
	c.judgeCache()
	// A cell that was cut short would seem to fall short in these.
	if c.Complete {
		c.judgePace()
		c.judgeServer()
	}
}
