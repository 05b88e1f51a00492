// Package cause says where a measurement's time to the first token went, and what limited it.
//
// A Log holds the requests. With the server's evidence it gives Parts, which divide TTFT, and
// Signs. Diagnose then keeps an account of the time that requests lost against being alone, and
// names the limit that cost the most. Time that it cannot explain counts for Unknown.
package cause

import (
	"slices"
	"time"

	"loadgen/pkg/metrics"
)

// A Log is the requests of one measurement, in all of its phases. The zero Log is empty.
type Log struct {
	requests []*request
	// block holds the latest requests. Few large allocations are quicker to collect than many small ones.
	block []request
	// focus is the time of one stage's requests, or zero for the whole measurement.
	focus metrics.Window
}

// A request is small, and is shared by every list that it is on, since a level may have millions.
type request struct {
	// first and last are when its first and last chunks came. Both are its end if it had none.
	sent, first, last time.Duration
	// queue and prefill are in seconds by the server's own account, or notGiven.
	queue, prefill float32
	// gap is its median gap, lastGap that of its last few, and lag how late it was sent, in seconds.
	gap, lastGap, lag float32
	chunks            int32
	// computed is the prompt's tokens that were not cached. They include perhapsCached,
	// which had been sent before to a server that does not say what it cached.
	prompt, computed, perhapsCached int32
	succeeded, measured             bool
}

const (
	notGiven = -1
	lastGaps = 5
)

// Add takes in one record, and does not keep it.
func (l *Log) Add(r *metrics.Record) {
	added := request{
		sent:      r.Sent,
		first:     r.Sent + r.End,
		last:      r.Sent + r.End,
		queue:     secondsIfGiven(r.ServerQueue),
		prefill:   secondsIfGiven(r.ServerPrefill),
		gap:       medianGap(r.Chunks),
		lastGap:   medianGap(r.Chunks[max(len(r.Chunks)-lastGaps-1, 0):]),
		lag:       float32(r.Lag().Seconds()),
		chunks:    int32(len(r.Chunks)),
		prompt:    int32(r.AskedPromptTokens),
		succeeded: r.Status == metrics.OK && len(r.Chunks) > 0,
	}
	added.measured = added.succeeded && r.Phase == metrics.Measure
	if len(r.Chunks) > 0 {
		added.first = r.Sent + r.Chunks[0]
		added.last = r.Sent + r.Chunks[len(r.Chunks)-1]
	}
	if r.PromptTokens != nil {
		added.prompt = int32(*r.PromptTokens)
	}
	added.computed = added.prompt
	switch {
	case r.CachedTokens != nil:
		added.computed -= min(int32(*r.CachedTokens), added.prompt)
	case r.ReusableTokens != nil:
		added.perhapsCached = min(int32(*r.ReusableTokens), added.prompt)
	}
	l.keep(added)
}

func (l *Log) keep(added request) {
	const largestBlock = 1024
	if len(l.block) == cap(l.block) {
		l.block = make([]request, 0, min(len(l.requests)+1, largestBlock))
	}
	l.block = append(l.block, added)
	l.requests = append(l.requests, &l.block[len(l.block)-1])
}

func secondsIfGiven(d *time.Duration) float32 {
	if d == nil {
		return notGiven
	}
	return float32(d.Seconds())
}

// medianGap looks at a few gaps from all over the reply, which is as good as sorting them all.
func medianGap(chunks []time.Duration) float32 {
	var buffer [15]time.Duration
	all := len(chunks) - 1
	if all < 1 {
		return 0
	}
	picked := buffer[:min(all, len(buffer))]
	for i := range picked {
		at := i * all / len(picked)
		picked[i] = chunks[at+1] - chunks[at]
	}
	slices.Sort(picked)
	return float32(picked[len(picked)/2].Seconds())
}

func (r *request) ttft() float64 { return (r.first - r.sent).Seconds() }

// where returns a new list of the requests that pass a test.
func (l *Log) where(keep func(*request) bool) []*request {
	return slices.DeleteFunc(slices.Clone(l.requests), func(r *request) bool { return !keep(r) })
}

func isMeasured(r *request) bool   { return r.measured }
func hasSucceeded(r *request) bool { return r.succeeded }
func hasOutput(r *request) bool    { return r.chunks > 0 }

// mean returns 0 for no requests.
func mean(requests []*request, of func(*request) float64) float64 {
	sum := 0.0
	for _, r := range requests {
		sum += of(r)
	}
	return share(sum, float64(len(requests)))
}

// share returns a part over its whole, or 0 if there is none.
func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}
