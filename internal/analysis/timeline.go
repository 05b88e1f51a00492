package analysis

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
	// Stalls holds the longest few gaps that were far above the request's short ones.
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

// stalls joins neighbours, since a long prefill stalls several steps in a row.
func stalls(r *metrics.Record) (found []metrics.Window) {
	const kept, factor, shortest = 8, 5, 5 * time.Millisecond
	var gaps []time.Duration
	for i := 1; i < len(r.Chunks); i++ {
		if gap := r.Chunks[i] - r.Chunks[i-1]; gap >= togetherBelow {
			gaps = append(gaps, gap)
		}
	}
	if slices.Sort(gaps); len(gaps) == 0 {
		return nil
	}
	for i := 1; i < len(r.Chunks); i++ {
		gap := metrics.Window{Start: r.Sent + r.Chunks[i-1], End: r.Sent + r.Chunks[i]}
		switch last := len(found) - 1; {
		case gap.End-gap.Start <= max(factor*gaps[len(gaps)/20], shortest):
		case last >= 0 && found[last].End == gap.Start:
			found[last].End = gap.End
		default:
			found = append(found, gap)
		}
	}
	slices.SortStableFunc(found, func(a, b metrics.Window) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) })
	return slices.Clone(found[:min(len(found), kept)])
}
