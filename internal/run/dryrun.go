package run

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/collect"
	"loadgen/internal/run/hook"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
	"loadgen/pkg/workload"
)

// An outline is indented text.
type outline struct{ strings.Builder }

func (o *outline) add(depth int, format string, args ...any) {
	indent := strings.Repeat("  ", depth)
	o.WriteString(indent + strings.ReplaceAll(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n", "\n"+indent+"    ") + "\n")
}

func (o *outline) hook(depth int, h hook.Command) {
	if h.Text != "" {
		o.add(depth, "%s: %s", h.Name, h.Text)
	}
}

// Describe returns the plan, in the order in which it would run. It runs no
// hook and sends no load; it only asks servers that are up for their model list.
func (e *Experiment) Describe(ctx context.Context) (string, error) {
	e.reader = analysis.NewReader(e.Resume, analysis.Options{})
	if e.Resume != "" {
		var err error
		if e.sofar, err = e.reader.Read(); err != nil {
			return "", err
		}
	}
	var o outline
	for _, a := range e.arms {
		if err := e.describeArm(ctx, &o, a); err != nil {
			return "", a.named(err)
		}
	}
	o.add(0, "plan%s", strings.TrimSuffix(" for "+e.Sharded(), " for "))
	before, after := e.hooksOf(rundir.Scope{Kind: rundir.RunScope})
	o.hook(1, before)
	for round, arms := range e.turns() {
		if arms = e.needed(round, arms); len(arms) > 0 {
			e.describeTurn(&o, round, arms)
		}
	}
	o.hook(1, after)
	for _, g := range e.Gates {
		o.add(1, "gate: %s", g.Text)
	}
	return safe.Lines(e.console.Secrets.Hide(o.String())), nil
}

func (e *Experiment) describeTurn(o *outline, round int, arms []*arm) {
	before, after := e.hooksOf(targetScope(arms[0], round))
	o.hook(1, before)
	for _, server := range e.serveCommands(arms[0], round) {
		o.hook(1, server)
	}
	for _, a := range alternate(arms, round) {
		if requests, what := e.toPopulate(a); requests > 0 {
			o.add(1, "%s: populate %s, then wait for stores to settle", a.Name, what)
		}
	}
	for c := range e.plan(round, arms) {
		text := describeLimit(c.measure(), "the whole trace")
		if warmup, untilReply := c.arm.WarmupFor(c.load, e.shard.Count > 1); untilReply {
			text += " after a warm-up of one request's length"
		} else if warmup != (workload.Limit{}) {
			text += " after a warm-up of " + describeLimit(warmup, "")
		}
		if c.arm.Search != "" {
			text += "; then doubling, bisecting and confirming"
		}
		o.add(1, "%s: %s", e.label(c), text)
		beforeLevel, afterLevel := e.hooksOf(c.scope())
		o.hook(2, beforeLevel)
		for _, line := range collect.DescribeResets(c.arm.Target) {
			o.add(2, "reset: %s", line)
		}
		o.hook(2, afterLevel)
	}
	o.hook(1, after)
}

func describeLimit(l workload.Limit, none string) string {
	switch {
	case l.Duration > 0:
		return l.Duration.String()
	case l.Requests > 0:
		return units.Plural(l.Requests, "request")
	}
	return none
}

func (e *Experiment) describeArm(ctx context.Context, o *outline, a *arm) error {
	o.add(0, "target %s", a.Name)
	for _, variable := range userVariables(a.Vars) {
		o.add(1, "%s", variable)
	}
	for i, endpoint := range a.URLs {
		if a.StartsServer() || e.BeforeRun != "" {
			o.add(1, "server: %s, once it has been started", endpoint)
			continue
		}
		server, err := e.prober(a, i).Describe(ctx)
		if exit.CodeOf(err) == exit.BadInput {
			return err
		} else if err != nil {
			o.add(1, "server: %v", err)
			continue
		}
		a.found.Servers = append(a.found.Servers, server)
		o.add(1, "server: %s, model %s, %s API", endpoint, server.Model, a.API)
	}
	if limit := a.contextLimit(); limit > 0 {
		o.add(1, "context: %d tokens", limit)
	} else {
		o.add(1, "context: not known; --context-limit gives it")
	}
	a.describePrompts(o)
	if a.SLO.String() != "" {
		o.add(1, "SLO: %s for %s of requests", a.SLO, units.Percent(a.Attainment))
	}
	if a.Expect != "" {
		o.add(1, "expected cache state: %s", a.Expect)
	}
	if s := a.found.System; s.Params > 0 {
		o.add(1, "model: %sB parameters, %sB active, %.0f KV bytes per token", units.Round(s.Params/1e9), units.Round(s.ActiveParams()/1e9), s.KVBytesPerToken)
	}
	if a.trace != nil {
		return a.describeTrace(o)
	}
	return a.checkLengths(a.contextLimit())
}

func (a *arm) describePrompts(o *outline) {
	switch {
	case a.dataset != nil:
		o.add(1, "dataset: %s, %s, %d entries", a.Dataset, a.dataset.Format, a.dataset.Len())
	case a.Prompt != "":
		o.add(1, "prompt: %q", safe.Clip(a.Prompt, 60))
	case a.Generated():
		o.add(1, "prompts: %s tokens in, %s out", strings.Join(a.inputs(), ", "), strings.Trim(fmt.Sprint(a.Output), "[]"))
	}
	if kv := a.found.System.KVBytesPerToken; a.Sessions > 0 && kv > 0 {
		o.add(1, "sessions: %d, up to %s of KV", a.Sessions, units.Size(kv*float64(a.Sessions)*float64(longest(a.Input))))
	}
}

func (a *arm) describeTrace(o *outline) error {
	stats, err := a.trace.Describe(a.selection(a.Levels()[0]))
	if err != nil {
		return err
	}
	n, seconds := float64(stats.Requests), stats.Span.Seconds()
	o.add(1, "trace: %s, %s format", a.Trace, a.trace.Format)
	o.add(2, "%s over %s s", units.Plural(stats.Requests, "request"), units.Round(seconds))
	if seconds > 0 {
		o.add(2, "rate: %s/s as recorded, %s/s for %s s at speed %gx", units.Round(n/seconds), units.Round(n/seconds*a.Speed), units.Round(seconds/a.Speed), a.Speed)
	}
	o.add(2, "input tokens: mean %.0f, longest %d", float64(stats.InputTokens)/n, stats.MaxInput)
	o.add(2, "output tokens: mean %.0f, longest %d", float64(stats.OutputTokens)/n, stats.MaxOutput)
	if a.trace.BlockSize > 0 {
		o.add(2, "ideal cache hit ratio: %s (blocks of %d tokens)", units.Percent(float64(stats.ReusableTokens)/float64(stats.InputTokens)), a.trace.BlockSize)
	} else {
		o.add(2, "ideal cache hit ratio: 0%% (the format records no sharing)")
	}
	if a.contextLimit() > 0 {
		fate := map[scenario.Overlong]string{scenario.Skip: "they are skipped", scenario.Clip: "they are clipped"}[a.Overlong]
		if stats.Overlong == 0 {
			fate = "all fit"
		}
		o.add(2, "rows above the context: %d; %s", stats.Overlong, cmp.Or(fate, "the run would stop: use --overlong skip or --overlong clip"))
	}
	return nil
}
