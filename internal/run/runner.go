package run

import (
	"context"

	"loadgen/internal/plan"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

// A runner goes through a plan's rounds, groups and cells.
type runner struct {
	scenario *scenario.Scenario
	plan     *plan.Plan
	targets  []*target
	journal  *journal
	shards   *shard.Group
	// abort ends the whole run.
	abort context.CancelCauseFunc

	scopes    *scopes
	meter     *meter
	rows      *levelRows
	publisher *publisher
	ignored   *ignoredCheck
}

func (r *runner) run(ctx context.Context) error {
	if err := r.agree(ctx); err != nil {
		return err
	}
	if r.journal.isResumed() {
		next, isLeft := r.nextGroup()
		if !isLeft && r.scenario.AfterRun != "" {
			if err := r.journal.handOver(); err != nil {
				return err
			}
		}
		r.scopes.finishOwed(ctx, next)
		if !isLeft {
			r.journal.console.Printf("nothing is left to resume")
			return r.runRounds(ctx) // this only notes the levels that were skipped
		}
	}
	return r.scopes.betweenHooks(ctx, rundir.Scope{Kind: rundir.RunScope}, func() error {
		if err := r.runRounds(ctx); err != nil {
			return err
		}
		if r.scenario.AfterRun != "" {
			// The hook may want to read the results.
			if err := r.publisher.catchUp(); err != nil {
				return err
			}
			if err := r.journal.handOver(); err != nil {
				return err
			}
		}
		// A shard whose own load is done has not succeeded until all have.
		return r.shards.Follow(ctx, "finished")
	})
}

// agree makes every shard take up the leader's run, if it has the same plan.
func (r *runner) agree(ctx context.Context) error {
	if r.shards.Count <= 1 {
		return nil
	}
	own := r.journal.manifest
	leader := new(rundir.Manifest)
	if r.shards.Leads() {
		leader = own
	}
	if err := shard.Share(ctx, r.shards, "plan", leader); err != nil {
		return err
	}
	if err := shard.Mismatch(leader, own, r.shards.Index); err != nil {
		return err
	}
	own.Salt = leader.Salt
	own.Started = leader.Started
	if err := r.journal.writer.SaveManifest(own); err != nil {
		return err
	}
	return r.shards.Gather(ctx, "joined")
}

// nextGroup returns the first targets that have a cell left, or false if none has.
func (r *runner) nextGroup() (plan.Group, bool) {
	for group := range r.plan.Groups() {
		if unfinished, _ := group.Split(r.journal.progress()); len(unfinished.Targets) > 0 {
			return unfinished, true
		}
	}
	return plan.Group{}, false
}

func (r *runner) runRounds(ctx context.Context) error {
	for group := range r.plan.Groups() {
		unfinished, finished := group.Split(r.journal.progress())
		// All that a finished target has left is levels to skip, which needs no server.
		if err := r.runCells(ctx, finished); err != nil {
			return err
		}
		if err := r.runGroup(ctx, unfinished); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) runCells(ctx context.Context, group plan.Group) error {
	for c := range group.Cells(r.journal.progress()) {
		if err := r.runCell(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) runCell(ctx context.Context, c plan.Cell) error {
	if c.Skip {
		r.journal.note(rundir.Event{Kind: rundir.Skip, Cell: &c.Name, Load: new(rundir.Load(c.Level))})
		r.meter.itinerary.skip(c)
		return nil
	}
	t := r.targets[c.Target.Index]
	if err := r.meter.populate(ctx, t, c.Populate, c.Name.Round); err != nil {
		return t.named(err)
	}
	err := r.scopes.betweenHooks(ctx, levelScope(c), func() error {
		if err := t.Source.CheckFiles(); err != nil {
			return err
		}
		return r.meter.measure(ctx, t, c)
	})
	if err != nil {
		return t.named(err)
	}
	if err := r.journal.readBack(); err != nil {
		return err
	}
	r.meter.itinerary.end(c)
	endsLevel := c.Name.Repeat == c.Repeats()-1
	if endsLevel {
		r.showLevel(t, c)
	}
	if isDue := r.publisher.cellEnded(endsLevel); !isDue {
		return nil
	}
	if _, isLeft := r.nextGroup(); !isLeft && !hasCommands(r.scenario) {
		return nil // the end of the run comes next, and publishes
	}
	return r.publisher.catchUp()
}
