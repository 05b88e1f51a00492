package run

import (
	"context"
	"iter"
	"slices"

	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
)

func (e *Experiment) runAll(ctx context.Context) error {
	if err := e.agree(ctx); err != nil {
		return err
	}
	e.finishCleanUps(ctx)
	if e.Resume != "" && !e.anythingLeft() {
		e.console.Printf("nothing is left to resume")
		return nil
	}
	return e.betweenHooks(ctx, rundir.Scope{Kind: rundir.RunScope}, func() error {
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
	// A target that starts or stops a server is alone.
	return e.whileUp(ctx, arms[0], round, func(ctx context.Context) error {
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
