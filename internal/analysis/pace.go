package analysis

import (
	"cmp"
	"math"
	"slices"
	"time"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// The warnings about load that was not as steady, as full or as prompt as asked.
const (
	OfferedRate    Code = "offered_rate"
	LowConcurrency Code = "low_concurrency"
	RampDrain      Code = "ramp_drain"
	ShortWarmup    Code = "short_warmup"
	ShortWindow    Code = "short_window"
	GrowingBacklog Code = "backlog"
	Queued         Code = "queued"
	StartSkew      Code = "start_skew"
)

// Pace is how the load was delivered.
type Pace struct {
	// OfferedRate is the measured requests over the time in which they were due, if they had a schedule.
	OfferedRate *float64 `json:"offered_per_s,omitempty"`
	// Backlog is empty unless the load had an even rate, and enough requests to tell, or was a trace that
	// the server fell behind.
	Backlog Backlog `json:"backlog,omitempty"`
	// StartSkew is the longest that a simultaneous burst took to send, in milliseconds.
	StartSkew *float64 `json:"start_skew_ms,omitempty"`

	offered   int
	offeredIn time.Duration
	waits     [][]wait
}

// TTFTs returns the TTFTs in milliseconds, sorted.
func (p *Pace) TTFTs() (values []float32) {
	for _, waits := range p.waits {
		for _, w := range waits {
			values = append(values, 1000*w.ttft)
		}
	}
	slices.Sort(values)
	return values
}

// A paceAnalyzer looks at when the measured requests were due and sent.
type paceAnalyzer struct {
	attempts int
	// queued counts those that waited under --max-concurrency.
	queued int
	due    span
	// started covers the sends of first turns.
	started span
	// waits has an entry for each success.
	waits   []wait
	backlog Backlog
	bursts  bursts
}

// A span is the least and the greatest of some times.
type span struct {
	first, last time.Duration
	any         bool
}

func (s *span) include(t time.Duration) {
	if !s.any {
		*s = span{first: t, last: t, any: true}
	}
	s.first = min(s.first, t)
	s.last = max(s.last, t)
}

func (s span) length() time.Duration { return s.last - s.first }

func (a *paceAnalyzer) add(g *Group, r *metrics.Record) {
	if g.traits.Scheduled {
		a.bursts.add(r)
	}
	if !isAttempt(r) {
		return
	}
	a.attempts++
	a.due.include(r.Due)
	if valueOr(r.Turn, 0) == 0 {
		a.started.include(r.Sent)
	}
	if r.Queue > 0 {
		a.queued++
	}
	if r.Status == metrics.OK && len(r.Chunks) > 0 {
		a.waits = append(a.waits, waitOf(r))
	}
}

func (a *paceAnalyzer) judge(g *Group, n *notes) {
	a.backlog = ""
	// A measurement that was cut short would seem to fall short in all of these.
	if !g.complete {
		return
	}
	if g.traits.EvenRate && a.attempts > 0 {
		a.judgeRate(g, n)
	}
	if g.Requests.OK == 0 {
		return
	}
	if g.traits.KeepsSlotsFull {
		a.judgeSlots(g, n)
	}
	if g.traits.Simultaneous {
		a.judgeStart(g, n)
	}
	if a.queued > 0 {
		const brief = "--max-concurrency kept load from the server"
		share := shareOf(a.queued, a.attempts)
		n.warn(Queued, "%d of %d requests waited under --max-concurrency; "+
			"that wait is lag, and counts against the SLO but not in TTFT", a.queued, a.attempts).
			touching(
				flaw{basis: onFirstChunk | onLastChunk | onStreaming, bias: flatters, share: share, brief: brief},
				flaw{basis: onWindow, share: share, brief: brief})
	}
	if g.traits.Scheduled {
		a.judgeQueue(g, n)
	}
	// A staged level's rates are those of what came in its time, and claim no steady state.
	if g.timed() && !g.traits.Staged {
		a.judgeWindow(g, n)
	}
}

// judgeQueue asks whether the server kept up with a schedule, and if not, whose fault that was.
func (a *paceAnalyzer) judgeQueue(g *Group, n *notes) {
	slices.SortFunc(a.waits, func(a, b wait) int { return cmp.Compare(a.due, b.due) })
	rate := g.level.Rate
	if !g.traits.EvenRate {
		rate = valueOr(ratio(a.attempts-1, a.due.length().Seconds()), 0)
	}
	q := queue{
		waits:  a.waits,
		rate:   float32(rate * shareOf(len(a.waits), a.attempts)),
		tokens: float32(shareOf(g.TotalOutputTokens, g.Requests.OK)),
		stall:  a.bursts.longestLag,
	}
	a.bursts.judge(g, a.waits, n)
	if q.rate == 0 {
		return
	}
	if g.traits.Staged {
		// Stages may overload the server by design, so their backlog is told and not warned of.
		if g.stage != nil && g.stage.From == g.stage.To {
			a.backlog = q.judgeBacklog(g, new(notes))
		}
		return
	}
	g.waitsAreLevel = q.isLevel()
	backlog := q.judgeBacklogs(g, n)
	if g.traits.EvenRate || backlog == Growing {
		a.backlog = backlog
	}
	if g.traits.EvenRate && backlog != Growing {
		a.judgeEdges(g, n)
	}
}

// judgeWindow asks whether a timed window is long enough for its edges not to matter.
func (a *paceAnalyzer) judgeWindow(g *Group, n *notes) {
	isShort := g.E2E.P50 > 1000*g.WindowSeconds/2
	if !isShort && (!g.traits.KeepsSlotsFull || g.tally.Steady()) {
		return
	}
	if g.traits.KeepsAgentsAtWork && hasCode(n.warnings, ShortWindow) {
		return
	}
	if !isShort && a.attempts >= 10*g.level.Concurrency*g.usualTurns() {
		n.warn(UnbalancedFlow, "the rate changed during the window, so it is not a steady one; the warm-up may "+
			"have spilled into it, or the server paused. Raise --warmup and --duration").
			touching(flaw{basis: onWindow, brief: "the rate changed during the window"})
		return
	}
	note := n.warn(ShortWindow, "the window of %s is short beside requests of %s, so requests/s is coarse; "+
		"raise --duration", units.Millis(1000*g.WindowSeconds), units.Millis(g.E2E.P50))
	note.touching(roughRates)
	if g.traits.EvenRate {
		longest := time.Duration(g.E2E.Max * float64(time.Millisecond))
		const brief = "the window was too short to show whether the backlog grows"
		note.touching(flaw{basis: onWaits, bias: flatters, size: longest, brief: brief})
	}
}

var roughRates = flaw{basis: onWindow, brief: "the level was too short for a steady rate"}

// offered returns how many requests were due in how long.
func (a *paceAnalyzer) offered(g *Group) (requests int, in time.Duration) {
	if g.timed() {
		return a.attempts, g.window.End - g.window.Start
	}
	// Between the first and the last there is one gap fewer than there are requests.
	return max(a.attempts-1, 0), a.due.length()
}

// judgeRate asks whether the requests were due at the rate that the level's label states.
func (a *paceAnalyzer) judgeRate(g *Group, n *notes) {
	requests, in := a.offered(g)
	asked := g.level.Rate * in.Seconds()
	// A whole job more or less may fall inside the edges.
	if math.Abs(float64(requests)-asked) <= max(asked/10, float64(g.usualTurns()+1)) {
		return
	}
	cause := "the level is short beside its bursts; raise --duration or --requests"
	if g.settings.Turns > 1 {
		cause = "later turns wait for their replies, and are lost with a failure; " +
			"raise --warmup and --duration past a whole conversation, or lower the rate"
	}
	wrongRate := flaw{basis: onLoad, bias: harms, brief: "the offered rate was not the asked one"}
	if float64(requests) < asked {
		wrongRate.bias = flatters
	}
	n.warn(OfferedRate, "%s were due in %s, not the %.0f that %s/s makes: %s",
		units.Plural(requests, "request"), units.Time(in), asked, units.Round(g.level.Rate), cause).
		about(cause).touching(wrongRate, flaw{basis: onWindow, brief: wrongRate.brief})
}

const longerLevel = "raise --requests or use --duration"

// leansOnOtherWork reports whether so few conversations over sessions were measured that their
// rate rests on the warm-up, which reads no session.
func (a *paceAnalyzer) leansOnOtherWork(g *Group) bool {
	slots, turns := g.level.Concurrency, g.usualTurns()
	hasWarmup := g.Requests.OK > 0 && g.tally.Window().Start > g.began
	return g.settings.UsesSessions() && hasWarmup && slots > 1 && turns > 1 && 2*a.attempts < 3*slots*turns
}

// judgeSlots asks whether as many requests were in flight as were asked for.
func (a *paceAnalyzer) judgeSlots(g *Group, n *notes) {
	if g.MeanConcurrency == nil {
		return
	}
	slots := g.level.Concurrency
	mean := units.Round(*g.MeanConcurrency)
	requests := units.Plural(a.attempts, "request")
	// A slot is rightly empty while its user thinks.
	full := *g.MeanConcurrency >= 0.85*float64(slots) || g.settings.ThinkTime.Longest() > 0
	// Streams that stay open have a note of their own.
	full = full || hasCode(n.warnings, LowConcurrency)
	// Two rounds of unlike requests can agree by chance.
	isShortMix := slots > 1 && len(g.shares) > 1 && a.attempts < 3*slots
	tooFew := flaw{basis: onLoad, bias: flatters, brief: "fewer requests were in flight than asked"}
	switch {
	case g.timed() && full:
	case g.timed():
		n.warn(LowConcurrency, "a mean of %s requests were in flight, not %d; "+
			"the rest were connecting or waiting for the client (see lag)", mean, slots).
			touching(tooFew, flaw{basis: onWindow, bias: harms, brief: tooFew.brief})
	case !full && a.attempts < slots:
		n.warn(LowConcurrency, "%s cannot fill %d slots (a mean of %s were in flight); raise --requests",
			requests, slots, mean).touching(tooFew, roughRates)
	case slots > 1 && a.attempts < 2*slots:
		note := n.warn(RampDrain, "%s over %d slots is one burst and its drain, not a steady state; "+longerLevel,
			requests, slots)
		note.touching(roughRates)
		if g.Requests.Failed > 0 {
			// With failures, nothing shows whether the burst's latencies are those of a steady loop.
			note.touching(flaw{basis: onFirstChunk | onLastChunk, brief: "the level was one burst"})
		}
		if a.attempts <= slots && g.TTFT.Max > 2*g.TTFT.Min+units.ToMillis(lateLimit) {
			note.touching(flaw{basis: onFirstChunk | onLastChunk, brief: "the requests waited behind the start"})
		}
	case !g.tally.Steady() || a.leansOnOtherWork(g) || isShortMix:
		n.warn(RampDrain, "%s over %d slots did not settle to a steady rate, so the rates are rough; "+
			longerLevel, requests, slots).touching(roughRates)
	case !full:
		n.warn(RampDrain, "a mean of %s requests were in flight, not %d, so some latencies are those of a "+
			"lighter load, in the ramp and the drain; "+longerLevel, mean, slots)
	}
}

// judgeStart asks whether requests that were due together left together.
func (a *paceAnalyzer) judgeStart(g *Group, n *notes) {
	skew := a.started.length()
	if skew > lateLimit && units.ToMillis(skew) > g.TTFT.P50/20 {
		n.warn(StartSkew, "the wave took %s to send, against a median TTFT of %s, so it was not simultaneous; "+
			moreClient, units.Time(skew), units.Millis(g.TTFT.P50)).
			touching(flaw{basis: onLoad, size: skew, brief: "the wave was not simultaneous"})
	}
}

// judgeEdges asks whether the window of a load with an even rate holds its ramp or its drain.
func (a *paceAnalyzer) judgeEdges(g *Group, n *notes) {
	if !g.timed() {
		drain := g.WindowSeconds - a.due.length().Seconds()
		if drain <= 0.1*g.WindowSeconds {
			return
		}
		note := n.warn(RampDrain, "requests were due in only %s of the window, so draining lowers the throughput; "+
			longerLevel, units.Percent(1-drain/g.WindowSeconds))
		note.touching(flaw{basis: onWindow, bias: harms, brief: "the window holds the drain"})
		if drain > g.WindowSeconds/3 {
			const brief = "the load ended before it had built up"
			note.touching(flaw{basis: onWaits | onStreaming, bias: flatters, brief: brief})
		}
		return
	}
	warmup := g.window.Start - g.began
	if units.ToMillis(warmup) < g.E2E.P50/2 && g.E2E.P50 > 1000*g.WindowSeconds/20 {
		n.warn(ShortWarmup, "the warm-up of %s was shorter than a request (%s), so the window opens on an idle "+
			"server; raise --warmup", units.Time(warmup), units.Millis(g.E2E.P50)).
			touching(flaw{basis: onWindow, bias: harms, brief: "the window opened on an idle server"})
	}
}

func (a *paceAnalyzer) contribute(g *Group, s *Stats) {
	p := &s.Pace
	p.waits = append(p.waits, a.waits)
	if p.Backlog != Growing {
		p.Backlog = cmp.Or(a.backlog, p.Backlog)
	}
	if g.traits.Simultaneous {
		p.StartSkew = higher(p.StartSkew, units.ToMillis(a.started.length()))
	}
	if !g.traits.Scheduled {
		return
	}
	requests, in := a.offered(g)
	p.offered += requests
	p.offeredIn += in
	p.OfferedRate = ratio(p.offered, p.offeredIn.Seconds())
}
