package analysis

import (
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// ColdAgents warns of agents that began a level without their context in the cache.
const ColdAgents Code = "cold_agents"

// isOfAgent reports whether a request belongs to a task of an agent trace.
func isOfAgent(r *metrics.Record) bool { return r.TaskRequests > 0 }

// holdsSlots reports whether a request that is slow to end keeps later load from being sent.
func (c *conditions) holdsSlots() bool { return c.traits.KeepsSlotsFull || c.traits.KeepsAgentsAtWork }

// An agentAnalyzer asks whether a loop of agents was measured in a steady state. The
// requests in flight show nothing of that, since an agent pauses and has sub-agents.
type agentAnalyzer struct {
	noFigures
	primers, failedPrimers int
	// attempts counts the measured requests, and outside those that were due outside the window of all shards.
	attempts, outside int
	// opening counts those that were due together, at the start of due.
	opening int
	due     span
	// warmups leaves out the primers.
	warmups int
}

func (a *agentAnalyzer) add(g *Group, r *metrics.Record) {
	switch {
	case !g.traits.KeepsAgentsAtWork:
	case r.Primer:
		a.primers++
		if hasFailed(r) {
			a.failedPrimers++
		}
	case r.Phase == metrics.Warmup:
		a.warmups++
	case isAttempt(r):
		a.addAttempt(g, r)
	}
}

func (a *agentAnalyzer) addAttempt(g *Group, r *metrics.Record) {
	a.attempts++
	if r.Due < g.window.Start || r.Due >= g.window.End {
		a.outside++
	}
	if r.Due < a.due.first {
		a.opening = 0
	}
	a.due.include(r.Due)
	if r.Due == a.due.first {
		a.opening++
	}
}

func (a *agentAnalyzer) judge(g *Group, n *notes) {
	if !g.traits.KeepsAgentsAtWork || !g.complete || g.Requests.OK == 0 {
		return
	}
	if a.failedPrimers > 0 {
		n.warn(ColdAgents, "%d of the %d requests that prime the agents' contexts failed, so those had to be computed "+
			"later; see the server's log, or raise --timeout", a.failedPrimers, a.primers).
			touching(flaw{
				basis: onWaits | onWindow | onCachedCounts, bias: harms,
				share: min(shareOf(a.failedPrimers, a.attempts), 1), brief: "some agents began with a cold cache",
			})
	}
	a.judgeLength(g, n)
	if g.shards > 1 && g.timed() && 5*a.outside > a.attempts {
		n.warn(UnbalancedFlow, "%d of %d requests were measured while another shard was not measuring, and may have "+
			"met fewer agents; use --duration, and a --warmup that is a time", a.outside, a.attempts).
			touching(flaw{basis: onLoad, bias: flatters, brief: "the shards were not at work together"}, roughRates)
	}
}

// judgeLength asks whether the level has enough requests for its start and its edges not to matter.
func (a *agentAnalyzer) judgeLength(g *Group, n *notes) {
	const fewestEach, mostInBurst = 3, 0.1
	agents := g.level.Concurrency
	if a.attempts < fewestEach*agents {
		const brief = "the level was too short for its agents to come back to their contexts"
		n.warn(ShortWindow, "%s of %s are too few for a steady state, in which each comes back to its context again "+
			"and again; raise --requests or --duration, or shorten the pauses with --max-think",
			units.Plural(a.attempts, "request"), units.Plural(agents, "agent")).
			touching(roughRates, flaw{basis: onWaits | onStreaming | onCachedCounts, brief: brief})
		return
	}
	if burst := shareOf(a.opening, a.attempts); a.warmups == 0 && a.opening > 1 && burst > mostInBurst {
		n.warn(ShortWarmup, "%d of %d requests were sent at once as the agents started; raise --warmup",
			a.opening, a.attempts).
			touching(roughRates,
				flaw{basis: onWaits, bias: harms, share: burst, brief: "the agents' start was measured"})
		return
	}
	// What is under way at the window's edges counts in part or not at all.
	const fewestLengths = 4.5
	if g.Requests.OK < fewestEach*agents || 1000*g.WindowSeconds < fewestLengths*g.E2E.Mean {
		n.warn(ShortWindow, "the window of %s holds %s that took %s each, so the rates are rough; "+
			"raise --requests or --duration", units.Millis(1000*g.WindowSeconds),
			units.Plural(g.Requests.OK, "request"), units.Millis(g.E2E.Mean)).touching(roughRates)
	}
}
