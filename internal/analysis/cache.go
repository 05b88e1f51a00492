package analysis

import (
	"cmp"

	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// Cache is what is known of where a level's prompts came from.
type Cache struct {
	// Of the measured successes with something to reuse, Hits did reuse it. All
	// three are 0 if the server does not report cached tokens.
	Reusing int `json:"requests_with_reusable_tokens"`
	Hits    int `json:"hits"`
	// Misses counts the successes with no more than the chat template cached.
	Misses int `json:"misses"`
	// The least and the greatest cached fraction of one prompt.
	LeastFraction *float64 `json:"min_cached_fraction"`
	MostFraction  *float64 `json:"max_cached_fraction"`
	// IdealRatio is the hit ratio of an unlimited cache.
	IdealRatio *float64 `json:"ideal_hit_ratio"`
	// Server is each counter's change and each gauge's peak, over all phases.
	Server rundir.Sample `json:"server,omitempty"`
	// Sent is what loadgen sent in all phases, to set beside Server.
	Sent   Totals  `json:"sent"`
	Device *Device `json:"device,omitempty"`
	// KVSize is set only for a target with sessions or a device. If rounds differ, it is the last one's.
	KVSize *KVSize `json:"kv_size"`

	promptTokens, reusableTokens int
	// reported counts the measured successes that came with their cached tokens.
	reported int
	// reuseUnknown and serverUnknown are set once any group has lacked them.
	reuseUnknown, serverUnknown bool
	// lost lists the metrics whose totals any group could not know.
	lost []rundir.Metric
}

// Totals counts the successes of every phase.
type Totals struct {
	Requests     int `json:"requests"`
	PromptTokens int `json:"prompt_tokens"`
	OutputTokens int `json:"output_tokens"`
	// TTFTSeconds is the sum of their TTFTs.
	TTFTSeconds float64 `json:"ttft_seconds"`
}

func (t *Totals) add(other Totals) {
	t.Requests += other.Requests
	t.PromptTokens += other.PromptTokens
	t.OutputTokens += other.OutputTokens
	t.TTFTSeconds += other.TTFTSeconds
}

const (
	// hitShare is how much of what a cache could supply it must supply for a hit.
	hitShare = 0.9
	// smallestBlock stands in for the chunk when a prompt is shorter than one.
	smallestBlock = 16
	// sharedByChance is how many leading tokens two new prompts may happen to share.
	sharedByChance = 8
)

// templateTokens returns the most that a prompt with nothing to reuse may find cached.
func templateTokens(g *Group) int { return g.found.Vocabulary.Overhead + sharedByChance }

// promptTokens returns the server's count of a prompt, or else the length asked for.
func promptTokens(r *metrics.Record) int { return valueOr(r.PromptTokens, r.AskedPromptTokens) }

// A cacheUse is one successful request's prompt, in tokens.
type cacheUse struct {
	id     string
	prompt int
	// reusable had been sent before, and cacheable is how much of that a cache could supply.
	reusable, cacheable int
	// owed is how much of that it has to supply. An agent's request may overtake
	// another stream's, so only what its own stream has had answered is owed.
	owed int
	// cached is 0 if the server did not report it.
	cached int
}

func cacheUseOf(g *Group, r *metrics.Record) cacheUse {
	use := cacheUse{id: r.ID, prompt: promptTokens(r), cached: valueOr(r.CachedTokens, 0)}
	// A literal or verbatim prompt may have been sent before, all of it.
	use.reusable = valueOr(r.ReusableTokens, use.prompt)
	use.cacheable = cacheablePart(g, use.reusable, use.prompt)
	use.owed = cacheablePart(g, valueOr(r.HeldTokens, use.reusable), use.prompt)
	return use
}

// cacheablePart returns how many of a prompt's leading tokens a cache could supply.
func cacheablePart(g *Group, leading, prompt int) int {
	// A server always computes the last token itself, and caches only whole chunks.
	most := max(min(leading, prompt-1), 0)
	chunk := g.settings.CacheChunk
	whole := cmp.Or(most/chunk*chunk, most/smallestBlock*smallestBlock)
	if whole <= templateTokens(g) {
		return 0
	}
	return whole
}

func (u cacheUse) isMiss(template int) bool { return u.cached <= template }

func (u cacheUse) isHit() bool {
	return u.owed > 0 && float64(u.cached) >= hitShare*float64(u.owed)
}

// A cacheAnalyzer counts what the records show of the cache. It judges in proof.go.
type cacheAnalyzer struct {
	all      allPhases
	measured measuredUses
	claims   claims
	// sessions holds one use of each session, if the target has a device.
	sessions map[int]cacheUse
}

// allPhases covers every phase, as a server's counters do.
type allPhases struct {
	longestPrompt int
	// requests includes the failures. The other fields cover the successes.
	requests                int
	hasWarmup               bool
	sent                    Totals
	unreported              int
	cacheable, owed, cached int
	// These cover the prompts with anything cacheable: all that they could reuse, the
	// least cacheable in one, and the least that one could lack and still be a hit.
	reusable       int
	leastCacheable int
	leastSlack     float64
}

// measuredUses covers the measured successes.
type measuredUses struct {
	// reported counts those that came with their cached tokens.
	reported, unreported int
	// mayReuse counts those that were owed anything, and reusing those of them that reported.
	mayReuse, reusing int
	hits, misses      int
	// unexpected counts those with nothing to reuse, and yet more than the template cached.
	unexpected int

	promptTokens, reusableTokens int
	// reuseUnknown is set if one did not say how much of it had been sent before.
	reuseUnknown                bool
	leastFraction, mostFraction float64

	// The examples for notes.
	worstMiss, biggestHit, lastUnexpected cacheUse
}

func (a *cacheAnalyzer) add(g *Group, r *metrics.Record) {
	a.all.requests++
	a.all.hasWarmup = a.all.hasWarmup || r.Phase == metrics.Warmup
	a.claims.add(g, r)
	if r.Status != metrics.OK {
		return
	}
	use := cacheUseOf(g, r)
	a.all.add(r, use)
	if r.Session != nil && len(g.settings.Devices) > 0 {
		a.addSession(*r.Session, use)
	}
	if r.Phase == metrics.Measure {
		a.measured.add(r, use, templateTokens(g))
	}
}

// addSession keeps the shortest use, since the later turns of a conversation were not populated.
func (a *cacheAnalyzer) addSession(session int, use cacheUse) {
	if a.sessions == nil {
		a.sessions = map[int]cacheUse{}
	}
	if known, isKnown := a.sessions[session]; !isKnown || use.prompt < known.prompt {
		a.sessions[session] = use
	}
}

func (p *allPhases) add(r *metrics.Record, use cacheUse) {
	first, _ := r.TTFT()
	p.sent.add(Totals{Requests: 1, PromptTokens: use.prompt, OutputTokens: r.OutputTokens, TTFTSeconds: first.Seconds()})
	if r.CachedTokens == nil {
		p.unreported++
	}
	p.cached += use.cached
	p.longestPrompt = max(p.longestPrompt, use.prompt)
	if use.cacheable == 0 {
		return
	}
	slack := float64(use.reusable) - hitShare*float64(use.owed)
	if p.cacheable == 0 {
		p.leastCacheable = use.cacheable
		p.leastSlack = slack
	}
	p.cacheable += use.cacheable
	p.owed += use.owed
	p.reusable += use.reusable
	p.leastCacheable = min(p.leastCacheable, use.cacheable)
	p.leastSlack = min(p.leastSlack, slack)
}

func (m *measuredUses) add(r *metrics.Record, use cacheUse, template int) {
	m.promptTokens += use.prompt
	m.reusableTokens += min(use.reusable, use.prompt)
	if r.ReusableTokens == nil {
		m.reuseUnknown = true
	}
	if use.owed > 0 {
		m.mayReuse++
	}
	if r.CachedTokens == nil || use.prompt == 0 {
		m.unreported++
		return
	}
	m.addReported(use, template)
}

func (m *measuredUses) addReported(use cacheUse, template int) {
	fraction := min(float64(use.cached)/float64(use.prompt), 1)
	if m.reported == 0 {
		m.leastFraction = fraction
	}
	m.reported++
	m.leastFraction = min(m.leastFraction, fraction)
	m.mostFraction = max(m.mostFraction, fraction)
	if use.isMiss(template) {
		m.misses++
	} else if use.cached > m.biggestHit.cached {
		m.biggestHit = use
	}
	if use.reusable == 0 && use.cached > template {
		m.unexpected++
		m.lastUnexpected = use
	}
	if use.owed == 0 {
		return
	}
	m.reusing++
	if use.isHit() {
		m.hits++
	} else if m.worstMiss.prompt == 0 || use.cached < m.worstMiss.cached {
		m.worstMiss = use
	}
}

func (a *cacheAnalyzer) contribute(g *Group, s *Stats) {
	c := &s.Cache
	c.Sent.add(a.all.sent)
	c.addMeasured(&a.measured)
	c.addServer(g.evidence)
	a.contributeDevice(g, c)
}

func (c *Cache) addMeasured(m *measuredUses) {
	c.reported += m.reported
	c.Reusing += m.reusing
	c.Hits += m.hits
	c.Misses += m.misses
	if m.reported > 0 {
		c.LeastFraction = new(min(valueOr(c.LeastFraction, m.leastFraction), m.leastFraction))
		c.MostFraction = higher(c.MostFraction, m.mostFraction)
	}
	c.promptTokens += m.promptTokens
	c.reusableTokens += m.reusableTokens
	if m.reuseUnknown && m.promptTokens > 0 {
		c.reuseUnknown = true
	}
	c.IdealRatio = nil
	if !c.reuseUnknown {
		c.IdealRatio = ratio(c.reusableTokens, c.promptTokens)
	}
}

// addServer drops the counters once a group lacks them, since a sum over some
// repeats would pass for one over all.
func (c *Cache) addServer(e *rundir.Evidence) {
	if e == nil || len(e.Server) == 0 || c.serverUnknown {
		c.serverUnknown = true
		c.Server = nil
		return
	}
	if c.Server == nil {
		c.Server = rundir.Sample{}
	}
	c.Server.Pool(e.Server)
	c.lost = append(c.lost, e.Lost...)
	c.Server.Drop(c.lost)
}
