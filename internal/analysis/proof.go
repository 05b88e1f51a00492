package analysis

import (
	"strings"

	"loadgen/internal/collect"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

const reportCached = "start vLLM with --enable-prompt-tokens-details, or SGLang with --enable-cache-report"

// judgeCache holds the evidence against the declared cache state, or against
// what the workload should have caused if none was declared.
func (c *Cell) judgeCache() {
	if c.Requests.OK == 0 {
		return
	}
	if s := &c.cache; s.reported > 0 && s.unreported > 0 {
		c.doubts.warn(PartialHitCounts, "the cache hit ratio covers only the %d of %d replies that had cached_tokens; older servers leave it out for a miss, which makes the ratio too high",
			s.reported, c.Requests.OK)
	}
	switch expect := c.settings.Expect; expect {
	case "":
		c.noteSurprises()
	case scenario.ExpectMiss:
		c.proveMiss()
	default:
		if c.proveHit() && expect != scenario.ExpectHit && c.Complete {
			c.proveExternal()
		}
	}
	if c.Complete && c.settings.Expect != scenario.ExpectMiss {
		c.judgeDevice()
	}
}

// serverCached returns the cached tokens that the server counted over all phases.
func (c *Cell) serverCached() (tokens float64, known bool) {
	local, hasLocal := c.server()[collect.LocalTokens]
	external, hasExternal := c.server().External()
	return local + external, hasLocal || hasExternal
}

// templates returns the cached tokens that prove nothing.
func (c *Cell) templates() float64 { return float64(c.cache.all * c.cacheRule().template) }

func (c *Cell) noteSurprises() {
	s, d := &c.cache, &c.doubts
	cached, counted := c.serverCached()
	switch {
	case c.load.Mode == scenario.Replay && s.cacheableAll > 0:
		// Rows that share a prefix can overtake each other. The report sets the ideal ratio beside the observed one.
	case s.unexpected > 0:
		d.warn(UnexpectedHits, "%d of %d prompts were new and yet hit the cache (one for %d of %d tokens), which lowers TTFT; a gateway may be adding a shared prefix",
			s.unexpected, s.reported, s.surprise.cached, s.surprise.prompt)
	case s.reported == 0 && counted && s.cacheableAll == 0 && cached > c.templates():
		d.warn(UnexpectedHits, "the server counted %.0f cached tokens, though every prompt was new; someone else may be using it", cached)
	case !s.ideal && s.reported > s.misses:
		d.warn(UnexpectedHits, "%d of %d prompts hit the cache because they repeat, which lowers TTFT; use --input-tokens for new prompts, or declare --expect-cache hit",
			s.reported-s.misses, s.reported)
	case s.ideal && s.hits < s.reusing:
		d.warn(LowHits, "%d of %d requests missed the cache for tokens that were sent before; it may be off or too small. --expect-cache makes this a condition",
			s.reusing-s.hits, s.reusing)
	}
}

func (c *Cell) unconfirmed() {
	if c.Complete {
		c.doubts.refuse(CacheUnconfirmed, "nothing confirms --expect-cache %s: %d of %d replies had no cached_tokens, and no metric counts cache hits; %s",
			c.settings.Expect, c.cache.unreported, c.Requests.OK, reportCached)
	}
}

func (c *Cell) inTotalOnly() {
	c.doubts.warn(CacheInTotalOnly, "the cache state is confirmed by the server's totals, not request by request; %s", reportCached)
}

func (c *Cell) proveMiss() {
	const remedy = "add --reset or a --before-level hook that clears it, or turn caching off"
	s, d := &c.cache, &c.doubts
	cached, counted := c.serverCached()
	switch {
	case s.misses < s.reported:
		d.refuse(CacheMismatch, "%d of %d requests hit the cache under --expect-cache miss (request %s had %d of %d tokens cached); %s",
			s.reported-s.misses, c.Requests.OK, s.worstHit.id, s.worstHit.cached, s.worstHit.prompt, remedy)
	case s.unreported == 0:
	case !counted:
		c.unconfirmed()
	case cached > c.templates():
		d.refuse(CacheMismatch, "the server counted %.0f cached tokens under --expect-cache miss; %s", cached, remedy)
	default:
		c.inTotalOnly()
	}
}

// leavesNoRoom reports whether a total of cached tokens rules out a single
// miss: it is every whole chunk exactly, or too much for the other prompts to
// have made up even if they were cached to their last token.
func (s *cacheStats) leavesNoRoom(cached float64) bool {
	return cached == float64(s.cacheableAll) || float64(s.reusableAll)-cached <= s.leastSlack
}

func (c *Cell) proveHit() bool {
	const remedy = "the cache may be off, too small for the sessions, or cleared by a reset; check --cache-chunk too"
	s, d, expect := &c.cache, &c.doubts, c.settings.Expect
	cached, counted := c.serverCached()
	switch {
	case s.mayReuse == 0:
		d.refuse(CacheMismatch, "no prompt had a block that was sent before, so none could hit the cache as --expect-cache %s declares; add --sessions", expect)
	case s.hits < s.reusing:
		d.refuse(CacheMismatch, "%d of %d requests missed the cache under --expect-cache %s (request %s had %d of %d tokens cached); %s",
			s.reusing-s.hits, s.reusing, expect, s.worstMiss.id, s.worstMiss.cached, s.worstMiss.prompt, remedy)
	case s.reusing == s.mayReuse:
		return true
	case !counted:
		c.unconfirmed()
	case cached < hitShare*float64(s.cacheableAll):
		d.refuse(CacheMismatch, "the server counted %.0f cached tokens of the %d that --expect-cache %s needs; %s", cached, s.cacheableAll, expect, remedy)
	case !s.leavesNoRoom(cached):
		d.refuse(CacheUnconfirmed, "the server's total of %.0f cached tokens leaves room for a miss, so it cannot confirm --expect-cache %s; %s", cached, expect, reportCached)
	default:
		c.inTotalOnly()
		return true
	}
	return false
}

func (c *Cell) proveExternal() {
	s, d, expect := &c.cache, &c.doubts, c.settings.Expect
	external, counted := c.server().External()
	local := c.server()[collect.LocalTokens]
	switch {
	case !counted:
		d.refuse(CacheUnconfirmed, "nothing confirms --expect-cache %s: no metric counts hits from outside the GPU; "+
			"point --metrics-url at vLLM's, SGLang's or LMCache's page", expect)
	// Half of one prompt leaves room for block edges, but not for a request served by the GPU.
	case external < hitShare*float64(s.cacheableAll) || local-c.templates() > float64(s.leastCacheable)/2:
		d.refuse(CacheMismatch, "under --expect-cache %s, %.0f of %d reusable tokens came from an external cache and %.0f from the GPU's; "+
			"add --reset vllm, or start the server without prefix caching", expect, external, s.cacheableAll, local)
	}
}

func (c *Cell) judgeDevice() {
	d, declared := &c.doubts, c.settings.Expect == scenario.ExpectDisk
	if c.Evidence == nil || c.Evidence.Device == nil {
		if declared {
			d.refuse(CacheUnconfirmed, "nothing confirms --expect-cache disk: the device's counters could not be read; check --device and --node-exporter")
		}
		return
	}
	device := c.Evidence.Device
	name := strings.Join(device.Names, "+")
	expected, known := c.expectedBytes()
	note := d.warn
	if declared {
		note = d.refuse
	}
	waited := c.WindowSeconds
	if c.load.Mode == scenario.WaveMode {
		waited = c.TTFT.Max / 1000
	}
	switch local := c.server()[collect.LocalTokens] - c.templates(); {
	case known && device.ReadBytes < hitShare*expected:
		note(ServedFromMemory, "%s read %s of the %s expected: served from memory, not from this device. "+
			"Clear the memory tier and the page cache before each repeat (--reset lmcache=URL,page-cache), or add sessions",
			name, units.Size(device.ReadBytes), units.Size(expected))
	case local > float64(c.cache.cacheableAll)/2 && c.cache.cacheableAll > 0 && !declared:
		d.warn(SmallWorkingSet, "the working set is too small to reach %s: most hits came from the GPU's own cache; raise --sessions or add --reset vllm", name)
	case expected > 0 && device.Busy.Seconds() < waited/4:
		d.warn(SmallWorkingSet, "%s was reading for only %s of the %s that requests waited, so the working set is too small to reach its limit and a faster device would tie; "+
			"use longer sessions or more at once", name, units.Time(device.Busy), units.Millis(1000*waited))
	}
}

// judgeServer reads what the server's counters say of anything but the cache.
func (c *Cell) judgeServer() {
	if c.Evidence == nil {
		return
	}
	d, server := &c.doubts, c.server()
	for _, problem := range c.Evidence.Problems {
		d.warn(EvidenceMissing, "some evidence is missing: %s", problem)
	}
	counted, hasRequests := server[collect.Requests]
	if hasRequests && counted > float64(c.cache.all) {
		d.warn(ForeignTraffic, "the server finished %.0f requests while loadgen sent %d; someone else's traffic is in these figures", counted, c.cache.all)
	}
	// llama.cpp counts tokens but not requests. A request that we stopped has tokens that we never saw.
	tokens := server[collect.OutputTokens]
	if !hasRequests && c.cache.all == c.cache.sent.Requests && !c.TokensEstimated && tokens > float64(c.cache.sent.OutputTokens+c.cache.all) {
		d.warn(ForeignTraffic, "the server generated %.0f tokens while loadgen got %d; someone else's traffic is in these figures", tokens, c.cache.sent.OutputTokens)
	}
	if n := server[collect.Preemptions]; n > 0 {
		d.warn(Preempted, "the server preempted %s: its KV cache was full at this load", units.Plural(int(n), "request"))
	}
}
