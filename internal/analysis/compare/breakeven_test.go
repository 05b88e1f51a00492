package compare

import (
	"strings"
	"testing"
)

func TestTheAnswerFollowsFromTheVerdicts(t *testing.T) {
	// Each sign is a length, from 1000 tokens up in steps of 1000. Loading wins at +, and loses at -. It
	// leads within the noise at ~, and leads by a figure in doubt at ?.
	for _, c := range []struct {
		signs  string
		answer Answer
		says   string
	}{
		{"--++", From, "from about 2500 tokens (between the measured 2000 and 3000)"},
		{"-~+", From, "from about 1900 tokens (between the measured 1000 and 3000)"},
		{"-?+", From, "from about 2000 tokens (between the measured 1000 and 3000) up to the measured 3000"},
		{"+-+", From, "from about 2500 tokens (between the measured 2000 and 3000) up to the measured 3000, " +
			"and also up to about 1500 tokens"},
		{"-+-", Band, "only from about 1500 to 2500 tokens"},
		{"+-", Band, "only up to about 1500 tokens"},
		{"++", BelowShortest, "already at the shortest length, 1000 tokens"},
		{"+?", BelowShortest, "up to the measured 1000. It is undecided at 2000 tokens: doubted"},
		{"~+", AtMost, "from 2000 tokens, if not sooner"},
		{"--", Never, "at no measured length (1000 to 2000 tokens)"},
		{"-~", NoAnswer, "undecided at 2000 tokens: the two are within the noise"},
		{"??", NoAnswer, "is not shown to pay"},
	} {
		b := new(BreakEven)
		for i, sign := range c.signs {
			l := map[rune]Length{
				'+': {Loading: new(90.0), Verdict: Better},
				'-': {Loading: new(110.0), Verdict: Worse},
				'~': {Loading: new(99.0), Verdict: Unclear},
				'?': {Loading: new(1.0), Verdict: Unclear, Undecided: "doubted"},
			}[sign]
			l.Tokens = float64(1000 * (i + 1))
			l.Recomputing = new(100.0)
			b.Lengths = append(b.Lengths, l)
		}
		b.conclude()
		if b.Answer != c.answer || !strings.Contains(b.Message, c.says) || (b.Tokens != nil) != (c.answer == From) {
			t.Errorf("%s: got %s, %q; want %s, %q", c.signs, b.Answer, b.Message, c.answer, c.says)
		}
	}
}
