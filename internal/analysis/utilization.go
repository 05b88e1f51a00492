package analysis

import (
	"cmp"
	"slices"
	"time"

	"loadgen/internal/analysis/hardware"
	"loadgen/pkg/metrics"
)

// RoughEstimate warns that MFU or MBU rests on something unknown.
const RoughEstimate Code = "rough_estimate"

// A utilizationAnalyzer sums what the server computed inside a group's window.
type utilizationAnalyzer struct {
	noNotes
	work hardware.Work
	// decoding holds when each request was decoding, by endpoint.
	decoding map[int][]metrics.Window
	// unknownHits is set if a prompt that may have been cached was counted as prefilled.
	unknownHits bool
}

// pooledWork is the work of several groups.
type pooledWork struct {
	hardware.Work
	// requestTime sums the time that each request was decoding, and instanceTime the
	// time in which each instance had any such request. Their ratio is the mean batch.
	requestTime, instanceTime time.Duration
	unknownHits               bool
}

func (s *Stats) utilization() hardware.Utilization {
	return valueOr(s.Utilization, hardware.Utilization{})
}

func (a *utilizationAnalyzer) add(g *Group, r *metrics.Record) {
	first, hasOutput := r.TTFT()
	// A timed window counts the work inside it, whichever request it was for.
	if g.found.System.Params == 0 || !hasOutput || !g.timed() && !isSuccess(r) {
		return
	}
	last, _ := r.E2E()
	_, prefillShare := partInside(g, r.Sent, r.Sent+first)
	decode, decodeShare := partInside(g, r.Sent+first, r.Sent+last)
	work := hardware.RequestWorkIn(g.found.System.Window, promptTokens(r), valueOr(r.CachedTokens, 0), r.OutputTokens)
	a.work.Add(work, prefillShare, decodeShare)
	mayBeCached := valueOr(r.ReusableTokens, 1) > 0
	if r.Status == metrics.OK && r.CachedTokens == nil && mayBeCached {
		a.unknownHits = true
	}
	if decodeShare > 0 {
		if a.decoding == nil {
			a.decoding = map[int][]metrics.Window{}
		}
		a.decoding[r.Endpoint] = append(a.decoding[r.Endpoint], decode)
	}
}

// partInside returns the part of a span that lies in the group's window, and its share of the span.
func partInside(g *Group, from, to time.Duration) (metrics.Window, float64) {
	whole := metrics.Window{Start: from, End: max(to, from+1)}
	if !g.timed() {
		return whole, 1
	}
	part := metrics.Window{Start: max(whole.Start, g.window.Start), End: min(whole.End, g.window.End)}
	return part, max(float64(part.End-part.Start), 0) / float64(whole.End-whole.Start)
}

func (a *utilizationAnalyzer) contribute(g *Group, s *Stats) {
	system := g.found.System
	system.GPUs = g.settings.GPUs // a report may have been given another count
	if system.PeakFLOPS+system.PeakBandwidth == 0 {
		return
	}
	pooled := &s.work
	pooled.Add(a.work, 1, 1)
	pooled.unknownHits = pooled.unknownHits || a.unknownHits
	for _, spans := range a.decoding {
		slices.SortFunc(spans, func(a, b metrics.Window) int { return cmp.Compare(a.Start, b.Start) })
		var busyUntil time.Duration
		for _, span := range spans {
			pooled.requestTime += span.End - span.Start
			pooled.instanceTime += max(span.End-max(span.Start, busyUntil), 0)
			busyUntil = max(busyUntil, span.End)
		}
	}
	batch := float64(pooled.requestTime) / float64(max(pooled.instanceTime, 1))
	s.Utilization = hardware.Estimate(system, pooled.Work, s.WindowSeconds, batch)
}

func (*utilizationAnalyzer) judgeLevel(l *Level, n *notes) {
	u := l.Utilization
	caveat := l.Of.Found.System.Caveat
	switch doubt := l.Of.Found.System.Doubt; {
	case u == nil:
	case doubt != "":
		n.warn(RoughEstimate, "MFU and MBU may be far off, since %s", doubt).about(doubt).
			touching(flaw{basis: onModelSizes, brief: "the model's sizes are not understood"})
	case l.work.unknownHits:
		n.warn(RoughEstimate,
			"MFU counts every prompt as prefilled, since the server does not report cached tokens; "+reportCached)
	case max(valueOr(u.MFU, 0), valueOr(u.MBU, 0)) > 1:
		n.warn(RoughEstimate, "MFU or MBU is above 100%%, so an input is wrong or decoding is speculative; "+
			"check --gpus, --gpu and --precision")
	case caveat != "":
		n.warn(RoughEstimate, "in MFU and MBU, %s", caveat).about(caveat)
	}
}
