package analysis

import (
	"cmp"
	"math"
	"time"

	"loadgen/internal/collect"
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
	Server collect.Sample `json:"server,omitempty"`
	// Sent is what loadgen sent in all phases, to set beside Server.
	Sent   Totals  `json:"sent"`
	Device *Device `json:"device,omitempty"`
}

// Totals counts the successes of every phase.
type Totals struct {
	Requests     int `json:"requests"`
	PromptTokens int `json:"prompt_tokens"`
	OutputTokens int `json:"output_tokens"`
	// TTFTSeconds is the sum of their TTFTs.
	TTFTSeconds float64 `json:"ttft_seconds"`
}

// Device is what the named block devices read during a level.
type Device struct {
	Names     []string `json:"names"`
	ReadBytes float64  `json:"read_bytes"`
	// ExpectedBytes is the KV of the tokens that came from outside the GPU.
	ExpectedBytes *float64 `json:"expected_bytes"`
	Peak          float64  `json:"peak_bytes_per_s"`
	// Bandwidth is the mean while they were busy.
	Bandwidth *float64 `json:"busy_bytes_per_s"`
}

// A cacheRule tells hits from misses.
type cacheRule struct {
	chunk int
	// template is the most that a prompt with nothing to reuse may find cached.
	template int
}

const (
	hitShare = 0.9
	// smallestBlock stands in for the chunk when a prompt is shorter than one.
	smallestBlock = 16
	// chance is how many leading tokens two new prompts may happen to share.
	chance = 8
)

func (c *Cell) cacheRule() cacheRule {
	return cacheRule{chunk: c.settings.CacheChunk, template: c.found.Vocabulary.Overhead + chance}
}

// cacheable returns how much of a prompt a cache could supply. A server always
// computes the last token itself.
func (rule cacheRule) cacheable(reusable, prompt int) int {
	reusable = max(min(reusable, prompt-1), 0)
	whole := cmp.Or(reusable/rule.chunk*rule.chunk, reusable/smallestBlock*smallestBlock)
	if whole <= rule.template {
		return 0
	}
	return whole
}

// cacheStats holds what the records show of the cache.
type cacheStats struct {
	// Over every phase, as a server's counters are.
	sent         Totals
	all          int // requests, failed or not
	cacheableAll int
	cachedAll    int
	// Among the prompts with anything cacheable: the least of that, all that they
	// could reuse, and the least that one could lack of it and still be a hit.
	leastCacheable, reusableAll int
	leastSlack                  float64
	unreportedInAll             int

	// Over the measured successes.
	reported, unreported          int
	reusing, hits, misses         int
	mayReuse                      int // like reusing, whether or not they report
	unexpected                    int // had more than the template cached, with nothing to reuse
	prompt, reusable              int
	ideal                         bool // every one said what it could reuse
	least, most                   float64
	worstMiss, worstHit, surprise example
}

// An example is one request's evidence.
type example struct {
	id             string
	cached, prompt int
}

func (s *cacheStats) add(r *metrics.Record, rule cacheRule) {
	if s.all++; r.Status != metrics.OK {
		return
	}
	prompt := *cmp.Or(r.PromptTokens, &r.AskedPromptTokens)
	// A literal or verbatim prompt may have been sent before, all of it.
	reusable := *cmp.Or(r.ReusableTokens, &prompt)
	cacheable, cached := rule.cacheable(reusable, prompt), *cmp.Or(r.CachedTokens, new(0))
	first, _ := r.TTFT()
	s.sent.add(Totals{1, prompt, r.OutputTokens, first.Seconds()})
	s.cacheableAll, s.cachedAll = s.cacheableAll+cacheable, s.cachedAll+cached
	if cacheable > 0 {
		s.leastCacheable = min(cmp.Or(s.leastCacheable, cacheable), cacheable)
		slack := float64(reusable) - hitShare*float64(cacheable)
		s.reusableAll, s.leastSlack = s.reusableAll+reusable, min(cmp.Or(s.leastSlack, slack), slack)
	}
	if r.CachedTokens == nil {
		s.unreportedInAll++
	}
	if r.Phase != metrics.Measure {
		return
	}
	s.ideal = r.ReusableTokens != nil && (s.ideal || s.reported+s.unreported == 0)
	s.prompt, s.reusable = s.prompt+prompt, s.reusable+min(reusable, prompt)
	if cacheable > 0 {
		s.mayReuse++
	}
	if r.CachedTokens == nil || prompt == 0 {
		s.unreported++
		return
	}
	s.addReported(example{r.ID, cached, prompt}, cacheable, reusable, rule)
}

