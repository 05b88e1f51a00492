package trend

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/support/units"
)

// A model that ends its own replies does more work on some nights than on others, under equal settings.

// A replyLength is how long one level's replies were on one night.
type replyLength struct {
	key   levelKey
	level string
	// ofAsked is the mean as a share of the asked length, which leaves out the luck of drawing lengths.
	mean, ofAsked float64
}

func replyLengthOf(l *analysis.Level) replyLength {
	mean, ofAsked := l.ReplyLength()
	return replyLength{key: levelKey{l.Target, l.Point}, level: l.String(), mean: mean, ofAsked: ofAsked}
}

// describeReplies tells of the level whose replies on the newest night were least like its usual ones.
// It returns "" if all were close.
func describeReplies(nights []Night) (text string) {
	const noticeableRatio = 1.1
	earlier := map[levelKey][]replyLength{}
	for _, n := range nights[:len(nights)-1] {
		for _, r := range n.replies {
			if r.ofAsked > 0 {
				earlier[r.key] = append(earlier[r.key], r)
			}
		}
	}
	widest := math.Log(noticeableRatio)
	for _, newest := range nights[len(nights)-1].replies {
		if newest.ofAsked == 0 || len(earlier[newest.key]) == 0 {
			continue
		}
		usual := medianOf(earlier[newest.key])
		if gap := math.Abs(math.Log(newest.ofAsked / usual.ofAsked)); gap > widest {
			widest = gap
			text = fmt.Sprintf(". That is in doubt, since it did other work: at %s its replies had a mean of %s "+
				"tokens, and usually have %s", newest.level, units.Round(newest.mean), units.Round(usual.mean))
		}
	}
	return text
}

func medianOf(all []replyLength) replyLength {
	byShare := func(a, b replyLength) int { return cmp.Compare(a.ofAsked, b.ofAsked) }
	return slices.SortedFunc(slices.Values(all), byShare)[len(all)/2]
}
