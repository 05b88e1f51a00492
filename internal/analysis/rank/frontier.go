package rank

import (
	"cmp"
	"slices"

	"loadgen/internal/analysis"
)

// A Frontier is the levels of a group that no other beats in both throughput and speed.
type Frontier struct {
	Group int `json:"group"`
	// X and Y name the figures of its points. Y is a throughput.
	X Speed  `json:"x"`
	Y string `json:"y"`
	// Points run from the fastest to the one with the most throughput.
	Points []Point `json:"levels"`

	Throughput *analysis.Figure `json:"-"`
	// Beaten holds the other levels that are beyond doubt.
	Beaten []Point `json:"-"`
}

// A Speed is what a frontier trades throughput against.
type Speed string

// The speeds.
const (
	// TTFT is the median in milliseconds.
	TTFT Speed = "ttft.p50"
	// UserSpeed is the tokens a second that one user sees, which is one over the median TPOT.
	UserSpeed Speed = "user_tokens_per_s"
)

// A Point is a level's place on a frontier's chart.
type Point struct {
	Target   string            `json:"target"`
	Params   map[string]string `json:"params"`
	Index    int               `json:"level"`
	X        float64           `json:"x"`
	Y        float64           `json:"y"`
	MeetsSLO bool              `json:"meets_slo"`

	Level *analysis.Level `json:"-"`
	// latency is the time behind X, of which less is better.
	latency float64
}

func (g *Group) findFrontiers(isPerGPU bool) []*Frontier {
	var levels []*analysis.Level
	for _, sweep := range g.sweeps {
		for _, l := range sweep.Levels {
			// An overloaded level has no speed that it could keep.
			if l.Valid && l.Complete && !l.Saturated() {
				levels = append(levels, l)
			}
		}
	}
	throughput := throughputOf(levels, isPerGPU)
	return []*Frontier{
		newFrontier(g.Index, levels, throughput, TTFT, analysis.TTFTMedian),
		newFrontier(g.Index, levels, throughput, UserSpeed, analysis.TPOTMedian),
	}
}

// throughputOf picks total tokens, unless some level's server does not count its prompts.
func throughputOf(levels []*analysis.Level, isPerGPU bool) *analysis.Figure {
	hasTotals := !slices.ContainsFunc(levels, func(l *analysis.Level) bool { return l.TotalTokensPerSecond == nil })
	switch {
	case hasTotals && isPerGPU:
		return analysis.TotalRatePerGPU
	case hasTotals:
		return analysis.TotalRate
	case isPerGPU:
		return analysis.OutputRatePerGPU
	}
	return analysis.Throughput
}

func newFrontier(group int, levels []*analysis.Level, y *analysis.Figure, x Speed, behindX *analysis.Figure) *Frontier {
	var points []Point
	for _, l := range levels {
		rate, _ := y.Of(&l.Stats)
		ms, _ := behindX.Of(&l.Stats)
		if rate <= 0 || ms <= 0 || l.Doubt(y) != "" || l.Doubt(behindX) != "" {
			continue
		}
		p := Point{
			Target: l.Target, Params: l.Params, Index: l.Index, X: ms, Y: rate, MeetsSLO: l.MeetsSLO(),
			Level: l, latency: ms,
		}
		if x == UserSpeed {
			p.X = 1000 / ms
		}
		points = append(points, p)
	}
	slices.SortStableFunc(points, func(a, b Point) int {
		return cmp.Or(cmp.Compare(a.latency, b.latency), cmp.Compare(b.Y, a.Y))
	})
	f := &Frontier{Group: group, X: x, Y: y.Name, Points: []Point{}, Throughput: y}
	// A level must have more throughput than every faster one. Two that are equal in both beat neither.
	var top Point
	for _, p := range points {
		if p.Y > top.Y || p.Y == top.Y && p.latency == top.latency {
			top = p
			f.Points = append(f.Points, p)
		} else {
			f.Beaten = append(f.Beaten, p)
		}
	}
	return f
}
