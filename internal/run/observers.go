package run

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/sched"
)

func (e *Experiment) withHooks(ctx context.Context, c *cell, inner func() error) error {
	return e.betweenHooks(ctx, c.scope(), inner)
}

func (e *Experiment) withResets(ctx context.Context, c *cell, inner func() error) error {
	if e.group.Leads() {
		if err := c.arm.sources.Reset(ctx); err != nil {
			return err
		}
	}
	return inner()
}

// withJournal ends a cell only once all of its records are in the file.
func (e *Experiment) withJournal(_ context.Context, c *cell, inner func() error) error {
	e.loaded = true
	e.note(rundir.Event{Kind: rundir.Start, Cell: &c.Cell, Load: &c.load, Confirm: c.confirm})
	if err := e.writer.Events.Flush(); err != nil {
		return err
	}
	if err := inner(); err != nil {
		return err
	}
	if err := e.writer.Requests.Flush(); err != nil {
		return err
	}
	e.note(rundir.Event{Kind: rundir.End, Cell: &c.Cell, Records: int(c.records.Load())})
	return e.writer.Events.Flush()
}

func (e *Experiment) withEvidence(ctx context.Context, c *cell, inner func() error) error {
	if !e.group.Leads() {
		return inner()
	}
	stop := c.arm.sources.Watch(ctx)
	err := inner()
	evidence := stop()
	for i, problem := range evidence.Problems {
		evidence.Problems[i] = e.console.Secrets.Hide(problem)
	}
	e.note(rundir.Event{Kind: rundir.Evidence, Cell: &c.Cell, Evidence: evidence})
	if err == nil {
		err = context.Cause(ctx) // without its evidence, the cell must be measured again
	}
	return err
}

// withShards keeps all shards' load inside the leader's hooks and evidence.
func (e *Experiment) withShards(ctx context.Context, c *cell, inner func() error) error {
	if err := e.group.Follow(ctx, c.step("call")); err != nil {
		return err
	}
	if err := inner(); err != nil {
		return err
	}
	return e.group.Gather(ctx, c.step("done"))
}

// withConnections opens the cell's connections before its clock starts.
func (e *Experiment) withConnections(ctx context.Context, c *cell, inner func() error) error {
	for _, other := range e.arms {
		if other != c.arm {
			other.hangUp(ctx)
		}
	}
	total := c.load.Concurrency
	if c.load.Mode == scenario.OpenLoop || c.load.Mode == scenario.Replay {
		total = min(int(c.load.Rate/20)+1, 64) // more are opened as they are needed
	}
	each := (e.shard.Share(total) + len(c.arm.clients) - 1) / len(c.arm.clients)
	for i, client := range c.arm.clients {
		// A level hook may have restarted the server.
		for began := time.Now(); ; {
			err := client.Connect(ctx, each)
			if err == nil || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.EADDRNOTAVAIL) {
				break // our own limit shows as client_error, and makes the level invalid
			}
			if time.Since(began) >= c.arm.Wait || !sched.Sleep(ctx, 250*time.Millisecond) {
				return c.arm.gone(i, err)
			}
		}
	}
	if err := inner(); err != nil {
		return err
	}
	// A cell whose server died must not end, or resuming would keep it. A server
	// whose engine has died answers with errors for a moment before it exits.
	if len(c.arm.Serve) > 0 && c.failing.Load() && !sched.Sleep(ctx, dyingTime) {
		return context.Cause(ctx)
	}
	if !c.broken.Load() {
		return nil
	}
	c.arm.hangUp(ctx)
	for i, client := range c.arm.clients {
		if err := client.Connect(ctx, 1); err != nil {
			return c.arm.gone(i, err)
		}
	}
	return nil
}

func (a *arm) gone(endpoint int, err error) error {
	return fmt.Errorf("cannot reach %s any more: %w; restart it, then continue with --resume", a.URLs[endpoint], err)
}

func (e *Experiment) withStart(ctx context.Context, c *cell, inner func() error) (err error) {
	// What the last report left behind should not be collected during the load.
	runtime.GC()
	if c.start, err = e.group.Start(ctx, c.step("start"), e.origin); err != nil {
		return err
	}
	e.origin = c.start.Origin
	return inner()
}

func (e *Experiment) withProgress(_ context.Context, c *cell, inner func() error) error {
	opts, requests := &c.options, 0
	span := opts.Warmup.Duration + opts.Measure.Duration
	if opts.Measure.Duration == 0 {
		requests = opts.Measure.Requests + opts.Warmup.Requests
		if opts.Measure.Requests == 0 {
			requests = c.arm.traceRequests
		}
	}
	c.progress = e.console.Progress(e.label(c), e.shard.Share(requests), span)
	err := inner()
	c.progress.Stop()
	e.console.Printf("%s: %s", e.label(c), c.progress.Figures())
	return err
}

func (e *Experiment) withHealth(_ context.Context, c *cell, inner func() error) error {
	stop, err := sched.Monitor()
	if err != nil {
		return fmt.Errorf("%w; raise ulimit -n", err)
	}
	err = inner()
	e.note(rundir.Event{Kind: rundir.Health, Cell: &c.Cell, Health: &rundir.ClientHealth{
		Health: stop(), CPUs: runtime.GOMAXPROCS(0), Late: c.start.Late, Skew: c.start.Skew,
	}})
	return err
}
