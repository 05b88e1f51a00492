package metrics

import (
	"iter"
	"math"
	"time"
)

// A Tally accumulates the records of one cell, in any order. It keeps 56 bytes
// for each request and nothing for each token.
type Tally struct {
	slo    SLO
	window Window
	span   Window // first measured send to last measured chunk
	loop   *loop  // nil unless it is a closed loop
	// whole is the tally that this is a share of, and parts are those that it is the sum of.
	whole *Tally
	parts []*Tally

	samples [][]sample // in blocks, so that growing copies nothing
	gaps    gaps
	// brokenOff counts the measured failures that had begun to stream.
	brokenOff int
	// overdue counts a class's measured requests that had missed the SLO when they were cancelled.
	overdue int

	counts       Counts
	good         int
	goodTokens   int
	clauseMet    []int
	chunks       int
	outputTokens int
	estimated    bool
	promptTokens int
	prompts      int // successes that reported prompt tokens
	cachedTokens int
	cachedOf     int // prompt tokens of the successes that reported cached tokens

	// What arrived inside a timed window, whichever phase asked for it.
	arrivedRequests int
	arrivedTokens   float64
	arrivedPrompts  promptSum
}

// A sample is a request's place in time.
type sample struct {
	sent, end, lag, ttft, e2e time.Duration
	// laterTokens is what TPOT divides by.
	tokens, laterTokens int32
	// promptTokens is 0 if the server did not say.
	promptTokens int32
	ok           bool
	// Only a measured success enters the latencies.
	measuredOK, hasTPOT bool
}

func (s *sample) firstChunk() time.Duration { return s.sent + s.ttft }
func (s *sample) lastChunk() time.Duration  { return s.sent + s.e2e }

// NewTally returns an empty Tally for a cell with the given window.
func NewTally(slo SLO, window Window) *Tally {
	return &Tally{slo: slo, window: window, clauseMet: make([]int, len(slo.clauses))}
}

// NewLoopTally is NewTally for a closed loop with that many slots. Its rates are
// those of the loop's steady part, so it needs the records of every phase.
func NewLoopTally(slo SLO, window Window, slots int) *Tally {
	t := NewTally(slo, window)
	t.loop = &loop{slots: max(slots, 1), turns: 1, lastDue: map[int]time.Duration{}}
	return t
}

// NewIrregularLoopTally is NewLoopTally for conversations whose turns are drawn at random. No pattern
// repeats with the longest of them, so a cycle is one request of each slot.
func NewIrregularLoopTally(slo SLO, window Window, slots int) *Tally {
	t := NewLoopTally(slo, window, slots)
	t.loop.isIrregular = true
	return t
}

// Steady reports false for a closed loop that was too short to show its steady
// rate, or whose timed window holds a tenth more or less than that rate would give.
func (t *Tally) Steady() bool {
	p := t.loopPace()
	if p == nil || !t.window.timed() {
		return p == nil || p.steady
	}
	requests, _, seconds := t.deliveredInWindow()
	isLongEnough := p.steady || requests >= float64(manyCycles*t.loop.cycle())
	return isLongEnough && apart(requests/seconds, p.requestsPerSecond) <= 0.1
}

// Add counts one record, of any phase. It keeps no reference to it.
func (t *Tally) Add(r *Record) { t.AddUnder(t.slo, r) }

// AddUnder is Add for a request that has an SLO of its own. It meets each of the tally's limits
// unless it misses its own limit of that name.
func (t *Tally) AddUnder(slo SLO, r *Record) {
	if r.Phase == Populate {
		return
	}
	first, _ := r.TTFT()
	last, _ := r.E2E()
	s := sample{
		sent:         r.Sent,
		end:          r.Sent + max(r.End-r.Linger(), last),
		lag:          r.Lag(),
		ttft:         first,
		e2e:          last,
		tokens:       int32(r.OutputTokens),
		laterTokens:  int32(r.laterTokens()),
		promptTokens: r.countedPrompt(),
		ok:           r.Status == OK,
	}
	if t.loop != nil {
		t.loop.add(r)
	}
	if t.window.timed() && (r.Status == OK || r.Status == Cancelled) {
		t.addArrivals(r)
	}
	if r.Phase == Measure {
		if t.counts == (Counts{}) || r.Sent < t.span.Start {
			t.span.Start = r.Sent
		}
		t.span.End = max(t.span.End, r.Sent+last)
		switch r.Status {
		case OK:
			t.addSuccess(slo, r, &s)
		case Cancelled:
			t.counts.Cancelled++
			if r.Class != "" && slo.isOverdue(r) {
				t.overdue++
			}
		default:
			t.counts.Failed++
			t.brokenOff += min(len(r.Chunks), 1)
		}
	}
	t.addSample(s)
}

func (t *Tally) addSample(s sample) {
	const blockSize = 4096
	switch n := len(t.samples); {
	case n == 0:
		// The first block grows as needed, so that a small cell stays small.
		t.samples = append(t.samples, nil)
	case len(t.samples[n-1]) >= blockSize:
		t.samples = append(t.samples, make([]sample, 0, blockSize))
	}
	block := &t.samples[len(t.samples)-1]
	*block = append(*block, s)
}

