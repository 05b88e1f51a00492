package cause

import (
	"cmp"
	"math"
	"slices"
	"time"

	"loadgen/internal/rundir"
)

// Signs are all that a diagnosis rests on. Times are in seconds, and are means over the measured successes.
type Signs struct {
	// Requests counts those. If it is 0, nothing else is set.
	Requests int
	Parts

	// lag is how late a request was sent, and decode the time from its first chunk to its last, in so many gaps.
	lag, decode, gaps float64
	// Gap is a typical gap, which the stalls of a few steps do not move.
	Gap float64
	// fastestStart is the shortest TTFT, and firstStep about what a step took in it, or 0.
	fastestStart, firstStep float64
	// drainGap is the gap at the very end, if few replies were left by then, or 0.
	drainGap float64
	// Streams is the mean number of replies that were being generated, while any was.
	Streams                   float64
	peakStreams, peakInFlight int
	// longestPrompt is the longest prompt's length over the mean.
	longestPrompt float64

	prefillSigns
	gauges
	// preemptions is how many there were, and preempted how many for each request.
	preemptions int
	preempted   float64
	// external is the share of prompt tokens that came from outside the GPU, if knowsExternal is set.
	external      float64
	knowsExternal bool
	// deviceBusy is the time in which the named devices were reading, over the time in which a request
	// awaited its first token, and deviceRate their bytes a second. Both are 0 if the readings are too coarse.
	deviceBusy, deviceRate float64
	// deviceWasIdle is set if they can have been reading for only a small part of that time.
	deviceWasIdle bool
}

// prefillSigns say how much of the server's time went into computing prompts.
type prefillSigns struct {
	// computed is a prompt's tokens that were not cached, and ownPrefill the time that they need.
	computed, ownPrefill float64
	// ofBusy and ofWaiting are the prompts' share of the time in which the server had any
	// request, and of the time in which any awaited its first token.
	ofBusy, ofWaiting float64
	// ofAll is their share of the whole time, idle or not.
	ofAll float64
	// stepsWithPrompts is the share of the busy time in which some prompt was in prefill.
	stepsWithPrompts float64
	// areApart is set if prompts did not slow each other. Their shares are then left at 0.
	areApart bool
	// mayBeLoading is set if these times may be those of loading KV, and not of computing it.
	mayBeLoading bool
	// anyInPrefill is the share of that waiting in which the server says that a prompt was in prefill.
	anyInPrefill float64
}

// Observe sums up a measurement.
func (l *Log) Observe(server Server) Signs {
	measured := l.where(isMeasured)
	if len(measured) == 0 {
		return Signs{}
	}
	fastest := slices.MinFunc(l.where(hasSucceeded), func(a, b *request) int { return cmp.Compare(a.ttft(), b.ttft()) })
	near := l.inFocus()
	streams := occupancyOf(near.requests, streaming)
	waits := occupancyOf(near.requests, awaiting)
	s := Signs{
		Requests:     len(measured),
		Parts:        l.parts(server),
		lag:          mean(measured, func(r *request) float64 { return float64(r.lag) }),
		decode:       mean(measured, func(r *request) float64 { return (r.last - r.first).Seconds() }),
		gaps:         mean(measured, func(r *request) float64 { return float64(r.chunks - 1) }),
		Gap:          typicalGap(measured),
		fastestStart: fastest.ttft(),
		Streams:      share(streams.sum, streams.covered),
		peakStreams:  streams.peak,
		gauges:       readGauges(l.sampledInFocus(server), streams.peak),
		preemptions:  int(server.totals()[rundir.Preemptions]),
	}
	s.longestPrompt = longestOverMean(measured)
	s.drainGap = drainGap(l.where(hasOutput), s.Streams)
	s.preempted = share(float64(s.preemptions), float64(len(near.requests)))
	s.external, s.knowsExternal = l.externalShare(server)
	if server.Evidence != nil && server.Evidence.Device != nil {
		device := server.Evidence.Device
		busy := min(share(device.Busy.Seconds(), occupancyOf(l.requests, awaiting).covered), 1)
		s.deviceWasIdle = device.Busy > 0 && busy < 0.3 && !server.DeviceMayLag
		if !server.DeviceIsCoarse {
			s.deviceBusy = busy
			s.deviceRate = share(device.BusyBytes, device.Busy.Seconds())
		}
	}
	l.observePrefill(&s, server, waits)
	own := share(s.ownPrefill, s.computed) * float64(fastest.computed)
	inSameStep := l.where(func(r *request) bool { return (r.first - fastest.first).Abs().Seconds() <= s.Gap/2 })
	if own <= s.fastestStart/2 && len(inSameStep) == 1 {
		s.firstStep = s.fastestStart - own
	}
	return s
}

func streaming(r *request) (from, to time.Duration) { return r.first, r.last }
func awaiting(r *request) (from, to time.Duration)  { return r.sent, r.first }

func longestOverMean(requests []*request) float64 {
	longest := slices.MaxFunc(requests, func(a, b *request) int { return cmp.Compare(a.prompt, b.prompt) })
	return share(float64(longest.prompt), mean(requests, func(r *request) float64 { return float64(r.prompt) }))
}

