package text

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/support/corpus"
)

// A Counter is a server that is asked what text costs.
type Counter interface {
	// Tokenize returns a text's tokens, or nil if the server has no route that lists them.
	Tokenize(ctx context.Context, model, text string) []int
	// CountAdded returns how many tokens a text adds to a prompt, or false if the server counts nothing.
	CountAdded(ctx context.Context, model string, v rundir.Vocabulary, text string) (int, bool, error)
}

// A Survey asks one server what a text costs.
type Survey struct {
	Server Counter
	Model  string
	// Vocabulary is the server's. Longest is the longest prompt in tokens, and Context its limit, or 0.
	Vocabulary       rundir.Vocabulary
	Longest, Context int
	// IsUncounted is set if the server's counts are missing, or do not follow the text.
	IsUncounted bool
}

// Measure finds the cost of every word if the server lists tokens. If not, it estimates them.
func (t *Text) Measure(ctx context.Context, s Survey) (*rundir.Text, error) {
	found := &rundir.Text{Source: t.Source, Digest: t.Digest, Words: len(t.ids)}
	tokenize := func(text string) []int { return s.Server.Tokenize(ctx, s.Model, text) }
	if costs := t.measureWords(tokenize); costs != nil {
		found.WordCosts = pack(costs)
		return found, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return found, t.estimate(ctx, s, found)
}

// divider stands between the words of one question to a tokenizer, and is found again among its tokens.
// No word holds it, since a word has no space after a letter.
const divider = " of an"

// measureWords returns the cost of each distinct word, or nil if the tokenizer cannot tell.
func (t *Text) measureWords(tokenize func(string) []int) (costs []int) {
	const questionBytes = 16 << 10
	mark := tokensOfDivider(tokenize)
	if len(mark) == 0 {
		return nil
	}
	for len(costs) < len(t.distinct) {
		var question strings.Builder
		// What a tokenizer does to the start of a text must not touch the first divider.
		question.WriteString("So" + divider)
		words := 0
		for _, word := range t.distinct[len(costs):] {
			question.WriteString(word + divider)
			words++
			if question.Len() >= questionBytes {
				break
			}
		}
		gaps := gapsBetween(mark, tokenize(question.String()))
		if len(gaps) != words {
			return nil
		}
		costs = append(costs, gaps...)
	}
	if !t.addsUp(costs, tokenize) {
		return nil
	}
	return costs
}

// tokensOfDivider finds them where two answers part, since a tokenizer may add tokens at both ends.
func tokensOfDivider(tokenize func(string) []int) []int {
	shorter := tokenize("So" + divider)
	if shorter == nil {
		return nil
	}
	longer := tokenize("So" + divider + divider)
	common := 0
	for common < min(len(shorter), len(longer)) && shorter[common] == longer[common] {
		common++
	}
	return longer[common : common+max(len(longer)-len(shorter), 0)]
}

// gapsBetween returns how many tokens stand between each mark and the next.
func gapsBetween(mark, tokens []int) (gaps []int) {
	lastEnd := -1
	for at := 0; at+len(mark) <= len(tokens); at++ {
		if at < lastEnd || !slices.Equal(tokens[at:at+len(mark)], mark) {
			continue
		}
		if lastEnd >= 0 {
			gaps = append(gaps, at-lastEnd)
		}
		lastEnd = at + len(mark)
	}
	return gaps
}

// addsUp reports whether a sample of the text costs the sum of its words. It does not
// with a tokenizer whose tokens span several words.
func (t *Text) addsUp(costs []int, tokenize func(string) []int) bool {
	const sampleWords, tolerance = 2000, 0.005
	from := max(len(t.ids)-sampleWords, 0) / 2
	to := min(from+sampleWords, len(t.ids))
	sum := 0
	for _, id := range t.ids[from:to] {
		sum += costs[id]
	}
	whole := len(tokenize("So"+t.book.Span(from, to))) - len(tokenize("So"))
	return math.Abs(float64(whole-sum)) <= max(1, tolerance*float64(sum))
}

func pack(costs []int) []byte {
	var plain []byte
	for _, n := range costs {
		plain = binary.AppendUvarint(plain, uint64(n))
	}
	var packed bytes.Buffer
	// The level is valid, and writing to memory cannot fail.
	w, _ := flate.NewWriter(&packed, flate.BestCompression)
	_, _ = w.Write(plain)
	_ = w.Close()
	return packed.Bytes()
}

var errDamaged = errors.New("the saved costs of the text are damaged")

func unpack(packed []byte, count int) ([]float64, error) {
	const mostBytes = mostDistinct * binary.MaxVarintLen16
	plain, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), mostBytes))
	if err != nil {
		return nil, errDamaged
	}
	costs := make([]float64, count)
	rest := bytes.NewReader(plain)
	for i := range costs {
		n, err := binary.ReadUvarint(rest)
		if err != nil {
			return nil, errDamaged
		}
		costs[i] = float64(n)
	}
	return costs, nil
}

// Priced returns the text as a book with the costs that Measure has found, in this run or an earlier one.
func (t *Text) Priced(found *rundir.Text) (*corpus.Book, error) {
	if found.Words < 1 || found.Words > len(t.ids) {
		return nil, errDamaged
	}
	costs := make([]float64, found.Words)
	fill := t.fillMeasured
	if found.IsEstimated() {
		fill = t.fillEstimated
	}
	if err := fill(costs, found); err != nil {
		return nil, err
	}
	return t.book.Priced(costs)
}

func (t *Text) fillMeasured(costs []float64, found *rundir.Text) error {
	ofDistinct, err := unpack(found.WordCosts, len(t.distinct))
	if err != nil {
		return err
	}
	for place := range costs {
		costs[place] = ofDistinct[t.ids[place]]
	}
	return nil
}
