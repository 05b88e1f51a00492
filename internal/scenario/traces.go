package scenario

import "maps"

// Replays are the ways in which a trace can be replayed.
type Replays int

// A flat replay is of unrelated requests. Only agents go with a concurrency.
const (
	OnlyFlat Replays = iota
	OnlyAgents
	FlatOrAgents
)

// KnowTraces gives the input a way to tell how a trace can be replayed. It asks once of each path at most.
func (in *Input) KnowTraces(find func(path string) Replays) {
	known := map[string]Replays{}
	replaysOf := func(path string) Replays {
		if _, isKnown := known[path]; !isKnown {
			known[path] = find(path)
		}
		return known[path]
	}
	mark := func(l layer) {
		if v, isSet := l["trace"]; isSet {
			v.replaysOf = replaysOf
			l["trace"] = v
		}
	}
	mark(in.flags)
	mark(in.file.top)
	for _, own := range in.file.targets {
		mark(own)
	}
}

// stackedUnder is under for the layers that a user writes. A trace of unrelated requests sets the load
// itself, so it and a concurrency are rivals. A saved run has written out whatever they cleared.
func (l layer) stackedUnder(above layer) layer {
	merged := l.under(above)
	isInBoth := merged.has("trace") && merged.has("concurrency") && above.has("trace") != above.has("concurrency")
	if !isInBoth || merged["trace"].fromRun {
		return merged
	}
	if merged.keepsAgentsAtWork(above.has("trace")) {
		return merged.skippingOutgrownTurns(above)
	}
	maps.DeleteFunc(merged, func(name Key, _ value) bool {
		return (name == "trace" || name == "concurrency") && !above.has(name)
	})
	return merged
}

// skippingOutgrownTurns is for a concurrency above rows that can be a flat trace. That pair has always been
// accepted, so histories that outgrow the context are cut off with a warning, unless the user says otherwise.
func (l layer) skippingOutgrownTurns(above layer) layer {
	isChosen := len(above["overlong"].texts) > 0 || l.has("overlong")
	if isChosen || above.has("trace") || l["trace"].replaysOf(l.text("trace")) != FlatOrAgents {
		return l
	}
	return l.with("overlong", value{texts: []string{string(Skip)}, origin: l["concurrency"].origin})
}

// keepsAgentsAtWork reports whether the layer's concurrency counts the agents of its trace.
func (l layer) keepsAgentsAtWork(isTraceAbove bool) bool {
	replaysOf := l["trace"].replaysOf
	if replaysOf == nil {
		return false
	}
	if replays := replaysOf(l.text("trace")); replays != FlatOrAgents {
		return replays == OnlyAgents
	}
	// Rows that can be a flat trace replace the concurrency below them, as they always have. Whether
	// their histories would fit the context as agents is not known until the load has been planned.
	isAskedFor := !isTraceAbove || l.has("max_think") || l.has("search")
	// A limit on the requests in flight is only for a replay on the trace's schedule.
	return isAskedFor && !l.has("max_concurrency")
}