func typicalGap(requests []*request) float64 {
	var gaps []float32
	for _, r := range requests {
		if r.chunks > 1 {
			gaps = append(gaps, r.gap)
		}
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return float64(gaps[len(gaps)/2])
}

func drainGap(answered []*request, streams float64) float64 {
	final := slices.MaxFunc(answered, func(a, b *request) int { return cmp.Compare(a.last, b.last) })
	since := final.last - lastGaps*time.Duration(float64(final.lastGap)*float64(time.Second))
	left := slices.DeleteFunc(answered, func(r *request) bool { return r.last < since })
	if final.chunks <= lastGaps || 4*float64(len(left)) > streams {
		return 0
	}
	return float64(final.lastGap)
}

func (l *Log) observePrefill(s *Signs, server Server, waits occupancy) {
	finished := l.where(hasSucceeded)
	computed := computedTokens(finished, server)
	perToken := secondsPerToken(fastestBurst(finished, computed), finished)
	if server.ColdPrefill > 0 {
		// A token at the end of a long prompt costs up to twice the prompt's mean.
		perToken = min(perToken, 2*server.ColdPrefill)
	}
	s.computed = mean(l.where(isMeasured), computed)
	s.ownPrefill = perToken * s.computed
	// Requests that were stopped came without their counts, so they pass for average ones.
	near := l.inFocus()
	all := perToken * mean(finished, computed) * float64(len(near.where(hasOutput)))
	busy := occupancyOf(near.requests, func(r *request) (from, to time.Duration) { return r.sent, r.last })
	s.peakInFlight = busy.peak
	s.ofBusy = min(share(all, busy.covered), 1)
	s.ofWaiting = min(share(all, waits.covered), 1)
	s.ofAll = min(share(all, busy.span), 1)
	s.stepsWithPrompts = s.ofBusy

	isCold := func(r *request) bool { return 2*computed(r) > float64(r.prompt) }
	knowsSpeed := server.ColdPrefill > 0 || slices.ContainsFunc(finished, isCold)
	s.mayBeLoading = !knowsSpeed && (s.external > 0.1 || !s.knowsExternal)

	if s.Prefill == nil {
		return
	}
	inPrefill := occupancyOf(near.where(hasOutput), func(r *request) (from, to time.Duration) {
		seconds := float64(r.prefill)
		if r.prefill == notGiven {
			seconds = *s.Prefill
		}
		return max(r.first-time.Duration(seconds*float64(time.Second)), r.sent), r.first
	})
	s.anyInPrefill = share(inPrefill.covered, waits.covered)
	s.stepsWithPrompts = share(inPrefill.covered, busy.covered)
	if s.neverSlowAnything(finished, share(inPrefill.sum, inPrefill.covered)/float64(server.Engines)) {
		s.prefillSigns = prefillSigns{computed: s.computed, ownPrefill: min(*s.Prefill, s.fastestStart), areApart: true}
	}
}

// neverSlowAnything reports whether prompts overlapped, and yet held up neither each other nor
// any stream. Then they share no resource that they could use up.
func (s *Signs) neverSlowAnything(finished []*request, overlap float64) bool {
	const smallestChunk = 256
	least := s.fastestStart
	for _, r := range finished {
		if r.prefill != notGiven {
			least = min(least, float64(r.prefill))
		}
	}
	stepWithPrompt := share(least, s.computed) * min(s.computed, smallestChunk)
	neverStall := s.gaps > 0 && s.Gap < stepWithPrompt && s.decode <= s.gaps*s.Gap+least/4
	return overlap >= 1.05 && *s.Prefill <= 1.25*least && neverStall && !areInOneStep(finished)
}

// areInOneStep reports whether the first prompt to be answered shared its step, and so was not alone either.
func areInOneStep(finished []*request) bool {
	const together = 50 * time.Microsecond
	earliest := slices.MinFunc(finished, func(a, b *request) int { return cmp.Compare(a.first, b.first) })
	return len(slices.DeleteFunc(finished, func(r *request) bool { return r.first > earliest.first+together })) > 1
}

// computedTokens returns a function that gives the tokens which the server computed of a prompt.
// Where the request does not say, its counters do, and else it is taken to have cached what it could.
func computedTokens(finished []*request, server Server) func(*request) float64 {
	hitRatio := 1.0
	totals := server.totals()
	if local, counted := totals[rundir.LocalTokens]; counted {
		external, _ := totals.External()
		perhaps := mean(finished, func(r *request) float64 { return float64(r.perhapsCached) })
		hitRatio = min(share(local+external, perhaps*float64(len(finished))), 1)
	}
	return func(r *request) float64 { return float64(r.computed) - hitRatio*float64(r.perhapsCached) }
}

// secondsPerToken takes a step's own time out of a burst that is too small to dwarf it. The
// shortest gap stands for that time, unless it is so long that it may have held a prompt too.
func secondsPerToken(b burst, finished []*request) float64 {
	const fillsAStep = 1024
	step := math.Inf(1)
	for _, r := range finished {
		if r.chunks > 1 {
			step = min(step, float64(r.gap), float64(r.lastGap))
		}
	}
	switch {
	case b.tokens >= fillsAStep || math.IsInf(step, 1):
		step = 0
	case step >= 0.9*b.seconds:
		step = b.seconds * max(1-2*b.tokens/fillsAStep, 0)
	}
	return share(b.seconds-step, b.tokens)
}
