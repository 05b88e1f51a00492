package analysis

import (
	"cmp"
	"math"
	"slices"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// StarvedClass warns of a class that had no measured request, or whose requests were not served beside the others.
const StarvedClass Code = "starved_class"

// A classAnalyzer checks the laws that only classes can break: that each had its share, and was served.
type classAnalyzer struct {
	// backlog is that of a class with a share. The load that it is a part of judges it.
	backlog Backlog
}

func (*classAnalyzer) add(*Group, *metrics.Record) {}

func (a *classAnalyzer) judge(g *Group, n *notes) {
	if !g.complete {
		return
	}
	judgeShares(g, n)
	judgeService(g)
	if !g.settings.IsClass() || g.Requests.Cancelled == 0 {
		return
	}
	const brief = "some requests were cut off, and are in no latency"
	measured := g.Requests.OK + g.Requests.Failed + g.Requests.Cancelled
	share := shareOf(g.Requests.Cancelled, measured)
	n.warn(StarvedClass, "%d of %d requests had not ended long after the window, and were cut off; the server "+
		"starves the class, or its requests are long beside the level. Lower the load, or raise --duration",
		g.Requests.Cancelled, measured).
		touching(flaw{basis: onWaits | onStreaming | onOutcomes, bias: flatters, share: share, brief: brief})
}

// judgeShares asks whether the classes that divide a load had the parts of it that they were to have.
func judgeShares(g *Group, n *notes) {
	all := float64(g.Requests.OK + g.Requests.Failed)
	for _, class := range g.shares {
		got := class.Requests.OK + class.Requests.Failed
		asked := all * class.settings.Class.Share
		off := math.Abs(float64(got) - asked)
		// Each edge of the window may cut a conversation, or fall just beside a request.
		edges := float64(g.shards + g.usualTurns())
		if off <= edges || off <= min(0.05*all, 0.2*asked) {
			continue
		}
		n.warn(UnevenMix, "class %s had %d of %.0f requests, which is not its share of %s; a conversation's later "+
			"turns wait for their replies, and are lost with a failure. Raise --requests, --duration or --warmup",
			class.settings.Class.Name, got, all, units.Percent(class.settings.Class.Share)).
			touching(flaw{basis: onLoad, brief: "the classes did not have their shares"})
		return
	}
}

// judgeService looks for a class with a share that was mostly served after the last measured request
// was due, while another was served at once. Its waits then last as long as the level does.
func judgeService(g *Group) {
	if !g.traits.EvenRate || len(g.shares) < 2 {
		return
	}
	lastDue := inSeconds(analyzerOf[*paceAnalyzer](g).due.last)
	lateShare := func(class *Group) float64 {
		waits := analyzerOf[*paceAnalyzer](class).waits
		late := 0
		for _, w := range waits {
			if w.due+w.untilFirst > lastDue {
				late++
			}
		}
		return shareOf(late, len(waits))
	}
	const fewest = 4
	judged := slices.DeleteFunc(slices.Clone(g.shares), func(class *Group) bool { return class.Requests.OK < fewest })
	if len(judged) < 2 {
		return
	}
	byLateness := func(a, b *Group) int { return cmp.Compare(lateShare(a), lateShare(b)) }
	first, last := slices.MinFunc(judged, byLateness), slices.MaxFunc(judged, byLateness)
	if lateShare(last) < 0.75 || lateShare(first) > 0.25 {
		return
	}
	analyzerOf[*classAnalyzer](last).backlog = Growing
	const brief = "it was hardly served while the load went on"
	last.ofLoad.warn(StarvedClass, "%s of its requests got their first token only after the last request was due, "+
		"so its waits grow with the level's length; lower the rate, or check the classes' priorities",
		units.Percent(lateShare(last))).touching(flaw{basis: onWaits | onStreaming, bias: flatters, brief: brief})
}

func (a *classAnalyzer) contribute(g *Group, s *Stats) {
	for _, class := range g.classes {
		analyzerOf[*integrityAnalyzer](class).contribute(class, s)
	}
	if !g.settings.IsClass() {
		return
	}
	if s.Backlog != Growing {
		s.Backlog = cmp.Or(a.backlog, s.Backlog)
	}
	s.waitsMayRise = s.waitsMayRise || a.backlog == Growing || !queueOf(g).isFlat()
}

func (*classAnalyzer) judgeLevel(l *Level, n *notes) {
	switch {
	case attempts(l) > 0 || !l.Complete:
	case len(l.Of.Classes) > 0:
		new(failureAnalyzer).judgeLevel(l, n)
	case l.Of.Settings.IsClass() && l.Requests.Cancelled == 0:
		n.warn(StarvedClass, "none of its requests was due inside the measured window, so it has no figures; "+
			"raise --requests or --duration, or its share or rate").
			touching(flaw{basis: onOutcomes | onWindow, brief: "no request was measured"})
	}
}

// queueOf returns a group's measured successes. Only its waits and its tokens are set.
func queueOf(g *Group) queue {
	waits := analyzerOf[*paceAnalyzer](g).waits
	slices.SortFunc(waits, func(a, b wait) int { return cmp.Compare(a.due, b.due) })
	return queue{waits: waits, tokens: float32(shareOf(g.TotalOutputTokens, g.Requests.OK))}
}

// isFlat reports whether the last requests clearly waited no longer than the first.
func (q queue) isFlat() bool {
	if len(q.waits) < fewestWaits {
		return false
	}
	const alike = 1.15
	first, whole := q.trendOf(untilFirst).medians, q.trendOf(q.untilTypical).medians
	return first[2] <= alike*first[0] && whole[2] <= alike*whole[0]
}

// judgeBacklogs is judgeBacklog for a load that classes may share. Their waits are held apart, since
// a median of all would jump between theirs, or miss a small class that falls behind.
func (q queue) judgeBacklogs(g *Group, n *notes) (all Backlog) {
	for _, class := range g.shares {
		own := queueOf(class)
		own.rate = q.rate * float32(shareOf(len(own.waits), len(q.waits)))
		own.stall = q.stall
		var found notes
		backlog := own.judgeBacklog(g, &found)
		analyzerOf[*classAnalyzer](class).backlog = backlog
		if backlog == Growing && all != Growing {
			found.warnings[0].Message = class.settings.ClassPrefix() + found.warnings[0].Message
			n.warnings = append(n.warnings, found.warnings...)
		}
		if all != Growing {
			all = cmp.Or(backlog, all)
		}
	}
	if all == "" {
		return q.judgeBacklog(g, n)
	}
	return all
}
