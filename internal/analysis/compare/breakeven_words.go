package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"loadgen/internal/support/units"
)

// describe gives the answer as a sentence.
func (b *BreakEven) describe() string {
	shortest := b.Lengths[0].Tokens
	longest := b.Lengths[len(b.Lengths)-1].Tokens
	wins := b.lengthsWith(Better)
	var text string
	switch b.Answer {
	case From:
		c := b.Crossings[len(b.Crossings)-1]
		text = fmt.Sprintf("pays from about %.0f tokens (between the measured %.0f and %.0f) up to the measured %.0f",
			roughly(c.Tokens), c.Between[0], c.Between[1], wins[len(wins)-1].Tokens)
		if earlier := b.Crossings[:len(b.Crossings)-1]; len(earlier) > 0 {
			text += ", and also " + describeBands(earlier)
		} else {
			text += "; recompute shorter contexts"
		}
	case BelowShortest:
		text = fmt.Sprintf("pays already at the shortest length, %.0f tokens, and up to the measured %.0f",
			shortest, wins[len(wins)-1].Tokens)
	case AtMost:
		text = fmt.Sprintf("pays from %.0f tokens, if not sooner, up to the measured %.0f",
			wins[0].Tokens, wins[len(wins)-1].Tokens)
	case Band:
		text = "pays only " + describeBands(b.Crossings) + "; recompute at the other measured lengths"
	case Never:
		text = fmt.Sprintf("pays at no measured length (%.0f to %.0f tokens); recompute, or find a faster device",
			shortest, longest)
	case NoAnswer:
		text = "is not shown to pay at any measured length"
	}
	return fmt.Sprintf("At %s, against %s, loading on %s %s.%s",
		b.Where, b.Recompute, b.Target, text, b.describeOpen())
}

// describeBands names the spans in which loading wins. The last of the crossings ends one.
func describeBands(crossings []Crossing) string {
	var bands []string
	for i, c := range crossings {
		switch {
		case c.LoadingWins:
		case i == 0:
			bands = append(bands, fmt.Sprintf("up to about %.0f tokens", roughly(c.Tokens)))
		default:
			bands = append(bands,
				fmt.Sprintf("from about %.0f to %.0f tokens", roughly(crossings[i-1].Tokens), roughly(c.Tokens)))
		}
	}
	return strings.Join(bands, " and ")
}

// describeOpen names the lengths without a verdict, but for the near ties that a crossing accounts for.
func (b *BreakEven) describeOpen() string {
	var names []string
	var why string
	for _, l := range b.lengthsWith(Unclear) {
		isAtCrossing := slices.ContainsFunc(b.Crossings, func(c Crossing) bool {
			return l.Tokens > c.Between[0] && l.Tokens < c.Between[1]
		})
		if l.Undecided != "" || !isAtCrossing {
			names = append(names, fmt.Sprintf("%.0f", l.Tokens))
			why = cmp.Or(why, l.Undecided)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf(" It is undecided at %s tokens: %s.",
		units.FirstFew(names), cmp.Or(why, "the two are within the noise"))
}

// roughly rounds a length to two significant digits, which is all that an interpolation is good for.
func roughly(tokens float64) float64 {
	step := math.Pow(10, max(math.Floor(math.Log10(tokens))-1, 0))
	return math.Round(tokens/step) * step
}
