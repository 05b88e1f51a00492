// Package run runs a scenario: rounds of targets, whose planners pick
// cells, each of which is one call of workload.Run inside its observers.
package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/run/hook"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/version"
	"loadgen/pkg/workload"
)

// An Experiment is a scenario whose inputs have all been checked.
type Experiment struct {
	*scenario.Scenario
	console  *console.Console
	shard    workload.Shard
	arms     []*arm
	manifest *rundir.Manifest
	judging  compare.Options

	// From here on, set by Run.
	dir    string // the run's, which is not a shard's own
	writer *rundir.Writer
	reader *analysis.Reader
	group  *shard.Group
	hooks  *hook.Runner
	origin time.Time
	// resumed keeps this invocation's prompts apart from those before it.
	resumed string
	// owed holds the clean-ups that an earlier process left, from the outside in.
	owed []rundir.Scope
	// loaded is set once any load has begun.
	loaded bool
	// sofar is the finished cells. Shards have none, since none sees a whole level.
	sofar *analysis.Run
	abort context.CancelCauseFunc
}

// New checks everything that can be checked without a server, and reports all
// of its mistakes together.
func New(in *scenario.Input, con *console.Console) (*Experiment, error) {
	e := &Experiment{console: con}
	if err := e.resolve(in); err != nil {
		return nil, err
	}
	var err error
	if e.shard, err = shard.Detect(e.Shard, os.Getenv); err != nil {
		return nil, err
	}
	problems := []error{e.openBaseline()}
	if e.shard.Count > 1 {
		e.manifest.Shards, e.manifest.Shard = e.shard.Count, e.shard.Index
		problems = append(problems, shard.Check(e.Scenario, e.shard.Count))
	}
	for _, t := range e.Targets {
		a, err := e.newArm(t)
		e.arms, problems = append(e.arms, a), append(problems, err)
	}
	return e, joinOnce(problems)
}

// joinOnce joins errors, leaving out those that targets have in common.
func joinOnce(all []error) error {
	var kept []error
	for _, err := range all {
		if err != nil && !slices.ContainsFunc(kept, func(other error) bool { return other.Error() == err.Error() }) {
			kept = append(kept, err)
		}
	}
	return errors.Join(kept...)
}

func newSalt() string { return strings.ToLower(rand.Text()[:12]) }

func (e *Experiment) resolve(in *scenario.Input) (err error) {
	secrets := &e.console.Secrets
	if dir := in.ResumeDir(); dir != "" {
		if e.manifest, err = rundir.ReadManifest(dir); err != nil {
			return err
		}
		if e.manifest.Shards > 0 {
			return exit.Errorf(exit.BadInput, "--resume cannot be sharded, and %s was; start a new run", dir)
		}
		if e.Scenario, err = in.Resume(e.manifest.Scenario, secrets); err == nil && e.Out != "" && filepath.Clean(e.Out) != filepath.Clean(dir) {
			err = exit.Errorf(exit.BadInput, "--resume continues a run where it is; drop --out")
		}
		return err
	}
	e.Scenario, err = in.Resolve()
	if e.CollectSecrets(secrets); err != nil {
		return err
	}
	e.manifest = &rundir.Manifest{
		Format: rundir.Format, Version: version.String(), Started: time.Now(), Salt: newSalt(),
		Scenario: e.Save(secrets), Targets: map[string]*rundir.Target{},
	}
	return nil
}

func (e *Experiment) openBaseline() (err error) {
	e.judging = compare.Options{Gates: e.Gates, Baseline: e.Baseline}
	if e.Baseline == "" || e.Target(e.Baseline) != nil {
		return nil
	}
	if e.manifest.BaselineDir, err = filepath.Abs(cmp.Or(e.manifest.BaselineDir, e.Baseline)); err == nil {
		e.judging.Base, err = analysis.Load(e.manifest.BaselineDir, analysis.Options{})
	}
	if err != nil {
		return exit.Errorf(exit.BadInput, "--baseline is neither a target nor a run: %w", err)
	}
	return nil
}

// Run measures the scenario. It returns the findings, if there are any, even
// with an error. A shard has none. Lines that fit on no disk go to lastResort.
func (e *Experiment) Run(ctx context.Context, lastResort io.Writer) (*compare.Findings, error) {
	ctx, e.abort = context.WithCancelCause(ctx)
	defer e.abort(nil)
	if err := e.open(rundir.Options{Failed: e.abort, LastResort: lastResort}); err != nil {
		return nil, err
	}
	err := e.runAll(ctx)
	if ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) && err != nil {
		// The cause explains whatever failed in its wake.
		err = errors.Join(context.Cause(ctx), cleanupOnly(err))
	}
	return e.close(ctx, err)
}

