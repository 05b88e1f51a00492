package analysis

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
)

// Options changes how a saved run is scored.
type Options struct {
	// SLO and Attainment, if set, replace every target's own.
	SLO        *metrics.SLO
	Attainment float64
	// GPUs and GPUHourCost do so too.
	GPUs        int
	GPUHourCost float64
}

// A Reader follows a run directory, and reads each line of it once.
type Reader struct {
	dir      string
	manifest *rundir.Manifest
	scenario *scenario.Scenario
	events   rundir.Tail[rundir.Event]
	requests rundir.Tail[metrics.Record]
	repeated repeatFinder

	// targets has them, and their classes, by their IDs.
	targets map[string]*targetLog
	// attempts counts each cell's attempts, even those whose start was lost. Its keys have attempt 0.
	attempts map[metrics.Cell]int
	// finishes holds each shard's Finish event, since the run was last resumed.
	finishes map[int]*rundir.Event
	warnings []Note
	// stocked holds the run's own sessions that have been populated, for any target.
	stocked map[sessionKey]bool
	texts   textLog
	// answers is nil unless a target verifies its hits.
	answers *runAnswers

	latest   time.Duration
	lastCell *metrics.Cell
	// scopes holds those entered and not left. It is nil until one has been entered.
	scopes []rundir.Scope
}

// A targetLog is what has been read of one target.
type targetLog struct {
	settings *scenario.Target
	levels   map[int]*levelLog
	skipped  []load.Level
	stock    stockLog
	control  controlLog
	answers  answerLog
	// failure is the latest PointFailed's error, since the run was last resumed.
	failure string
}

// A levelLog holds the latest attempt of each of a level's cells.
type levelLog struct {
	// cells has them by their names with attempt 0.
	cells map[metrics.Cell]*Cell
	// built is nil once any cell has changed.
	built *Level
}

// Load reads a whole run.
func Load(dir string, opts Options) (*Run, error) {
	r, err := Open(dir, opts)
	if err != nil {
		return nil, err
	}
	return r.Run(), nil
}

// Open reads a run as it stands, and returns a Reader that can follow it from there.
func Open(dir string, opts Options) (*Reader, error) {
	manifest, err := rundir.ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	saved, err := manifest.OpenScenario()
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "%s: %w", dir, err)
	}
	r := &Reader{
		dir:      dir,
		manifest: manifest,
		scenario: saved,
		events:   rundir.Tail[rundir.Event]{Path: filepath.Join(dir, rundir.EventsFile)},
		requests: rundir.Tail[metrics.Record]{Path: filepath.Join(dir, rundir.RequestsFile)},
		targets:  map[string]*targetLog{},
		attempts: map[metrics.Cell]int{},
		finishes: map[int]*rundir.Event{},
		stocked:  map[sessionKey]bool{},
	}
	for _, t := range saved.Targets {
		r.addTarget(t, opts)
	}
	r.followAnswers()
	return r, r.Update()
}

// Update takes in the lines that are new. It must not be called while a cell is
// running, since a cell's window has to be known before its records are counted.
func (r *Reader) Update() error {
	defer r.spareMemory()()
	if err := r.events.Read(r.AddEvent); err != nil {
		return err
	}
	return r.requests.Read(r.addRecord)
}

// spareMemory keeps the garbage of a large log from doubling the memory that its figures need.
func (r *Reader) spareMemory() (stop func()) {
	const largeLog = 100 << 20
	if log, err := os.Stat(r.requests.Path); err != nil || log.Size() < largeLog {
		return func() {}
	}
	return sched.CollectOften()
}

// targetOf returns the target that a cell belongs to, or nil if the run has none such.
func (r *Reader) targetOf(name metrics.Cell) *targetLog {
	if settings := r.scenario.TargetAt(name.Target, name.Point); settings != nil {
		return r.targets[settings.ID()]
	}
	return nil
}

// AddEvent takes in one event. Update does so for those in the log.
func (r *Reader) AddEvent(e *rundir.Event) {
	r.latest = max(r.latest, e.At)
	switch {
	case e.Kind == rundir.Finish:
		r.finishes[e.Shard] = e
	case e.Kind == rundir.Resume:
		clear(r.finishes)
		for _, target := range r.targets {
			target.failure = ""
		}
	case e.Kind == rundir.Reached:
		maps.Copy(r.manifest.Targets, e.Found)
	case e.Kind == rundir.Warning:
		r.addWarning(Code(e.Code), e.Message)
	case e.Scope != nil:
		r.addScope(e.Kind, *e.Scope)
	case e.Cell != nil && r.targetOf(*e.Cell) != nil:
		r.addCellEvent(e)
	}
}

