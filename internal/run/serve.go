package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/sched"
)

const (
	// dyingTime is how long a server may take from failing requests to exiting.
	dyingTime = 5 * time.Second
	// leavingTime is how long a server that has just been stopped, as in a container, may still answer.
	leavingTime = 2 * time.Second
)

// whileUp runs work while a target's servers are up: after its before_target
// hook and its --serve commands, and before they are stopped.
func (s *scopes) whileUp(ctx context.Context, t *target, round int, work func(context.Context) error) error {
	if !s.leads {
		return work(ctx)
	}
	scope := targetScope(t.Settings, round)
	if len(t.Settings.Serve) == 0 {
		s.warnOfStaleServer(ctx, t)
		return s.betweenHooks(ctx, scope, func() error { return work(ctx) })
	}
	// A server that the hook starts, such as a proxy, is meant to answer.
	stale := t.answering(ctx)
	return s.betweenHooks(ctx, scope, func() error {
		if err := t.awaitSilence(ctx, stale); err != nil {
			return t.namedAsServer(err)
		}
		return s.serve(ctx, t, round, work)
	})
}

// warnOfStaleServer is for a target whose hooks seem to start and stop its server.
func (s *scopes) warnOfStaleServer(ctx context.Context, t *target) {
	if t.Settings.BeforeTarget == "" || t.Settings.AfterTarget == "" {
		return
	}
	if stale := t.answering(ctx); len(stale) > 0 {
		s.journal.warn(analysis.StaleServer,
			"%s: %s answers before before_target has run; if that is a server left from earlier, "+
				"it is measured instead, so stop it and run again", t.Name, t.Settings.URLs[stale[0]])
	}
}

// answering returns the indices of the URLs at which some server answers.
func (t *target) answering(ctx context.Context) (indices []int) {
	for i := range t.Settings.URLs {
		if t.servers.Answers(ctx, i) {
			indices = append(indices, i)
		}
	}
	return indices
}

// awaitSilence fails unless the URLs at these indices soon stop answering.
func (t *target) awaitSilence(ctx context.Context, indices []int) error {
	deadline := time.Now().Add(leavingTime)
	for _, i := range indices {
		for t.servers.Answers(ctx, i) {
			if time.Now().After(deadline) {
				return staleError{fmt.Errorf("%s answers before --serve has started anything, "+
					"so another server would be measured; stop that one, or use another port", t.Settings.URLs[i])}
			}
			sched.Sleep(ctx, 100*time.Millisecond)
		}
	}
	return context.Cause(ctx)
}

// serve runs work while the target's --serve commands run. If one of them ends, so does the work.
func (s *scopes) serve(ctx context.Context, t *target, round int, work func(context.Context) error) error {
	serving, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	start := func() (err error) {
		exited := func(err error) { lose(lostError{t.namedAsServer(err)}) }
		s.serving, err = s.shell.Serve(s.commands.owner(t.Settings), s.commands.servers(t.Settings, round), exited)
		if err != nil {
			return t.namedAsServer(err)
		}
		return blameServer(serving, work(serving))
	}
	stop := func() error {
		err := s.serving.Stop()
		s.serving = nil
		return err
	}
	scope := targetScope(t.Settings, round)
	scope.Kind = rundir.ServersScope
	return s.owing(scope, start, stop)
}

// blameServer replaces an error with the end of a server, if one has ended or is about to.
func blameServer(serving context.Context, err error) error {
	if err == nil {
		return nil
	}
	if exit.CodeOf(err) == exit.CannotRun {
		// Connections break before a process has ended, and its last words explain more.
		sched.Sleep(serving, dyingTime)
	}
	if serving.Err() != nil {
		return errors.Join(context.Cause(serving), cleanupOnly(err))
	}
	return err
}

// checkListeners warns if what now answers for a served target was there before
// --serve began, as a server is that an earlier run left while it was still loading.
func (s *scopes) checkListeners(t *target) {
	if s.serving == nil {
		return
	}
	for _, endpoint := range t.Settings.URLs {
		if stranger, found := s.strangerAt(endpoint); found {
			s.journal.warn(analysis.StaleServer,
				"%s: %s is answered by %s, which was there before --serve began; unless that is a proxy, "+
					"it is measured instead, so stop it and run again", t.Name, endpoint, stranger)
		}
	}
}

func (s *scopes) strangerAt(endpoint scenario.Endpoint) (description string, found bool) {
	port, isLocal := endpoint.LocalPort()
	if !isLocal {
		return "", false
	}
	return s.serving.Stranger(port)
}
