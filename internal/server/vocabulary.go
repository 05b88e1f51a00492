package server

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"loadgen/internal/rundir"
)

// A counter returns the tokens in a text, plus a constant of its own.
type counter func(text string) (int, error)

var errNoCount = errors.New("the server gives no token count")

// The fewest words that are dropped together when one of them costs too much.
// Finding that one word takes several probes, which is too many to generate for.
const (
	smallestByTokenizer = 1
	smallestByUsage     = 10
)

func (p *prober) learnVocabulary(ctx context.Context, model string) (rundir.Vocabulary, rundir.Calibration, error) {
	var v rundir.Vocabulary
	err := errNoCount
	calibration := rundir.ByTokenizer
	if count := p.tokenizer(ctx, model); count != nil {
		v, err = learn(count, smallestByTokenizer)
	}
	// A /tokenize may also fail half-way, as a router's does while one of its workers is starting.
	if errors.Is(err, errNoCount) {
		calibration = rundir.ByUsage
		v, err = learn(func(text string) (int, error) { return p.countByUsage(ctx, model, text) }, smallestByUsage)
	}
	if errors.Is(err, errNoCount) {
		return rundir.Vocabulary{Pieces: everydayWords}, rundir.Assumed, nil
	}
	if err == nil {
		v.Overhead, err = p.overhead(ctx, model, v)
	}
	return v, calibration, err
}

// countByUsage returns the prompt tokens that the server reports for a text.
func (p *prober) countByUsage(ctx context.Context, model, text string) (tokens int, err error) {
	for range fewestTries {
		tokens, err = p.promptTokens(ctx, model, text)
		if !isNotReady(err) {
			break
		}
	}
	if err == nil && tokens == 0 {
		return 0, errNoCount
	}
	return tokens, err
}

// overhead returns the tokens that the server adds to a prompt, such as its chat template.
func (p *prober) overhead(ctx context.Context, model string, v rundir.Vocabulary) (int, error) {
	sample := shuffled(v.Pieces)
	if v.TokensPerPiece == 0 {
		sample = sample[:len(plainWords)] // a few will do, since their cost is exact
	}
	whole, err := p.countByUsage(ctx, model, join(sample))
	if errors.Is(err, errNoCount) && p.settings.Route.TakesMessages {
		message := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleUser, Content: join(sample)}
		whole, err = p.tokenize(ctx, tokenizeRequest{Model: model, Messages: []openai.ChatCompletionMessage{message}})
	}
	if err != nil && !errors.Is(err, errNoCount) {
		return 0, err
	}
	cost := float64(len(sample)) * cmp.Or(v.TokensPerPiece, 1)
	return max(whole-int(math.Round(cost)), 0), nil
}

// learn looks for words that cost one token each. Failing that it tries letters,
// for a tokenizer that works in bytes. Failing that it settles for a mean cost.
func learn(count counter, smallestGroup int) (rundir.Vocabulary, error) {
	for _, kind := range []struct{ plain, all []string }{{plainWords, everydayWords}, {letters, letters}} {
		cost, base, err := meanCost(count, kind.plain)
		if err != nil {
			return rundir.Vocabulary{}, err
		}
		if cost != 1 {
			continue
		}
		pieces, err := cheap(kind.all, smallestGroup, func(group []string) (bool, error) {
			n, err := count(join(shuffled(kind.plain)) + join(group))
			return n == base+len(group), err
		})
		if err != nil || len(pieces) >= len(letters) {
			return rundir.Vocabulary{Pieces: pieces}, err
		}
	}
	// Words of one length make the mean exact for a server that counts characters.
	even := slices.DeleteFunc(slices.Clone(everydayWords), func(word string) bool { return len(word) != len(" the") })
	cost, _, err := meanCost(count, even)
	if err == nil && cost < 0.1 {
		err = errNoCount // the count does not follow the text
	}
	return rundir.Vocabulary{Pieces: even, TokensPerPiece: cost}, err
}

// meanCost returns what one of the pieces costs, and the count for all of them once.
func meanCost(count counter, pieces []string) (cost float64, once int, err error) {
	const extra = 4
	once, err = count(join(shuffled(pieces)))
	if err != nil {
		return 0, 0, err
	}
	more, err := count(join(shuffled(slices.Repeat(pieces, 1+extra))))
	return float64(more-once) / float64(extra*len(pieces)), once, err
}

// cheap returns the pieces that cost one token, halving each group that has a
// costlier one until it is small enough to drop.
func cheap(group []string, smallest int, allCheap func([]string) (bool, error)) ([]string, error) {
	if ok, err := allCheap(group); ok || err != nil {
		return group, err
	}
	if len(group) <= smallest {
		return nil, nil
	}
	first, err := cheap(group[:len(group)/2], smallest, allCheap)
	if err != nil {
		return nil, err
	}
	second, err := cheap(group[len(group)/2:], smallest, allCheap)
	return slices.Concat(first, second), err
}

func shuffled(pieces []string) []string {
	pieces = slices.Clone(pieces)
	rand.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	return pieces
}

func join(pieces []string) string { return strings.Join(pieces, "") }

func uniqueText(words int) string { return join(shuffled(everydayWords)[:words]) }
