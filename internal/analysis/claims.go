package analysis

import (
	"fmt"
	"slices"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/pkg/metrics"
)

// ImpossibleHits warns of a server that reports more as cached than it can have had.
const ImpossibleHits Code = "impossible_cache_hits"

// claims holds what a server says was cached, in any phase, against what it had been sent before.
type claims struct {
	// beyondPrompt, onNew and beyondSent each hold the worst request of a kind: with more cached than its
	// prompt, with a new prompt mostly cached, and with more cached than had been sent before.
	beyondPrompt, onNew, beyondSent cacheUse
	// laterTurn holds the later turn with the most cached beyond its last prompt, and
	// longestReply is how much of that the reply in between could explain.
	laterTurn    cacheUse
	longestReply int
	// possible is the most that all requests could have had cached, unless isUnbounded.
	possible    int
	isUnbounded bool
}

// claimSlack is how far, as a share, a claim may exceed what was sent, since lengths are not always exact.
const claimSlack = 0.05

func (u cacheUse) excess() int { return u.cached - u.reusable - int(claimSlack*float64(u.reusable)) }

func keepWorst(worst *cacheUse, use cacheUse) {
	if worst.prompt == 0 || use.excess() > worst.excess() {
		*worst = use
	}
}

func isMostlyCached(r *metrics.Record, found *rundir.Target) bool {
	template := sharedByChance
	if found != nil {
		template += found.Vocabulary.Overhead
	}
	return valueOr(r.CachedTokens, 0) > max(template, (template+promptTokens(r))/2)
}

func (c *claims) add(g *Group, r *metrics.Record) {
	use := cacheUseOf(g, r)
	isLaterTurn := valueOr(r.Turn, 0) > 0
	// The text of a file or of --prompt may share more than loadgen knows of, such as its tools.
	isOurText := r.ReusableTokens != nil && (isLaterTurn || r.AskedPromptTokens > 0)
	c.isUnbounded = c.isUnbounded || !isOurText
	c.possible += use.reusable + templateTokens(g)
	if r.Turn != nil {
		c.possible += r.OutputTokens
		c.longestReply = max(c.longestReply, r.OutputTokens, r.AskedOutputTokens)
	}
	switch {
	case r.PromptTokens != nil && use.cached > use.prompt:
		keepWorst(&c.beyondPrompt, use)
	case !isOurText || g.traits.Recorded:
		// Rows that share a prefix can overtake each other, so only their total is bounded.
	case isLaterTurn:
		keepWorst(&c.laterTurn, use)
	case use.reusable == 0 && isMostlyCached(r, g.found):
		keepWorst(&c.onNew, use)
	case use.reusable > 0 && use.excess() > templateTokens(g):
		keepWorst(&c.beyondSent, use)
	}
}

// exceeds reports whether a total is more than all requests could have had cached.
func (c *claims) exceeds(total float64) bool {
	return !c.isUnbounded && total > (1+claimSlack)*float64(c.possible)
}

// impossibility says what is wrong with the replies' counts, or returns "".
func (c *claims) impossibility(g *Group, total int) string {
	tooMuch := func(use cacheUse) string {
		return fmt.Sprintf("request %s had %d tokens cached, though only %d of it had been sent before",
			use.id, use.cached, use.reusable)
	}
	switch {
	case c.beyondPrompt.prompt > 0:
		use := c.beyondPrompt
		return fmt.Sprintf("request %s had %d tokens cached in a prompt of %d", use.id, use.cached, use.prompt)
	case c.onNew.prompt > 0 || c.claimsOnUnsent(g):
		return "prompts that had never been sent were reported as cached too"
	case c.beyondSent.prompt > 0:
		return tooMuch(c.beyondSent)
	case !c.isUnbounded && c.laterTurn.excess() > c.longestReply+templateTokens(g):
		return tooMuch(c.laterTurn)
	case c.exceeds(float64(total)):
		return fmt.Sprintf("%d tokens were reported as cached, though at most %d had been sent before", total, c.possible)
	}
	return ""
}

// claimsOnUnsent reports whether a probe or the populating requests, all of them new, were reported as cached.
func (*claims) claimsOnUnsent(g *Group) bool {
	onProbe := slices.ContainsFunc(g.found.Servers, func(s rundir.Server) bool { return s.ClaimsNewHits })
	return onProbe || g.stock.claimsNewHits()
}

const disaggregated = "a decode node counts the KV that it is handed, and prefill and decode nodes may add their hits"

// judgeClaims reports whether the server's word on its cache can be taken.
func (p proof) judgeClaims() (isPossible bool) {
	g := p.group
	wrong := p.claims.impossibility(g, p.all.cached)
	// New prompts that hit have a note of their own.
	onlyNewPrompts := p.all.cacheable == 0 && p.claims.beyondPrompt.prompt == 0
	if onlyNewPrompts && (p.measured.unexpected > 0 || p.measured.reported == 0) {
		return true
	}
	isMiscounted := wrong != "" && p.all.cached > 0
	// Counters matter only if the proof rests on them.
	restsOnCounters := p.expect == scenario.ExpectExternal || p.expect == scenario.ExpectDisk || p.all.unreported > 0
	if wrong == "" && restsOnCounters && p.claims.exceeds(p.serverCached) {
		wrong = fmt.Sprintf("the server counted %.0f cached tokens, though at most %d had been sent before",
			p.serverCached, p.claims.possible)
	}
	if wrong == "" {
		return true
	}
	note := p.notes.warn(ImpossibleHits, "%s, so the server's cache counts cannot be trusted; "+disaggregated+
		". Measure at the prefill node, or judge by TTFT", wrong)
	if isMiscounted {
		note.touching(flaw{basis: onCachedCounts, brief: "the server reports hits that it cannot have had"})
	}
	if p.expect != "" {
		p.notes.invalidate(CacheUnconfirmed, "nothing confirms --expect-cache %s, since %s", p.expect, wrong)
	}
	return false
}
