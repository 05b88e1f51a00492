package run

import (
	"context"
	"fmt"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// toPopulate returns how many requests put a target's shared text in its
// caches, for each input length, and what they are.
func (e *Experiment) toPopulate(a *arm) (requests int, what string) {
	earlierRun := a.saved != nil && a.saved.PopulatedBy != "" && a.saved.PopulatedBy != e.manifest.Salt
	switch {
	case a.Populate == scenario.PopulateNever, a.Populate == scenario.PopulateAuto && earlierRun:
		return 0, ""
	case a.UsesSessions():
		return a.Sessions, units.Plural(a.Sessions, "session")
	case a.PrefixTokens > 0:
		// Job i has group i and URL i, each modulo their number. Every pair that can occur does within this many.
		requests = a.PrefixGroups
		for requests%len(a.URLs) != 0 {
			requests += a.PrefixGroups
		}
		return requests, strings.Replace(units.Plural(a.PrefixGroups, "shared prefix"), "xs", "xes", 1)
	}
	return 0, ""
}

// populate is an ordinary run of load, by the leader, with one token asked of each prompt.
func (e *Experiment) populate(ctx context.Context, a *arm, round int) error {
	requests, what := e.toPopulate(a)
	if requests == 0 || !e.group.Leads() {
		return nil
	}
	name := metrics.Cell{Target: a.Name, Round: round}
	label := "populating " + what
	if !a.alone {
		label = a.Name + ", " + label
	}
	e.loaded = true
	progress := e.console.Progress(label, requests*len(a.inputs()), 0)
	loading, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for i, input := range a.inputs() {
		id := fmt.Sprintf("%d.%d.p%d", a.index, round, i)
		p := a.prompts(input)
		p.Name, p.Output = id+e.resumed, workload.Fixed(1)
		opts := e.options(a, id)
		opts.Source, opts.Pacer, opts.Measure, opts.Origin = p.Source(), workload.Slots(a.PopulateConcurrency), workload.Limit{Requests: requests}, e.origin
		opts.Record = func(r *metrics.Record) {
			if r.Cell, r.Phase = name, metrics.Populate; r.Status == metrics.Status(stream.Empty) {
				r.Status, r.Error = metrics.OK, "" // one token need not be text
			}
			e.save(r)
			if progress.Add(r); r.Status != metrics.OK && r.Status != metrics.Cancelled {
				fail(fmt.Errorf("%s failed (%s: %s); see the server's log, then continue with --resume", label, r.Status, r.Error))
			}
		}
		if _, err := workload.Run(loading, opts); err != nil {
			progress.Stop()
			return err
		}
	}
	progress.Stop()
	e.console.Printf("%s: %s; waiting for stores to settle", label, progress.Figures())
	byMetrics, err := a.sources.Settle(ctx)
	if err != nil {
		return err
	}
	if byMetrics {
		e.console.Printf("%s: LMCache's metrics show the stores done", label)
	}
	e.note(rundir.Event{Kind: rundir.Populated, Cell: &name, Records: requests * len(a.inputs())})
	if a.saved == nil || a.saved.PopulatedBy != "" || a.Sessions < a.saved.Count || len(a.inputs()) < len(a.saved.Input) {
		return nil
	}
	a.saved.PopulatedBy = e.manifest.Salt
	return a.saveSet()
}