func (e *Experiment) open(opts rundir.Options) (err error) {
	e.dir, e.origin = cmp.Or(e.Resume, e.Out), time.Now()
	switch {
	case e.Resume != "":
		e.writer, err = rundir.Reopen(e.dir, opts)
	case e.shard.Count > 1:
		if err = rundir.CheckUnused(e.dir, true); err == nil {
			e.writer, err = rundir.Create(rundir.ShardDir(e.dir, e.shard.Index), e.manifest, opts)
		}
	default:
		if e.dir == "" {
			e.dir, err = rundir.NewDir(e.Name, e.origin)
		}
		if e.manifest.Started = e.origin; err == nil {
			e.writer, err = rundir.Create(e.dir, e.manifest, opts)
		}
	}
	if err != nil {
		return err
	}
	e.reader = analysis.NewReader(e.dir, analysis.Options{})
	e.hooks = &hook.Runner{Log: filepath.Join(e.dir, rundir.HooksFile), Secrets: &e.console.Secrets}
	arrival := 2 * e.ShardTimeout
	for _, t := range e.Targets {
		if t.Given("wait") {
			arrival = max(arrival, t.Wait)
		}
	}
	if e.group, err = shard.Join(e.shard, shard.Options{Dir: e.dir, Silence: e.ShardTimeout, Arrival: arrival, Lost: e.abort}); err != nil {
		e.writer.Discard()
	} else if e.Resume != "" {
		if err = e.resume(); err != nil {
			_ = e.writer.Close()
		}
	}
	return err
}

func (e *Experiment) resume() error {
	if err := e.refresh(); err != nil {
		return err
	}
	e.resumed = newSalt()
	e.loaded = true
	var recorded bool
	if e.owed, recorded = e.reader.OpenScopes(); !recorded && e.reader.Killed() {
		e.owed = e.guessOwed()
	}
	e.origin = e.origin.Add(-max(e.origin.Sub(e.manifest.Started), e.reader.Latest()))
	e.note(rundir.Event{Kind: rundir.Resume, Salt: e.resumed})
	return nil
}

// note appends an event.
func (e *Experiment) note(event rundir.Event) {
	event.Wall, event.At, event.Shard = time.Now(), time.Since(e.origin), e.shard.Index
	e.writer.Events.Append(&event)
}

// warn prints a warning, and saves it so that every report of the run has it.
func (e *Experiment) warn(code analysis.Code, format string, args ...any) {
	message := e.console.Secrets.Hide(fmt.Sprintf(format, args...))
	e.console.Warnf("%s", message)
	e.note(rundir.Event{Kind: rundir.Warning, Code: string(code), Message: message})
}

// refresh reads back what has been written, so that planners and reports
// depend on nothing but the files.
func (e *Experiment) refresh() error {
	if e.shard.Count > 1 {
		return nil
	}
	_, _ = e.writer.Requests.Flush(), e.writer.Events.Flush() // a failure has already aborted the run
	run, err := e.reader.Read()
	if err == nil {
		e.sofar = run
	}
	return err
}

func (e *Experiment) publish() (*compare.Findings, error) {
	if e.sofar == nil {
		return nil, nil
	}
	findings := compare.Judge(e.sofar, e.judging)
	return findings, report.Publish(findings, e.dir)
}

func (e *Experiment) close(ctx context.Context, err error) (*compare.Findings, error) {
	for _, a := range e.arms {
		a.close()
	}
	e.hooks.Close()
	cause := ""
	if err != nil {
		cause, _, _ = strings.Cut(safe.Clip(e.console.Secrets.Hide(err.Error()), 500), "\n")
	}
	if !e.loaded && err != nil {
		_ = e.group.Leave(ctx, cause)
		e.writer.Discard()
		return nil, err
	}
	e.note(rundir.Event{Kind: rundir.Finish, Error: cause})
	readErr := e.refresh()
	findings, publishErr := e.publish()
	closeErr := e.writer.Close()
	if closeErr != nil && cause == "" {
		cause = "its results could not be written"
	}
	return findings, cmp.Or(err, closeErr, e.group.Leave(ctx, cause), readErr, publishErr)
}

// Dir returns the run directory, once Run has chosen it.
func (e *Experiment) Dir() string { return e.dir }

// Sharded describes this process's share, or returns "" if it has all of the load.
func (e *Experiment) Sharded() string {
	if e.shard.Count <= 1 {
		return ""
	}
	return fmt.Sprintf("shard %d of %d", e.shard.Index, e.shard.Count)
}
