package metrics

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"gonum.org/v1/gonum/stat"
)

// A closed loop that is measured by count starts on an idle server and ends in
// a drain, and its warm-up shares the server with its first measured requests.
// No span of it holds exactly the work of the measured requests, so its rates
// come from its steady part instead.
//
// While every slot is refilled, the pattern in which replies end repeats, as a
// rule once every slot has had a turn. From any ending to the same ending of
// the next cycle, the server does one cycle's work: whatever was half done at
// the start is as half done at the end. The rate is a cycle's requests over the
// mean length of all such cycles.

// A loop is what a Tally knows of a closed loop beyond its samples.
type loop struct {
	slots int
	// turns is the most requests that one conversation has had. It stays 1 if the loop isIrregular.
	turns       int
	isIrregular bool
	warmups     int // that succeeded
	hasFailures bool
	// lastDue holds when each shard last refilled a slot.
	lastDue map[int]time.Duration
	// pace is nil until it has been worked out for the records so far.
	pace *pace
}

// A pace is the rate of a closed loop.
type pace struct {
	requestsPerSecond float64
	// tokensPerRequest is the mean length of the replies behind that rate.
	tokensPerRequest float64
	// prompts are those that were read in the same time.
	prompts promptSum
	// steady is false if the loop was too short to show that the rate is its steady one.
	steady bool
	// first and cycle say which cycles it was taken from. Cycle is 0 for the whole level.
	first, cycle int
}

// matches reports whether two rates are the pace's own, to within the noise of any measurement.
func (p *pace) matches(requestsPerSecond, tokensPerSecond float64) bool {
	return apart(requestsPerSecond, p.requestsPerSecond) <= noise &&
		apart(tokensPerSecond, p.requestsPerSecond*p.tokensPerRequest) <= noise
}

// apart returns how far a rate is from another, as a share of that one.
func apart(rate, from float64) float64 { return math.Abs(rate/from - 1) }

const (
	// noise is how far, as a share, any two measurements of a rate differ.
	noise = 0.005
	// agreement is how far, as a share, two rates or two cycles may differ and count as the same.
	agreement = 0.02
	// fewestCycles is how many cycles it takes to see that they agree.
	fewestCycles = 3
	// manyCycles is how many make a window's edges matter little.
	manyCycles = 10
	// longestTrial bounds the search for a cycle shorter than the slots' own.
	longestTrial = 1024
)

// cycle returns the most endings after which their pattern repeats.
func (l *loop) cycle() int { return l.slots * l.turns }

func (l *loop) add(r *Record) {
	l.pace = nil
	l.lastDue[r.Shard] = max(l.lastDue[r.Shard], r.Due)
	if r.Turn != nil && !l.isIrregular {
		l.turns = max(l.turns, *r.Turn+1)
	}
	if r.Status != OK && r.Status != Cancelled {
		l.hasFailures = true
	}
	if r.Phase == Warmup && r.Status == OK {
		l.warmups++
	}
}

// loopPace returns the pace of a closed loop, or nil if the measured span gives the rates.
func (t *Tally) loopPace() *pace {
	l := t.loop
	// One slot has no ramp, no drain and no overlap with its warm-up. All that it
	// can have is conversations, which its span may cut short, or a window's edges.
	if l == nil || l.cycle() == 1 && !t.window.timed() || t.counts.OK == 0 {
		return nil
	}
	if l.pace == nil {
		l.pace = l.measure(newHistory(t))
	}
	if l.slots == 1 && !l.pace.steady && !t.window.timed() {
		return nil
	}
	return l.pace
}

// A part is the endings, from first to last, that a pace is taken from.
type part struct {
	first, last int
	// witness is the last ending that shows the pattern, which may be in the drain.
	witness int
}

