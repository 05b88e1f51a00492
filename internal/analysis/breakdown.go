package analysis

import (
	"time"

	"loadgen/internal/analysis/cause"
	"loadgen/pkg/metrics"
)

// Start is where a level's time to the first token went.
type Start struct {
	// Breakdown is nil if the server said nothing that fits the measured requests.
	Breakdown       *Breakdown   `json:"ttft_breakdown_ms"`
	BreakdownSource cause.Source `json:"ttft_breakdown_source,omitempty"`
	// HitTTFT and MissTTFT are of the requests that Cache counts as hits and as misses.
	HitTTFT  *metrics.Distribution `json:"ttft_hit_ms"`
	MissTTFT *metrics.Distribution `json:"ttft_miss_ms"`

	// signs has an entry for each group with a measured success.
	signs []cause.Signs
	// slowest stands in for them in the diagnosis of a staged level.
	slowest      []slowestStage
	hits, misses []time.Duration
}

// A Breakdown is means that add up to the mean TTFT. A part that is not known is nil, and its time is
// in the others: a KV load in Queue or Prefill, and those two in Other.
type Breakdown struct {
	Queue   *float64 `json:"queue"`
	KVLoad  *float64 `json:"kv_load"`
	Prefill *float64 `json:"prefill"`
	Other   *float64 `json:"other"`
}

// The figures of a Start.
var (
	QueuePart   = partFigure("queue", "queue", func(b *Breakdown) *float64 { return b.Queue })
	KVLoadPart  = partFigure("kv_load", "KV load", func(b *Breakdown) *float64 { return b.KVLoad })
	PrefillPart = partFigure("prefill", "prefill", func(b *Breakdown) *float64 { return b.Prefill })
	OtherPart   = partFigure("other", "other", func(b *Breakdown) *float64 { return b.Other })
	HitTTFT     = splitFigure("hit", func(s *Stats) *metrics.Distribution { return s.HitTTFT })
	MissTTFT    = splitFigure("miss", func(s *Stats) *metrics.Distribution { return s.MissTTFT })
)

func partFigure(name, label string, part func(*Breakdown) *float64) *Figure {
	return &Figure{
		Name: "ttft_" + name + "_ms", Alias: "ttft_breakdown_ms." + name, Label: "TTFT " + label, Unit: Milliseconds,
		In: Exports, basis: onFirstChunk,
		value: func(s *Stats) *float64 {
			if s.Breakdown == nil {
				return nil
			}
			return part(s.Breakdown)
		},
	}
}

func splitFigure(name string, of func(*Stats) *metrics.Distribution) *Figure {
	return &Figure{
		Name: "ttft_" + name + "_p50_ms", Alias: "ttft_" + name + "_ms.p50", Label: "TTFT p50 of a " + name,
		Unit: Milliseconds, In: Exports, basis: onFirstChunk | onCachedCounts,
		value: func(s *Stats) *float64 {
			if of(s) == nil {
				return nil
			}
			return &of(s).P50
		},
	}
}

// A startAnalyzer keeps what package cause needs.
type startAnalyzer struct {
	// log is nil once a complete group has been observed.
	log          *cause.Log
	signs        cause.Signs
	slowest      slowestStage
	hits, misses []time.Duration
}

func (a *startAnalyzer) add(g *Group, r *metrics.Record) {
	if g.isPart || a.log == nil {
		return
	}
	a.log.Add(r)
	if !isSuccess(r) || r.CachedTokens == nil {
		return
	}
	first, _ := r.TTFT()
	switch use := cacheUseOf(g, r); {
	case use.isMiss(templateTokens(g)):
		a.misses = append(a.misses, first)
	case use.isHit():
		a.hits = append(a.hits, first)
	}
}

func (a *startAnalyzer) judge(g *Group, _ *notes) {
	if a.log == nil {
		return
	}
	a.signs = a.log.Observe(serverOf(g))
	if g.traits.Staged {
		a.slowest.Signs, a.slowest.index = a.log.ObserveSlowest(serverOf(g), g.stageWindows())
	}
	if g.complete {
		a.log = nil
	}
}

func serverOf(g *Group) cause.Server {
	server := cause.Server{
		Evidence:    g.evidence,
		Engines:     max(len(g.found.Servers), 1),
		ColdPrefill: g.stock.secondsPerToken,
	}
	device := sightingOf(g)
	server.DeviceIsCoarse = device.isCoarse
	server.DeviceMayLag = !device.isCeiling()
	if g.evidence != nil {
		server.Engines = max(server.Engines, len(g.evidence.Workers))
	}
	server.IsSplit = g.settings.GPUs > server.Engines
	if len(g.found.Servers) > 0 && g.found.Servers[0].GPUsPerEngine > 0 {
		server.IsSplit = g.found.Servers[0].GPUsPerEngine > 1
	}
	for _, s := range g.found.Servers {
		if s.MaxRunning == 0 {
			server.MaxRunning = 0
			break
		}
		server.MaxRunning += s.MaxRunning
	}
	return server
}

func (a *startAnalyzer) contribute(_ *Group, s *Stats) {
	s.hits = append(s.hits, a.hits...)
	s.misses = append(s.misses, a.misses...)
	if a.signs.Requests > 0 {
		s.signs = append(s.signs, a.signs)
	}
	if a.slowest.Requests > 0 {
		s.slowest = append(s.slowest, a.slowest)
	}
}

// finish works out the figures, once every group has contributed.
func (s *Start) finish() {
	s.HitTTFT = metrics.NewDistribution(s.hits)
	s.MissTTFT = metrics.NewDistribution(s.misses)
	s.hits = nil
	s.misses = nil
	b := &Breakdown{
		Queue:   s.meanPart(func(p cause.Parts) *float64 { return p.Queue }),
		KVLoad:  s.meanPart(func(p cause.Parts) *float64 { return p.KVLoad }),
		Prefill: s.meanPart(func(p cause.Parts) *float64 { return p.Prefill }),
	}
	if b.Queue == nil && b.Prefill == nil {
		return
	}
	if b.KVLoad == nil && b.Queue != nil {
		b.Queue = s.meanPart(func(p cause.Parts) *float64 { return new(*p.Queue + valueOr(p.KVLoad, 0)) })
	}
	whole := s.meanPart(func(p cause.Parts) *float64 { return &p.TTFT })
	b.Other = new(max(*whole-valueOr(b.Queue, 0)-valueOr(b.KVLoad, 0)-valueOr(b.Prefill, 0), 0))
	s.Breakdown = b
	s.BreakdownSource = cause.PerRequest
	for _, signs := range s.signs {
		if signs.Source == cause.Counters {
			s.BreakdownSource = cause.Counters
		}
	}
}

// meanPart returns a part's mean in milliseconds, or nil unless every group knows it.
func (s *Start) meanPart(of func(cause.Parts) *float64) *float64 {
	var seconds float64
	var requests int
	for _, signs := range s.signs {
		part := of(signs.Parts)
		if part == nil || signs.IsRough {
			return nil
		}
		seconds += *part * float64(signs.Requests)
		requests += signs.Requests
	}
	return ratio(1000*seconds, requests)
}
