package analysis

import (
	"fmt"

	"loadgen/internal/support/units"
)

// replyGap returns the logarithm of the advantage in a figure that the winner may have had from its replies' length.
func (c Contest) replyGap(f *Figure) float64 {
	return c.Winner.ReplyEffect(f).Advantage(c.Winner.ReplyLength(), c.Loser.ReplyLength())
}

// unequalReplies says how the replies' lengths could explain a lead, or returns "".
func (c Contest) unequalReplies(f *Figure, lead float64) string {
	if f.NeedsSLO() {
		lead = min(lead, c.latencyLead())
	}
	if !c.Winner.ReplyEffect(f).Explains(c.Winner.ReplyLength(), c.Loser.ReplyLength(), lead) {
		return ""
	}
	return c.describeReplies()
}

func (c Contest) describeReplies() string {
	return fmt.Sprintf("the replies of %s had a mean of %s tokens and the other side's %s, which is other work",
		c.LoserName, units.Round(c.Loser.ReplyLength().Mean), units.Round(c.Winner.ReplyLength().Mean))
}
