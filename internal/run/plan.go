package run

import (
	"iter"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/search"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/pkg/metrics"
)

// A planner yields cells to measure. It looks at the finished ones each time
// it is asked, which is all that a search or a resume needs.
type planner = iter.Seq[*cell]

// plan sweeps the targets side by side, then searches those that search.
func (e *Experiment) plan(round int, arms []*arm) planner {
	planners := []planner{e.sweep(round, slices.DeleteFunc(slices.Clone(arms), func(a *arm) bool { return a.Search != "" }))}
	for _, a := range arms {
		if a.Search != "" {
			planners = append(planners, e.search(a))
		}
	}
	return func(yield func(*cell) bool) {
		for _, p := range planners {
			for c := range p {
				if !yield(c) {
					return
				}
			}
		}
	}
}

// unfinished returns the next attempt at a cell, or nil if it needs none.
func (e *Experiment) unfinished(a *arm, load scenario.Level, name metrics.Cell) *cell {
	name.Target = a.Name
	attempt, needed := e.reader.Next(name)
	if name.Attempt = attempt; !needed {
		return nil
	}
	return &cell{Cell: name, arm: a, load: load}
}

// A station is a level that targets measure side by side, with its index in each one's sweep.
type station struct {
	load    scenario.Level
	indices map[*arm]int
}

func stations(arms []*arm) (all []station) {
	for _, a := range arms {
		next := 0 // each target keeps its own order
		for i, load := range a.Levels() {
			if found := slices.IndexFunc(all[next:], func(s station) bool { return s.load == load }); found >= 0 {
				next += found
			} else {
				all = slices.Insert(all, next, station{load, map[*arm]int{}})
			}
			all[next].indices[a] = i
			next++
		}
	}
	return all
}

// sweep takes the targets in turn at each repeat, and in the other order at the next.
func (e *Experiment) sweep(round int, arms []*arm) planner {
	repeats := 0
	for _, a := range arms {
		repeats = max(repeats, a.Repeats)
	}
	return func(yield func(*cell) bool) {
		for _, s := range stations(arms) {
			for repeat := range repeats {
				for _, a := range alternate(arms, round+repeat) {
					index, has := s.indices[a]
					if !has || repeat >= a.Repeats {
						continue
					}
					c := e.unfinished(a, s.load, metrics.Cell{Level: index, Round: round, Repeat: repeat})
					if c != nil && !e.skipSaturated(c) && !yield(c) {
						return
					}
				}
			}
		}
	}
}

// measured returns the levels that a target has begun.
func (e *Experiment) measured(a *arm) *analysis.Target {
	if e.sofar == nil {
		return new(analysis.Target)
	}
	return e.sofar.Target(a.Name)
}

func (e *Experiment) skipSaturated(c *cell) bool {
	skip := c.arm.StopSaturated && slices.ContainsFunc(e.measured(c.arm).Levels, func(l *analysis.Level) bool {
		return l.Load.Rate < c.load.Rate && l.Load.Lengths() == c.load.Lengths() && l.Saturated()
	})
	if skip && c.Repeat == 0 && e.writer != nil {
		e.note(rundir.Event{Kind: rundir.Skip, Cell: &c.Cell, Load: &c.load})
	}
	return skip
}

// search makes each step a level of its own.
func (e *Experiment) search(a *arm) planner {
	return func(yield func(*cell) bool) {
		for last := -1; ; {
			steps := e.measured(a).Steps()
			step, more := search.Next(analysis.SearchRange(a.Target), steps)
			if !more || len(steps) == last { // a dry run finishes no step
				return
			}
			last = len(steps)
			for repeat := range a.Repeats {
				if c := e.unfinished(a, a.Levels()[0].WithLoad(step.Load), metrics.Cell{Level: last, Repeat: repeat}); c != nil {
					if c.confirm = step.Confirm; !yield(c) {
						return
					}
				}
			}
		}
	}
}
