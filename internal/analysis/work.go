package analysis

import (
	"cmp"
	"slices"
	"time"

	"loadgen/internal/analysis/hardware"
	"loadgen/pkg/metrics"
)

// workStats holds what the server computed inside a cell's window.
type workStats struct {
	hardware.Work
	decoding map[int][]metrics.Window // by endpoint
	// unknownHits is set if a prompt that may have been cached was counted as prefilled.
	unknownHits bool
}

func (s *workStats) add(r *metrics.Record, window metrics.Window) {
	timed := window != metrics.Window{}
	first, ok := r.TTFT()
	if !ok || !timed && (r.Phase != metrics.Measure || r.Status != metrics.OK) {
		return
	}
	last, _ := r.E2E()
	// inside returns the part of a span that is in the window, and its share.
	inside := func(from, to time.Duration) (metrics.Window, float64) {
		part := metrics.Window{Start: r.Sent + from, End: r.Sent + max(to, from+1)}
		if !timed {
			return part, 1
		}
		part = metrics.Window{Start: max(part.Start, window.Start), End: min(part.End, window.End)}
		return part, max(float64(part.End-part.Start), 0) / float64(max(to-from, 1))
	}
	_, prefillShare := inside(0, first)
	decode, decodeShare := inside(first, last)
	prompt := *cmp.Or(r.PromptTokens, &r.AskedPromptTokens)
	s.unknownHits = s.unknownHits || r.Status == metrics.OK && r.CachedTokens == nil && (r.ReusableTokens == nil || *r.ReusableTokens > 0)
	s.Add(hardware.RequestWork(prompt, *cmp.Or(r.CachedTokens, new(0)), r.OutputTokens), prefillShare, decodeShare)
	if decodeShare > 0 {
		if s.decoding == nil {
			s.decoding = map[int][]metrics.Window{}
		}
		s.decoding[r.Endpoint] = append(s.decoding[r.Endpoint], decode)
	}
}

// decodeTime returns the request-time spent decoding, and the instance-time in
// which any request was. Their ratio is the mean batch.
func (s *workStats) decodeTime() (requests, busy time.Duration) {
	for _, spans := range s.decoding {
		slices.SortFunc(spans, func(a, b metrics.Window) int { return cmp.Compare(a.Start, b.Start) })
		var reached time.Duration
		for _, span := range spans {
			requests += span.End - span.Start
			busy += max(span.End-max(span.Start, reached), 0)
			reached = max(reached, span.End)
		}
	}
	return requests, busy
}

func (l *Level) estimateUtilization(d *doubts) {
	var work hardware.Work
	var requests, busy time.Duration
	unknownHits := false
	for _, c := range l.Cells {
		work.Add(c.work.Work, 1, 1)
		r, b := c.work.decodeTime()
		requests, busy, unknownHits = requests+r, busy+b, unknownHits || c.work.unknownHits
	}
	system := l.Of.Found.System
	if system.PeakFLOPS+system.PeakBandwidth == 0 {
		return
	}
	u := system.Estimate(work, l.WindowSeconds, float64(requests)/float64(max(busy, 1)))
	switch l.Utilization = u; {
	case u == nil:
	case unknownHits:
		d.warn(RoughEstimate, "MFU counts every prompt as prefilled, since the server does not report cached tokens; %s", reportCached)
	case max(*cmp.Or(u.MFU, new(0.0)), *cmp.Or(u.MBU, new(0.0))) > 1:
		d.warn(RoughEstimate, "MFU or MBU is above 100%%, so an input is wrong or decoding is speculative; check --gpus, --gpu and --precision")
	case system.Caveat != "":
		d.warn(RoughEstimate, "in MFU and MBU, %s", system.Caveat)
	}
}
