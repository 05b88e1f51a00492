package analysis

import (
	"math"
	"time"

	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// pauseBefore returns how long the workload waited before a request. Older runs did not record it.
func pauseBefore(g *Group, r *metrics.Record) time.Duration {
	if r.Idle == nil && valueOr(r.Turn, 0) > 0 && !r.Primer {
		return g.settingsOf(r).ThinkTime.Mean()
	}
	return r.Pause
}

// usualTurns returns the turns of a conversation, or their mean where they are drawn.
func (c *conditions) usualTurns() int {
	if !c.settings.TurnCounts.Varies() {
		return c.settings.Turns
	}
	return int(math.Ceil(c.settings.TurnCounts.Mean()))
}

// A drawAnalyzer asks whether a level whose turns or pauses are drawn at random was long enough
// to hold a fair sample of them.
type drawAnalyzer struct {
	noFigures
	// seen counts the measured requests in each stage of their conversations, and expected is what those
	// conversations have in the long run. The stages are the first turn, and the two halves of the rest.
	seen, expected [3]float64
	// turns sums the turns of the attempts, counted from 0.
	attempts, turns int
	// pauses counts the measured requests that had one. Paused sums those, and busy the time of all the requests.
	pauses       int
	paused, busy time.Duration
	// primed is when the last primer had been read, and due holds when each measured request was due.
	primed time.Duration
	due    []time.Duration
}

func (a *drawAnalyzer) add(g *Group, r *metrics.Record) {
	if g.isTurn || r.Turn == nil || !g.settings.TurnCounts.Varies() && !g.settings.ThinkTime.Varies() {
		return
	}
	if first, isRead := r.TTFT(); r.Primer && isRead {
		a.primed = max(a.primed, r.Sent+first)
	}
	if !isAttempt(r) {
		return
	}
	a.attempts++
	a.turns += *r.Turn
	a.due = append(a.due, r.Due)
	a.busy += r.End
	half := (r.Turns - 1) / 2
	for stage, turns := range []int{1, half, r.Turns - 1 - half} {
		a.expected[stage] += shareOf(turns, r.Turns)
	}
	switch {
	case *r.Turn == 0:
		a.seen[0]++
		return
	case *r.Turn <= half:
		a.seen[1]++
	default:
		a.seen[2]++
	}
	// The pause after a primer is only the rest of one.
	if *r.Turn > r.Skipped {
		a.pauses++
		a.paused += r.Pause
	}
}

func (a *drawAnalyzer) judge(g *Group, n *notes) {
	if !g.complete || g.Requests.OK == 0 || a.attempts == 0 {
		return
	}
	a.judgePrimers(n)
	if g.settings.TurnCounts.Varies() {
		a.judgeStages(n)
		a.judgeContexts(g, n)
	}
	if g.settings.ThinkTime.Varies() && g.traits.KeepsSlotsFull {
		a.judgePauses(g, n)
	}
}

// judgePrimers asks whether measured requests had to wait while the first contexts were being stored.
func (a *drawAnalyzer) judgePrimers(n *notes) {
	behind := 0
	for _, due := range a.due {
		if due < a.primed {
			behind++
		}
	}
	if behind == 0 {
		return
	}
	const brief = "the warm-up ended before the first contexts were stored"
	share := shareOf(behind, a.attempts)
	n.warn(ShortWarmup, "%d of %s were due while the server still read the contexts of the conversations that "+
		"were joined part-way; raise --warmup", behind, units.Plural(a.attempts, "measured request")).
		touching(flaw{basis: onWaits | onStreaming | onWindow, bias: harms, share: share, brief: brief})
}

// judgeStages stands in for the mixAnalyzer's count of each turn, of which there are too many here.
func (a *drawAnalyzer) judgeStages(n *notes) {
	const tolerance = 0.15
	misplaced := 0.0
	for stage := range a.seen {
		misplaced += max(a.seen[stage]-a.expected[stage], 0) / float64(a.attempts)
	}
	if misplaced > tolerance {
		warnOfMisplacedTurns(misplaced, n)
	}
}

// judgeContexts asks whether generated conversations had come as far as they have in the long run.
// The few longest are much of the load, and a short level may have none of them, or little else.
func (a *drawAnalyzer) judgeContexts(g *Group, n *notes) {
	const tolerance = 0.2
	input, inputErr := lengths.Parse(g.level.Input)
	output, outputErr := lengths.Parse(g.level.Output)
	if inputErr != nil || outputErr != nil || g.traits.Simultaneous || hasCode(n.warnings, UnevenMix) {
		return
	}
	first := input.Mean()
	growth := g.settings.TurnTokens.Mean() + output.Mean()
	fitting := math.Inf(1)
	if limit := g.found.ContextLimit(); limit > 0 {
		fitting = 1 + max(float64(limit)-first, 0)/growth
	}
	var requests, turns float64
	for _, count := range lengths.Typical(g.settings.TurnCounts.Quantile) {
		length := min(float64(count), fitting)
		requests += length
		turns += length * (length - 1) / 2
	}
	seen, usual := shareOf(a.turns, a.attempts), turns/requests
	size := (first + seen*growth) / (first + usual*growth)
	if math.Abs(size-1) <= tolerance {
		return
	}
	n.warn(UnevenMix, "the measured requests were at a mean turn of %s, where --turns makes %s in the long run, so "+
		"their prompts were about %s as long; raise --duration or --requests",
		units.Round(seen+1), units.Round(usual+1), units.Percent(size)).
		touching(flaw{basis: onLoad, brief: "the conversations were unlike the asked ones"})
}

// judgePauses asks whether the pauses that were drawn make the load of those that were asked for.
// In a closed loop they set the rate, and a few long ones are much of their sum.
func (a *drawAnalyzer) judgePauses(g *Group, n *notes) {
	const tolerance = 0.1
	mean := g.settings.ThinkTime.Mean()
	load := shareOf(a.busy+mean*time.Duration(a.pauses), a.busy+a.paused)
	if math.Abs(load-1) <= tolerance {
		return
	}
	const brief = "the pauses were unlike the asked ones"
	wrongLoad := flaw{basis: onLoad, bias: harms, brief: brief}
	if load < 1 {
		wrongLoad.bias = flatters
	}
	n.warn(UnevenMix, "the %s had a mean of %s, not the %s of --think-time, since a few long ones "+
		"are much of their sum; raise --duration or --requests",
		units.Plural(a.pauses, "measured pause"), units.Time(a.paused/time.Duration(max(a.pauses, 1))), units.Time(mean)).
		touching(wrongLoad, flaw{basis: onWindow | onTasks, brief: brief})
}
