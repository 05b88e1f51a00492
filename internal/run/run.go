package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/support/safe"
)

// A Result is what a run leaves, even if it fails.
type Result struct {
	// Dir is the run directory, which is not a shard's own.
	Dir string
	// Findings is nil for a shard, and if nothing was measured.
	Findings *compare.Findings
}

// Run measures the scenario. Lines that fit on no disk go to lastResort.
func (s *Setup) Run(ctx context.Context, lastResort io.Writer) (Result, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	journal, err := s.openJournal(rundir.Options{Failed: abort, LastResort: lastResort})
	if err != nil {
		return Result{}, err
	}
	shards, err := s.joinShards(journal.dir, abort)
	if err != nil {
		journal.writer.Discard()
		return Result{}, err
	}
	s.warnings.saveTo(journal)
	r := s.newRunner(journal, shards, abort)
	err = r.runInView(ctx)
	// Files that were taken away only just now abort the run here.
	lost := journal.writer.Check()
	err = cmp.Or(err, lost)
	if err != nil && ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) {
		// The cause explains whatever failed in its wake.
		err = errors.Join(context.Cause(ctx), cleanupOnly(err))
	}
	findings, err := r.finish(ctx, err)
	return Result{Dir: journal.dir, Findings: findings}, err
}

func (s *Setup) joinShards(dir string, lost func(error)) (*shard.Group, error) {
	arrival := 2 * s.Scenario.ShardTimeout
	for _, t := range s.Scenario.Targets {
		if t.Given("wait") {
			arrival = max(arrival, t.Wait)
		}
	}
	return shard.Join(s.Shard, shard.Options{Dir: dir, Silence: s.Scenario.ShardTimeout, Arrival: arrival, Lost: lost})
}

func (s *Setup) newRunner(journal *journal, shards *shard.Group, abort context.CancelCauseFunc) *runner {
	shell := s.world.shell(filepath.Join(journal.dir, rundir.HooksFile), &s.console.Secrets)
	return &runner{
		scenario: s.Scenario,
		plan:     s.plan,
		targets:  s.targets,
		journal:  journal,
		shards:   shards,
		abort:    abort,
		ignored:  s.ignored,
		scopes: &scopes{
			commands: newCommands(s.Scenario, s.manifest, journal.dir),
			shell:    rescueShell{shell, journal.writer},
			journal:  journal,
			leads:    shards.Leads(),
		},
		meter: &meter{
			scenario:    s.Scenario,
			journal:     journal,
			shards:      shards,
			itinerary:   newItinerary(s.plan, journal.progress()),
			watchClient: s.world.watchClient,
		},
		rows:      s.newLevelRows(),
		publisher: newPublisher(journal, s.judging),
	}
}

// finish closes the run, which ended with runErr, and judges what it has measured.
func (r *runner) finish(ctx context.Context, runErr error) (*compare.Findings, error) {
	for _, t := range r.targets {
		for _, class := range t.traffic() {
			class.servers.Close()
		}
	}
	r.scopes.shell.Close()
	cause := ""
	if runErr != nil {
		message := safe.Clip(r.journal.hide(runErr.Error()), maxErrorBytes)
		cause, _, _ = strings.Cut(message, "\n")
	}
	if runErr != nil && !r.journal.hasLoad {
		_ = r.shards.Leave(ctx, cause)
		r.journal.writer.Discard()
		return nil, runErr
	}
	r.journal.note(rundir.Event{Kind: rundir.Finish, Error: cause})
	readErr := r.journal.readBack()
	findings, publishErr := r.publisher.publish()
	closeErr := r.journal.close()
	if closeErr != nil && cause == "" {
		cause = "its results could not be written"
	}
	leaveErr := r.shards.Leave(ctx, cause)
	err := cmp.Or(runErr, closeErr, leaveErr, readErr, publishErr)
	if findings != nil {
		err = cmp.Or(err, findings.PointsErr())
	}
	if r.journal.writer.IsStranded() {
		// Closing says where the lines went.
		return nil, errors.Join(cmp.Or(runErr, readErr), closeErr)
	}
	return findings, errors.Join(err, r.journal.rescueAdvice())
}
