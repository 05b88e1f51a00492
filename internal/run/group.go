package run

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/plan"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/server"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// maxFailureBytes caps the reason for which a point failed, which quotes its server's last lines.
const maxFailureBytes = 4000

// A lostError is the end of a server that should be up.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

// A staleError is a server that answers before its own has been started. No point can be measured past it.
type staleError struct{ error }

func hasType[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// An uptime is one start of a group's servers, with what is measured until they stop.
type uptime struct {
	*runner
	group plan.Group
	// failed holds the targets that this round has given up. Only a matrix has any.
	failed map[*plan.Target]bool
	// isUp is set once the servers have been reached, and measuring is the targets at the point under way.
	isUp      bool
	measuring plan.Group
}

// runGroup starts a group's servers, measures its targets and stops the servers. If a
// matrix loses its server at one point, it starts it again for the others.
func (r *runner) runGroup(ctx context.Context, group plan.Group) error {
	for len(group.Targets) > 0 {
		u := &uptime{runner: r, group: group, failed: map[*plan.Target]bool{}}
		if err := u.run(ctx); err != nil || len(u.measuring.Targets) == 0 {
			return err
		}
		if err := r.journal.readBack(); err != nil {
			return err
		}
		group, _ = group.Without(u.hasFailed).Split(r.journal.progress())
	}
	return nil
}

func (u *uptime) hasFailed(t *plan.Target) bool { return u.failed[t] }

// first returns the target whose commands stand for the group's. Those that have any all have the same.
func (u *uptime) first() *target { return u.targets[u.group.Targets[0].Index] }

// ownsServer reports whether this is a matrix that starts the group's server, and so can go on without it.
func (u *uptime) ownsServer() bool { return u.scenario.IsMatrix() && u.first().Settings.StartsServer() }

// run returns only the errors that end the whole run.
func (u *uptime) run(ctx context.Context) error {
	up, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	// The other shards cannot be called back from the middle of a cell.
	outlivesLoss := u.ownsServer() && u.shards.Count <= 1
	u.meter.lose = u.abort
	if outlivesLoss {
		u.meter.lose = lose
	}
	err := u.scopes.whileUp(up, u.first(), u.group.Round, u.measure)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if up.Err() != nil {
		err = errors.Join(context.Cause(up), cleanupOnly(err))
	}
	switch {
	case !u.isUp && u.ownsServer() && !hasType[staleError](err):
		u.warnOfCleanup(err)
		u.fail(u.group.Without(u.hasFailed), "the server did not start: ", err)
		return u.shareFound(ctx)
	case outlivesLoss && hasType[lostError](err) && len(u.measuring.Targets) > 0:
		u.warnOfCleanup(err)
		u.fail(u.measuring, "the server was lost: ", err)
		return nil
	}
	return err
}

// warnOfCleanup lets the run go on, since a server that is not there may well fail to be stopped.
func (u *uptime) warnOfCleanup(err error) {
	if cleanup := cleanupOnly(err); cleanup != nil {
		u.journal.warn(analysis.CleanupFailed, "%s: %v", u.first().Settings.Label(), cleanup)
	}
}

// fail gives up some targets for this round.
func (u *uptime) fail(group plan.Group, what string, err error) {
	reason := safe.Clip(u.journal.hide(what+err.Error()), maxFailureBytes)
	var labels []string
	for _, t := range group.Targets {
		u.failed[t] = true
		u.meter.itinerary.giveUp(t, group.Round)
		labels = append(labels, t.Settings.Label())
		u.journal.note(rundir.Event{Kind: rundir.PointFailed, Cell: new(t.Cell(group.Round)), Error: reason})
		u.ignored.learn(t.Settings, plan.ServerFacts{})
	}
	if len(labels) > 0 {
		firstLine, _, _ := strings.Cut(reason, "\n")
		u.journal.console.Printf("going on without %s: %s", units.FirstFew(labels), firstLine)
	}
}

// measure is the work that is done while the servers are up. Every point is reached before
// the first is measured, so that a setting which a server refuses costs no load.
func (u *uptime) measure(ctx context.Context) error {
	if u.shards.Leads() {
		if err := u.reachAll(ctx); err != nil {
			return err
		}
	}
	u.isUp = true
	if err := u.shareFound(ctx); err != nil {
		return err
	}
	defer u.meter.hangUp(ctx)
	for _, u.measuring = range u.group.Without(u.hasFailed).ByPoint() {
		if err := u.withControl(ctx, u.measuring, func() error { return u.measurePoint(ctx, u.measuring) }); err != nil {
			return err
		}
	}
	u.measuring = plan.Group{}
	return nil
}

// measurePoint populates caches just before they are read, so that no other point can evict anything.
func (u *uptime) measurePoint(ctx context.Context, group plan.Group) error {
	for _, planned := range group.InOrder() {
		t := u.targets[planned.Index]
		testNoise := func(class *target) error { return u.meter.testNoise(ctx, class, group.Round) }
		if err := t.eachClass(testNoise); err != nil {
			return t.named(err)
		}
	}
	for _, planned := range group.PopulatedFirst() {
		t := u.targets[planned.Index]
		if err := u.meter.populate(ctx, t, plan.Stocking{Passes: 1}, group.Round); err != nil {
			return t.named(err)
		}
	}
	return u.runCells(ctx, group)
}

func (u *uptime) reachAll(ctx context.Context) error {
	known := newAcquaintance()
	for _, planned := range u.group.InOrder() {
		t := u.targets[planned.Index]
		err := u.reach(ctx, t, known)
		isRefused := exit.CodeOf(err) == exit.BadInput
		// A server that has not come up for one point is not waited for again at the next.
		isDown := !isRefused && len(known.told) == 0
		switch {
		case err == nil:
		case ctx.Err() != nil || u.ownsServer() && isDown:
			return t.namedAsServer(err)
		case u.ownsServer() || t.Settings.Point.Varies("url") && !isRefused:
			what := ""
			if isRefused {
				what = "the settings do not suit this server: "
			}
			u.fail(plan.Group{Round: u.group.Round, Targets: []*plan.Target{planned}}, what, err)
		default:
			return t.named(err)
		}
	}
	return nil
}

// An acquaintance is what the points that one start of a server has reached need not each find out.
type acquaintance struct {
	// told holds the lines that have described a server.
	told map[string]bool
	// learned holds what was found out, by all that a vocabulary depends on.
	learned map[string]*rundir.Target
}

func newAcquaintance() acquaintance {
	return acquaintance{told: map[string]bool{}, learned: map[string]*rundir.Target{}}
}

// tell prints a line, unless it has been printed before.
func (a acquaintance) tell(j *journal, line string) {
	if !a.told[line] {
		a.told[line] = true
		j.console.Printf("%s", line)
	}
}

// reach waits for a target's servers and makes it ready for load. Only the leader does so.
func (u *uptime) reach(ctx context.Context, t *target, known acquaintance) error {
	defer t.hangUp(ctx)
	err := t.eachClass(func(class *target) error { return u.acquaint(ctx, class, known) })
	if err != nil {
		return err
	}
	t.adoptClasses()
	t.collectors, err = t.servers.FindCollectors(ctx)
	if err != nil {
		return err
	}
	u.readConfig(ctx, t)
	u.checkPriorities(t, known)
	for _, class := range t.traffic() {
		class.collectors = t.collectors
		class.findVerification(ctx)
	}
	u.ignored.reached(t)
	for _, host := range server.BeyondPageCacheReset(ctx, t.Settings) {
		u.ignored.warnings.add(analysis.IgnoredSetting, "--reset page-cache clears this machine's page cache, and %s "+
			"is none of its addresses; unless that is a container here, use --before-level with ssh", host)
	}
	return u.prepare(t)
}

// prepare saves what has been found out about a target, and gives it to its source.
func (u *uptime) prepare(t *target) error {
	for _, own := range t.withClasses() {
		u.journal.noteCreatedFiles(own)
		if err := u.journal.saveFound(own.Settings.ID(), own.found); err != nil {
			return err
		}
	}
	return t.eachClass(func(class *target) error { return class.Source.Prepare(&class.found) })
}

// shareFound tells the other shards what the leader has found out, or that a target has failed.
func (u *uptime) shareFound(ctx context.Context) error {
	for _, planned := range u.group.InOrder() {
		t := u.targets[planned.Index]
		var found []*rundir.Target
		for _, own := range t.withClasses() {
			found = append(found, &own.found)
		}
		if u.failed[planned] {
			found = nil
		}
		step := fmt.Sprintf("%s/%d found", t.Settings.ID(), u.group.Round)
		if err := shard.Share(ctx, u.shards, step, &found); err != nil {
			return t.named(err)
		}
		u.failed[planned] = found == nil
		if found == nil || u.shards.Leads() {
			continue
		}
		if err := u.prepare(t); err != nil {
			return t.named(err)
		}
	}
	return nil
}
