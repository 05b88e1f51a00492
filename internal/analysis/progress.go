package analysis

import (
	"maps"
	"slices"
	"time"

	"loadgen/internal/analysis/search"
	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// The methods here tell a run that is under way, or resumed, how far it has come.

// NextAttempt returns the attempt that a cell should have now, or false if it is complete.
func (r *Reader) NextAttempt(name metrics.Cell) (attempt int, needed bool) {
	if c, _ := r.findCell(name); c != nil && c.isComplete() {
		return 0, false
	}
	return r.attempts[firstAttempt(name)], true
}

// Saturated returns a target's levels that its server could not keep up with. It
// is asked before every level, so it pools no more than it has to.
func (r *Reader) Saturated(target string) (saturated []load.Level) {
	log := r.targets[target]
	for _, level := range log.levels {
		var counts metrics.Counts
		var asked load.Level
		growing := false
		for _, c := range level.cells {
			c.judge()
			asked = c.whole.level
			counts.OK += c.Requests.OK
			counts.Failed += c.Requests.Failed
			growing = growing || c.isSaturated()
		}
		if growing || tooManyFailed(counts, log.settings) {
			saturated = append(saturated, asked)
		}
	}
	return saturated
}

// Steps returns the steps that a target's search has finished.
func (r *Reader) Steps(target string) []search.Step { return r.buildTarget(target).steps() }

// Level returns the level that a cell belongs to, as far as it has been read, or nil if it has not begun.
// It lacks what only the other levels can tell, such as its cause and whether it is the best.
func (r *Reader) Level(name metrics.Cell) *Level {
	_, log := r.findCell(name)
	if log == nil {
		return nil
	}
	t := r.newTarget(r.targetOf(name))
	level := log.build(t, r.scenario.Rounds)
	level.Of = t
	return level
}

// Found returns what was found out about each target that has been reached.
func (r *Reader) Found() map[string]*rundir.Target { return maps.Clone(r.manifest.Targets) }

// Latest returns the last moment that the files speak of.
func (r *Reader) Latest() time.Duration { return r.latest }

// Killed reports whether the last process to write the run ended without a word.
func (r *Reader) Killed() bool { return len(r.finishes) == 0 }

// OpenScopes returns the scopes whose clean-up is owed, from the outside in, and
// whether the log records scopes at all.
func (r *Reader) OpenScopes() (open []rundir.Scope, recorded bool) {
	return slices.Clone(r.scopes), r.scopes != nil
}

// LastCell returns the cell that was started last, if there is one.
func (r *Reader) LastCell() (metrics.Cell, bool) {
	return valueOr(r.lastCell, metrics.Cell{}), r.lastCell != nil
}
