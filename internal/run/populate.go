package run

import (
	"context"
	"fmt"

	"loadgen/internal/rundir"
	"loadgen/internal/source"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// populate puts the source's stock in the target's caches, and waits until it has been stored.
func (m *meter) populate(ctx context.Context, t *target, round int) error {
	stock := t.class().Source.Stock()
	if stock.Requests == 0 || !m.shards.Leads() {
		return nil
	}
	label := "populating " + stock.What
	if !t.isAlone {
		label = t.Settings.Label() + ", " + label
	}
	name := t.Cell(round)
	tokens := m.countNewTokens(t, round)
	stopWatching := t.collectors.WatchWrites(ctx)
	figures, err := m.sendStock(ctx, t, stock, name, label, tokens)
	if err != nil {
		return err
	}
	m.journal.console.Printf("%s: %s; waiting for stores to settle", label, figures)
	byMetrics, err := t.collectors.Settle(ctx)
	if err != nil {
		return err
	}
	if byMetrics {
		m.journal.console.Printf("%s: LMCache's metrics show the stores done", label)
	}
	stored := tokens.fill(stopWatching())
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	requests := stock.Requests * len(stock.Inputs)
	m.journal.note(rundir.Event{Kind: rundir.Populated, Cell: &name, Records: requests, Stored: stored})
	if stock.Stored == nil {
		return nil
	}
	return stock.Stored()
}

// sendStock stops at the first request that fails. It returns a line of figures about the requests.
func (m *meter) sendStock(
	ctx context.Context, t *target, stock source.Stock, name metrics.Cell, label string, tokens *newTokens,
) (figures string, err error) {
	m.journal.hasLoad = true
	defer t.hangUp(ctx)
	progress := m.journal.console.Progress(label, stock.Requests*len(stock.Inputs), 0)
	defer progress.Stop()
	sending, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	record := func(r *metrics.Record) {
		r.Cell = name
		r.Phase = metrics.Populate
		if r.Status == metrics.Status(stream.Empty) {
			// The few tokens that were asked for need not be text.
			r.Status = metrics.OK
			r.Error = ""
		}
		m.journal.save(r)
		progress.Add(r)
		tokens.add(r)
		if r.Status != metrics.OK && r.Status != metrics.Cancelled {
			fail(fmt.Errorf("%s failed (%s: %s); see the server's log, then continue with --resume",
				label, r.Status, r.Error))
		}
	}
	for i, input := range stock.Inputs {
		id := fmt.Sprintf("%d.%d.p%d", t.Index, name.Round, i)
		opts := m.options(t, id)
		opts.Source = stock.Jobs(id+m.journal.resumeSalt, input)
		opts.Pacer = workload.Slots(t.Settings.PopulateConcurrency)
		opts.Measure = workload.Limit{Requests: stock.Requests}
		opts.Record = record
		if _, err := workload.Run(sending, opts); err != nil {
			return "", err
		}
	}
	return progress.Figures(), nil
}
