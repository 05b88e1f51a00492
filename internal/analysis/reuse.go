package analysis

import (
	"time"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// Reuse is how much of their contexts a level's conversations found in the cache.
type Reuse struct {
	// OfIdeal is the tokens that were cached over those that an unlimited cache would have supplied.
	OfIdeal *float64 `json:"hits_of_ideal"`
	// ByIdle has an entry for each range of idle time, from the shortest.
	ByIdle [len(idleRanges)]IdleBin `json:"by_idle"`

	all reuseSum
}

// An IdleBin is the measured successes whose contexts had lain unused for about as long.
type IdleBin struct {
	// From and To are in seconds. To is nil for the last bin.
	From     float64  `json:"from_s"`
	To       *float64 `json:"to_s"`
	Requests int      `json:"requests"`
	OfIdeal  *float64 `json:"hits_of_ideal"`
	MeanTTFT *float64 `json:"mean_ttft_ms"`

	sum reuseSum
}

// An idleRange lasts until the next one begins. Its name is for programs, and its label for people.
type idleRange struct {
	from        time.Duration
	name, label string
}

// idleRanges are the same for every run, so that runs can be compared.
var idleRanges = [...]idleRange{
	{0, "under_1s", "<1s"},
	{time.Second, "1s_to_5s", "1-5s"},
	{5 * time.Second, "5s_to_15s", "5-15s"},
	{15 * time.Second, "15s_to_60s", "15-60s"},
	{time.Minute, "1m_to_5m", "1-5m"},
	{5 * time.Minute, "over_5m", ">5m"},
}

// IdleLabels names the bins of Reuse.ByIdle.
func IdleLabels() (labels []string) {
	for _, r := range idleRanges {
		labels = append(labels, r.label)
	}
	return labels
}

// The figures of reuse. IdleHits has one for each bin of Reuse.ByIdle.
var (
	IdealHits = &Figure{
		Name: "ideal_hit_ratio", Alias: "cache.ideal_hit_ratio", Label: "ideal hits", Unit: Share,
		HigherIsBetter: true, In: Exports, basis: onPromptCounts,
		value: func(s *Stats) *float64 { return s.Cache.IdealRatio },
	}
	HitsOfIdeal = reuseFigure("hits_of_ideal", "hits of the ideal", func(r *Reuse) *float64 { return r.OfIdeal })
	IdleHits    = idleFigures()
)

func idleFigures() (all []*Figure) {
	for i, r := range idleRanges {
		f := reuseFigure("hits_idle_"+r.name, "hits after "+r.label+" idle",
			func(r *Reuse) *float64 { return r.ByIdle[i].OfIdeal })
		f.Echoes = HitsOfIdeal
		all = append(all, f)
	}
	return all
}

func reuseFigure(name, label string, of func(*Reuse) *float64) *Figure {
	return &Figure{
		Name: name, Label: label, Unit: Share, HigherIsBetter: true,
		In: Comparisons | Trends | Exports, basis: onCachedCounts,
		value: func(s *Stats) *float64 {
			if s.Reuse == nil {
				return nil
			}
			return of(s.Reuse)
		},
	}
}

// A reuseSum covers some requests that had something to reuse.
type reuseSum struct {
	requests int
	ttft     time.Duration
	// cacheable and cached cover those that reported their cached tokens.
	cacheable, cached int
}

func (s *reuseSum) merge(other reuseSum) {
	s.requests += other.requests
	s.ttft += other.ttft
	s.cacheable += other.cacheable
	s.cached += other.cached
}

// A reuseAnalyzer sums the cache's hits in conversations, by the idle time before each request.
type reuseAnalyzer struct {
	noNotes
	all    reuseSum
	byIdle [len(idleRanges)]reuseSum
}

func (a *reuseAnalyzer) add(g *Group, r *metrics.Record) {
	if !isSuccess(r) || r.Conversation == nil || r.ReusableTokens == nil {
		return
	}
	use := cacheUseOf(g, r)
	if use.cacheable == 0 {
		return
	}
	own := reuseSum{requests: 1}
	own.ttft, _ = r.TTFT()
	if r.CachedTokens != nil {
		own.cacheable = use.cacheable
		// A server may keep the last reply too, or blocks smaller than a chunk. That makes up for no miss.
		own.cached = min(use.cached, use.cacheable)
	}
	a.all.merge(own)
	if r.Idle == nil {
		return
	}
	bin := len(idleRanges) - 1
	for bin > 0 && *r.Idle < idleRanges[bin].from {
		bin--
	}
	a.byIdle[bin].merge(own)
}

func (a *reuseAnalyzer) contribute(_ *Group, s *Stats) {
	if a.all.requests == 0 {
		return
	}
	if s.Reuse == nil {
		s.Reuse = new(Reuse)
	}
	s.Reuse.all.merge(a.all)
	for i, sum := range a.byIdle {
		s.Reuse.ByIdle[i].sum.merge(sum)
	}
}

// finish works out the figures once every group has contributed.
func (r *Reuse) finish() {
	if r == nil {
		return
	}
	r.OfIdeal = ratio(r.all.cached, r.all.cacheable)
	for i := range r.ByIdle {
		bin := &r.ByIdle[i]
		bin.From = idleRanges[i].from.Seconds()
		if i+1 < len(idleRanges) {
			bin.To = new(idleRanges[i+1].from.Seconds())
		}
		bin.Requests = bin.sum.requests
		bin.OfIdeal = ratio(bin.sum.cached, bin.sum.cacheable)
		bin.MeanTTFT = ratio(units.ToMillis(bin.sum.ttft), bin.sum.requests)
	}
}
