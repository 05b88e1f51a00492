package analysis

import (
	"fmt"
	"math"

	"loadgen/internal/support/units"
)

// replyGap returns the logarithm of the advantage in a figure that the winner may have had from the lengths at
// which the model ended its replies, or 0. Lengths are taken as shares of the asked ones, which leaves out any draw.
func (c Contest) replyGap(f *Figure) float64 {
	const leastRatio = 1.02
	winner, loser := c.Winner.replies.share(), c.Loser.replies.share()
	if winner == 0 || loser == 0 || !f.followsSpeed() {
		return 0
	}
	gap := math.Log(loser / winner)
	restsOn := f.basis
	if f.NeedsSLO() {
		restsOn |= basisOfSLO(c.Winner.Of.Settings.SLO)
	}
	isAlone := c.Winner.Load.Concurrency == 1
	switch {
	case restsOn&(onLastChunk|onRequestSize|onTasks) != 0:
		if gap >= math.Log(leastRatio) {
			return gap
		}
	case math.Abs(gap) >= math.Log(clearRatio) && (restsOn&onWindow != 0 || !isAlone):
		// The lengths shift work between prefill and decoding, which may help either side.
		return math.Abs(gap)
	}
	return 0
}

// unequalReplies says how the replies' lengths could explain a lead, or returns "".
func (c Contest) unequalReplies(f *Figure, lead float64) string {
	if f.NeedsSLO() {
		lead = min(lead, c.latencyLead())
	}
	if gap := c.replyGap(f); gap == 0 || math.Log(lead) > magnified(gap) {
		return ""
	}
	return c.describeReplies()
}

func (c Contest) describeReplies() string {
	loser, _ := c.Loser.ReplyLength()
	winner, _ := c.Winner.ReplyLength()
	return fmt.Sprintf("the replies of %s had a mean of %s tokens and the other side's %s, which is other work",
		c.LoserName, units.Round(loser), units.Round(winner))
}