func (l *loop) measure(h history) *pace {
	longest := l.cycle()
	last := l.lastUnderFullLoad(h)
	if last < longest {
		return h.overall()
	}
	// The warm-up and each slot's first request are best left out.
	warm := part{first: max(l.warmups, l.slots) - 1, last: last, witness: last}
	if h.queued {
		// Nobody behind a request in a queue changes its time, so the drain shows the pattern too.
		warm.witness = len(h.replies) - 1
	}
	longer := h.reachingBack(warm, longest)
	if warm.last-warm.first < longest {
		return longer
	}
	// A warm-up that ran at another speed must not count, even if the rest is too short to be sure of.
	cycle, repeats := h.period(longest, warm.first, warm.witness)
	if longer.first == warm.first && longer.cycle == cycle {
		return longer // it did not have to reach back
	}
	tolerance := agreement
	if !repeats {
		tolerance = h.blur(warm)
	}
	alone := h.over(warm.first, warm.last, cycle)
	if alone == nil || apart(longer.requestsPerSecond, alone.requestsPerSecond) <= tolerance {
		return longer
	}
	alone.steady = repeats
	return alone
}

// blur returns how far, as a share, the pace of a part may be off because its cycles have no sharp edges.
func (h history) blur(p part) float64 {
	if !h.queued {
		return 2 * agreement
	}
	return 2*agreement + float64(h.largestBurst()-1)/float64(p.last-p.first)
}

// reachingBack returns the pace of a part, with as many earlier endings as it takes to have enough cycles.
func (h history) reachingBack(p part, longest int) *pace {
	whole := h.overall()
	cycle, repeats := h.period(longest, 0, p.witness)
	// Cycles that differ need more of them to average out.
	needed := cycle
	if !repeats {
		needed = fewestCycles * cycle
	}
	first := max(min(p.first, p.last-needed), 0)
	steady := h.over(first, p.last, cycle)
	if steady == nil {
		return whole
	}
	gap := apart(whole.requestsPerSecond, steady.requestsPerSecond)
	// Chunked prefill ends its steps in the middle of prompts, which blurs a cycle's
	// edges by a step. The whole level has no such edges, and a server with a queue
	// works as fast in the ramp and the drain.
	if h.queued && !repeats && gap*float64(p.last-first) <= float64(h.largestBurst()) {
		whole.steady = true
		return whole
	}
	steady.steady = p.witness-cycle+1 >= fewestCycles || gap <= agreement
	return steady
}

// lastUnderFullLoad returns the first ending that left its slot empty.
func (l *loop) lastUnderFullLoad(h history) int {
	lastRefill := slices.Min(slices.Collect(maps.Values(l.lastDue)))
	// Replies that end in one step can all come before the refills that they cause.
	draining := l.slots
	for _, s := range h.others {
		if s.end > lastRefill {
			draining--
		}
	}
	return min(h.endedBy(lastRefill), len(h.replies)-max(draining, 1))
}

// A history is the successes of every phase, in the order in which they ended.
type history struct {
	replies []*sample
	// others holds the requests that failed or were cancelled.
	others []*sample
	// span runs from the first send to the last chunk, failures included.
	span Window
	// queued is set if prefill never ran out of work.
	queued bool
}

func newHistory(t *Tally) history {
	h := history{
		replies: make([]*sample, 0, t.counts.OK+t.loop.warmups),
		span:    Window{Start: math.MaxInt64},
	}
	for s := range t.all() {
		h.span.Start = min(h.span.Start, s.sent)
		h.span.End = max(h.span.End, s.lastChunk())
		if s.ok {
			h.replies = append(h.replies, s)
		} else {
			h.others = append(h.others, s)
		}
	}
	slices.SortFunc(h.replies, func(a, b *sample) int { return cmp.Compare(a.sent, b.sent) })
	h.queued = h.alwaysQueued()
	slices.SortFunc(h.replies, func(a, b *sample) int {
		return cmp.Or(cmp.Compare(a.lastChunk(), b.lastChunk()), cmp.Compare(a.sent, b.sent))
	})
	return h
}

func (h history) end(i int) time.Duration { return h.replies[i].lastChunk() }

// endedBy counts the replies that had ended at the given time.
func (h history) endedBy(t time.Duration) int {
	return sort.Search(len(h.replies), func(i int) bool { return h.end(i) > t })
}

// meanGap is the level's time for each reply.
func (h history) meanGap() time.Duration {
	return (h.span.End - h.span.Start) / time.Duration(len(h.replies))
}

