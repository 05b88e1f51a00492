package analysis

import (
	"time"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// HungRequests warns of requests on which the server fell silent for good.
const HungRequests Code = "hung_requests"

// A silenceAnalyzer looks for requests, of any phase, that hung. In a closed loop each holds
// a slot without being load, and counts as one failure in place of the many that it kept back.
type silenceAnalyzer struct {
	noFigures
	// silences holds the last, silent stretch of each request that did not succeed.
	silences []silence
	// slowest is the longest that a success took.
	slowest time.Duration
	// occupied sums the time for which requests held their slots, and lingered the part after their last tokens.
	occupied, lingered time.Duration
	lingerers          int
}

type silence struct {
	metrics.Window
	// isCounted is set if the request is among the level's failures.
	isCounted bool
}

// shortestHang is the least silence that can count as a hang, however quick the successes were.
const shortestHang = 100 * time.Millisecond

func (a *silenceAnalyzer) add(g *Group, r *metrics.Record) {
	a.occupied += r.End + pauseBefore(g, r)
	if r.Linger() > 0 {
		a.lingered += r.Linger()
		a.lingerers++
	}
	last, _ := r.E2E()
	switch {
	case r.Status == metrics.OK:
		a.slowest = max(a.slowest, last)
	case r.End-last > shortestHang:
		a.silences = append(a.silences, silence{metrics.Window{Start: r.Sent + last, End: r.Sent + r.End}, isAttempt(r)})
	}
}

func (a *silenceAnalyzer) judge(g *Group, n *notes) {
	a.judgeHangs(g, n)
	if g.holdsSlots() && g.Requests.OK > 0 {
		a.judgeLingering(g, n)
	}
}

// judgeLingering asks whether slots were held by streams that had nothing more to bring.
func (a *silenceAnalyzer) judgeLingering(g *Group, n *notes) {
	const brief = "slots waited for their streams to end, so the load was lighter than asked"
	share := shareOf(a.lingered, a.occupied)
	if share <= 0.1 {
		return
	}
	note := n.warn(LowConcurrency, "%s stayed open for a mean of %s after the last token, which held %s of the "+
		"slots' time, so the load was lighter than asked; the server or a gateway is slow to send usage or [DONE]",
		units.Plural(a.lingerers, "stream"), units.Time(a.lingered/time.Duration(a.lingerers)), units.Percent(share))
	note.touching(flaw{basis: onWindow, bias: harms, brief: brief})
	if g.level.Concurrency > 1 {
		note.touching(flaw{basis: onWaits | onStreaming, bias: flatters, brief: brief})
	}
}

func (a *silenceAnalyzer) judgeHangs(g *Group, n *notes) {
	window := g.tally.Window()
	if !g.timed() {
		// The steady rate may be taken from the warm-up too.
		window.Start = g.began
	}
	var hung, uncounted int
	var longest, held time.Duration
	// One slow success must not excuse the silences that held slots in the window.
	holding := 2 * a.slowest
	// But an agent's long prompt rightly takes many times as long as most.
	if g.E2E != nil && !g.traits.KeepsAgentsAtWork {
		holding = min(holding, 4*time.Duration(g.E2E.P90*float64(time.Millisecond)))
	}
	for _, s := range a.silences {
		length := s.End - s.Start
		inWindow := max(min(s.End, window.End)-max(s.Start, window.Start), 0)
		if length < 2*a.slowest && inWindow < holding && (length < holding || !s.isCounted) {
			continue
		}
		hung++
		if !s.isCounted {
			uncounted++
		}
		longest = max(longest, length)
		held += inWindow
	}
	const seen = "the server fell silent on %s, for up to %s"
	requests := units.Plural(hung, "request")
	heldShare := shareOf(held, (window.End-window.Start)*time.Duration(g.level.Concurrency))
	switch {
	case g.holdsSlots() && heldShare > 0.03 && (g.timed() || g.Requests.OK > 0):
		const brief = "hung requests held slots, so the load was lighter than asked"
		n.warn(HungRequests, seen+", which held %s of the slots' time, so the load was lighter than asked; "+
			"see its log, and lower --timeout or --idle-timeout",
			requests, units.Time(longest), units.Percent(heldShare)).
			touching(flaw{basis: onLoad, bias: flatters, brief: brief}, flaw{basis: onWindow, bias: harms, brief: brief})
		if g.Requests.OK < g.level.Concurrency {
			n.first(HungRequests).touching(flaw{basis: onFirstChunk | onLastChunk, brief: "only the first burst was answered"})
		}
	case g.holdsSlots() && g.Requests.OK == 0 && longest > time.Second:
		// Its time still counts in the rates of a level that has other repeats.
		n.warn(HungRequests, seen+", and answered none; see its log", requests, units.Time(longest)).
			touching(flaw{basis: onWindow, bias: harms, brief: "the rates hold the time in which the server was silent"})
	case uncounted > 0:
		n.warn(HungRequests, seen+"; %d of them were not measured, and so are in no figure. See its log",
			requests, units.Time(longest), uncounted)
	}
}
