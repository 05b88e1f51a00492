package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/run/hook"
	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// A cleanupError is the failure of a clean-up, which runs whatever came before.
type cleanupError struct{ error }

func cleanupOnly(err error) error {
	cleanup, _ := errors.AsType[cleanupError](err)
	return cleanup.error
}

// owing runs work, and then its clean-up even if the work failed or was
// interrupted. The log shows the clean-up as owed until it has succeeded, so
// that a resumed run can finish it.
func (e *Experiment) owing(scope rundir.Scope, work, cleanUp func() error) error {
	e.note(rundir.Event{Kind: rundir.Enter, Scope: &scope})
	if err := e.writer.Events.Flush(); err != nil {
		return err
	}
	err := work()
	if cleanupErr := cleanUp(); cleanupErr != nil {
		return errors.Join(err, cleanupError{cleanupErr})
	}
	e.note(rundir.Event{Kind: rundir.Leave, Scope: &scope})
	_ = e.writer.Events.Flush() // a failure has already aborted the run
	return err
}

// betweenHooks runs work between the two hooks of a scope, on the leader alone.
func (e *Experiment) betweenHooks(ctx context.Context, scope rundir.Scope, work func() error) error {
	before, after := e.hooksOf(scope)
	if !e.group.Leads() || before.Text+after.Text == "" && scope.Kind != rundir.RunScope {
		return work()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	begin := func() error {
		if err := e.hooks.Run(ctx, before); err != nil {
			return err
		}
		return work()
	}
	return e.owing(scope, begin, func() error { return e.hooks.Run(context.WithoutCancel(ctx), after) })
}

// finishCleanUps does what an earlier process left owed, from the inside out. A
// failure is only a warning, since what it was to stop may have gone by itself.
func (e *Experiment) finishCleanUps(ctx context.Context) {
	for _, scope := range slices.Backward(e.owed) {
		if err := e.cleanUp(context.WithoutCancel(ctx), scope); err != nil {
			e.warn(analysis.CleanupFailed, "on resuming, %v", err)
		}
		e.note(rundir.Event{Kind: rundir.Leave, Scope: &scope})
	}
}

func (e *Experiment) cleanUp(ctx context.Context, scope rundir.Scope) error {
	if scope.Kind == rundir.ServersScope {
		a := e.arm(scope.Cell.Target)
		return hook.StopOrphans(e.ownerOfServers(a), len(a.Serve))
	}
	_, after := e.hooksOf(scope)
	if after.Text != "" {
		e.console.Printf("running %s first, since the earlier process did not finish it", strings.TrimSpace(scope.Cell.Target+" "+after.Name))
	}
	return e.hooks.Run(ctx, after)
}

// guessOwed serves a killed run whose log has no scopes, as format 1 allows.
// The target that was up is the last one measured, or else the next.
func (e *Experiment) guessOwed() []rundir.Scope {
	owed := []rundir.Scope{{Kind: rundir.RunScope}}
	for round, arms := range e.turns() {
		if arms = e.needed(round, arms); len(arms) > 0 {
			owed = append(owed, targetScope(arms[0], round))
			break
		}
	}
	if last, found := e.reader.LastCell(); found {
		if scope := targetScope(e.arm(last.Target), last.Round); !slices.Contains(owed, scope) {
			owed = append(owed, scope)
		}
	}
	return owed
}

func (e *Experiment) arm(name string) *arm {
	return e.arms[slices.IndexFunc(e.arms, func(a *arm) bool { return a.Name == name })]
}

func targetScope(a *arm, round int) rundir.Scope {
	return rundir.Scope{Kind: rundir.TargetScope, Cell: metrics.Cell{Target: a.Name, Round: round}}
}

func (c *cell) scope() rundir.Scope {
	return rundir.Scope{Kind: rundir.LevelScope, Cell: c.Cell, Load: c.load}
}

// hooksOf returns the commands that begin and end a scope.
func (e *Experiment) hooksOf(scope rundir.Scope) (before, after hook.Command) {
	var timeout time.Duration
	switch scope.Kind {
	case rundir.RunScope:
		before.Text, after.Text = e.BeforeRun, e.AfterRun
		for _, a := range e.arms {
			timeout = max(timeout, a.HookTimeout)
		}
	case rundir.TargetScope:
		a := e.arm(scope.Cell.Target)
		before.Text, after.Text = a.BeforeTarget, a.AfterTarget
		timeout = a.HookTimeout
	case rundir.LevelScope:
		a := e.arm(scope.Cell.Target)
		before.Text, after.Text = a.BeforeLevel, a.AfterLevel
		timeout = a.HookTimeout
	}
	env := e.environment(scope)
	return hook.Command{Name: "before_" + string(scope.Kind), Text: before.Text, Env: env, Timeout: timeout},
		hook.Command{Name: "after_" + string(scope.Kind), Text: after.Text, Env: env, Timeout: timeout}
}

// environment returns the variables that the commands of a scope get.
func (e *Experiment) environment(scope rundir.Scope) []string {
	env := []string{"LOADGEN_OUT=" + e.dir, "LOADGEN_RUN=" + e.manifest.Salt}
	if scope.Kind == rundir.RunScope {
		return append(env, userVariables(e.SharedVars())...)
	}
	a := e.arm(scope.Cell.Target)
	env = append(env, "LOADGEN_TARGET="+a.Name, "LOADGEN_URL="+a.URLs[0].String(), fmt.Sprint("LOADGEN_ROUND=", scope.Cell.Round))
	if scope.Kind == rundir.LevelScope {
		env = append(env,
			fmt.Sprint("LOADGEN_LEVEL=", scope.Cell.Level),
			fmt.Sprint("LOADGEN_REPEAT=", scope.Cell.Repeat),
			"LOADGEN_CONCURRENCY="+emptyIfZero(float64(scope.Load.Concurrency)),
			"LOADGEN_RATE="+emptyIfZero(scope.Load.Rate),
			"LOADGEN_INPUT_TOKENS="+scope.Load.Input,
			"LOADGEN_OUTPUT_TOKENS="+scope.Load.Output)
	}
	return append(env, userVariables(a.Vars)...)
}

func userVariables(vars map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, "LOADGEN_VAR_"+strings.ToUpper(name)+"="+vars[name])
	}
	return env
}

func emptyIfZero(v float64) string {
	if v == 0 {
		return ""
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}
