package text

import (
	"context"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"loadgen/internal/rundir"
)

// A server that lists no tokens counts stretches of the text, each as a prompt. A prompt quotes the text in
// order, so it is off only by how the counts of its first and its last stretch were divided among their words.
const (
	// The stretches cover twice the longest prompt, within these bounds on their number and their size in bytes.
	fewestStretches, mostStretches  = 64, 256
	shortestStretch, longestStretch = 384, 4096
	bytesPerToken                   = 4
)

// A guess says what a word costs, up to a factor.
type guess struct {
	name  string
	weigh func(word string) float64
}

// guesses are for the ways in which servers count. The first also serves where nothing is counted, so it is
// in tokens. Saved session sets depend on them, so they never change.
var guesses = []guess{
	{"subwords", weighSubwords},
	{"bytes", func(word string) float64 { return float64(len(word)) }},
	{"characters", func(word string) float64 { return float64(utf8.RuneCountInString(word)) }},
	{"spaces", func(word string) float64 { return float64(len(strings.Fields("x"+word)) - 1) }},
	{"octets", weighOctets},
}

// weighSubwords is for a tokenizer that knows most English words whole, and less of anything else.
// Its weights are in sixteenths, which add up alike on every processor.
func weighSubwords(word string) float64 {
	const lettersOfOneToken = 8
	letters, others := 0, 0
	before := ' '
	for _, c := range word {
		switch {
		case c >= utf8.RuneSelf:
			others += 5 * utf8.RuneLen(c)
		case unicode.IsLetter(c):
			letters++
		case c == '\n' && before != '\n', unicode.IsDigit(c):
			others += 12
		case !unicode.IsSpace(c):
			others += 10
		}
		before = c
	}
	if letters > 0 {
		others += 16 + 2*max(letters-lettersOfOneToken, 0)
	}
	return float64(max(others, 16)) / 16
}

// weighOctets is for a tokenizer that takes up to eight letters or else one character, as the simulator does.
func weighOctets(word string) float64 {
	tokens, run := 0, 0
	for _, c := range strings.TrimPrefix(word, " ") {
		isLetter := c < utf8.RuneSelf && unicode.IsLetter(c)
		if !isLetter || run%8 == 0 {
			tokens++
		}
		run++
		if !isLetter {
			run = 0
		}
	}
	return float64(tokens)
}

// estimate fills in the stretches, and the guess that suits their counts best.
func (t *Text) estimate(ctx context.Context, s Survey, found *rundir.Text) error {
	found.Guess = guesses[0].name
	if s.IsUncounted {
		return nil
	}
	size := min(max(2*s.Longest*bytesPerToken/fewestStretches, shortestStretch), longestStretch)
	if s.Context > 0 {
		// A token is at least a byte, and half of the context leaves room for the template.
		size = max(min(size, s.Context/2), 1)
	}
	from, tokens := 0, 0
	isEnough := func() bool {
		asked := len(found.Stretches)
		return asked >= mostStretches || asked >= fewestStretches && tokens >= 2*s.Longest
	}
	for from < len(t.ids) && !isEnough() {
		to := from + 1
		for to < len(t.ids) && len(t.book.Span(from, to+1)) <= size {
			to++
		}
		cost, isCounted, err := s.Server.CountAdded(ctx, s.Model, s.Vocabulary, t.book.Span(from, to))
		if err != nil {
			return err
		}
		if !isCounted {
			break
		}
		found.Stretches = append(found.Stretches, rundir.Stretch{to - from, max(cost, 0)})
		tokens += cost
		from = to
	}
	if from > 0 {
		found.Words = from
		found.Guess = t.bestGuess(found.Stretches).name
	}
	return nil
}

func (t *Text) weight(g guess, from, to int) (sum float64) {
	for place := from; place < to; place++ {
		sum += g.weigh(t.word(place))
	}
	return sum
}

// bestGuess returns the guess that, at its best factor, comes closest to the counts.
func (t *Text) bestGuess(stretches []rundir.Stretch) (best guess) {
	least := math.Inf(1)
	for _, g := range guesses {
		var weights, products, counts float64
		from := 0
		for _, stretch := range stretches {
			weight, count := t.weight(g, from, from+stretch[0]), float64(stretch[1])
			weights += weight * weight
			products += weight * count
			counts += count * count
			from += stretch[0]
		}
		// This is the sum of the squared errors of a line through the origin.
		if misfit := counts - products*products/max(weights, 1); misfit < least {
			least = misfit
			best = g
		}
	}
	return best
}

func (t *Text) fillEstimated(costs []float64, found *rundir.Text) error {
	index := slices.IndexFunc(guesses, func(g guess) bool { return g.name == found.Guess })
	if index < 0 {
		return errDamaged
	}
	for place := range costs {
		costs[place] = guesses[index].weigh(t.word(place))
	}
	for _, stretch := range found.Stretches {
		words, tokens := stretch[0], float64(stretch[1])
		if words < 1 || words > len(costs) {
			return errDamaged
		}
		divide(tokens, costs[:words])
		costs = costs[words:]
	}
	return nil
}

// divide scales some weights so that they add up to the given tokens.
func divide(tokens float64, weights []float64) {
	sum := 0.0
	for _, weight := range weights {
		sum += weight
	}
	for i, weight := range weights {
		if sum == 0 {
			weights[i] = tokens / float64(len(weights))
		} else {
			weights[i] = tokens * weight / sum
		}
	}
}
