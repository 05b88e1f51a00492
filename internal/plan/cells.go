package plan

import (
	"iter"
	"slices"

	"loadgen/internal/analysis/search"
	"loadgen/internal/load"
	"loadgen/pkg/metrics"
)

// A Group is the targets whose servers are up together in one round.
type Group struct {
	Round   int
	Targets []*Target
}

// A Cell is one measurement: a repeat of a point, in one round.
type Cell struct {
	Name   metrics.Cell
	Target *Target
	Point
	// Confirm marks a search's second, longer try of a load.
	Confirm bool
	// Skip marks a level that is not to be measured, since a lower one saturated the server.
	Skip bool
	// Populate is what has to be stored first, beyond what the group began with.
	Populate Stocking
}

// Repeats returns how many cells a round has of the cell's level.
func (c Cell) Repeats() int { return c.Level.Repeats(c.Target.Settings.Repeats, c.Confirm) }

// Progress is what has been measured so far. It is all that a search or a resumed run needs.
type Progress interface {
	// NextAttempt returns the attempt that a cell should have now, or false if it is complete.
	NextAttempt(name metrics.Cell) (attempt int, needed bool)
	// Saturated takes a target's ID, as Steps does. It returns the levels that its server could not keep up with.
	Saturated(target string) []load.Level
	// Steps returns the steps that a target's search has finished.
	Steps(target string) []search.Step
}

// NoProgress is the Progress of a run that never sees its results: a dry run, or one shard.
type NoProgress struct{}

// NextAttempt implements Progress.
func (NoProgress) NextAttempt(metrics.Cell) (int, bool) { return 0, true }

// Saturated implements Progress.
func (NoProgress) Saturated(string) []load.Level { return nil }

// Steps implements Progress.
func (NoProgress) Steps(string) []search.Step { return nil }

// InOrder returns the targets in the order in which this round prepares them.
func (g Group) InOrder() []*Target { return alternate(g.Targets, g.Round) }

// Split returns the targets that have a cell left to measure, and the others.
func (g Group) Split(done Progress) (unfinished, finished Group) {
	unfinished.Round = g.Round
	finished.Round = g.Round
	for _, t := range g.Targets {
		if (Group{Round: g.Round, Targets: []*Target{t}}).hasWork(done) {
			unfinished.Targets = append(unfinished.Targets, t)
		} else {
			finished.Targets = append(finished.Targets, t)
		}
	}
	return unfinished, finished
}

func (g Group) hasWork(done Progress) bool {
	for c := range g.Cells(done) {
		if !c.Skip {
			return true
		}
	}
	return false
}

// Cells yields the cells that are left at one point. Those of the targets that sweep come side
// by side, and then each search in turn. It looks at the progress as it goes, so
// each cell must be measured before the next is asked for.
func (g Group) Cells(done Progress) iter.Seq[Cell] {
	return func(yieldStocked func(Cell) bool) {
		stocked := g.firstStocks()
		yield := func(c Cell) bool {
			if !c.Skip {
				c.Populate = stocked.before(c)
			}
			return yieldStocked(c)
		}
		sweeping := slices.DeleteFunc(slices.Clone(g.Targets), func(t *Target) bool { return t.Search != nil })
		if !(sweep{g.Round, sweeping, done}).cells(yield) {
			return
		}
		for _, t := range g.Targets {
			if t.Search != nil && !searchCells(t, done, yield) {
				return
			}
		}
	}
}

// nextAttempt returns a cell that is still needed, or false.
func nextAttempt(t *Target, at Point, name metrics.Cell, done Progress) (Cell, bool) {
	name.Target = t.Name
	name.Point = t.Settings.Point.Index
	name.Level += t.firstLevel
	attempt, needed := done.NextAttempt(name)
	name.Attempt = attempt
	return Cell{Name: name, Target: t, Point: at}, needed
}

// searchCells makes each step of a search a level of its own. It reports whether to go on.
func searchCells(t *Target, done Progress, yield func(Cell) bool) bool {
	first := t.Points[0].Level
	first.Waves = 0
	for planned := -1; ; {
		steps := done.Steps(t.Settings.ID())
		step, more := search.Next(*t.Search, steps)
		// If the step that was planned last has not finished, this is a dry run.
		if !more || len(steps) == planned {
			return true
		}
		planned = len(steps)
		at := t.pointAt(first.With(load.SearchedDial(t.Settings), step.Load))
		if step.Confirm && !t.Shape.Simultaneous {
			at.Measure.Requests *= 2
			at.Measure.Duration *= 2
		}
		for repeat := range at.Level.Repeats(t.Settings.Repeats, step.Confirm) {
			c, needed := nextAttempt(t, at, metrics.Cell{Level: planned, Repeat: repeat}, done)
			c.Confirm = step.Confirm
			if needed && !yield(c) {
				return false
			}
		}
	}
}
