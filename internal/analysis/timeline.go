package analysis

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"loadgen/pkg/metrics"
)

// maxSpans is how many requests a timeline keeps.
const maxSpans = 200

// A Timeline is a cell's measured requests or, if they are too many, a sample of them from its start to its end.
// The zero value is ready for use.
type Timeline struct {
	// spans holds the requests that drew the lowest lots, in the order of their lots.
	spans []Span
}

// A Span is one request on a timeline. Times count from the run's start.
type Span struct {
	Due, Sent, First, End time.Duration
	Failed                bool
	// Stalls holds the longest few gaps that were far above the request's short ones.
	Stalls []metrics.Window

	lot uint64
}

// Spans returns the requests in the order in which they were due.
func (t *Timeline) Spans() []Span {
	return slices.SortedFunc(slices.Values(t.spans), func(a, b Span) int {
		return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Sent, b.Sent))
	})
}

// add draws a lot from the request's own times, so that the sample does not depend on the order of the records.
func (t *Timeline) add(r *metrics.Record) {
	lot := rand.NewPCG(uint64(r.Due), uint64(r.Sent)).Uint64()
	place, _ := slices.BinarySearchFunc(t.spans, lot, func(s Span, lot uint64) int { return cmp.Compare(s.lot, lot) })
	if place >= maxSpans {
		return
	}
	first, hasOutput := r.TTFT()
	if !hasOutput {
		first = r.End
	}
	t.spans = slices.Insert(t.spans[:min(len(t.spans), maxSpans-1)], place, Span{
		Due:    r.Due,
		Sent:   r.Sent,
		First:  r.Sent + first,
		End:    r.Sent + r.End,
		Failed: r.Status != metrics.OK,
		Stalls: stalls(r),
		lot:    lot,
	})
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