// overall counts all of the work over all of the time.
func (h history) overall() *pace {
	var tokens float64
	var prompts promptSum
	for _, s := range h.replies {
		tokens += float64(s.tokens)
		prompts.add(s.promptTokens, 1)
	}
	requests := float64(len(h.replies))
	elapsed := max(h.span.End-h.span.Start, time.Nanosecond)
	return &pace{requestsPerSecond: requests / elapsed.Seconds(), tokensPerRequest: tokens / requests, prompts: prompts}
}

// alwaysQueued reports whether prefill never ran out of work: from the first
// ending on, each request was sent while another still had long to wait for its
// first token, and little decoding was left after the last first token. The replies
// must still be in the order of sending.
func (h history) alwaysQueued() bool {
	firstEnd := h.span.End
	for _, s := range h.replies {
		firstEnd = min(firstEnd, s.lastChunk())
	}
	margin := h.meanGap() / 2
	var busyUntil time.Duration
	for _, s := range h.replies {
		if s.sent >= firstEnd && s.sent+margin > busyUntil {
			return false
		}
		busyUntil = max(busyUntil, s.firstChunk())
	}
	return float64(h.span.End-busyUntil) <= agreement*float64(h.span.End-h.span.Start)
}

// largestBurst returns the most replies that ended in one step of the server.
func (h history) largestBurst() int {
	together := h.meanGap() / 10
	largest, burst := 1, 1
	for i := 1; i < len(h.replies); i++ {
		if h.end(i)-h.end(i-1) > together {
			burst = 0
		}
		burst++
		largest = max(largest, burst)
	}
	return largest
}

// period returns after how many endings, among those from first to last, their pattern
// repeats best, and whether it does so closely. A server that takes fewer requests at a
// time than there are slots has a cycle of its own, shorter than the longest.
func (h history) period(longest, first, last int) (cycle int, repeats bool) {
	first = max(first, last-4*longest)
	lengths := make([]float64, 0, last-first)
	// spread is the standard deviation of the cycles' lengths over their mean.
	spread := func(cycle int) float64 {
		lengths = lengths[:0]
		for i := first; i+cycle <= last; i++ {
			lengths = append(lengths, (h.end(i+cycle) - h.end(i)).Seconds())
		}
		mean, deviation := stat.PopMeanStdDev(lengths, nil)
		return deviation / mean
	}
	cycle, least := longest, spread(longest)
	if len(lengths) < fewestCycles {
		least = 2 * agreement // too few to agree, but a trial must do well to replace it
	}
	// A trial needs to have been seen from every one of its endings.
	for trial := min(longest-1, (last-first+1)/2, longestTrial); trial >= 1 && least > agreement; trial-- {
		if s := spread(trial); s < least && len(lengths) >= fewestCycles {
			cycle, least = trial, s
		}
	}
	return cycle, least <= agreement
}

// over returns the pace of all cycles between two endings, or nil if they took no time.
func (h history) over(first, last, cycle int) *pace {
	// covering counts the cycles that hold the time from ending i−1 to ending i.
	covering := func(i int) float64 {
		return float64(max(min(i-1, last-cycle)-max(i-cycle, first)+1, 0))
	}
	// covered[i] sums the seconds that the cycles have run by ending i.
	covered := make([]float64, len(h.replies))
	for i := 1; i < len(covered); i++ {
		covered[i] = covered[i-1] + covering(i)*(h.end(i)-h.end(i-1)).Seconds()
	}
	// Each reply's length counts as far as the reply was streamed inside the cycles.
	// Its prompt counts as often as the cycles hold its first chunk.
	var tokens, weights float64
	var prompts promptSum
	for i, s := range h.replies {
		weight := covering(i)
		if streaming := s.e2e - s.ttft; streaming > 0 {
			next := h.endedBy(s.firstChunk())
			before := covered[next] - covering(next)*(h.end(next)-s.firstChunk()).Seconds()
			weight = (covered[i] - before) / streaming.Seconds()
		}
		tokens += weight * float64(s.tokens)
		weights += weight
		prompts.add(s.promptTokens, covering(h.endedBy(s.firstChunk()-1)))
	}
	if covered[last] <= 0 || weights <= 0 {
		return nil
	}
	requests := float64(cycle * (last - first - cycle + 1))
	return &pace{
		requestsPerSecond: requests / covered[last],
		tokensPerRequest:  tokens / weights,
		prompts:           prompts,
		first:             first,
		cycle:             cycle,
	}
}
