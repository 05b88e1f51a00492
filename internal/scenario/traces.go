package scenario

import "maps"

// KnowAgentTraces gives the input a way to tell the traces of agents, which go with a concurrency.
func (in *Input) KnowAgentTraces(holdsAgents func(path string) bool) {
	mark := func(l layer) {
		if v, isSet := l["trace"]; isSet {
			v.holdsAgents = holdsAgents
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
	trace := merged["trace"]
	if !isInBoth || trace.fromRun || trace.holdsAgents != nil && trace.holdsAgents(merged.text("trace")) {
		return merged
	}
	maps.DeleteFunc(merged, func(name Key, _ value) bool {
		return (name == "trace" || name == "concurrency") && !above.has(name)
	})
	return merged
}
