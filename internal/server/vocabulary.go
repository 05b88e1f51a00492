package server

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/scenario"
	"loadgen/pkg/workload"
)

// A Method is how the length of prompts was calibrated.
type Method string

// The methods, from the most exact down.
const (
	ByTokenizer Method = "tokenize"
	ByUsage     Method = "usage"
	Assumed     Method = "assumed" // the server gives no counts: a word is taken for a token
)

// A counter returns the tokens in a text, plus a constant of its own.
type counter func(text string) (int, error)

var errNoCount = errors.New("the server gives no token count")

// Learn finds pieces of text that cost this server one token each, and the
// tokens that it adds to a prompt.
func (p Prober) Learn(ctx context.Context, model string) (workload.Vocabulary, Method, error) {
	usage := func(text string) (n int, err error) {
		for range 3 {
			if n, err = p.generate(ctx, model, text); err == nil && n == 0 {
				return 0, errNoCount
			} else if _, again := errors.AsType[notReadyError](err); !again {
				break
			}
		}
		return n, err
	}
	// Finding a costly word takes several probes, which is too many to generate for.
	count, method, smallestGroup := p.Tokenizer(ctx, model), ByTokenizer, 1
	if count == nil {
		count, method, smallestGroup = usage, ByUsage, 10
	}
	v, err := learn(count, smallestGroup)
	if errors.Is(err, errNoCount) {
		return workload.Vocabulary{Pieces: everydayWords}, Assumed, nil
	} else if err != nil {
		return v, method, err
	}
	sample := shuffled(v.Pieces)
	if v.TokensPerPiece == 0 {
		sample = sample[:len(plainWords)]
	}
	whole, err := usage(join(sample))
	if errors.Is(err, errNoCount) && p.Target.API == scenario.Chat {
		whole, err = p.tokenize(ctx, tokenizeRequest{Model: model, Messages: []message{{"user", join(sample)}}})
	}
	if err != nil && !errors.Is(err, errNoCount) {
		return v, method, err
	}
	cost := float64(len(sample))
	if v.TokensPerPiece > 0 {
		cost *= v.TokensPerPiece
	}
	v.Overhead = max(whole-int(math.Round(cost)), 0)
	return v, method, nil
}

// learn tries words, then letters for a tokenizer that works in bytes, and
// last settles for a mean cost.
func learn(count counter, smallestGroup int) (workload.Vocabulary, error) {
	for _, kind := range []struct{ plain, all []string }{{plainWords, everydayWords}, {letters, letters}} {
		cost, base, err := meanCost(count, kind.plain)
		if err != nil {
			return workload.Vocabulary{}, err
		}
		if cost != 1 {
			continue
		}
		pieces, err := cheap(kind.all, smallestGroup, func(group []string) (bool, error) {
			n, err := count(join(shuffled(kind.plain)) + join(group))
			return n == base+len(group), err
		})
		if err != nil || len(pieces) >= len(letters) {
			return workload.Vocabulary{Pieces: pieces}, err
		}
	}
	// Words of one length make the mean exact for a server that counts characters.
	even := slices.DeleteFunc(slices.Clone(everydayWords), func(word string) bool { return len(word) != len(" the") })
	cost, _, err := meanCost(count, even)
	if err == nil && cost < 0.1 {
		err = errNoCount // the count does not follow the text
	}
	return workload.Vocabulary{Pieces: even, TokensPerPiece: cost}, err
}

// meanCost returns what one of the pieces costs, and the count for all of them once.
func meanCost(count counter, pieces []string) (cost float64, once int, err error) {
	const extra = 4
	if once, err = count(join(shuffled(pieces))); err != nil {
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

func uniqueText() string { return join(shuffled(everydayWords)[:8]) }

// A tokenizeRequest has the fields of vLLM's, llama.cpp's and TGI's /tokenize.
type tokenizeRequest struct {
	Model    string    `json:"model,omitempty"`
	Messages []message `json:"messages,omitempty"`
	Prompt   string    `json:"prompt,omitempty"`
	Content  string    `json:"content,omitempty"`
	Inputs   string    `json:"inputs,omitempty"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Tokenizer returns a function that counts a text's tokens with the server's
// /tokenize, or nil if it has none.
func (p Prober) Tokenizer(ctx context.Context, model string) func(text string) (int, error) {
	for _, form := range []func(string) tokenizeRequest{
		func(text string) tokenizeRequest { return tokenizeRequest{Model: model, Prompt: text} },
		func(text string) tokenizeRequest { return tokenizeRequest{Model: model, Content: text} },
		func(text string) tokenizeRequest { return tokenizeRequest{Inputs: text} },
	} {
		if _, err := p.tokenize(ctx, form(uniqueText())); err == nil {
			return func(text string) (int, error) { return p.tokenize(ctx, form(text)) }
		}
	}
	return nil
}

func (p Prober) tokenize(ctx context.Context, req tokenizeRequest) (int, error) {
	body, _ := json.Marshal(req) // strings always encode
	reply, err := p.Web.Do(ctx, askTimeout, http.MethodPost, p.Endpoint.At("/tokenize"), body)
	if err != nil {
		return 0, p.unreachable(err)
	}
	for _, path := range []string{"count", "tokens.#", "#"} {
		if n := int(gjson.Get(reply.Body, path).Int()); n > 0 && reply.OK() {
			return n, nil
		}
	}
	return 0, errNoCount
}
