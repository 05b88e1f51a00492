package run

import (
	"cmp"
	"math"
	"slices"
	"time"

	"loadgen/internal/support/units"
	"loadgen/internal/testkit/oracle"
	"loadgen/pkg/metrics"
)

func (a *audit) checkRates() {
	var requests span
	switch traits := a.level.Load.Shape().Traits; {
	case traits.KeepsSlotsFull && a.drawn != nil:
		requests = a.drawnLoopRate()
	case traits.KeepsSlotsFull:
		requests = a.closedLoopRate()
	case traits.KeepsAgentsAtWork:
		requests = a.agentRate()
	case traits.EvenRate:
		requests = a.openLoopRate()
	default:
		requests = exactly(a.delivered()).within(tolerance, 0)
	}
	var tokens, promptTokens float64
	for _, r := range a.successes {
		tokens += float64(len(r.truth.Tokens))
		promptTokens += float64(r.truth.Kept)
	}
	prompt := exactly(promptTokens/float64(len(a.successes))).within(a.noise(), 0)
	total := exactly((promptTokens+tokens)/float64(len(a.successes))).within(a.noise(), 0)
	length := exactly(tokens/float64(len(a.successes))).within(a.noise(), 0)
	a.expect("requests_per_s", requests)
	a.expect("output_tokens_per_s", requests.times(length))
	inputRate := requests.times(prompt)
	totalRate := requests.times(total)
	if a.level.Load.Shape().KeepsAgentsAtWork {
		// Agents' prompts differ widely, and those that are read in a window are not quite the measured ones.
		read := exactly(a.promptsReadInWindows()).within(tolerance, 0)
		written := requests.times(length)
		inputRate = inputRate.orUpTo(read.low).orUpTo(read.high)
		totalRate = totalRate.orUpTo(read.low + written.low).orUpTo(read.high + written.high)
	}
	a.expect("input_tokens_per_s", inputRate)
	a.expect("total_tokens_per_s", totalRate)
	a.expect("goodput_per_s", requests.times(a.goodShare(a.successes).within(0, 0.05)))
}

// noise is how far, as a share, the mean work of so few requests may be from that of many.
func (a *audit) noise() float64 {
	if !a.varies && a.turns == 1 {
		return 0
	}
	// The turns of one conversation are not independent.
	return 0.5 / math.Sqrt(float64(len(a.successes)/len(a.level.Cells)/a.turns+1))
}

// delivered returns the measured successes a second, from the first send to the last token of each repeat.
func (a *audit) delivered() float64 {
	var seconds float64
	for _, cell := range a.level.Cells {
		first, last := time.Duration(math.MaxInt64), time.Duration(0)
		for _, r := range a.attempts {
			if r.cell != cell {
				continue
			}
			first = min(first, r.Sent)
			last = max(last, r.Sent)
			if len(r.truth.Tokens) > 0 {
				last = max(last, r.Sent+r.e2e())
			}
		}
		seconds += max(last-first, 0).Seconds()
	}
	return float64(len(a.successes)) / seconds
}

// inWindows returns the successes a second that ended in the timed windows, and whether there are any windows.
func (a *audit) inWindows() (rate float64, isTimed bool) {
	var ended float64
	for _, r := range a.all {
		window := r.cell.Window()
		if r.Status == metrics.OK && r.Sent+r.e2e() >= window.Start && r.Sent+r.e2e() < window.End {
			ended++
		}
	}
	return ended / a.level.WindowSeconds, a.level.Of.Settings.Duration > 0
}

// promptsReadInWindows returns the prompt tokens a second whose first reply token was made in a window.
func (a *audit) promptsReadInWindows() (rate float64) {
	var tokens float64
	for _, r := range a.all {
		if len(r.truth.Tokens) == 0 {
			continue
		}
		window := r.cell.Window()
		if at := r.Sent + r.ttft(); at >= window.Start && at < window.End {
			tokens += float64(r.truth.Kept)
		}
	}
	return tokens / a.level.WindowSeconds
}

