package compare

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/support/units"
)

// A gate judges a latency as users felt it, and tables give it as the server served it. This file words the
// gap between the two, so that one figure never has two values without a reason.

// valueInTables returns a clause to end a gate's message with, or "" if the tables show what the gate saw.
func valueInTables(figure *analysis.Figure, l *analysis.Level) string {
	felt, isFelt := figure.Felt(&l.Stats)
	served, isServed := figure.Of(&l.Stats)
	if !isFelt || !isServed || figure.Unit.Format(felt) == figure.Unit.Format(served) {
		return ""
	}
	return describeGap(figure.Unit.Format(served), l)
}

// changeInTables is valueInTables for a gate on a change.
func changeInTables(figure *analysis.Figure, p *Pair) string {
	felt, isFelt := p.change(figure, figure.Felt)
	served, isServed := p.change(figure, figure.Of)
	if !isFelt || !isServed || units.Change(felt.Estimate) == units.Change(served.Estimate) {
		return ""
	}
	return describeGap(units.Change(served.Estimate), p.Base, p.Candidate)
}

func describeGap(shown string, levels ...*analysis.Level) string {
	counted := "send lag"
	if slices.ContainsFunc(levels, func(l *analysis.Level) bool { return l.Requests.Failed > 0 }) {
		counted = "failed requests and any send lag"
	}
	return "; a gate counts " + counted + ", without which it is " + shown
}
