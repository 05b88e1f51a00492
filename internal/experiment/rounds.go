package experiment

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"loadgen/internal/hook"
	"loadgen/internal/rundir"
	"loadgen/internal/shard"
)

func (e *Experiment) runAll(ctx context.Context) error {
	if err := e.agree(ctx); err != nil {
		return err
	}
	if e.Resume != "" && !e.anythingLeft() {
		e.console.Printf("nothing is left to resume")
		return nil
	}
	before, after := e.runHooks()
	return e.between(ctx, before, after, func() error {
		for round, arms := range e.turns() {
			if err := e.runTurn(ctx, round, arms); err != nil {
				return err
			}
		}
		// A shard whose own load is done has not succeeded until all have.
		return e.group.Follow(ctx, "finished")
	})
}

// agree makes every shard take up the leader's run, if it has the same plan.
func (e *Experiment) agree(ctx context.Context) error {
	if e.shard.Count <= 1 {
		return nil
	}
	leader := new(rundir.Manifest)
	if e.group.Leads() {
		leader = e.manifest
	}
	if err := shard.Share(ctx, e.group, "plan", leader); err != nil {
		return err
	}
	if err := shard.Mismatch(leader, e.manifest, e.shard.Index); err != nil {
		return err
	}
	e.manifest.Salt, e.manifest.Started = leader.Salt, leader.Started
	if err := e.writer.SaveManifest(e.manifest); err != nil {
		return err
	}
	return e.group.Gather(ctx, "joined")
}

// turns yields, round by round, each set of targets that are up together.
// Every other round goes backwards, so that drift favours none of them.
func (e *Experiment) turns() iter.Seq2[int, []*arm] {
	var sets [][]*arm
	for i, a := range e.arms {
		if i > 0 && !a.SharesHardware() && !e.arms[i-1].SharesHardware() {
			sets[len(sets)-1] = append(sets[len(sets)-1], a)
		} else {
			sets = append(sets, []*arm{a})
		}
	}
	return func(yield func(int, []*arm) bool) {
		for round := range e.Rounds {
			for _, set := range alternate(sets, round) {
				if !yield(round, set) {
					return
				}
			}
		}
	}
}

func alternate[T any](items []T, n int) []T {
	items = slices.Clone(items)
	if n%2 == 1 {
		slices.Reverse(items)
	}
	return items
}

// needed returns the targets that have a cell left in a round.
func (e *Experiment) needed(round int, arms []*arm) []*arm {
	return slices.DeleteFunc(slices.Clone(arms), func(a *arm) bool {
		for range e.plan(round, []*arm{a}) {
			return false
		}
		return true
	})
}

func (e *Experiment) anythingLeft() bool {
	for round, arms := range e.turns() {
		if len(e.needed(round, arms)) > 0 {
			return true
		}
	}
	return false
}

func (e *Experiment) runTurn(ctx context.Context, round int, arms []*arm) error {
	if arms = e.needed(round, arms); len(arms) == 0 {
		return nil
	}
	before, after := e.targetHooks(arms[0], round) // a target with hooks is alone
	e.clearTheWay(ctx, arms[0], before, after)
	return e.between(ctx, before, after, func() error {
		for _, step := range []func(context.Context, *arm, int) error{e.reach, e.populate} {
			for _, a := range alternate(arms, round) {
				if err := step(ctx, a, round); err != nil {
					return a.named(err)
				}
			}
		}
		for c := range e.plan(round, arms) {
			if err := e.runCell(ctx, c); err != nil {
				return err
			}
		}
		arms[0].hangUp(ctx)
		return nil
	})
}

// clearTheWay keeps an old server from answering in place of the one that a
// hook is about to start, which would have every target measure the same one.
func (e *Experiment) clearTheWay(ctx context.Context, a *arm, before, after hook.Hook) {
	orphaned := e.orphaned
	if e.orphaned = false; before.Command == "" || after.Command == "" || !e.group.Leads() {
		return
	}
	if orphaned {
		e.console.Printf("%s: running after_target first, since the killed run did not", a.Name)
		_ = e.hooks.Run(ctx, after) // it may well fail, if the server has gone by itself
	}
	if reply, err := a.web.Get(ctx, time.Second, a.URLs[0].Models()); err == nil && reply.OK() {
		e.console.Warnf("%s: %s answers before before_target has run; if that is a server left from earlier, stop it, or it will be measured instead", a.Name, a.URLs[0])
	}
}

// A cleanupError is the failure of a hook that runs whatever came before.
type cleanupError struct{ error }

func cleanupOnly(err error) error {
	cleanup, _ := errors.AsType[cleanupError](err)
	return cleanup.error
}

// between runs work between two hooks, on the leader alone. The second runs
// even if the first or the work failed or was interrupted.
func (e *Experiment) between(ctx context.Context, before, after hook.Hook, work func() error) error {
	if !e.group.Leads() {
		return work()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err := e.hooks.Run(ctx, before)
	if err == nil {
		err = work()
	}
	if cleanupErr := e.hooks.Run(context.WithoutCancel(ctx), after); cleanupErr != nil {
		return errors.Join(err, cleanupError{cleanupErr})
	}
	return err
}

func hookPair(scope, before, after string, timeout time.Duration, env []string) (hook.Hook, hook.Hook) {
	return hook.Hook{Name: "before_" + scope, Command: before, Env: env, Timeout: timeout, Lingers: scope != "level"},
		hook.Hook{Name: "after_" + scope, Command: after, Env: env, Timeout: timeout}
}

func (e *Experiment) runEnv() []string { return []string{"LOADGEN_OUT=" + e.dir} }

func (e *Experiment) runHooks() (before, after hook.Hook) {
	var timeout time.Duration
	for _, a := range e.arms {
		timeout = max(timeout, a.HookTimeout)
	}
	return hookPair("run", e.BeforeRun, e.AfterRun, timeout, e.runEnv())
}

func (e *Experiment) targetEnv(a *arm, round int) []string {
	return append(e.runEnv(), "LOADGEN_TARGET="+a.Name, "LOADGEN_URL="+a.URLs[0].String(), fmt.Sprint("LOADGEN_ROUND=", round))
}

func (e *Experiment) targetHooks(a *arm, round int) (before, after hook.Hook) {
	return hookPair("target", a.BeforeTarget, a.AfterTarget, a.HookTimeout, e.targetEnv(a, round))
}

func (e *Experiment) levelHooks(c *cell) (before, after hook.Hook) {
	// A load that does not apply is empty, not zero.
	number := func(v float64) string {
		if v == 0 {
			return ""
		}
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return hookPair("level", c.arm.BeforeLevel, c.arm.AfterLevel, c.arm.HookTimeout, append(e.targetEnv(c.arm, c.Round),
		fmt.Sprint("LOADGEN_LEVEL=", c.Level), fmt.Sprint("LOADGEN_REPEAT=", c.Repeat),
		"LOADGEN_CONCURRENCY="+number(float64(c.load.Concurrency)), "LOADGEN_RATE="+number(c.load.Rate),
		"LOADGEN_INPUT_TOKENS="+c.load.Input, "LOADGEN_OUTPUT_TOKENS="+c.load.Output))
}
