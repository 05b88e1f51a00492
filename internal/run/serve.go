package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/run/hook"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/sched"
)

// dyingTime is how long a server may take from failing requests to exiting.
const dyingTime = 5 * time.Second

// whileUp runs work while a target's servers are up: after its before_target
// hook and its --serve commands, and before they are stopped.
func (e *Experiment) whileUp(ctx context.Context, a *arm, round int, work func(context.Context) error) error {
	if !e.group.Leads() {
		return work(ctx)
	}
	var stale []scenario.Endpoint
	if len(a.Serve) > 0 || a.BeforeTarget != "" && a.AfterTarget != "" {
		stale = a.answering(ctx, a.URLs)
	}
	if len(stale) > 0 && len(a.Serve) == 0 {
		e.warn(analysis.StaleServer, "%s: %s answers before before_target has run; if that is a server left from earlier, it is measured instead, so stop it and run again", a.Name, stale[0])
	}
	return e.betweenHooks(ctx, targetScope(a, round), func() error {
		if len(a.Serve) == 0 {
			return work(ctx)
		}
		if err := a.awaitSilence(ctx, stale); err != nil {
			return a.named(err)
		}
		return e.serve(ctx, a, round, work)
	})
}

// answering returns the addresses at which a server answers. A gateway that
// says it has no server behind it does not count.
func (a *arm) answering(ctx context.Context, addresses []scenario.Endpoint) (found []scenario.Endpoint) {
	for _, address := range addresses {
		reply, err := a.web.Get(ctx, 3*time.Second, address.Models())
		if err == nil && reply.Status < http.StatusBadGateway {
			found = append(found, address)
		}
	}
	return found
}

// awaitSilence gives a server that is just being stopped, as in a container, a moment to go.
func (a *arm) awaitSilence(ctx context.Context, stale []scenario.Endpoint) error {
	for deadline := time.Now().Add(2 * time.Second); ; sched.Sleep(ctx, 100*time.Millisecond) {
		stale = a.answering(ctx, stale)
		if len(stale) == 0 {
			return context.Cause(ctx)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s answers before --serve has started anything, so another server would be measured; stop that one, or use another port", stale[0])
		}
	}
}

// serve runs work while the target's --serve commands run. If one of them ends, so does the work.
func (e *Experiment) serve(ctx context.Context, a *arm, round int, work func(context.Context) error) error {
	serving, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	scope := targetScope(a, round)
	scope.Kind = rundir.ServersScope
	var servers *hook.Servers
	run := func() (err error) {
		servers, err = e.hooks.Serve(e.ownerOfServers(a), e.serveCommands(a, round), func(err error) { lose(a.named(err)) })
		if err != nil {
			return a.named(err)
		}
		err = work(serving)
		if err != nil && exit.CodeOf(err) == exit.CannotRun {
			// Connections break before a process has ended, and its last words explain more.
			sched.Sleep(serving, dyingTime)
		}
		if err != nil && serving.Err() != nil {
			return errors.Join(context.Cause(serving), cleanupOnly(err))
		}
		return err
	}
	return e.owing(scope, run, func() error { return servers.Stop() })
}

func (e *Experiment) ownerOfServers(a *arm) string {
	return fmt.Sprintf("%s.%d", e.manifest.Salt, a.index)
}

func (e *Experiment) serveCommands(a *arm, round int) (commands []hook.Command) {
	env := e.environment(targetScope(a, round))
	for i, text := range a.Serve {
		name := "serve"
		if len(a.Serve) > 1 {
			name = fmt.Sprint("serve ", i+1)
		}
		commands = append(commands, hook.Command{Name: name, Text: text, Env: env})
	}
	return commands
}
