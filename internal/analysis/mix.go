package analysis

import (
	"math"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// UnevenMix warns of a window that does not hold the asked shares of turns, or of sessions and new prompts.
const UnevenMix Code = "uneven_mix"

// A mixAnalyzer counts the kinds of the measured requests.
type mixAnalyzer struct {
	noFigures
	attempts int
	// byTurn counts them by their turn, and byLength by the turns of their conversation.
	byTurn, byLength map[int]int
	// opening counts the first turns, and reading those of them that read a session.
	opening, reading int
}

func (a *mixAnalyzer) add(_ *Group, r *metrics.Record) {
	// An agent's task is far longer than a level needs to be, since agents start at all points of theirs.
	if !isAttempt(r) || isOfAgent(r) {
		return
	}
	if valueOr(r.Turn, 0) == 0 {
		a.opening++
		if r.Session != nil {
			a.reading++
		}
	}
	if r.Turn == nil || r.Turns == 0 {
		return
	}
	if a.byTurn == nil {
		a.byTurn = map[int]int{}
		a.byLength = map[int]int{}
	}
	a.attempts++
	a.byTurn[*r.Turn]++
	a.byLength[r.Turns]++
}

func (a *mixAnalyzer) judge(g *Group, n *notes) {
	if !g.complete || g.Requests.OK == 0 {
		return
	}
	misplaced, turns := a.misplacedTurns()
	if !g.settings.TurnCounts.Varies() && misplaced > 0.1+math.Sqrt(shareOf(turns, a.attempts))/4 {
		warnOfMisplacedTurns(misplaced, n)
	}
	reading := shareOf(a.reading, a.opening)
	if asked := g.settings.HitRatio; asked < 1 && a.opening > 0 && math.Abs(reading-asked) > 0.05 {
		n.warn(UnevenMix, "%d of %d requests read a session, which is not the %s of --hit-ratio; send more",
			a.reading, a.opening, units.Percent(asked)).
			touching(flaw{basis: onLoad, brief: "the share of hits was not the asked one"})
	}
}

func warnOfMisplacedTurns(share float64, n *notes) {
	n.warn(UnevenMix, "the measured requests do not cover whole conversations (%s of them should have been "+
		"other turns), and turns differ in length and in cache hits; raise --requests, --duration or --warmup",
		units.Percent(share)).
		touching(flaw{basis: onLoad, brief: "some turns of a conversation count more than others"})
}

// misplacedTurns returns the share of requests that would have to be of another turn for each turn of
// a conversation to count alike, and the most turns that one has.
func (a *mixAnalyzer) misplacedTurns() (share float64, turns int) {
	for length := range a.byLength {
		turns = max(turns, length)
	}
	expected, misplaced := 0.0, 0.0
	for turn := turns - 1; turn >= 0; turn-- {
		expected += shareOf(a.byLength[turn+1], turn+1)
		misplaced += max(float64(a.byTurn[turn])-expected, 0)
	}
	return misplaced / float64(max(a.attempts, 1)), turns
}
