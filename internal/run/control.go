package run

import (
	"context"
	"fmt"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/plan"
	"loadgen/internal/rundir"
	"loadgen/internal/source"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// controlRequests is how many each URL gets in one pass of the control.
const controlRequests = analysis.ControlWarmup + analysis.ControlSamples

// withControl measures the group's targets before and after some work. The first pass
// comes before populating, so that it can evict nothing that is read later.
func (u *uptime) withControl(ctx context.Context, group plan.Group, work func() error) error {
	if !u.journal.manifest.Control || !u.shards.Leads() {
		return work()
	}
	if err := u.controlAll(ctx, group, rundir.ControlBefore); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	if err := u.controlAll(ctx, group, rundir.ControlAfter); err != nil {
		return err
	}
	return u.journal.readBack()
}

func (u *uptime) controlAll(ctx context.Context, group plan.Group, pass rundir.Kind) error {
	for _, planned := range group.InOrder() {
		t := u.targets[planned.Index]
		if err := u.meter.control(ctx, t, group.Round, pass); err != nil {
			return t.named(err)
		}
	}
	return nil
}

// control sends one pass, a request at a time. A failure ends the pass and not the run,
// whose levels can do without it.
func (m *meter) control(ctx context.Context, t *target, round int, pass rundir.Kind) error {
	id := fmt.Sprintf("%d.%d.%s", t.Index, round, pass)
	jobs, err := t.Source.Control(id + m.journal.resumeSalt)
	if err != nil {
		return err
	}
	m.hangUp(ctx)
	defer t.hangUp(ctx)
	requests := controlRequests * len(t.Settings.URLs)
	progress := m.showRequests(ctx, t.Settings.Label()+", control", requests)
	defer progress.Stop()
	sending, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	name := t.Cell(round)
	opts := m.options(t, id)
	opts.Senders = progress.Watch(opts.Senders, "")
	opts.Source = jobs
	opts.Pacer = workload.Slots(1)
	opts.Measure = workload.Limit{Requests: requests}
	opts.Record = func(r *metrics.Record) {
		r.Cell = name
		r.Phase = metrics.Control
		m.journal.save(r)
		progress.Add(r)
		// The few tokens that were asked for need not be text.
		if status := stream.Status(r.Status); status != stream.OK && status != stream.Empty {
			fail(fmt.Errorf("%s: %s", r.Status, r.Error))
		}
	}
	began := time.Since(m.journal.origin)
	_, err = workload.Run(sending, opts)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case sending.Err() != nil:
		m.journal.warn(analysis.UnmeasuredFailures, "%s: the control failed (%v), so comparisons of its speed "+
			"are undecided; see the server's log", t.Settings.Label(), context.Cause(sending))
		return nil
	case err != nil:
		return err
	}
	if err := m.journal.writer.Requests.Flush(); err != nil {
		return err
	}
	return m.journal.noteNow(rundir.Event{Kind: pass, Cell: &name, Began: began, Records: requests})
}

func (d *dryRun) describeControl(group plan.Group, when string) {
	if !d.manifest.Control {
		return
	}
	for _, t := range group.InOrder() {
		d.add(1, "%s: control %s, %d new prompts of %d tokens in and %d out, one at a time", t.Settings.Label(),
			when, controlRequests*len(t.Settings.URLs), source.ControlInput, source.ControlOutput)
	}
}
