package source

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/source/agents"
	"loadgen/internal/source/traffic"
)

// agentKeys ask for agents, so a trace that cannot give them is refused.
var agentKeys = []scenario.Key{"concurrency", "max_think"}

// ReplaysOf tells in which ways a --trace can be replayed. It may read the whole file.
func ReplaysOf(path string) scenario.Replays {
	if !agents.Detect(path) {
		return scenario.OnlyFlat
	}
	if _, err := traffic.OpenTrace(path, 0); err != nil {
		return scenario.OnlyAgents
	}
	if _, err := agents.Load(agents.Options{Path: path}); err != nil {
		return scenario.OnlyFlat
	}
	return scenario.FlatOrAgents
}

// linkedRows replays a trace as agents if it can, and otherwise as unrelated
// requests. Histories grow, so the model's context may be what decides.
type linkedRows struct {
	// Source is agents, until a context has made it give way.
	Source
	agents *agentTrace
	// unopened is what a flat trace starts from.
	unopened base
}

func openLinked(b base) (Source, error) {
	asAgents, err := openAgents(b)
	if slices.ContainsFunc(agentKeys, b.settings.Has) {
		if err != nil {
			return nil, err
		}
		return asAgents, nil
	}
	if err == nil {
		return &linkedRows{Source: asAgents, agents: asAgents, unopened: b}, nil
	}
	if !b.fitsFlat(0) {
		return nil, err
	}
	return openFlatInstead(b, err)
}

// fitsFlat reports whether the trace could be replayed as unrelated requests. A limit of 0 is not known.
func (b *base) fitsFlat(contextLimit int) bool {
	file, err := b.opener.flatTrace(b.settings)
	if err != nil {
		return false
	}
	flat := &trace{base: *b, file: file}
	return contextLimit == 0 || !slices.ContainsFunc(b.outputs(), func(output string) bool {
		stats, err := file.Describe(flat.selection(output, contextLimit))
		return err != nil || stats.Refusal != nil
	})
}

func openFlatInstead(b base, cause error) (Source, error) {
	b.opener.Warnf(analysis.IgnoredInput,
		"the trace's rows are sent as unrelated requests, since they cannot be replayed as agents: %v", cause)
	return openFlat(b)
}

// suit changes to unrelated requests if only those fit the context.
func (l *linkedRows) suit(contextLimit int) error {
	if l.Source != l.agents {
		return nil
	}
	cause := l.agents.refusal(contextLimit)
	if cause == nil || !l.unopened.fitsFlat(contextLimit) {
		return nil
	}
	flat, err := openFlatInstead(l.unopened, cause)
	if err == nil {
		l.Source = flat
	}
	return err
}

// Resolved is saved before the context is known, so it does not follow a change.
func (l *linkedRows) Resolved() scenario.Resolved { return l.agents.Resolved() }

func (l *linkedRows) Describe(contextLimit int) ([]string, error) {
	if err := l.suit(contextLimit); err != nil {
		return nil, err
	}
	return l.Source.Describe(contextLimit)
}

func (l *linkedRows) Cuts(contextLimit int) bool {
	return l.agents.Cuts(contextLimit) || l.agents.refusal(contextLimit) != nil && l.unopened.fitsFlat(contextLimit)
}

func (l *linkedRows) Prepare(found *rundir.Target) error {
	if err := l.suit(found.ContextLimit()); err != nil {
		return err
	}
	return l.Source.Prepare(found)
}
