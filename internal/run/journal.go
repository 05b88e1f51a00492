package run

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/plan"
	"loadgen/internal/rundir"
	"loadgen/internal/support/console"
	"loadgen/internal/support/safe"
	"loadgen/pkg/metrics"
)

const (
	// maxErrorBytes and maxReasonBytes cap the server's text in a record.
	maxErrorBytes  = 500
	maxReasonBytes = 100
	// promptSaves is how many changes to run.json are saved at once. Later ones wait
	// for the end, since the file grows with every target, and the events have them too.
	promptSaves = 32
)

// A journal is this process's account of the run: what it writes to the run
// directory, reads back from it, and tells the person watching.
type journal struct {
	// dir is the run's, which is not a shard's own.
	dir      string
	manifest *rundir.Manifest
	writer   *rundir.Writer
	// reader is nil for a shard, which never sees a whole level, and once the run has no folder.
	reader  *analysis.Reader
	console *console.Console
	// origin is the moment that the run's times count from.
	origin time.Time
	// resumeSalt keeps a resumed run's prompts apart from those before it. It is "" in a new run.
	resumeSalt string
	// hasLoad is set once any load has begun, after which the run is worth keeping.
	hasLoad bool
	// manifestChanges counts the times that a target was found to be new or different.
	manifestChanges int
	// isManifestStale is set if run.json has to be saved at the end.
	isManifestStale bool
	// isHandedOver is set once the files may have been moved. The reader is then told of each event.
	isHandedOver bool
}

func (s *Setup) openJournal(opts rundir.Options) (j *journal, err error) {
	j = &journal{
		dir:      cmp.Or(s.Scenario.Resume, s.Scenario.Out),
		manifest: s.manifest,
		console:  s.console,
		origin:   time.Now(),
	}
	switch {
	case s.Scenario.Resume != "":
		err = j.reopen(opts)
	case s.isSharded():
		err = j.createShard(opts)
	default:
		err = j.create(s.Scenario.Name, opts)
	}
	return j, err
}

func (j *journal) create(name string, opts rundir.Options) (err error) {
	j.manifest.Started = j.origin
	if j.dir == "" {
		j.dir, err = rundir.NewDir(name, j.origin)
		if err != nil {
			return err
		}
	}
	j.writer, err = rundir.Create(j.dir, j.manifest, opts)
	if err != nil {
		return err
	}
	j.reader, err = analysis.Open(j.dir, analysis.Options{})
	if err != nil {
		j.writer.Discard()
	}
	return err
}

func (j *journal) createShard(opts rundir.Options) (err error) {
	j.manifest.Started = j.origin
	if err := rundir.CheckUnused(j.dir, true); err != nil {
		return err
	}
	j.writer, err = rundir.Create(rundir.ShardDir(j.dir, j.manifest.Shard), j.manifest, opts)
	return err
}

func (j *journal) reopen(opts rundir.Options) (err error) {
	j.writer, err = rundir.Reopen(j.dir, opts)
	if err != nil {
		return err
	}
	j.reader, err = analysis.Open(j.dir, analysis.Options{})
	if err != nil {
		_ = j.writer.Close()
		return err
	}
	// A killed run's events may have targets that its run.json lacks.
	found := j.reader.Found()
	j.isManifestStale = len(found) > len(j.manifest.Targets)
	j.manifest.Targets = found
	j.hasLoad = true
	j.resumeSalt = rundir.NewSalt()
	// Times go on from where they were, even if the wall clock has been set back.
	elapsed := max(j.origin.Sub(j.manifest.Started), j.reader.Latest())
	j.origin = j.origin.Add(-elapsed)
	j.note(rundir.Event{Kind: rundir.Resume, Salt: j.resumeSalt})
	return nil
}

func (j *journal) isResumed() bool { return j.resumeSalt != "" }

// progress returns what has been measured, as of the last readBack.
func (j *journal) progress() plan.Progress {
	if j.reader == nil {
		return plan.NoProgress{}
	}
	return j.reader
}

// readBack takes in what has been written, so that planners and reports depend on nothing but the files.
func (j *journal) readBack() error {
	// A failure to write has already aborted the run.
	_ = j.writer.Requests.Flush()
	_ = j.writer.Events.Flush()
	if j.isHandedOver {
		return nil
	}
	lost := j.writer.Check()
	if j.writer.IsStranded() {
		j.reader = nil
	}
	if err := j.followRescue(); err != nil || j.reader == nil {
		return cmp.Or(lost, err)
	}
	return cmp.Or(lost, j.reader.Update())
}

func (j *journal) hide(text string) string { return j.console.Secrets.Hide(text) }

// note appends an event.
func (j *journal) note(event rundir.Event) {
	event.Wall = time.Now()
	event.At = time.Since(j.origin)
	event.Shard = j.manifest.Shard
	j.writer.Events.Append(&event)
	if j.isHandedOver && j.reader != nil {
		j.reader.AddEvent(&event)
	}
}

// noteNow appends an event, and returns once it would outlive this process.
func (j *journal) noteNow(event rundir.Event) error {
	j.note(event)
	return j.writer.Events.Flush()
}

// warn prints a warning, and saves it so that every report of the run has it.
func (j *journal) warn(code analysis.Code, format string, args ...any) {
	message := j.hide(fmt.Sprintf(format, args...))
	j.console.Warnf("%s", message)
	j.note(rundir.Event{Kind: rundir.Warning, Code: string(code), Message: message})
}

// save writes a record, without any secret that the server has echoed.
func (j *journal) save(r *metrics.Record) {
	r.Error = safe.Clip(j.hide(r.Error), maxErrorBytes)
	r.FinishReason = safe.Clip(j.hide(r.FinishReason), maxReasonBytes)
	r.Reply = j.hide(r.Reply)
	j.writer.Requests.Append(r)
}

// saveFound keeps what was found out about a target, if that is news.
func (j *journal) saveFound(name string, found rundir.Target) error {
	if reflect.DeepEqual(j.manifest.Targets[name], &found) {
		return nil
	}
	j.manifest.Targets[name] = &found
	if j.manifest.Shard == 0 {
		j.note(rundir.Event{Kind: rundir.Reached, Found: map[string]*rundir.Target{name: &found}})
	}
	j.manifestChanges++
	if j.manifestChanges > promptSaves {
		j.isManifestStale = true
		return nil
	}
	return j.writer.SaveManifest(j.manifest)
}

func (j *journal) close() error {
	var saveErr error
	if j.isManifestStale {
		saveErr = j.writer.SaveManifest(j.manifest)
	}
	return cmp.Or(j.writer.Close(), saveErr)
}