func (t *Tally) addSuccess(slo SLO, r *Record, s *sample) {
	t.counts.OK++
	s.measuredOK = true
	_, s.hasTPOT = r.TPOT()
	for i := 1; i < len(r.Chunks); i++ {
		t.gaps.add(r.Chunks[i] - r.Chunks[i-1])
	}
	good := true
	for i, c := range t.slo.clauses {
		if own := slo.index(c.name); own < 0 || slo.clauses[own].met(r) {
			t.clauseMet[i]++
		} else {
			good = false
		}
	}
	if good {
		t.good++
		t.goodTokens += r.OutputTokens
	}
	t.chunks += len(r.Chunks)
	t.outputTokens += r.OutputTokens
	t.estimated = t.estimated || r.Estimated
	if r.PromptTokens != nil {
		t.prompts++
		t.promptTokens += *r.PromptTokens
		// A count above the prompt's own is no part of it.
		if r.CachedTokens != nil && *r.CachedTokens <= *r.PromptTokens {
			t.cachedTokens += *r.CachedTokens
			t.cachedOf += *r.PromptTokens
		}
	}
}

// addArrivals spreads a request's tokens evenly over its chunks, unless the
// server said what each one held.
func (t *Tally) addArrivals(r *Record) {
	for i, at := range r.Chunks {
		switch {
		case !t.window.holds(r.Sent + at):
		case len(r.ChunkTokens) == len(r.Chunks):
			t.arrivedTokens += float64(r.ChunkTokens[i])
		default:
			t.arrivedTokens += float64(r.OutputTokens) / float64(len(r.Chunks))
		}
	}
	// A prompt has been read when its first chunk arrives.
	if first, ok := r.TTFT(); ok && t.window.holds(r.Sent+first) {
		t.arrivedPrompts.add(r.countedPrompt(), 1)
	}
	if last, ok := r.E2E(); ok && r.Status == OK && t.window.holds(r.Sent+last) {
		t.arrivedRequests++
	}
}

// Window returns the timed window, or else the span of the measured requests.
func (t *Tally) Window() Window {
	if t.window.timed() {
		return t.window
	}
	if t.whole != nil {
		return t.whole.span
	}
	return t.span
}

// delivered returns the requests and output tokens that count towards
// throughput, and the seconds that they took.
func (t *Tally) delivered() (requests, tokens, seconds float64) {
	if t.window.timed() {
		return t.deliveredInWindow()
	}
	requests = float64(t.counts.OK)
	tokens = float64(t.outputTokens)
	seconds = t.span.seconds()
	// The plain figures can be checked by hand, so they stand wherever they are right.
	if p := t.loopPace(); p != nil && !p.matches(requests/seconds, tokens/seconds) {
		return requests, requests * p.tokensPerRequest, requests / p.requestsPerSecond
	}
	return requests, tokens, seconds
}

// deliveredInWindow counts what arrived. But the replies of a closed loop may end in
// step, and then a window's edges decide whether it holds a whole cycle more or less.
func (t *Tally) deliveredInWindow() (requests, tokens, seconds float64) {
	requests = float64(t.arrivedRequests)
	tokens = t.arrivedTokens
	seconds = t.window.seconds()
	p := t.paceOfWindow()
	if p == nil {
		return requests, tokens, seconds
	}
	steadyRequests := p.requestsPerSecond * seconds
	steadyTokens := steadyRequests * p.tokensPerRequest
	if apart(requests, steadyRequests) <= agreement && apart(tokens, steadyTokens) <= agreement {
		return requests, tokens, seconds
	}
	return steadyRequests, steadyTokens, seconds
}

// paceOfWindow returns the steady pace that may stand in for what arrived in a timed window, or nil.
func (t *Tally) paceOfWindow() *pace {
	p := t.loopPace()
	if p == nil || !p.steady || t.loop.hasFailures {
		return nil
	}
	// More than a cycle is no matter of edges. The server has paused, or has stopped.
	expected := p.requestsPerSecond * t.window.seconds()
	slack := min(expected/20, 1)
	if math.Abs(float64(t.arrivedRequests)-expected) > float64(t.loop.cycle())+slack {
		return nil
	}
	return p
}

func (t *Tally) all() iter.Seq[*sample] {
	return func(yield func(*sample) bool) {
		for _, block := range t.samples {
			for i := range block {
				if !yield(&block[i]) {
					return
				}
			}
		}
	}
}

// latencies pools one latency over tallies. With withLag, TTFT and E2E count
// from when the request was due.
func latencies(tallies []*Tally, which latency, withLag bool) population {
	if which == tbt {
		var pooled gaps
		for _, t := range tallies {
			pooled.merge(&t.gaps)
		}
		return pooled.population()
	}
	total := 0
	for _, t := range tallies {
		total += t.counts.OK
	}
	values := make([]time.Duration, 0, total)
	for _, t := range tallies {
		for s := range t.all() {
			if v, ok := s.latency(which, withLag); ok {
				values = append(values, v)
			}
		}
	}
	return exact(values)
}

func (s *sample) latency(which latency, withLag bool) (time.Duration, bool) {
	var waited time.Duration
	if withLag {
		waited = s.lag
	}
	switch which {
	case ttft:
		return s.ttft + waited, s.measuredOK
	case e2e:
		return s.e2e + waited, s.measuredOK
	case tpot:
		return (s.e2e - s.ttft) / time.Duration(max(s.laterTokens, 1)), s.hasTPOT
	default:
		return s.lag, s.measuredOK
	}
}
