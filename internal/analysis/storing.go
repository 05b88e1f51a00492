package analysis

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// Storing is what writing its KV adds to the TTFT of a prompt that is computed alone. It sets the requests
// that populated a target against prompts of the same lengths on a target that stores nothing.
type Storing struct {
	// Against names that target.
	Against string `json:"against"`
	// Cold is its median TTFT, and Added and Share are the difference. They may be below zero.
	Cold  float64 `json:"cold_ttft_ms"`
	Added float64 `json:"added_ms"`
	Share float64 `json:"added_share"`
	// IsClear is set if the 95% interval over the requests leaves out zero.
	IsClear bool `json:"significant"`
	// Requests counts those that stored and those that did not.
	Requests [2]int `json:"requests"`
}

// StoringCost is the figure of a Storing. It is the same for all repeats, so it has a value and no change.
var StoringCost = &Figure{
	Name: "storing_added_ms", Alias: "storing.added_ms", Label: "TTFT added by storing", Unit: Milliseconds,
	In: Exports, basis: onFirstChunk,
	value: func(s *Stats) *float64 {
		if s.Storing == nil {
			return nil
		}
		return &s.Storing.Added
	},
}

// A coldStart is a prompt that was computed in full, with nothing else in flight.
type coldStart struct {
	tokens int
	millis float64
}

// mostColdStarts bounds those that are kept of one repeat, or of one length while populating.
const mostColdStarts = 200

// coldStartOf returns false for a request that failed, or that says it was cached.
func coldStartOf(r *metrics.Record) (coldStart, bool) {
	first, _ := r.TTFT()
	isCold := valueOr(r.CachedTokens, 0) <= max(promptTokens(r)/20, smallestBlock)
	isFit := r.Status == metrics.OK && first > 0 && r.AskedPromptTokens > 0
	return coldStart{r.AskedPromptTokens, units.ToMillis(first)}, isCold && isFit
}

// A populatingLog holds the TTFTs of a target's populating requests, by their lengths.
type populatingLog struct {
	millis map[int][]float64
	// sent holds the sessions that the target has been sent.
	sent map[sessionKey]bool
}

// add takes a reply without cached_tokens for a miss only if its session was new to the target.
func (l *populatingLog) add(settings *scenario.Target, r *metrics.Record) {
	if r.Session == nil || settings.PopulateConcurrency > 1 {
		return
	}
	if l.sent == nil {
		l.sent = map[sessionKey]bool{}
		l.millis = map[int][]float64{}
	}
	session := sessionKey{index: *r.Session, tokens: r.AskedPromptTokens}
	isNew := !l.sent[session] && !settings.MayInheritSessions()
	l.sent[session] = true
	start, isCold := coldStartOf(r)
	if isCold && (isNew || r.CachedTokens != nil) && len(l.millis[start.tokens]) < mostColdStarts {
		l.millis[start.tokens] = append(l.millis[start.tokens], start.millis)
	}
}

// A coldAnalyzer keeps the TTFTs of a level that sends one request at a time.
type coldAnalyzer struct {
	noNotes
	starts []coldStart
}

func (a *coldAnalyzer) add(g *Group, r *metrics.Record) {
	if g.level.Concurrency != 1 || isOfAgent(r) || r.Phase != metrics.Measure || len(a.starts) == mostColdStarts {
		return
	}
	if start, isCold := coldStartOf(r); isCold && valueOr(r.Turn, 0) == 0 {
		a.starts = append(a.starts, start)
	}
}

func (a *coldAnalyzer) contribute(_ *Group, s *Stats) { s.alone = append(s.alone, a.starts...) }

// priceStoring gives each level that reads what its target stored the cost of storing it.
func (r *Reader) priceStoring(run *Run) {
	for _, t := range run.Targets {
		stored := r.targets[t.Settings.ID()].stock.populating.millis
		for _, l := range t.Levels {
			if len(stored) == 0 || !l.Reuses() {
				continue
			}
			for _, name := range run.Scenario.Names() {
				other := run.Points(name)[t.Settings.Point.Index]
				if l.Storing == nil && other.storesNothingOf(t) {
					l.Storing = l.storingAgainst(other, stored, r.targets[other.Settings.ID()].stock.populating.millis)
				}
			}
		}
	}
}

// storesNothingOf reports whether a target misses every time, on a server that is not the storing one's.
func (t *Target) storesNothingOf(storing *Target) bool {
	isSameServer := !t.Settings.StartsServer() && slices.EqualFunc(t.Settings.URLs, storing.Settings.URLs,
		func(a, b scenario.Endpoint) bool { return a.String() == b.String() })
	return !isSameServer && t.Model() == storing.Model() && t.Machine("").recomputes
}

// storingAgainst returns nil if the other target computed no prompt of the level's lengths alone,
// or if the two machines were too unlike. Populated has the other's own populating requests.
func (l *Level) storingAgainst(other *Target, stored, populated map[int][]float64) *Storing {
	cold := map[int][]float64{}
	for _, rival := range other.Levels {
		if rival.Input != l.Input {
			continue
		}
		if !haveLikeMachines(l, rival) {
			return nil
		}
		if rival.Valid && rival.Doubt(TTFTMedian) == "" {
			for _, start := range rival.alone {
				cold[start.tokens] = append(cold[start.tokens], start.millis)
			}
		}
	}
	input, err := lengths.Parse(l.Input)
	if err != nil {
		return nil
	}
	least, most := input.Bounds()
	for tokens, millis := range populated {
		if tokens >= least && tokens <= most {
			cold[tokens] = append(cold[tokens], millis...)
		}
	}
	return compareColdStarts(other.String(), stored, cold)
}

// haveLikeMachines reports whether no control is missing, or shows a difference that would swamp the cost of storing.
func haveLikeMachines(storing, other *Level) bool {
	const tolerance = 1.05
	slowerHere, _ := Contest{Winner: other, Loser: storing}.Handicap(TTFTMedian)
	slowerThere, _ := Contest{Winner: storing, Loser: other}.Handicap(TTFTMedian)
	return max(slowerHere, slowerThere) <= tolerance && !storing.lacksControl && !other.lacksControl
}

// compareColdStarts takes each TTFT over the median of the cold ones of its own length, so that lengths may vary.
func compareColdStarts(against string, stored, cold map[int][]float64) *Storing {
	var storedRatios, coldRatios, usual []float64
	for tokens, millis := range cold {
		middle := medianOf(millis)
		for _, ms := range stored[tokens] {
			storedRatios = append(storedRatios, ms/middle)
			usual = append(usual, middle)
		}
		for _, ms := range millis {
			if len(stored[tokens]) > 0 {
				coldRatios = append(coldRatios, ms/middle)
			}
		}
	}
	if len(storedRatios) == 0 {
		return nil
	}
	s := &Storing{
		Against:  against,
		Cold:     medianOf(usual),
		Share:    medianOf(storedRatios) - 1,
		Requests: [2]int{len(storedRatios), len(coldRatios)},
	}
	s.Added = s.Share * s.Cold
	change, _ := metrics.Compare(coldRatios, storedRatios)
	if i := cmp.Or(change.Interval, new(metrics.Interval)); math.Abs(s.Share) > 1e-3 {
		s.IsClear = s.Share > 0 && i.Low > 0 || s.Share < 0 && i.High < 0
	}
	return s
}

// medianOf takes one or more values.
func medianOf(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return stat.Mean(sorted[(len(sorted)-1)/2:len(sorted)/2+1], nil)
}
