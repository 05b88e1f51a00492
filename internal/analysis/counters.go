package analysis

import (
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// The warnings from the server's own counters.
const (
	EvidenceMissing Code = "evidence_missing"
	ForeignTraffic  Code = "foreign_traffic"
	Preempted       Code = "preemptions"
	MaybeSameServer Code = "maybe_same_server"
	UnknownMetrics  Code = "unknown_metrics"
)

// lost reports whether a page has any of some metrics, and could not give its total.
func (c *conditions) lost(some ...rundir.Metric) bool {
	return c.evidence != nil && slices.ContainsFunc(some, func(m rundir.Metric) bool {
		return slices.Contains(c.evidence.Lost, m)
	})
}

// lostHits reports whether the counts of cache hits that are left may be only some of them.
func (c *conditions) lostHits() bool {
	if c.lost(rundir.LocalTokens, rundir.ExternalTokens, rundir.CachedTokens) {
		return true
	}
	// LMCache's own counts matter only where the engine has none.
	return c.server().ExternalAccount() != rundir.ExternalTokens && c.lost(rundir.LMCacheHit, rundir.InProcessHit)
}

// A counterAnalyzer reads what the server's counters say of anything but the
// cache. They cover every phase, so it counts every phase too.
type counterAnalyzer struct {
	noFigures
	requests, successes int
	// outputTokens is of the successes.
	outputTokens int
}

func (a *counterAnalyzer) add(_ *Group, r *metrics.Record) {
	a.requests++
	if r.Status == metrics.OK {
		a.successes++
		a.outputTokens += r.OutputTokens
	}
}

func (a *counterAnalyzer) judge(g *Group, n *notes) {
	if g.startsBusy {
		n.warn(ForeignTraffic, "the server may still have been at work on requests that the level before gave up on, "+
			"after the longest wait for them; restart it in --before-level, or use --stop-saturated").
			touching(flaw{basis: onLoad, bias: harms, brief: "the server had the last level's requests too"})
	}
	if !g.complete || g.evidence == nil {
		return
	}
	for _, problem := range g.evidence.Problems {
		n.warn(EvidenceMissing, "some evidence is missing: %s", problem).about(problem)
	}
	if pages := g.evidence.MaybeSame; len(pages) > 0 {
		n.warn(MaybeSameServer, "the metrics of %s count alike, and were all added up; if they show one server, "+
			"its counters are too high, so name only one of them", strings.Join(pages, " and ")).
			about(strings.Join(pages, " "))
	}
	a.judgeTraffic(g, n)
	if preempted := g.server()[rundir.Preemptions]; preempted > 0 {
		n.warn(Preempted, "the server preempted %s: its KV cache was full at this load",
			units.Plural(int(preempted), "request"))
	}
}

func (a *counterAnalyzer) judgeTraffic(g *Group, n *notes) {
	const foreign = "; someone else's traffic is in these figures"
	if finished, counted := g.server()[rundir.Requests]; counted {
		if finished > float64(a.requests) {
			n.warn(ForeignTraffic, "the server finished %.0f requests while loadgen sent %d"+foreign,
				finished, a.requests).touching(foreignFlaw(finished, a.requests)...)
		}
		return
	}
	// llama.cpp counts only tokens. Those prove nothing if a request was stopped or
	// failed, since it may have had tokens that we never saw.
	sawEveryToken := a.successes == a.requests && !g.TokensEstimated
	generated := g.server()[rundir.OutputTokens]
	if sawEveryToken && generated > float64(a.outputTokens+a.requests) {
		n.warn(ForeignTraffic, "the server generated %.0f tokens while loadgen got %d"+foreign,
			generated, a.outputTokens).touching(foreignFlaw(generated, a.outputTokens)...)
	}
}

// foreignFlaw returns none if the others' part of the work is as small as a health check's.
func foreignFlaw(all float64, ours int) []flaw {
	if all <= 1.05*float64(ours)+1 {
		return nil
	}
	return []flaw{{basis: onLoad, bias: harms, brief: "the server had other traffic too"}}
}