// conversations returns the work of those that ran to their end, in the order in which they began.
func (a *audit) conversations() (all [][]oracle.Work) {
	type name struct {
		metrics.Cell
		conversation int
	}
	requests := slices.Clone(a.all)
	slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(a.Sent, b.Sent) })
	unfinished := map[name][]oracle.Work{}
	for _, r := range requests {
		// The warm-up may be other work, since it meets a cold cache and reads no session.
		if r.Status != metrics.OK || r.Phase == metrics.Warmup {
			continue
		}
		if r.Conversation == nil {
			all = append(all, []oracle.Work{r.truth.Work})
			continue
		}
		key := name{r.Cell, *r.Conversation}
		unfinished[key] = append(unfinished[key], r.truth.Work)
		if len(unfinished[key]) == r.Turns {
			all = append(all, unfinished[key])
		}
	}
	return all
}

// isInterrupted reports whether the server paused or failed, so that no long run is like this one.
func (a *audit) isInterrupted() bool {
	life := a.faults.Life
	return life == oracle.Pauses || life == oracle.Dies || life == oracle.RefusesSome ||
		life == "" && len(a.successes) < len(a.attempts)
}

// closedLoopRate returns the rate that the same work comes to in a long loop.
func (a *audit) closedLoopRate() span {
	slots := *a.level.Concurrency
	conversations := a.conversations()
	if len(conversations) == 0 {
		return span{0, math.Inf(1)}
	}
	// Slots may fall in step or out of it, alone or in groups, and each is a steady state.
	loop := oracle.Loop{Slots: slots, Think: a.think, Conversations: conversations}
	inStep := a.engine.Steady(loop)
	loop.Stagger = a.conversation(inStep.Latency) / time.Duration(slots)
	// The first conversations may have found the cache cold.
	loop.Conversations = conversations[len(conversations)/2:]
	outOfStep := a.engine.Steady(loop)
	loop.Together = min(a.engine.Batch, (slots+1)/2)
	inGroups := a.engine.Steady(loop)
	truth := exactly(inStep.RequestsPerSecond).orUpTo(outOfStep.RequestsPerSecond).orUpTo(inGroups.RequestsPerSecond)
	if !a.isInterrupted() {
		latency := exactly(units.ToMillis(inStep.Latency)).orUpTo(units.ToMillis(outOfStep.Latency)).
			orUpTo(units.ToMillis(inGroups.Latency))
		if !a.startsCold {
			a.expect("e2e.mean", latency.within(2*tolerance+2*a.noise(), 0))
		}
		// One slot has no ramp, so without a warm-up its cold start is rightly in its rate.
		if a.startsCold && slots == 1 {
			truth = truth.orUpTo(a.delivered())
		}
		return truth.within(tolerance+a.noise(), 0)
	}
	if rate, isTimed := a.inWindows(); isTimed {
		cycle := float64(slots*a.turns*len(a.level.Cells)) / a.level.WindowSeconds
		return exactly(rate).within(tolerance, cycle)
	}
	// A pause may lie in the cycles that the rate is taken from, which are only part of the level.
	return truth.orUpTo(a.delivered()/2).within(tolerance+a.noise(), 0)
}

// openLoopRate returns the asked rate, less the failures. It also checks that overload is marked.
func (a *audit) openLoopRate() span {
	asked := *a.level.Rate
	perRepeat := float64(len(a.attempts)) / float64(len(a.level.Cells))
	// A few requests more or less may fall inside the window's edges.
	edges := float64(a.turns+2) / perRepeat
	if offered := a.level.OfferedRate; offered != nil && *offered < asked*(1-tolerance-edges) {
		a.expectMark("attainment", "less was offered than asked")
	}
	if conversations := a.conversations(); len(conversations) > 0 && len(a.successes) == len(a.attempts) {
		flatOut := oracle.Loop{Slots: min(2*a.engine.Batch, 64), Conversations: conversations}
		capacity := a.engine.Steady(flatOut).RequestsPerSecond
		if asked > 1.5*capacity && perRepeat >= 30 {
			a.expectMark("ttft.p95", "the server cannot sustain the rate")
		}
		if asked > 0.9*capacity && !a.isInterrupted() {
			return exactly(asked).orUpTo(0.8*capacity).within(2*tolerance+edges, 0)
		}
	}
	succeeded := float64(len(a.successes)) / float64(len(a.attempts))
	truth := exactly(asked * succeeded)
	if rate, isTimed := a.inWindows(); isTimed && (succeeded < 1 || a.isInterrupted()) {
		truth = truth.orUpTo(rate)
	} else if succeeded < 1 || a.isInterrupted() {
		truth = truth.orUpTo(a.delivered())
	}
	// Both the arrivals and the completions may be off by the tolerance.
	return truth.within(2*tolerance+edges, 0)
}
