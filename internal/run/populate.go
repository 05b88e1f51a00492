package run

import (
	"context"
	"fmt"

	"loadgen/internal/plan"
	"loadgen/internal/run/live"
	"loadgen/internal/rundir"
	"loadgen/internal/source"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// populate puts the source's stock in the target's caches, and waits until it has been stored.
func (m *meter) populate(ctx context.Context, t *target, what plan.Stocking, round int) error {
	return t.eachClass(func(class *target) error {
		for pass := range what.Passes {
			if err := m.populateOnce(ctx, class, class.stock(what), round, pass > 0); err != nil {
				return err
			}
		}
		return nil
	})
}

// stock returns the part of the source's stock that a Stocking asks for.
func (t *target) stock(what plan.Stocking) source.Stock {
	stock := t.Source.Stock()
	if what.Sessions > 0 {
		stock.Requests = what.Sessions
		stock.What = units.Plural(what.Sessions, "session")
	}
	if what.Input != "" && len(stock.Inputs) > 1 {
		stock.Inputs = []string{what.Input}
		stock.Stored = nil // the other lengths may never be stored
	}
	return stock
}

func (m *meter) populateOnce(ctx context.Context, t *target, stock source.Stock, round int, isAgain bool) error {
	if stock.Requests == 0 || !m.shards.Leads() {
		return nil
	}
	label := "populating " + stock.What
	if isAgain {
		label += " again"
	}
	if !t.isAlone || t.Settings.IsClass() {
		label = t.Settings.Label() + ", " + label
	}
	name := t.Cell(round)
	tokens := m.countNewTokens(t, round)
	watching, abandonWatch := context.WithCancel(ctx)
	defer abandonWatch()
	stopWatching := t.collectors.WatchWrites(watching)
	requests := stock.Requests * len(stock.Inputs)
	progress := m.showRequests(ctx, label, requests)
	defer progress.Stop()
	if err := m.sendStock(ctx, t, stock, name, label, tokens, progress); err != nil {
		return err
	}
	outcome := progress.Outcome()
	progress.Await("waiting for stores to settle")
	byMetrics, err := t.collectors.Settle(ctx)
	if err != nil {
		return err
	}
	if byMetrics {
		outcome += "; LMCache's metrics show the stores done"
	}
	progress.Stop()
	m.journal.console.Printf("%s: %s", label, outcome)
	stored := tokens.fill(stopWatching())
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	m.journal.note(rundir.Event{Kind: rundir.Populated, Cell: &name, Records: requests, Stored: stored})
	if err := t.saveCold(); err != nil {
		return err
	}
	if stock.Stored == nil {
		return nil
	}
	return stock.Stored()
}

// nextPass returns what sets the ids of a pass's requests apart from those of the round's earlier passes.
func (t *target) nextPass(round int) string {
	if t.passes == nil {
		t.passes = map[int]int{}
	}
	t.passes[round]++
	if t.passes[round] == 1 {
		return ""
	}
	return fmt.Sprint(".", t.passes[round])
}

// sendStock stops at the first request that fails.
func (m *meter) sendStock(
	ctx context.Context, t *target, stock source.Stock, name metrics.Cell, label string, tokens *newTokens,
	progress *live.Progress,
) error {
	m.journal.hasLoad = true
	defer t.hangUp(ctx)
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
		t.keepCold(r)
		progress.Add(r)
		tokens.add(r)
		if r.Status != metrics.OK && r.Status != metrics.Cancelled {
			fail(fmt.Errorf("%s failed (%s: %s); see the server's log, then continue with --resume",
				label, r.Status, r.Error))
		}
	}
	pass := t.nextPass(name.Round)
	for i, input := range stock.Inputs {
		id := fmt.Sprintf("%d.%d.p%d%s", t.Index, name.Round, i, t.idSuffix())
		opts := m.options(t, id+pass)
		opts.Senders = progress.Watch(opts.Senders, "")
		opts.Source = t.askingCold(stock.Jobs(id+m.journal.resumeSalt, input))
		opts.Pacer = workload.Slots(t.Settings.PopulateConcurrency)
		opts.Measure = workload.Limit{Requests: stock.Requests}
		opts.Record = record
		if _, err := workload.Run(sending, opts); err != nil {
			return err
		}
	}
	return nil
}
