package source

import (
	"context"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/source/agents"
	"loadgen/internal/source/playback"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// agentTrace makes the tasks of agents, whose requests wait for one another. The trace is held in memory.
type agentTrace struct {
	base
	*agentFiles
}

// agentFiles is a file or a folder of agent traces, which several targets may share.
type agentFiles struct {
	whole *agents.Trace
	// unreadable says why whole is nil. It is kept, since finding out can take long.
	unreadable error
	// selections holds the parts that have been asked for.
	selections cache[agents.Selection, agentSelection]
}

type agentSelection struct {
	trace *agents.Trace
	agents.Stats
}

func (o *Opener) holdsAgents(path string) bool {
	holds, _ := o.detected.get(path, func() (bool, error) { return !o.KeepsTracesFlat && agents.Detect(path), nil })
	return holds
}

func openAgents(b base) (*agentTrace, error) {
	t := b.settings
	files, _ := b.opener.agentTraces.get(traceKey{t.Trace, t.TraceUnit}, func() (*agentFiles, error) {
		return b.opener.readAgents(t.Trace, t.TraceUnit), nil
	})
	if files.unreadable != nil {
		return nil, files.unreadable
	}
	a := &agentTrace{base: b, agentFiles: files}
	if err := a.checkSettings(); err != nil {
		return nil, err
	}
	selected, err := a.selection(a.outputs()[0], 0)
	if err != nil {
		return nil, err
	}
	a.quoteUpTo(selected.MaxInput, t.Trace)
	a.tellOfReplay()
	return a, a.checkFit(t.ContextLimit)
}

var concernCodes = map[agents.Concern]analysis.Code{
	agents.IgnoredInput:   analysis.IgnoredInput,
	agents.AmbiguousInput: analysis.AmbiguousInput,
	agents.IgnoredSetting: analysis.IgnoredSetting,
}

func (o *Opener) readAgents(path string, unit scenario.TimeUnit) *agentFiles {
	whole, err := agents.Load(agents.Options{Path: path, Unit: time.Duration(unit)})
	if err != nil {
		return &agentFiles{unreadable: err}
	}
	for _, note := range whole.Notes {
		if code, isWarning := concernCodes[note.Concern]; isWarning {
			o.Warnf(code, "%s", note.Text)
		} else {
			o.Printf("%s", note.Text)
		}
	}
	return &agentFiles{whole: whole}
}

func (a *agentTrace) checkSettings() error {
	hasMessages := anyRequest(a.whole, func(r *agents.Request) bool {
		return r.Literal != nil && len(r.Literal.Messages) > 0
	})
	if hasMessages && !a.settings.Route.TakesMessages {
		return exit.Errorf(exit.BadInput, "%s has requests with messages, which --api %s cannot send; use --api chat",
			a.whole.Path, a.settings.Route.Name)
	}
	hasFields := anyRequest(a.whole, func(r *agents.Request) bool {
		return r.Literal != nil && len(r.Literal.Body) > 0
	})
	if hasFields && a.settings.Route.FromChat != nil {
		return exit.Errorf(exit.BadInput, "%s has tools or other fields of the chat route, which a trace "+
			"cannot send with --api %s; use --api chat", a.whole.Path, a.settings.Route.Name)
	}
	return nil
}

// anyRequest calls a function on a trace's requests until it returns true.
func anyRequest(trace *agents.Trace, holds func(*agents.Request) bool) bool {
	for _, task := range trace.Tasks {
		for _, s := range task.Streams {
			for i := range s.Requests {
				if holds(&s.Requests[i]) {
					return true
				}
			}
		}
	}
	return false
}

var overlongChoices = map[scenario.Overlong]agents.Overlong{
	scenario.Refuse: agents.Refuse,
	scenario.Skip:   agents.Skip,
	scenario.Clip:   agents.Clip,
}

// selection returns the part of the trace that is replayed at an output length.
func (a *agentTrace) selection(output string, contextLimit int) (agentSelection, error) {
	_, tokens := parseLengths(output).Bounds()
	asked := agents.Selection{
		From:     a.settings.TraceWindow.From,
		To:       a.settings.TraceWindow.To,
		Context:  contextLimit,
		Overlong: overlongChoices[a.settings.Overlong],
		Output:   tokens,
	}
	return a.selections.get(asked, func() (agentSelection, error) {
		trace, stats, err := a.whole.Select(asked)
		return agentSelection{trace, stats}, exit.With(exit.BadInput, err)
	})
}

func (a *agentTrace) Traffic(int) load.Traffic {
	if a.whole.IsScheduled {
		return load.Traffic{}
	}
	selected, _ := a.selection(a.outputs()[0], 0) // opening has made it
	return load.Traffic{Together: selected.Tasks}
}

func (a *agentTrace) Resolved() (r scenario.Resolved) {
	r.SetDigest("trace", a.whole.Digest)
	a.resolveText(&r)
	return r
}

func (a *agentTrace) Cuts(contextLimit int) bool {
	for _, output := range a.outputs() {
		selected, err := a.selection(output, contextLimit)
		if a.settings.Overlong != scenario.Refuse && (err != nil || selected.Overlong > 0) {
			return true
		}
	}
	return false
}

// refusal returns why the trace cannot be replayed within a context, or nil.
func (a *agentTrace) refusal(contextLimit int) error {
	for _, output := range a.outputs() {
		selected, err := a.selection(output, contextLimit)
		if err != nil {
			return err
		}
		if selected.Refusal != nil {
			return exit.With(exit.BadInput, selected.Refusal)
		}
	}
	return nil
}

// Learn saves what a loop of agents sends in the long run, so that each level can be held against that.
func (a *agentTrace) Learn(ctx context.Context, server Server, found *rundir.Target) error {
	if err := a.base.Learn(ctx, server, found); err != nil || found.Agents != nil || !a.settings.Has("concurrency") {
		return err
	}
	selected, err := a.selection(a.outputs()[0], found.ContextLimit())
	if err != nil {
		return err
	}
	p := a.playback(selected.trace)
	p.LeastOutput = found.LeastOutput()
	found.Agents = p.Profile()
	if len(a.settings.Output) > 0 {
		found.Agents.Output = 0
	}
	return nil
}

// Prepare finds the requests that do not fit.
func (a *agentTrace) Prepare(found *rundir.Target) error {
	if err := a.base.Prepare(found); err != nil {
		return err
	}
	if err := a.refusal(a.contextLimit); err != nil {
		return err
	}
	for _, output := range a.outputs() {
		selected, _ := a.selection(output, a.contextLimit) // refusal has made it
		if selected.Overlong > 0 {
			what := units.Plural(selected.Overlong, "request")
			a.warnOfOverlong(what, output, selected.ShortenedOutputs)
		}
		if selected.Unclipped > 0 {
			a.opener.Warnf(analysis.IgnoredInput, "%s: skipped %s above the context, since history cannot be clipped",
				a.whole.Path, units.Plural(selected.Unclipped, "request"))
		}
	}
	if anyRequest(a.whole, func(r *agents.Request) bool { return r.Output > 0 && r.Output < a.leastOutput }) {
		a.opener.Printf("%s: this server needs replies of at least %d tokens, so shorter ones are raised to that",
			a.whole.Path, a.leastOutput)
	}
	return nil
}

func (a *agentTrace) playback(trace *agents.Trace) *playback.Playback {
	return &playback.Playback{
		Trace:       trace,
		Extra:       a.settings.Extra,
		Speed:       a.settings.Speed,
		MaxThink:    a.settings.MaxThink,
		LeastOutput: a.leastOutput,
	}
}

// Jobs gives the tasks' starts as they were recorded. The load's shape applies the speed to those.
func (a *agentTrace) Jobs(o Order) (Jobs, error) {
	selected, err := a.selection(o.Output, a.contextLimit)
	if err != nil {
		return Jobs{}, err
	}
	p := a.playback(selected.trace)
	p.Prompts = a.prompts(o)
	if o.Concurrency > 0 {
		return Jobs{Measured: p.Loop(o.Concurrency)}, nil
	}
	return Jobs{Measured: p.Once(), Times: p.Starts, Count: selected.Requests}, nil
}
