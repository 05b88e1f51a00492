package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// Options changes how a saved run is scored.
type Options struct {
	// SLO and Attainment, if set, replace every target's own.
	SLO        *metrics.SLO
	Attainment float64
}

// A Reader follows a run directory, and reads each line of it once.
type Reader struct {
	dir      string
	opts     Options
	events   rundir.Tail[rundir.Event]
	requests rundir.Tail[metrics.Record]

	manifest *rundir.Manifest
	scenario *scenario.Scenario
	levels   map[levelID]*levelState
	skipped  map[string][]scenario.Level
	// attempts counts each cell's attempts, even those whose start was lost.
	attempts map[metrics.Cell]int
	finished map[int]*rundir.Event // by shard
	latest   time.Duration
	lastCell *metrics.Cell
	// scopes holds those entered and not left. It is nil until one has been entered.
	scopes []rundir.Scope
	saved  []Note
}

type levelID struct {
	target string
	index  int
}

// A levelState holds the latest attempt of each of a level's cells.
type levelState struct {
	cells map[metrics.Cell]*Cell // by their names with attempt 0
	built *Level                 // nil once anything has changed
}

// Load reads a whole run.
func Load(dir string, opts Options) (*Run, error) { return NewReader(dir, opts).Read() }

// NewReader returns a Reader that has read nothing.
func NewReader(dir string, opts Options) *Reader {
	return &Reader{
		dir: dir, opts: opts,
		events:   rundir.Tail[rundir.Event]{Path: filepath.Join(dir, rundir.EventsFile)},
		requests: rundir.Tail[metrics.Record]{Path: filepath.Join(dir, rundir.RequestsFile)},
		levels:   map[levelID]*levelState{}, skipped: map[string][]scenario.Level{},
		attempts: map[metrics.Cell]int{}, finished: map[int]*rundir.Event{},
	}
}

// Read takes in what is new and returns the run as it now stands. It must not
// be called again while a cell is running, since a cell's window has to be
// known before its records are counted.
func (r *Reader) Read() (run *Run, err error) {
	if r.manifest, err = rundir.ReadManifest(r.dir); err != nil {
		return nil, err
	}
	if r.scenario == nil {
		if r.scenario, err = r.manifest.Scenario.Open(); err != nil {
			return nil, exit.Errorf(exit.BadInput, "%s: %w", r.dir, err)
		}
		for _, t := range r.scenario.Targets {
			t.Attainment = cmp.Or(r.opts.Attainment, t.Attainment)
			if r.opts.SLO != nil {
				t.SLO = *r.opts.SLO
			}
		}
	}
	if err := r.events.Read(r.addEvent); err != nil {
		return nil, err
	}
	if err := r.requests.Read(r.addRecord); err != nil {
		return nil, err
	}
	return r.build(), nil
}

func firstAttempt(c metrics.Cell) metrics.Cell {
	c.Attempt = 0
	return c
}

// Next returns the attempt that a cell should have now, or false if it is complete.
func (r *Reader) Next(name metrics.Cell) (attempt int, needed bool) {
	if level := r.levels[levelID{name.Target, name.Level}]; level != nil {
		if c := level.cells[name]; c != nil && c.complete() {
			return 0, false
		}
	}
	return r.attempts[name], true
}

// Killed reports whether the last process to write the run ended without a word.
func (r *Reader) Killed() bool { return len(r.finished) == 0 }

// OpenScopes returns the scopes whose clean-up is owed, from the outside in, and
// whether the log records scopes at all.
func (r *Reader) OpenScopes() (open []rundir.Scope, recorded bool) {
	return slices.Clone(r.scopes), r.scopes != nil
}

// LastCell returns the cell that was started last, if there is one.
func (r *Reader) LastCell() (metrics.Cell, bool) {
	return *cmp.Or(r.lastCell, new(metrics.Cell)), r.lastCell != nil
}

// Latest returns the last moment that the files speak of.
func (r *Reader) Latest() time.Duration { return r.latest }

// touch returns the cell that a line belongs to, or nil if there is none or a
// later attempt has replaced it.
func (r *Reader) touch(name metrics.Cell) *Cell {
	first := firstAttempt(name)
	r.attempts[first] = max(r.attempts[first], name.Attempt+1)
	level := r.levels[levelID{name.Target, name.Level}]
	if level == nil || level.cells[first] == nil || level.cells[first].Attempt != name.Attempt {
		return nil
	}
	level.built, level.cells[first].closed = nil, false
	return level.cells[first]
}

func (r *Reader) addEvent(e *rundir.Event) {
	r.latest = max(r.latest, e.At)
	switch {
	case e.Kind == rundir.Finish:
		r.finished[e.Shard] = e
	case e.Kind == rundir.Resume:
		clear(r.finished)
	case e.Kind == rundir.Warning:
		if note := (Note{Code(e.Code), e.Message}); !slices.Contains(r.saved, note) {
			r.saved = append(r.saved, note)
		}
	case e.Scope != nil:
		r.addScope(e.Kind, *e.Scope)
	case e.Cell == nil || r.scenario.Target(e.Target) == nil || e.Kind == rundir.Populated:
	case e.Kind == rundir.Skip && e.Load != nil:
		if !slices.Contains(r.skipped[e.Target], *e.Load) {
			r.skipped[e.Target] = append(r.skipped[e.Target], *e.Load)
		}
	case e.Kind == rundir.Start && e.Load != nil:
		r.start(e)
	default:
		if c := r.touch(*e.Cell); c != nil {
			c.addEvent(e)
		}
	}
}

