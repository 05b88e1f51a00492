package analysis

import (
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

// CacheCountsDisagree warns of a server whose replies and whose counters tell of different caches.
const CacheCountsDisagree Code = "cache_counts_disagree"

// judgeWitnesses reports whether the replies' word on the cache stands beside that of the server's counters.
func (p proof) judgeWitnesses() (agree bool) {
	const seen = "the replies reported %d cached tokens and the server's counters %.0f"
	switch {
	case !p.serverCounts || !p.group.complete || p.all.unreported > 0:
		return true
	case p.countersShowMore() && p.expect == scenario.ExpectMiss, p.countersShowFewer() && p.expect == scenario.ExpectHit:
		p.notes.invalidate(CacheUnconfirmed, "nothing confirms --expect-cache %s, since "+seen+
			"; a gateway may rewrite cached_tokens, or the metrics may be another server's",
			p.expect, p.all.cached, p.serverCached)
		return false
	case p.expect == "" && (p.countersShowMore() || p.countersShowFewer()):
		p.notes.warn(CacheCountsDisagree, seen+"; a gateway may rewrite cached_tokens, or the metrics may be "+
			"another server's", p.all.cached, p.serverCached).
			touching(flaw{basis: onCachedCounts, brief: "the server's counters disagree with its replies"})
		return false
	}
	return true
}

// countersShowMore reports whether the counters have hits that our prompts can have had, and the replies none.
func (p proof) countersShowMore() bool {
	server := p.group.server()
	// A preempted request hits the cache when it resumes, and other people's hits are counted too.
	hasOtherCause := server[rundir.Preemptions] > 0 || server[rundir.Requests] > float64(p.all.requests)
	least := max(float64(p.all.cacheable)/10, float64(p.all.leastCacheable)/2)
	return p.all.cacheable > 0 && !hasOtherCause &&
		float64(p.all.cached) <= p.templates && p.serverCached-p.templates > least
}

// countersShowFewer reports whether the replies have hits that counters of every tier, which are up to date, lack.
func (p proof) countersShowFewer() bool {
	server := p.group.server()
	_, countsLocal := server[rundir.LocalTokens]
	_, countsExternal := server[rundir.ExternalTokens]
	requests, countsRequests := server[rundir.Requests]
	prompts, countsPrompts := server[rundir.PromptTokens]
	lags := countsRequests && requests < hitShare*float64(p.all.sent.Requests) ||
		countsPrompts && prompts < hitShare*float64(p.all.sent.PromptTokens-p.all.cached)
	return countsLocal && countsExternal && !lags &&
		float64(p.all.cached) > p.templates && p.serverCached < float64(p.all.cached)/2
}
