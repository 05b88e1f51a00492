package analysis

import (
	"cmp"
	"slices"
	"time"

	"loadgen/pkg/metrics"
)

// maxSpans is how many requests a timeline keeps.
const maxSpans = 64

// A Timeline is the first measured requests of a cell, in the order in which they were due.
type Timeline []Span

// A Span is one request on a timeline. Times count from the run's start.
type Span struct {
	Due, Sent, First, End time.Duration
	Failed                bool
	// Stalls holds the longest few gaps that were far above the request's short ones.
	Stalls []metrics.Window
}

func byDue(a, b Span) int { return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Sent, b.Sent)) }

// add keeps up to twice the spans, since records come in any order. The rest go in trim.
func (t *Timeline) add(r *metrics.Record) {
	if len(*t) >= 2*maxSpans {
		t.trim()
	}
	if len(*t) >= maxSpans && r.Due > slices.MaxFunc(*t, byDue).Due {
		return
	}
	first, hasOutput := r.TTFT()
	if !hasOutput {
		first = r.End
	}
	*t = append(*t, Span{
		Due:    r.Due,
		Sent:   r.Sent,
		First:  r.Sent + first,
		End:    r.Sent + r.End,
		Failed: r.Status != metrics.OK,
		Stalls: stalls(r),
	})
}

func (t *Timeline) trim() {
	slices.SortFunc(*t, byDue)
	*t = (*t)[:min(len(*t), maxSpans)]
}

// stalls returns a request's longest stalls. It joins neighbours, since a long
// prefill stalls several steps in a row.
func stalls(r *metrics.Record) (found []metrics.Window) {
	const kept = 8
	limit, known := stallLimit(r.Chunks)
	if !known {
		return nil
	}
	for i := 1; i < len(r.Chunks); i++ {
		gap := metrics.Window{Start: r.Sent + r.Chunks[i-1], End: r.Sent + r.Chunks[i]}
		last := len(found) - 1
		switch {
		case gap.End-gap.Start <= limit:
		case last >= 0 && found[last].End == gap.Start:
			found[last].End = gap.End
		default:
			found = append(found, gap)
		}
	}
	slices.SortStableFunc(found, func(a, b metrics.Window) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) })
	return slices.Clone(found[:min(len(found), kept)])
}

// stallLimit returns the gap above which a stream counts as stalled: five times
// its short gaps, and at least 5 ms.
func stallLimit(chunks []time.Duration) (time.Duration, bool) {
	var gaps []time.Duration
	for i := 1; i < len(chunks); i++ {
		if gap := chunks[i] - chunks[i-1]; gap >= togetherBelow {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) == 0 {
		return 0, false
	}
	slices.Sort(gaps)
	return max(5*gaps[len(gaps)/20], 5*time.Millisecond), true
}