func (r *Reader) addScope(kind rundir.Kind, scope rundir.Scope) {
	if scope.Kind != rundir.RunScope && r.scenario.Target(scope.Cell.Target) == nil {
		return
	}
	r.scopes = slices.DeleteFunc(r.scopes, func(open rundir.Scope) bool { return open == scope })
	if kind == rundir.Enter {
		r.scopes = append(r.scopes, scope)
	}
}

func (r *Reader) start(e *rundir.Event) {
	r.lastCell = e.Cell
	id, first := levelID{e.Target, e.Level}, firstAttempt(*e.Cell)
	if r.levels[id] == nil {
		r.levels[id] = &levelState{cells: map[metrics.Cell]*Cell{}}
	}
	if old := r.levels[id].cells[first]; old == nil || old.Attempt < e.Attempt {
		found := cmp.Or(r.manifest.Targets[e.Target], new(rundir.Target))
		r.levels[id].cells[first] = newCell(e, r.scenario.Target(e.Target), found, max(r.manifest.Shards, 1))
	}
	r.touch(*e.Cell)
}

func (r *Reader) addRecord(record *metrics.Record) {
	r.latest = max(r.latest, record.Sent+record.End)
	if record.Phase == metrics.Populate {
		return
	}
	if c := r.touch(record.Cell); c != nil {
		c.add(record)
	}
}

func (r *Reader) build() *Run {
	m := r.manifest
	run := &Run{
		Format: rundir.Format, Name: r.scenario.Name, Version: m.Version, Started: m.Started, Labels: r.scenario.Labels,
		Dir: r.dir, Manifest: m, Scenario: r.scenario, Levels: []*Level{}, Complete: len(r.finished) == max(m.Shards, 1),
	}
	ids := slices.SortedFunc(maps.Keys(r.levels), func(a, b levelID) int { return a.index - b.index })
	for _, settings := range r.scenario.Targets {
		t := &Target{Name: settings.Name, SLO: settings.SLO.String(), Settings: settings, Skipped: r.skipped[settings.Name]}
		if found := m.Targets[t.Name]; found != nil {
			t.Found, t.Servers = *found, found.Servers
			run.Simulated = run.Simulated || len(t.Servers) > 0 && t.Servers[0].TimeScale > 0
		}
		for _, id := range ids {
			if id.target == t.Name {
				t.Levels = append(t.Levels, r.levels[id].level(t, r.scenario.Rounds))
			}
		}
		t.rank()
		run.Targets, run.Levels = append(run.Targets, t), append(run.Levels, t.Levels...)
	}
	run.Search = run.Targets[0].Search
	run.Warnings = r.warnings(run)
	return run
}

func (s *levelState) level(t *Target, rounds int) *Level {
	if s.built == nil {
		s.built = newLevel(t, rounds, slices.SortedFunc(maps.Values(s.cells), func(a, b *Cell) int {
			return cmp.Or(a.Round-b.Round, a.Repeat-b.Repeat)
		}))
	}
	level := *s.built // an earlier Run keeps its own
	level.Of = t
	return &level
}

func (r *Reader) warnings(run *Run) []Note {
	d := doubts{warnings: []Note{}}
	why := ""
	for _, e := range r.finished {
		if e.Error != "" {
			run.Complete, why = false, fmt.Sprintf(" (%s)", e.Error)
		}
	}
	unfinished := func(l *Level) bool { return !l.Complete && !slices.Contains(l.Of.Skipped, l.Load) }
	if run.Complete = run.Complete && !slices.ContainsFunc(run.Levels, unfinished); !run.Complete {
		remedy := "; continue it with --resume"
		if r.manifest.Shards > 0 {
			remedy = ""
		}
		d.warn(Incomplete, "the run has not finished%s%s", why, remedy)
	}
	d.warnings = append(d.warnings, r.saved...)
	logDamage(&d, &r.events)
	logDamage(&d, &r.requests)
	for _, t := range run.Targets {
		if len(t.Skipped) > 0 {
			d.warn(SkippedLevels, "%s: %s left out from %s up, since the server was saturated (--stop-saturated)",
				t.Name, units.Plural(len(t.Skipped), "level"), t.Skipped[0])
		}
	}
	return d.warnings
}

func logDamage[T any](d *doubts, log *rundir.Tail[T]) {
	name := filepath.Base(log.Path)
	if log.Torn {
		d.warn(DamagedLog, "%s ends in a torn line, which was skipped; the run was probably killed", name)
	}
	if log.Damaged > 0 {
		d.warn(DamagedLog, "%s: skipped %s that could not be read, from line %d", name, units.Plural(log.Damaged, "line"), log.FirstDamaged)
	}
}

// Records passes on, in file order, every record that the levels count.
func (r *Run) Records(each func(*Level, *Cell, *metrics.Record)) error {
	type place struct {
		level *Level
		cell  *Cell
	}
	places := map[metrics.Cell]place{}
	for _, l := range r.Levels {
		for _, c := range l.Cells {
			places[c.name] = place{l, c}
		}
	}
	log := rundir.Tail[metrics.Record]{Path: filepath.Join(r.Dir, rundir.RequestsFile)}
	return log.Read(func(record *metrics.Record) {
		if p, counted := places[record.Cell]; counted && record.Phase != metrics.Populate {
			each(p.level, p.cell, record)
		}
	})
}
