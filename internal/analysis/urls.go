package analysis

import (
	"slices"
	"time"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// UnequalURLs warns of a closed loop whose slots have been gathering at its slowest URL.
const UnequalURLs Code = "unequal_urls"

// A urlAnalyzer compares how long the measured requests took at each of a target's URLs.
//
// A closed loop deals its requests out in turn. If one URL has less capacity, the
// slots end up waiting there, and the loop runs faster until they have.
type urlAnalyzer struct {
	noFigures
	byURL map[int]*requestTimes
}

type requestTimes struct {
	requests int
	total    time.Duration
}

func (a *urlAnalyzer) add(g *Group, r *metrics.Record) {
	if len(g.settings.URLs) < 2 || !isAttempt(r) || r.Status != metrics.OK {
		return
	}
	if a.byURL == nil {
		a.byURL = map[int]*requestTimes{}
	}
	if a.byURL[r.Endpoint] == nil {
		a.byURL[r.Endpoint] = new(requestTimes)
	}
	a.byURL[r.Endpoint].requests++
	a.byURL[r.Endpoint].total += r.End
}

func (a *urlAnalyzer) judge(g *Group, n *notes) {
	const fewestRequests = 8
	if !g.traits.KeepsSlotsFull || g.timed() || g.level.Concurrency < 2 {
		return
	}
	var means []float64
	for _, times := range a.byURL {
		if times.requests >= fewestRequests {
			means = append(means, units.ToMillis(times.total)/float64(times.requests))
		}
	}
	if len(means) >= 2 && slices.Max(means) > 2*slices.Min(means) {
		n.warn(UnequalURLs, "requests took %s at one URL and %s at another, so throughput may be too high while "+
			"the slots gather at the slower; use --duration with a long --warmup",
			units.Millis(slices.Max(means)), units.Millis(slices.Min(means))).
			touching(flaw{basis: onWindow, bias: flatters, brief: "the slots were still gathering at the slower URL"})
	}
}