func (r *Reader) addWarning(code Code, message string) {
	note := Note{Code: code, Message: message, Law: lawOf(code)}
	note.about(message)
	if !slices.ContainsFunc(r.warnings, func(known Note) bool { return known.Topic == note.Topic }) {
		r.warnings = append(r.warnings, note)
	}
}

func (r *Reader) addScope(kind rundir.Kind, scope rundir.Scope) {
	if scope.Kind != rundir.RunScope && r.targetOf(scope.Cell) == nil {
		return
	}
	r.scopes = slices.DeleteFunc(r.scopes, func(open rundir.Scope) bool { return open == scope })
	if kind == rundir.Enter {
		r.scopes = append(r.scopes, scope)
	}
	if kind == rundir.Enter && (scope.Kind == rundir.TargetScope || scope.Kind == rundir.ServersScope) {
		r.texts.starts++
	}
}

func (r *Reader) addCellEvent(e *rundir.Event) {
	target := r.targetOf(*e.Cell)
	switch {
	case e.Kind == rundir.Populated:
		// It names a target and a round, but belongs to no cell.
		target.stock.addStored(e.Stored, target.settings)
	case e.Kind == rundir.ControlBefore || e.Kind == rundir.ControlAfter:
		target.control.addPass(e)
	case e.Kind == rundir.NoiseTested && e.Noise != nil && r.classOf(*e.Cell).settings.VerifiesHits():
		r.classOf(*e.Cell).answers.addTest(e.At, e.Noise)
	case e.Kind == rundir.PointFailed:
		target.failure = e.Error
	case e.Kind == rundir.Skip && e.Load != nil:
		if level := load.Level(*e.Load); !slices.Contains(target.skipped, level) {
			target.skipped = append(target.skipped, level)
		}
	case e.Kind == rundir.Start && e.Load != nil:
		r.startCell(target, e)
	default:
		if c := r.changeCell(*e.Cell); c != nil {
			c.addEvent(e)
		}
	}
}

func (r *Reader) startCell(target *targetLog, e *rundir.Event) {
	r.lastCell = e.Cell
	if target.levels[e.Level] == nil {
		target.levels[e.Level] = &levelLog{cells: map[metrics.Cell]*Cell{}}
	}
	cells := target.levels[e.Level].cells
	name := firstAttempt(*e.Cell)
	// Every shard starts the same attempt, and the first start counts.
	if cells[name] == nil || cells[name].Attempt < e.Attempt {
		found := cmp.Or(r.manifest.Targets[target.settings.ID()], new(rundir.Target))
		cells[name] = newCell(e, target, found, max(r.manifest.Shards, 1))
		cells[name].mix = r.newMix(target.settings)
		if cells[name].mix == nil {
			cells[name].whole.warmedBy = r.texts.begin(target.settings, load.Level(*e.Load))
		}
	}
	if c := r.changeCell(*e.Cell); c != nil {
		c.addEvent(e)
	}
}

func (r *Reader) addRecord(record *metrics.Record) {
	if r.repeated.isRepeat(record) {
		return
	}
	r.latest = max(r.latest, record.Sent+record.End)
	r.addAnswer(record)
	if record.Phase == metrics.Populate {
		r.addStock(record)
		return
	}
	if record.Phase == metrics.Control {
		r.addControl(record)
		return
	}
	if c := r.changeCell(record.Whole()); c != nil {
		c.add(record)
	}
}

func firstAttempt(c metrics.Cell) metrics.Cell {
	c.Attempt = 0
	return c
}

// findCell returns the latest attempt of a cell, and its level, or nil if it has none.
func (r *Reader) findCell(name metrics.Cell) (*Cell, *levelLog) {
	target := r.targetOf(name)
	if target == nil || target.levels[name.Level] == nil {
		return nil, nil
	}
	level := target.levels[name.Level]
	return level.cells[firstAttempt(name)], level
}

// changeCell returns the cell that a line belongs to, and marks its figures as out
// of date. It returns nil if there is none, or if a later attempt has replaced it.
func (r *Reader) changeCell(name metrics.Cell) *Cell {
	first := firstAttempt(name)
	r.attempts[first] = max(r.attempts[first], name.Attempt+1)
	c, level := r.findCell(name)
	if c == nil || c.Attempt != name.Attempt {
		return nil
	}
	c.judged = false
	level.built = nil
	return c
}
