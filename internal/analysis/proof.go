package analysis

import (
	"slices"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

// The codes about the cache. The first two make a level invalid, and so does the
// third if a disk read was declared.
const (
	CacheMismatch    Code = "cache_mismatch"
	CacheUnconfirmed Code = "cache_unconfirmed"
	ServedFromMemory Code = "served_from_memory"
	UnexpectedHits   Code = "unexpected_cache_hits"
	LowHits          Code = "low_cache_hits"
	PartialHitCounts Code = "partial_cache_counts"
	CacheInTotalOnly Code = "cache_in_total_only"
	SmallWorkingSet  Code = "small_working_set"
)

const reportCached = "start vLLM with --enable-prompt-tokens-details, or SGLang with --enable-cache-report"

// FailsProof reports whether the evidence did not show that the hits came from where they should have.
func (l *Level) FailsProof() bool {
	return slices.ContainsFunc([]Code{CacheMismatch, CacheUnconfirmed, ServedFromMemory, IdleCounter},
		func(code Code) bool { return hasCode(l.Invalid, code) || hasCode(l.Warnings, code) })
}

// A proof holds one group's evidence against the cache state that was declared.
type proof struct {
	*cacheAnalyzer
	group  *Group
	notes  *notes
	expect scenario.Expect
	// serverCached is the cached tokens that the server counted over all phases, if serverCounts.
	serverCached float64
	serverCounts bool
	// templates is how many cached tokens prove nothing, over all phases.
	templates float64
}

// judge holds the evidence against the declared cache state, or against what the
// workload should have caused if none was declared.
func (a *cacheAnalyzer) judge(g *Group, n *notes) {
	if g.Requests.OK == 0 || g.isProvedInWhole {
		return
	}
	cached, countsCached := g.server().Cached()
	p := proof{
		cacheAnalyzer: a,
		group:         g,
		notes:         n,
		expect:        g.settings.Expect,
		serverCached:  cached,
		serverCounts:  countsCached && !g.lostHits(),
		templates:     float64(a.all.requests * templateTokens(g)),
	}
	if !p.judgeClaims() || !p.judgeWitnesses() {
		return
	}
	if g.settings.ExpectsHits() && p.isPastTheCliff() {
		n.isPastTheCliff = true
		return
	}
	p.noteWarmed()
	switch p.expect {
	case scenario.ExpectMiss:
		p.proveMiss()
		return
	case scenario.ExpectHit:
		p.proveHit()
	case scenario.ExpectExternal, scenario.ExpectDisk:
		if p.proveHit() && g.complete {
			p.proveExternal()
		}
	default:
		p.noteSurprises()
	}
	if g.complete {
		p.judgeDevice()
	}
}

// judgeLevel sees all repeats, of which one may have had only hits and another only misses.
func (*cacheAnalyzer) judgeLevel(l *Level, n *notes) {
	if !l.Of.Settings.IsClass() {
		judgeOpenSize(l, n)
	}
	if reported := l.Cache.reported; reported > 0 && reported < l.Requests.OK {
		n.warn(PartialHitCounts, "the cache hit ratio covers only the %d of %d replies that had cached_tokens; "+
			"older servers leave it out for a miss, which makes the ratio too high", reported, l.Requests.OK).
			touching(flaw{basis: onCachedCounts, brief: "only some replies report their cached tokens"})
	}
}

func (p proof) noteSurprises() {
	m := &p.measured
	switch {
	case len(p.group.classes) > 0 && m.reported > 0:
		// Each class is held against its own prompts.
	case p.group.traits.Recorded && p.all.cacheable > 0:
		// Rows that share a prefix can overtake each other, so no single one has to hit.
		// The report sets the ideal ratio beside the observed one.
	case m.unexpected > 0:
		p.notes.warn(UnexpectedHits, "%d of %d prompts were new and yet hit the cache (one for %d of %d tokens); "+
			"shared tools or a gateway's prefix lower TTFT, or else a decode node counts the KV that it is handed",
			m.unexpected, m.reported, m.lastUnexpected.cached, m.lastUnexpected.prompt).
			touching(flaw{basis: onCachedCounts, bias: flatters, brief: "new prompts were reported as cached"})
	case m.reported == 0 && p.serverCounts && p.all.cacheable == 0 && p.serverCached > p.templates:
		p.notes.warn(UnexpectedHits, "the server counted %.0f cached tokens, though every prompt was new; "+
			"someone else may be using it", p.serverCached)
	case m.reuseUnknown && m.reported > m.misses:
		p.notes.warn(UnexpectedHits, "%d of %d prompts hit the cache because they repeat, which lowers TTFT; "+
			"use --input-tokens for new prompts, or declare --expect-cache hit", m.reported-m.misses, m.reported)
	case p.group.settings.SizesWorkingSet():
		// Its misses are what the run looks for, and its answer speaks of them.
	case !m.reuseUnknown && m.hits < m.reusing:
		p.notes.warn(LowHits, "%d of %d requests missed the cache for tokens that were sent before; "+
			"it may be off or too small. --expect-cache makes this a condition", m.reusing-m.hits, m.reusing)
	}
}

// noteNoEvidence spares a measurement that was cut short, since its counters were never read.
func (p proof) noteNoEvidence() {
	if p.group.complete {
		p.notes.invalidate(CacheUnconfirmed, "nothing confirms --expect-cache %s: %d of %d replies had no "+
			"cached_tokens, and no metric counts cache hits; "+reportCached,
			p.expect, p.measured.unreported, p.group.Requests.OK).about(string(p.expect))
	}
}

func (p proof) noteTotalsOnly() {
	p.notes.warn(CacheInTotalOnly,
		"the cache state is confirmed by the server's totals, not request by request; "+reportCached)
}

func (p proof) proveMiss() {
	remedy := missRemedy(p.group.settings)
	m := &p.measured
	switch {
	case m.misses < m.reported:
		p.notes.invalidate(CacheMismatch, "%d of %d requests hit the cache under --expect-cache miss "+
			"(request %s had %d of %d tokens cached); %s",
			m.reported-m.misses, p.group.Requests.OK, m.biggestHit.id, m.biggestHit.cached, m.biggestHit.prompt, remedy)
	case m.unreported == 0:
	case !p.serverCounts:
		p.noteNoEvidence()
	case p.serverCached > p.templates:
		p.notes.invalidate(CacheMismatch,
			"the server counted %.0f cached tokens under --expect-cache miss; %s", p.serverCached, remedy)
	default:
		p.noteTotalsOnly()
	}
}

// totalRulesOutAMiss reports whether the server's total is every whole chunk
// exactly, or too much for the other prompts to have made up for a single miss,
// even if they were cached to their last token.
func (p proof) totalRulesOutAMiss() bool {
	return p.serverCached == float64(p.all.cacheable) || float64(p.all.reusable)-p.serverCached <= p.all.leastSlack
}

// proveHit reports whether every request that could hit the cache did.
func (p proof) proveHit() bool {
	const remedy = "the cache may be off, too small for the sessions, or cleared by a reset; check --cache-chunk too"
	m := &p.measured
	switch {
	case m.mayReuse == 0:
		p.notes.invalidate(CacheMismatch, "no prompt had a block that was sent before, so none could hit the cache "+
			"as --expect-cache %s declares; add --sessions", p.expect)
	case m.hits < m.reusing:
		p.notes.invalidate(CacheMismatch, "%d of %d requests missed the cache under --expect-cache %s "+
			"(request %s had %d of %d tokens cached); "+remedy,
			m.reusing-m.hits, m.reusing, p.expect, m.worstMiss.id, m.worstMiss.cached, m.worstMiss.prompt)
	case m.reusing == m.mayReuse:
		return true
	case !p.serverCounts:
		p.noteNoEvidence()
	case p.serverCached < hitShare*float64(p.all.owed):
		p.notes.invalidate(CacheMismatch, "the server counted %.0f cached tokens of the %d that --expect-cache %s "+
			"needs; "+remedy, p.serverCached, p.all.owed, p.expect)
	case !p.totalRulesOutAMiss():
		p.notes.invalidate(CacheUnconfirmed, "the server's total of %.0f cached tokens leaves room for a miss, "+
			"so it cannot confirm --expect-cache %s; "+reportCached, p.serverCached, p.expect)
	default:
		p.noteTotalsOnly()
		return true
	}
	return false
}

func (p proof) proveExternal() {
	external, counted := p.group.server().External()
	local := p.group.server()[rundir.LocalTokens]
	// Half of one prompt leaves room for block edges, but not for a request served by the GPU.
	anyFromGPU := local-p.templates > float64(p.all.leastCacheable)/2
	switch {
	case p.group.settings.IsClass():
		p.notes.invalidate(CacheUnconfirmed, "nothing confirms --expect-cache %s: the server counts its hits over all "+
			"classes, and another that reuses text expects something else; expect the same of both, or hit", p.expect)
	case !counted || p.group.lostHits():
		p.notes.invalidate(CacheUnconfirmed, "nothing confirms --expect-cache %s: no metric counts hits from "+
			"outside the GPU; point --metrics-url at vLLM's, SGLang's or LMCache's page", p.expect)
	case external < hitShare*float64(p.all.owed) || anyFromGPU:
		p.notes.invalidate(CacheMismatch, "under --expect-cache %s, %.0f of %d reusable tokens came from an external "+
			"cache and %.0f from the GPU's; add --reset vllm, or start the server without prefix caching",
			p.expect, external, p.all.owed, local)
	}
}
