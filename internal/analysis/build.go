package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
)

// The warnings about a whole run that its files show.
const (
	DamagedLog    Code = "damaged_log"
	SkippedLevels Code = "skipped_levels"
)

// The warnings that are given while a run is set up or under way, and saved with it.
const (
	StaleServer    Code = "stale_server"
	CleanupFailed  Code = "cleanup_failed"
	ServerChanged  Code = "server_changed"
	ModelDiffers   Code = "model_differs"
	IgnoredSetting Code = "ignored_setting"
	IgnoredInput   Code = "ignored_input"
	AmbiguousInput Code = "ambiguous_input"
)

// Run returns the run as far as it has been read. Only the levels that have
// changed since the last call are pooled again.
func (r *Reader) Run() *Run {
	defer r.spareMemory()()
	run := &Run{
		Format:        rundir.Format,
		Name:          r.scenario.Name,
		Version:       r.manifest.Version,
		Started:       r.manifest.Started,
		Labels:        r.scenario.Labels,
		Levels:        []*Level{},
		Dir:           r.dir,
		Manifest:      r.manifest,
		Scenario:      r.scenario,
		targetsByName: map[string][]*Target{},
	}
	for _, settings := range r.scenario.Targets {
		t := r.buildTarget(settings.ID())
		run.Targets = append(run.Targets, t)
		run.targetsByName[t.Name] = append(run.targetsByName[t.Name], t)
		run.Levels = append(run.Levels, t.Levels...)
		run.Simulated = run.Simulated || t.Found.TimeScale() > 0
	}
	r.priceStoring(run)
	run.Search = run.Targets[0].Search
	run.Cliffs = cliffsOf(run)
	hasEnded := r.finishedWell() && !slices.ContainsFunc(run.Levels, isUnfinished)
	run.lacksOnlyPoints = hasEnded && len(run.FailedPoints()) > 0
	run.Complete = hasEnded && !run.lacksOnlyPoints
	run.Warnings = r.runWarnings(run)
	return run
}

func (r *Reader) buildTarget(id string) *Target {
	log := r.targets[id]
	t := r.newTarget(log)
	var levels []*Level
	for _, index := range slices.Sorted(maps.Keys(log.levels)) {
		levels = append(levels, log.levels[index].build(t, r.scenario.Rounds))
	}
	t.setLevels(levels)
	if r.manifest.Resolved == nil {
		for _, sweep := range t.Sweeps {
			sweep.judgeLevelsAlike()
		}
	}
	if t.Settings.Search != "" {
		t.Search = t.concludeSearch()
	}
	t.markBest()
	return t
}

// build returns a copy of the level, since its target marks it, and an earlier Run keeps its own.
func (l *levelLog) build(t *Target, rounds int) *Level {
	if l.built == nil {
		inOrder := slices.SortedFunc(maps.Values(l.cells), func(a, b *Cell) int {
			return cmp.Or(a.Round-b.Round, a.Repeat-b.Repeat)
		})
		l.built = newLevel(t, rounds, inOrder)
	}
	level := *l.built
	return &level
}

// isUnfinished reports whether a level is incomplete for no reason that the run has noted.
func isUnfinished(l *Level) bool {
	return !l.Complete && !slices.Contains(l.Of.Skipped, l.Load) && l.Of.Failure == ""
}

// finishedWell reports whether every process has ended, and none with an error.
func (r *Reader) finishedWell() bool {
	return len(r.finishes) == max(r.manifest.Shards, 1) && r.finishError() == ""
}

// finishError returns the error of the first shard that ended with one, or "".
func (r *Reader) finishError() string {
	for _, shard := range slices.Sorted(maps.Keys(r.finishes)) {
		if message := r.finishes[shard].Error; message != "" {
			return message
		}
	}
	return ""
}

func (r *Reader) runWarnings(run *Run) []Note {
	// The list starts empty and not nil, so that JSON never has null for it.
	n := notes{warnings: []Note{}}
	if !run.HasEnded() {
		var details string
		if message := r.finishError(); message != "" {
			details = fmt.Sprintf(" (%s)", message)
		}
		if r.manifest.Shards == 0 {
			details += "; continue it with --resume"
		}
		n.warn(Incomplete, "the run has not finished%s", details).about(details)
	}
	n.warnings = append(n.warnings, r.warnings...)
	noteFailedPoints(run, &n)
	noteControl(run, &n)
	noteDamage(&n, &r.events)
	noteDamage(&n, &r.requests)
	if repeats := r.repeated.repeats; repeats > 0 {
		n.warn(DamagedLog, "%s: skipped %s that it has twice", rundir.RequestsFile, units.Plural(repeats, "record"))
	}
	for _, t := range run.Targets {
		r.targets[t.Settings.ID()].stock.noteFailures(t.String(), &n)
		if len(t.Skipped) > 0 {
			n.warn(SkippedLevels, "%s: %s left out from %s up, since the server was saturated (--stop-saturated)",
				t, units.Plural(len(t.Skipped), "level"), t.Skipped[0]).about(t.String())
		}
	}
	return n.warnings
}

func noteDamage[T any](n *notes, log *rundir.Tail[T]) {
	name := filepath.Base(log.Path)
	if log.Torn {
		n.warn(DamagedLog, "%s ends in a torn line, which was skipped; the run was probably killed", name).about(name)
	}
	if log.Damaged > 0 {
		n.warn(DamagedLog, "%s: skipped %s that could not be read, from line %d",
			name, units.Plural(log.Damaged, "line"), log.FirstDamaged).about(name)
	}
}
