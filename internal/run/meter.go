package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"loadgen/internal/plan"
	"loadgen/internal/run/live"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/source"
	"loadgen/pkg/metrics"
	"loadgen/pkg/workload"
)

// A meter sends load and records it.
type meter struct {
	scenario    *scenario.Scenario
	journal     *journal
	shards      *shard.Group
	itinerary   *itinerary
	watchClient func() (stop func() rundir.ClientHealth, err error)
	// lose ends all that needs the server which is being measured.
	lose context.CancelCauseFunc

	// connected is the one target that may have idle connections, or nil.
	connected *target
	// unknownPages holds the warnings of metrics pages that have been given.
	unknownPages []string
	// leftovers holds those of the last cell at each address.
	leftovers map[string]*leftovers
}

// A measurement is a cell that is being measured, with what its steps leave for each other.
type measurement struct {
	plan.Cell
	target *target
	jobs   source.Jobs
	// classJobs takes the place of jobs if the target has classes.
	classJobs map[*target]source.Jobs

	start    shard.Start
	progress *live.Progress
	records  atomic.Int64
	failures failures
	// leftovers are the cell's own, and startsBusy is set if the last cell's may still be in the server.
	leftovers  leftovers
	startsBusy bool
	// promptTokens and outputTokens are those of the records.
	promptTokens, outputTokens atomic.Int64
}

// meeting names a moment of the cell at which shards wait for each other.
func (c *measurement) meeting(what string) string {
	return fmt.Sprintf("%s/%d/%d/%d %s", c.Name.Target, c.Name.Round, c.Name.Level, c.Name.Repeat, what)
}

// A step does something around a cell's load, and calls inner to let it go on.
type step func(ctx context.Context, c *measurement, inner func() error) error

// steps lists them from the outside in.
func (m *meter) steps() []step {
	return []step{
		m.withJournal,
		m.withSameFiles,
		m.withEvidence,
		m.withShards,
		m.withConnections,
		m.withStart,
		m.withProgress,
		m.withHealth,
		m.withLeftovers,
	}
}

// measure resets the target's caches, and sends one cell.
func (m *meter) measure(ctx context.Context, t *target, cell plan.Cell) (err error) {
	c := &measurement{Cell: cell, target: t}
	if m.shards.Leads() {
		c.startsBusy = !m.awaitIdle(ctx, t)
		if err := cmp.Or(context.Cause(ctx), t.servers.Reset(ctx)); err != nil {
			return err
		}
	}
	if err := m.openJobs(c); err != nil {
		return err
	}
	run := func() error { return m.send(ctx, c) }
	for _, step := range slices.Backward(m.steps()) {
		inner := run
		run = func() error { return step(ctx, c, inner) }
	}
	err = run()
	if closeErr := c.closeJobs(); closeErr != nil {
		return errors.Join(err, closeErr)
	}
	return err
}

// id is different for every attempt at every cell of a run.
func (c *measurement) id() string {
	return fmt.Sprintf("%d.%d.%d.%d.%d", c.target.Index, c.Name.Round, c.Name.Level, c.Name.Repeat, c.Name.Attempt)
}

// seed is the same for all targets and levels, so that they get the same lengths and
// arrivals. Each round and repeat draws its own, or their spread would be too narrow.
func (m *meter) seed(name metrics.Cell) uint64 {
	const moreThanRepeats = 1_000_003
	return m.scenario.Seed + uint64(name.Round*moreThanRepeats+name.Repeat)<<32
}

// options returns what all load on a target has in common. Id goes into its requests' ids.
func (m *meter) options(t *target, id string) workload.Options {
	run := m.journal.manifest.Salt[:6]
	if m.journal.isResumed() {
		run += m.journal.resumeSalt[:3]
	}
	return workload.Options{
		Senders:     t.senders(),
		Affinity:    server.Affinity(t.Settings),
		IDPrefix:    run + "-" + id + "-",
		KeepReplies: m.scenario.KeepReplies,
		Origin:      m.journal.origin,
	}
}

// cellOptions returns all of a cell's load but its sources. Owner is the target, or a class with its own load.
func (m *meter) cellOptions(c *measurement, owner *target, pacer workload.Pacer) workload.Options {
	opts := m.options(owner, c.id()+owner.idSuffix())
	opts.Senders = c.progress.Watch(opts.Senders, owner.Settings.Class.Name)
	opts.Pacer = pacer
	opts.Measure = workload.Limit(c.Measure)
	opts.Warmup = workload.Limit(c.Warmup.Limit)
	opts.WarmupUntilReply = c.Warmup.UntilReply
	opts.WarmupTurns = c.Warmup.Turns
	opts.WarmupThink = c.Warmup.Think
	opts.Shard = m.shards.Shard
	opts.EndpointShift = owner.Settings.ReadShift
	opts.Start = c.start.At
	opts.Eager = true
	opts.Record = func(r *metrics.Record) { m.record(c, r) }
	return opts
}

// sendPlain sends a cell of a target that has no classes.
func (m *meter) sendPlain(ctx context.Context, c *measurement) (metrics.Window, error) {
	settings := c.target.Settings
	pacing := &driver{settings: settings, seed: m.seed(c.Name), measured: c.Measure, jobs: c.jobs}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pacing.primed = func() time.Time {
		start, err := m.shards.Start(ctx, c.meeting("primed"), m.journal.origin)
		if err != nil {
			stop(err)
		}
		return start.At
	}
	c.target.Shape.Pace(settings, c.Level, pacing)

	opts := m.cellOptions(c, c.target, pacing.pacer)
	opts.Source = c.target.asking(c.jobs.Measured)
	opts.WarmupSource = c.target.asking(c.jobs.Warmup)
	return workload.Run(ctx, opts)
}

// send is the load itself.
func (m *meter) send(ctx context.Context, c *measurement) error {
	send := m.sendPlain
	if len(c.target.classes) > 0 {
		send = m.sendMix
	}
	began := c.start.At.Sub(m.journal.origin)
	window, err := send(ctx, c)
	event := rundir.Event{Kind: rundir.Window, Cell: &c.Name, Began: began}
	if window != (metrics.Window{}) {
		event.Window = &window
	}
	m.journal.note(event)
	return err
}

// record takes each request as it ends. It is called from many goroutines.
func (m *meter) record(c *measurement, r *metrics.Record) {
	class := r.Class
	r.Cell = c.Name
	r.Class = class
	m.journal.save(r)
	c.records.Add(1)
	c.outputTokens.Add(int64(r.OutputTokens))
	c.promptTokens.Add(int64(*cmp.Or(r.PromptTokens, &r.AskedPromptTokens)))
	c.progress.Add(r)
	c.leftovers.add(r)
	// A timed loop whose server has gone would fill the disk with refused connections.
	if refused := c.failures.add(r); refused == refusalsTolerated+c.Level.Concurrency {
		m.lose(lostError{fmt.Errorf("the server is gone: %d requests in a row could not connect (%s); "+
			"restart it, then continue with --resume", refused, r.Error)})
	}
}
