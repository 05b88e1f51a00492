package server

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
)

// Tokenize returns a text's tokens by the first server's /tokenize, or nil if that does not list them.
func (s *Servers) Tokenize(ctx context.Context, model, text string) (tokens []int) {
	p := s.probers[0]
	if p.tokenizeForm == nil {
		p.tokenizeForm = p.findTokenizeForm(ctx, model)
	}
	if p.tokenizeForm == nil {
		return nil
	}
	_, answer, err := p.askTokenizer(ctx, p.tokenizeForm(text))
	if err != nil {
		return nil
	}
	// TGI's answer is itself the list, with an object for each token.
	list := gjson.Parse(answer)
	if !list.IsArray() {
		list = list.Get("tokens")
	}
	for _, token := range list.ForEach {
		if token.IsObject() {
			token = token.Get("id")
		}
		if token.Type != gjson.Number {
			return nil
		}
		tokens = append(tokens, int(token.Int()))
	}
	return tokens
}

// CountAdded returns how many tokens a text adds to a prompt, or false if the first server counts nothing.
// It asks the /tokenize that Tokenize has found, or else sends a prompt.
func (s *Servers) CountAdded(ctx context.Context, model string, v rundir.Vocabulary, text string) (int, bool, error) {
	const leadingPieces = 8
	p := s.probers[0]
	// The lead makes the prompt new, and puts the text after a word, where it stands in a real prompt.
	pieces := shuffled(v.Pieces)[:min(leadingPieces, len(v.Pieces))]
	lead := join(pieces)
	if p.tokenizeForm != nil {
		with, err := p.tokenize(ctx, p.tokenizeForm(lead+text))
		without, leadErr := p.tokenize(ctx, p.tokenizeForm(lead))
		if err == nil && leadErr == nil {
			return with - without, true, nil
		}
	}
	whole, err := p.countByUsage(ctx, model, lead+text)
	if errors.Is(err, errNoCount) {
		return 0, false, nil
	}
	return whole - v.Overhead - int(math.Round(float64(len(pieces))*cmp.Or(v.TokensPerPiece, 1))), true, err
}
