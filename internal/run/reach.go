package run

import (
	"context"
	"fmt"

	"loadgen/internal/collect"
	"loadgen/internal/run/shard"
	"loadgen/internal/server"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
	"loadgen/pkg/workload"
)

func (e *Experiment) prober(a *arm, endpoint int) server.Prober {
	return server.Prober{Target: a.Target, Endpoint: a.URLs[endpoint], Web: a.web, Stream: a.clients[endpoint], Console: e.console}
}

// reach waits for a target's servers and makes it ready for load. The leader
// asks the servers, and tells the other shards.
func (e *Experiment) reach(ctx context.Context, a *arm, round int) (err error) {
	if e.group.Leads() {
		if err := e.ask(ctx, a); err != nil {
			return err
		}
	}
	if err := shard.Share(ctx, e.group, fmt.Sprintf("%s/%d found", a.Name, round), &a.found); err != nil {
		return err
	}
	e.manifest.Targets[a.Name] = &a.found
	if err := e.writer.SaveManifest(e.manifest); err != nil {
		return err
	}
	if a.trace != nil && a.traceRequests == 0 {
		if err := e.checkTrace(a); err != nil {
			return err
		}
	}
	if a.Prompt == "" && a.corpus == nil {
		if a.corpus, err = workload.NewCorpus(a.found.Vocabulary, e.manifest.Salt); err != nil {
			return err
		}
	}
	if set := a.found.Sessions; set != nil && a.sessionCorpus == nil {
		a.sessionCorpus, err = workload.NewCorpus(set.Vocabulary, set.Salt)
	}
	return err
}

func (e *Experiment) ask(ctx context.Context, a *arm) (err error) {
	earlier := e.manifest.Targets[a.Name]
	servers := make([]server.Server, len(a.URLs))
	for i := range servers {
		if servers[i], err = e.prober(a, i).Ready(ctx); err != nil {
			return fmt.Errorf("%w%s", err, e.hooks.LastLines())
		}
		if servers[i].Model != servers[0].Model {
			return exit.Errorf(exit.BadInput, "%s serves %q but %s serves %q; the URLs of one target must have one model",
				servers[0].URL, servers[0].Model, servers[i].URL, servers[i].Model)
		}
	}
	model := servers[0].Model
	if earlier != nil && len(earlier.Servers) > 0 && earlier.Servers[0].Model != model {
		return fmt.Errorf("%s now serves %q, but this run began with %q; put that back, or start a new run", servers[0].URL, model, earlier.Servers[0].Model)
	}
	a.found.Servers = servers
	if err := e.checkContext(ctx, a, model); err != nil {
		return err
	}
	switch {
	case earlier != nil:
		a.found.Vocabulary, a.found.Calibration, a.found.Sessions = earlier.Vocabulary, earlier.Calibration, earlier.Sessions
	case a.Prompt == "":
		if a.found.Vocabulary, a.found.Calibration, err = e.prober(a, 0).Learn(ctx, model); err != nil {
			return err
		}
	}
	if a.UsesSessions() && a.found.Sessions == nil {
		if err := e.defineSessions(a); err != nil {
			return err
		}
	}
	e.console.Printf("%s", a.describeServer())
	a.sources, err = collect.Find(ctx, a.Target, a.web)
	return err
}

func (a *arm) describeServer() string {
	s := a.found.Servers[0]
	text := fmt.Sprintf("%s serves %s", s.URL, s.Model)
	if limit := a.contextLimit(); limit > 0 {
		text += fmt.Sprintf(", context %d", limit)
	}
	if s.TimeScale > 0 {
		text += " (simulated)"
	}
	if !a.alone {
		text = a.Name + ": " + text
	}
	return text
}

func (e *Experiment) checkContext(ctx context.Context, a *arm, model string) error {
	limit := a.contextLimit()
	// A token is at least a byte, so a short literal prompt needs no counting.
	if a.Prompt != "" && a.checkFit(len(a.Prompt), limit) != nil {
		if count := e.prober(a, 0).Tokenizer(ctx, model); count != nil {
			if n, err := count(a.Prompt); err == nil {
				return a.checkFit(n, limit)
			}
		}
	}
	return a.checkLengths(limit)
}

func (e *Experiment) checkTrace(a *arm) error {
	for _, level := range a.Levels() {
		stats, err := a.trace.Describe(a.selection(level))
		if err != nil {
			return err
		}
		if a.traceRequests = stats.Requests; stats.Refusal != nil {
			return stats.Refusal
		}
		if stats.Overlong > 0 {
			e.console.Warnf("%s: %s above the context of %d (--overlong %s)", a.Trace, units.Plural(stats.Overlong, "row"), a.contextLimit(), a.Overlong)
		}
	}
	return nil
}
