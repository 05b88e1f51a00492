package analysis

import (
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// The warnings about requests that went wrong, and that no figure shows.
const (
	UnmeasuredFailures Code = "unmeasured_failures"
	Resends            Code = "resends"
)

// An unmeasuredAnalyzer counts the failures outside the measured part, and the requests that were sent twice.
type unmeasuredAnalyzer struct {
	noFigures
	failures         []Failure
	requests, resent int
	// fresh counts those that had a new connection from the start, and so could not have been resent.
	fresh int
}

func (a *unmeasuredAnalyzer) add(_ *Group, r *metrics.Record) {
	a.requests++
	switch {
	case r.Resent:
		a.resent++
	case r.Connect > 0:
		a.fresh++
	}
	if r.Phase != metrics.Measure && hasFailed(r) {
		a.failures = addFailure(a.failures, failureOf(r))
	}
}

func (a *unmeasuredAnalyzer) judge(g *Group, n *notes) {
	// If measured requests failed too, their own note tells of it.
	if len(a.failures) > 0 && g.Requests.Failed == 0 {
		n.warn(UnmeasuredFailures, "%s failed in the warm-up or the cooldown, and so in no figure: %s; "+
			"see the server's log", units.Plural(countFailures(a.failures), "request"), describeFailures(a.failures))
	}
	// A server that closes idle connections now and then meets a request at just that moment.
	const byChance = 0.02
	if share := shareOf(a.resent, a.requests); share > byChance && !a.dropsWouldShow(g) {
		n.warn(Resends, "%d of %d requests were sent again, since their connection closed at once; the server may "+
			"have dropped them. With --header 'Connection: close' none is resent", a.resent, a.requests).
			touching(flaw{basis: onOutcomes, bias: flatters, share: share, brief: "drops may have been resent"})
	}
}

// dropsWouldShow reports whether most requests had a new connection, where a drop is a failure, and none failed.
// The resends then came from a server that hangs up after its replies.
func (a *unmeasuredAnalyzer) dropsWouldShow(g *Group) bool {
	noneFailed := g.Requests.Failed == 0 && len(a.failures) == 0
	return noneFailed && 2*a.fresh >= a.requests && a.fresh >= 3*a.resent
}