func (s *cacheStats) addReported(e example, cacheable, reusable int, rule cacheRule) {
	fraction := float64(e.cached) / float64(e.prompt)
	if s.reported++; s.reported == 1 {
		s.least = fraction
	}
	s.least, s.most = min(s.least, fraction), max(s.most, fraction)
	if e.cached <= rule.template {
		s.misses++
	} else if e.cached > s.worstHit.cached {
		s.worstHit = e
	}
	if reusable == 0 && e.cached > rule.template {
		s.unexpected, s.surprise = s.unexpected+1, e
	}
	if cacheable == 0 {
		return
	}
	if s.reusing++; float64(e.cached) >= hitShare*float64(cacheable) {
		s.hits++
	} else if s.worstMiss.id == "" || e.cached < s.worstMiss.cached {
		s.worstMiss = e
	}
}

func (t *Totals) add(other Totals) {
	t.Requests += other.Requests
	t.PromptTokens += other.PromptTokens
	t.OutputTokens += other.OutputTokens
	t.TTFTSeconds += other.TTFTSeconds
}

func (c *Cell) server() collect.Sample {
	if c.Evidence == nil {
		return nil
	}
	return c.Evidence.Server
}

// expectedBytes returns what the device would have read, had it supplied every
// token that came from outside the GPU.
func (c *Cell) expectedBytes() (bytes float64, known bool) {
	tokens, counted := c.server().External()
	switch {
	case counted:
	case c.cache.unreportedInAll == 0:
		tokens = float64(c.cache.cachedAll)
	default:
		tokens = float64(c.cache.cacheableAll)
	}
	return tokens * c.found.System.KVBytesPerToken, c.found.System.KVBytesPerToken > 0
}

// CacheOf pools the cache evidence of some cells.
func CacheOf(cells []*Cell) (cache Cache) {
	var prompt, reusable int
	var busy time.Duration
	var busyBytes float64
	ideal, counted := true, true
	cache.Server = collect.Sample{}
	for _, c := range cells {
		s := &c.cache
		cache.Reusing, cache.Hits, cache.Misses = cache.Reusing+s.reusing, cache.Hits+s.hits, cache.Misses+s.misses
		prompt, reusable, ideal = prompt+s.prompt, reusable+s.reusable, ideal && (s.ideal || s.prompt == 0)
		if s.reported > 0 {
			cache.LeastFraction = new(min(s.least, *cmp.Or(cache.LeastFraction, new(math.Inf(1)))))
			cache.MostFraction = new(max(s.most, *cmp.Or(cache.MostFraction, new(0.0))))
		}
		cache.Sent.add(s.sent)
		cache.Server.Pool(c.server())
		counted = counted && len(c.server()) > 0
		if c.Evidence == nil || c.Evidence.Device == nil {
			continue
		}
		read := c.Evidence.Device
		d := cmp.Or(cache.Device, &Device{Names: read.Names})
		cache.Device, d.ReadBytes, d.Peak = d, d.ReadBytes+read.ReadBytes, max(d.Peak, read.Peak)
		busy, busyBytes = busy+read.Busy, busyBytes+read.BusyBytes
		d.Bandwidth = ratio(busyBytes, busy.Seconds())
		if bytes, known := c.expectedBytes(); known {
			d.ExpectedBytes = new(bytes + *cmp.Or(d.ExpectedBytes, new(0.0)))
		}
	}
	if ideal {
		cache.IdealRatio = ratio(reusable, prompt)
	}
	if !counted {
		cache.Server = nil // a sum over some repeats would pass for one over all
	}
	return cache
}
