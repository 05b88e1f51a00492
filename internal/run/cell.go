package run

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/safe"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A cell is one measurement, and what its observers leave for each other.
type cell struct {
	metrics.Cell
	arm     *arm
	load    scenario.Level
	confirm bool // a search's longer step

	options  workload.Options
	start    shard.Start
	progress *console.Progress
	records  atomic.Int64
	// unconnected counts the requests in a row that found no server.
	unconnected atomic.Int64
	// broken is set once a connection has been refused or cut.
	broken atomic.Bool
	// failing is set while the latest request to end has failed.
	failing atomic.Bool
}

// step names the cell among shards.
func (c *cell) step(what string) string {
	return fmt.Sprintf("%s/%d/%d/%d %s", c.Target, c.Round, c.Level, c.Repeat, what)
}

// An observer does something around a cell, and calls inner to let it go on.
type observer func(ctx context.Context, c *cell, inner func() error) error

// observers lists them from the outside in.
func (e *Experiment) observers() []observer {
	return []observer{
		e.withHooks, e.withResets, e.withSource, e.withJournal, e.withEvidence,
		e.withShards, e.withConnections, e.withStart, e.withProgress, e.withHealth,
	}
}

func (e *Experiment) runCell(ctx context.Context, c *cell) error {
	run := func() error { return e.send(ctx, c) }
	for _, observe := range slices.Backward(e.observers()) {
		inner := run
		run = func() error { return observe(ctx, c, inner) }
	}
	if err := run(); err != nil {
		return c.arm.named(err)
	}
	if err := e.refresh(); err != nil || c.Repeat < c.arm.Repeats-1 {
		return err
	}
	_, err := e.publish()
	return err
}

// send is the load itself.
func (e *Experiment) send(ctx context.Context, c *cell) error {
	opts := c.options
	opts.Start, opts.Origin = c.start.At, c.start.Origin
	opts.Record = func(r *metrics.Record) {
		r.Cell = c.Cell
		e.save(r)
		c.records.Add(1)
		c.progress.Add(r)
		e.watchForDeath(c, r)
	}
	window, err := workload.Run(ctx, opts)
	event := rundir.Event{Kind: rundir.Window, Cell: &c.Cell, Began: opts.Start.Sub(opts.Origin)}
	if window != (metrics.Window{}) {
		event.Window = &window
	}
	e.note(event)
	return err
}

// maxErrorBytes caps the text that a failed request leaves in the log.
const maxErrorBytes = 500

// save writes a record, without any secret that the server has echoed.
func (e *Experiment) save(r *metrics.Record) {
	hide := e.console.Secrets.Hide
	r.Error, r.FinishReason, r.Reply = safe.Clip(hide(r.Error), maxErrorBytes), safe.Clip(hide(r.FinishReason), 100), hide(r.Reply)
	e.writer.Requests.Append(r)
}

// watchForDeath ends a run whose server has gone. A timed loop would otherwise
// fill the disk with refused connections.
func (e *Experiment) watchForDeath(c *cell, r *metrics.Record) {
	const patience = 1000
	status := stream.Status(r.Status)
	if status != stream.Cancelled {
		c.failing.Store(status != stream.OK)
	}
	if status == stream.ConnectError || status == stream.Truncated {
		c.broken.Store(true)
	}
	if status != stream.ConnectError {
		c.unconnected.Store(0)
	} else if n := int(c.unconnected.Add(1)); n == patience+c.load.Concurrency {
		e.abort(fmt.Errorf("the server is gone: %d requests in a row could not connect (%s); restart it, then continue with --resume", n, r.Error))
	}
}

// label names the cell for the person watching.
func (e *Experiment) label(c *cell) string {
	label := c.load.String()
	if len(c.arm.Input) > 1 || len(c.arm.Output) > 1 {
		label += " (" + c.load.Lengths() + ")"
	}
	if c.confirm {
		label += " (confirming)"
	}
	if len(e.arms) > 1 {
		label = c.Target + ", " + label
	}
	if e.Rounds > 1 {
		label += fmt.Sprintf(", round %d/%d", c.Round+1, e.Rounds)
	}
	if c.arm.Repeats > 1 {
		label += fmt.Sprintf(", repeat %d/%d", c.Repeat+1, c.arm.Repeats)
	}
	return label
}
