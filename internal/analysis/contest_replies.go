package analysis

import (
	"fmt"

	"loadgen/internal/support/units"
)

// replyGap returns the logarithm of the advantage in a figure that the winner may have had from its replies' length.
func (c Contest) replyGap(f *Figure) float64 {
	return c.Winner.ReplyEffect(f).Advantage(c.Winner.Replies(), c.Loser.Replies())
}

// unequalReplies says how the replies' lengths could explain a lead, or returns "".
func (c Contest) unequalReplies(f *Figure, lead float64) string {
	loser := c.Loser.Replies()
	if c.Winner.Load != c.Loser.Load {
		// A queue at one load says nothing of a lead at another.
		loser.Crowding = Crowding{}
	}
	if !c.Winner.ReplyEffect(f).Explains(c.Winner.Replies(), loser, lead) {
		return ""
	}
	return c.describeReplies()
}

func (c Contest) describeReplies() string {
	return fmt.Sprintf("the replies of %s had a mean of %s tokens and the other side's %s, which is other work",
		c.LoserName, units.Round(c.Loser.Replies().Mean), units.Round(c.Winner.Replies().Mean))
}
