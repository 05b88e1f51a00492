// Package integrity decides whether the answers of cache hits are those that their prompts gave when computed
// cold. It only does arithmetic. Package analysis finds each hit's cold answer, and words the verdict.
package integrity

import (
	"math"
	"slices"

	"loadgen/pkg/metrics"
)

// distance returns the root mean square of the differences between two answers' log-probabilities. It is infinite
// if one is broken, and false if they cannot be compared. Runners-up weigh as much as the likeliest token, since
// they still move where that one is certain.
func distance(a, b *metrics.Answer) (float64, bool) {
	if a.Broken || b.Broken {
		return math.Inf(1), true
	}
	least, isKnown := alignedDistance(a.Tokens, b.Tokens)
	// A reasoning parser drops the odds of its tag, unless the tag shares an event with the next token.
	for _, pair := range [][2][]metrics.TokenOdds{{a.Tokens, b.Tokens}, {b.Tokens, a.Tokens}} {
		longer, other := pair[0], pair[1]
		if len(longer) < 2 || len(other) < 2 || longer[0].Token == other[0].Token || longer[1].Token != other[0].Token {
			continue
		}
		if shifted, found := alignedDistance(longer[1:], other); found && shifted < least {
			least = shifted
		}
	}
	return least, isKnown
}

// alignedDistance stops after the first token at which the replies part, by sampling or by a near
// tie, since later odds then follow from different text.
func alignedDistance(a, b []metrics.TokenOdds) (float64, bool) {
	var sum squares
	for i := range min(len(a), len(b)) {
		sum.addOdds(a[i], b[i])
		if a[i].Token != b[i].Token || a[i].Token == metrics.NoTokenID {
			break
		}
	}
	if sum.count == 0 {
		return 0, false
	}
	return math.Sqrt(sum.total / float64(sum.count)), true
}

type squares struct {
	total float64
	count int
}

func (s *squares) add(difference float32) {
	s.total += float64(difference) * float64(difference)
	s.count++
}

// addOdds takes a candidate that only one side lists to be just below the other's last, so
// that a swap at the end of the list counts for no more than it shows.
func (s *squares) addOdds(a, b metrics.TokenOdds) {
	if !isWhole(a) || !isWhole(b) {
		return
	}
	for i, candidate := range a.Candidates {
		if candidate == metrics.NoTokenID {
			continue
		}
		if other, isShared := nearest(b, candidate, a.Logprobs[i]); isShared {
			s.add(a.Logprobs[i] - other)
		} else {
			s.add(max(a.Logprobs[i]-mostUnlisted(b), 0))
		}
	}
	for i, candidate := range b.Candidates {
		if candidate != metrics.NoTokenID && !slices.Contains(a.Candidates, candidate) {
			s.add(max(b.Logprobs[i]-mostUnlisted(a), 0))
		}
	}
}

// mostUnlisted returns the highest log-probability that a candidate outside the list can have. The token that
// was sampled is no bound, since vLLM lists it however unlikely it was.
func mostUnlisted(o metrics.TokenOdds) float32 {
	bound := slices.Max(o.Logprobs)
	for i, candidate := range o.Candidates {
		if candidate != o.Token {
			bound = min(bound, o.Logprobs[i])
		}
	}
	return bound
}

func isWhole(o metrics.TokenOdds) bool {
	return len(o.Logprobs) > 0 && len(o.Logprobs) == len(o.Candidates)
}

// nearest returns a candidate's log-probability. If several tokens have its text, it is the one nearest to near.
func nearest(o metrics.TokenOdds, candidate metrics.TokenID, near float32) (logprob float32, found bool) {
	for i, listed := range o.Candidates {
		isNearer := !found || math.Abs(float64(o.Logprobs[i]-near)) < math.Abs(float64(logprob-near))
		if listed == candidate && isNearer {
			logprob = o.Logprobs[i]
			found = true
		}
	}
	return logprob, found
}

// logitStep returns the grid that a server's logits lie on, or 0. A 16-bit logit between 16 and 32 is a
// multiple of 1/8, and so are the gaps between log-probabilities.
func logitStep(answers []*metrics.Answer) float64 {
	var steps []float64
	for _, answer := range answers {
		for _, odds := range answer.Tokens {
			if len(odds.Logprobs) >= 3 {
				steps = append(steps, stepOf(odds.Logprobs))
			}
		}
	}
	return quantile(steps, 0.5)
}

func stepOf(logprobs []float32) float64 {
	const coarsest, finest, rounding = 1.0 / 4, 1.0 / 128, 1e-4
	for step := coarsest; step >= finest; step /= 2 {
		isOffGrid := func(logprob float32) bool {
			return math.Abs(math.Remainder(float64(logprob-logprobs[0]), step)) > rounding
		}
		if !slices.ContainsFunc(logprobs, isOffGrid) {
			return step
		}
	}
	return 0
}

// quantile returns 0 for no values. It takes the lower of two.
func quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)-1))]
}

// A parting says where two texts first differ.
type parting int

const (
	never parting = iota
	later
	// atOnce is within the first eight bytes, or about two tokens.
	atOnce
)

// partingOf returns false if one of the answers has no text.
func partingOf(a, b *metrics.Answer) (parting, bool) {
	const firstBlocks = 2
	shared := min(len(a.Text), len(b.Text))
	for i := range shared {
		switch {
		case a.Text[i] == b.Text[i]:
		case i < firstBlocks:
			return atOnce, true
		default:
			return later, true
		}
	}
	return never, shared > 0
}
