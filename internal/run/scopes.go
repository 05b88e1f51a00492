package run

import (
	"context"
	"errors"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/plan"
	"loadgen/internal/rundir"
)

// scopes runs the user's commands around each part of a run, and sees that every
// clean-up happens: after a failure, after a signal, or when a killed run is resumed.
type scopes struct {
	commands commands
	shell    shell
	journal  *journal
	// leads is false for the shards that run no commands.
	leads bool
	// serving is what --serve has started for the target that is up, or nil.
	serving processes
}

// A cleanupError is the failure of a clean-up, which runs whatever came before.
type cleanupError struct{ error }

// cleanupOnly returns the failure of a clean-up that is in err, or nil.
func cleanupOnly(err error) error {
	cleanup, _ := errors.AsType[cleanupError](err)
	return cleanup.error
}

// betweenHooks runs work between the two hooks of a scope.
func (s *scopes) betweenHooks(ctx context.Context, scope rundir.Scope, work func() error) error {
	before, after := s.commands.hooks(scope)
	// The run's scope is always noted, since that tells a reader that the log has scopes.
	isNoted := before.Text+after.Text != "" || scope.Kind == rundir.RunScope
	if !s.leads || !isNoted {
		return work()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	begin := func() error {
		if err := s.shell.Run(ctx, before); err != nil {
			return err
		}
		return work()
	}
	return s.owing(scope, begin, func() error { return s.shell.Run(context.WithoutCancel(ctx), after) })
}

// owing runs work, and then its clean-up even if the work failed or was
// interrupted. The log shows the clean-up as owed until it has succeeded, so
// that a resumed run can finish it.
func (s *scopes) owing(scope rundir.Scope, work, cleanUp func() error) error {
	if err := s.journal.noteNow(rundir.Event{Kind: rundir.Enter, Scope: &scope}); err != nil {
		return err
	}
	err := work()
	if cleanupErr := cleanUp(); cleanupErr != nil {
		return errors.Join(err, cleanupError{cleanupErr})
	}
	// A failure to write has already aborted the run.
	_ = s.journal.noteNow(rundir.Event{Kind: rundir.Leave, Scope: &scope})
	return err
}

// finishOwed does the clean-ups that an earlier process left, from the inside out.
// A failure is only a warning, since what it was to stop may have gone by itself.
// Next is the first group that has work left, and may be empty.
func (s *scopes) finishOwed(ctx context.Context, next plan.Group) {
	// A hook that is still running could start a server after the clean-up that should stop it.
	if err := s.shell.StopOrphanHooks(s.journal.manifest.Salt); err != nil {
		s.journal.warn(analysis.CleanupFailed, "on resuming, %v", err)
	}
	owed, isRecorded := s.journal.reader.OpenScopes()
	if !isRecorded && s.journal.reader.Killed() {
		owed = s.guessOwed(next)
	}
	for _, scope := range slices.Backward(owed) {
		if err := s.cleanUp(context.WithoutCancel(ctx), scope); err != nil {
			s.journal.warn(analysis.CleanupFailed, "on resuming, %v", err)
		}
		s.journal.note(rundir.Event{Kind: rundir.Leave, Scope: &scope})
	}
}

func (s *scopes) cleanUp(ctx context.Context, scope rundir.Scope) error {
	if scope.Kind == rundir.ServersScope {
		t := s.commands.targetOf(scope.Cell)
		return s.shell.StopOrphans(s.commands.owner(t), len(t.Serve))
	}
	_, after := s.commands.hooks(scope)
	if after.Text != "" {
		name := strings.TrimSpace(scope.Cell.Target + " " + after.Name)
		s.journal.console.Printf("running %s first, since the earlier process did not finish it", name)
	}
	return s.shell.Run(ctx, after)
}

// guessOwed is for a killed run whose log has no scopes, as format 1 allows.
// The target that was up is the last one measured, or else the next.
func (s *scopes) guessOwed(next plan.Group) []rundir.Scope {
	owed := []rundir.Scope{{Kind: rundir.RunScope}}
	if len(next.Targets) > 0 {
		owed = append(owed, targetScope(next.Targets[0].Settings, next.Round))
	}
	if last, found := s.journal.reader.LastCell(); found {
		if scope := targetScope(s.commands.targetOf(last), last.Round); !slices.Contains(owed, scope) {
			owed = append(owed, scope)
		}
	}
	return owed
}
