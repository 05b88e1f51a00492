package analysis

import (
	"math"
	"time"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// UnbalancedFlow warns of a level whose rates and latencies are not those of one steady state.
const UnbalancedFlow Code = "unbalanced_flow"

// A flowAnalyzer checks two identities. What arrives and does not end adds to the backlog.
// And the requests in flight are the throughput times the time that each takes.
type flowAnalyzer struct {
	noFigures
	// arrived and ended count the requests, of any phase, that did so in a timed window.
	arrived, ended int
	// before counts those that were in the system as it opened, and endedLate those that ended in its second half.
	before, endedLate int
	warmups           int
	// busy sums the time from due to end of the measured successes, and thinking the pauses before them.
	busy, thinking time.Duration
}

func (a *flowAnalyzer) add(g *Group, r *metrics.Record) {
	end := r.Sent + r.End
	if isSuccess(r) {
		a.busy += end - r.Linger() - r.Due
		a.thinking += pauseBefore(g, r)
	}
	if r.Phase == metrics.Warmup {
		a.warmups++
	}
	if !g.timed() || r.Due >= g.window.End || end < g.window.Start {
		return
	}
	if r.Due < g.window.Start {
		a.before++
	} else {
		a.arrived++
	}
	if end >= g.window.End {
		return
	}
	a.ended++
	if end >= (g.window.Start+g.window.End)/2 {
		a.endedLate++
	}
}

func (a *flowAnalyzer) judge(g *Group, n *notes) {
	if !g.complete || g.Requests.OK == 0 {
		return
	}
	if backlog := n.first(GrowingBacklog); backlog != nil && g.traits.EvenRate {
		a.judgeSaturation(g, backlog)
	} else if g.traits.EvenRate && g.timed() {
		a.judgeBalance(g, n)
	}
	if g.traits.KeepsSlotsFull && g.Requests.Failed == 0 && !hasCode(n.warnings, HungRequests) {
		a.judgeOccupancy(g, n)
		a.judgeHalves(g, n)
	}
}

// judgeHalves asks whether a closed loop kept one pace through a timed window.
func (a *flowAnalyzer) judgeHalves(g *Group, n *notes) {
	// A pace that wanders by 30% either way, as a shared CPU's does, stays under this.
	const clearChange = 2
	early := a.ended - a.endedLate
	fewer, more := float64(min(early, a.endedLate)), float64(max(early, a.endedLate))
	// Slots may end their conversations in step, and so put one more round in either half.
	allowed := float64(g.level.Concurrency*g.usualTurns()) + 3*math.Sqrt(float64(a.ended))
	if more < clearChange*fewer || more-fewer <= allowed || hasCode(n.warnings, UnbalancedFlow) {
		return
	}
	change := flaw{basis: onWindow | onWaits | onStreaming, bias: harms, brief: "the pace changed in the window"}
	if early > a.endedLate {
		change.bias = flatters
	}
	n.warn(UnbalancedFlow, "%d requests ended in the window's first half and %d in its second, so the server was not "+
		"in a steady state; see what changed in it, or raise --warmup and --duration", early, a.endedLate).
		touching(change)
}

// judgeSaturation asks whether the throughput of an overloaded level is what the server can do.
func (a *flowAnalyzer) judgeSaturation(g *Group, backlog *Note) {
	early := a.ended - a.endedLate
	switch {
	case !g.timed() && 10*a.warmups > g.Requests.OK:
		backlog.touching(flaw{basis: onWindow, bias: harms, brief: "the window holds the warm-up's backlog too"})
	case g.timed() && (g.settings.GapShape() < 1 || 5*max(early, a.endedLate) > 6*min(early, a.endedLate)):
		backlog.touching(flaw{basis: onWindow, bias: harms, brief: "the server was not flat out for the whole window"})
	}
}

// judgeBalance asks whether as many requests ended in the window as arrived.
func (a *flowAnalyzer) judgeBalance(g *Group, n *notes) {
	growth := float64(a.arrived - a.ended)
	// The number in the system at each edge varies by chance, and more so with bursts.
	chance := 3 * math.Sqrt(float64(2*a.before+1)/min(g.settings.GapShape(), 1))
	allowed := max(min(chance, 0.15*float64(a.arrived)), 0.07*float64(a.arrived), 2)
	underWay := g.level.Rate * g.E2E.Mean / 1000
	// The first edge may by chance have had fewer under way than usual.
	usualChance := 3 * math.Sqrt(2*underWay)
	allowed = max(allowed, min(1.3*usualChance, 0.08*float64(a.arrived)))
	if math.Abs(growth) <= allowed {
		a.judgeBurst(g, n)
		return
	}
	const brief = "arrivals and completions did not balance in the window"
	// A note that names the cause says enough.
	note := n.first(ShortWarmup, ShortWindow)
	if note == nil && g.waitsAreLevel && math.Abs(growth) <= max(chance, usualChance) {
		n.warn(ShortWindow, "%d requests arrived in the window and %d ended, since by chance more were under way at one "+
			"edge than at the other; the server kept up, but the rates are rough. Raise --duration", a.arrived, a.ended).
			touching(roughRates)
		return
	}
	if note == nil {
		note = n.warn(UnbalancedFlow, "%d requests arrived in the window and %d ended, so the server was not in a "+
			"steady state; raise --warmup and --duration, or lower the rate", a.arrived, a.ended)
	}
	note.touching(flaw{basis: onWindow, brief: brief})
	// A server that keeps up holds about this many, once its ramp is over.
	unhurried := 1.5 * g.level.Rate * g.E2E.Min / 1000
	hasQueue := !g.waitsAreLevel && g.TTFT.P95 > g.E2E.Min
	switch {
	case growth > 0 && !hasQueue && float64(a.before)+growth <= unhurried+2*math.Sqrt(unhurried):
		// The window has only opened on the ramp, which leaves the waits as they would be.
	case growth > 0:
		note.touching(flaw{basis: onWaits, bias: flatters, brief: brief})
	default:
		note.touching(flaw{basis: onWaits, bias: harms, brief: brief})
	}
}

// judgeBurst asks whether a short window caught far more than its share of a bursty load.
func (a *flowAnalyzer) judgeBurst(g *Group, n *notes) {
	asked := g.level.Rate * g.WindowSeconds
	if float64(a.ended) > 1.35*asked+2 && n.first(OfferedRate, ShortWindow) == nil {
		n.warn(ShortWindow, "%d requests ended in the window, where the rate makes %.0f, so the rates are rough; "+
			"raise --duration", a.ended, asked).touching(roughRates)
	}
}

// judgeOccupancy asks whether the measured requests took as long as they would in a loop at its steady rate.
func (a *flowAnalyzer) judgeOccupancy(g *Group, n *notes) {
	const tolerance = 0.15
	slots := float64(g.level.Concurrency)
	if slots == 1 || g.RequestsPerSecond == nil {
		return
	}
	each := (a.busy + a.thinking).Seconds() / float64(g.Requests.OK)
	inFlight := *g.RequestsPerSecond * each
	if math.Abs(inFlight/slots-1) <= tolerance {
		return
	}
	const brief = "the latencies and the rate do not fit the concurrency"
	latencies := flaw{basis: onFirstChunk | onLastChunk | onStreaming, bias: harms, brief: brief}
	isShort := g.Requests.OK < 2*g.level.Concurrency*max(g.usualTurns(), 1)
	switch {
	case !g.tally.Steady() || isShort || g.shards > 1:
		// It may be the rate that is off.
		latencies.bias = eitherWay
	case inFlight < slots:
		latencies.bias = flatters
	}
	note := n.first(LowConcurrency, RampDrain, ShortWindow, UnbalancedFlow)
	if note == nil {
		note = n.warn(UnbalancedFlow, "%s requests/s that take %s each make %s in flight, not %d, so the measured ones "+
			"met another load than the steady one; raise --warmup, and --requests or --duration",
			units.Round(*g.RequestsPerSecond), units.Millis(1000*each), units.Round(inFlight), g.level.Concurrency)
	}
	note.touching(latencies)
	// A ramp and a drain shorten the measured requests, and leave the steady rate as it is. But shards
	// end their warm-ups apart, so one's may have slowed the cycles that the rate is taken from.
	isFarOff := inFlight < 0.75*slots && note.Code != LowConcurrency
	if g.timed() || inFlight > slots || isShort || isFarOff || g.shards > 1 {
		note.touching(flaw{basis: onWindow, brief: brief})
	}
}
