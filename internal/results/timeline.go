package results

import (
	"cmp"
	"slices"
	"time"

	"loadgen/pkg/metrics"
)

// maxSpans is how many requests of a cell its timeline keeps.
const maxSpans = 64

// A Span is one request on a timeline. Times count from the run's start.
type Span struct {
	Due, Sent, First, End time.Duration
	Failed                bool
	// Stalls holds the longest few gaps that were far above the request's usual one.
	Stalls []metrics.Window
}

func (c *Cell) addSpan(r *metrics.Record) {
	if len(c.Timeline) >= 2*maxSpans {
		c.trimTimeline()
	}
	if len(c.Timeline) >= maxSpans && r.Due > slices.MaxFunc(c.Timeline, byDue).Due {
		return
	}
	s := Span{Due: r.Due, Sent: r.Sent, First: r.Sent + r.End, End: r.Sent + r.End, Failed: r.Status != metrics.OK}
	if first, ok := r.TTFT(); ok {
		s.First = r.Sent + first
	}
	s.Stalls = stalls(r)
	c.Timeline = append(c.Timeline, s)
}

func byDue(a, b Span) int { return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Sent, b.Sent)) }

func (c *Cell) trimTimeline() {
	slices.SortFunc(c.Timeline, byDue)
	c.Timeline = c.Timeline[:min(len(c.Timeline), maxSpans)]
}

func stalls(r *metrics.Record) []metrics.Window {
	const kept, factor, shortest = 6, 5, 5 * time.Millisecond
	var gaps []metrics.Window
	for i := 1; i < len(r.Chunks); i++ {
		gaps = append(gaps, metrics.Window{Start: r.Sent + r.Chunks[i-1], End: r.Sent + r.Chunks[i]})
	}
	length := func(w metrics.Window) time.Duration { return w.End - w.Start }
	slices.SortStableFunc(gaps, func(a, b metrics.Window) int { return cmp.Compare(length(b), length(a)) })
	n := 0
	for n < min(kept, len(gaps)) && length(gaps[n]) > max(factor*length(gaps[len(gaps)/2]), shortest) {
		n++
	}
	return slices.Clone(gaps[:n])
}
