// Package corpus makes the text of prompts, and all else that follows from a salt. Saved session sets depend
// on what it gives, so that never changes.
//
// Package workload shows other programs only a part of it. A workload.Corpus converts to a [Corpus] and back.
package corpus

import (
	"errors"
	"math"
	"slices"
	"strings"

	"loadgen/pkg/stream"
)

// A Vocabulary is workload's, which describes its fields.
type Vocabulary struct {
	Pieces         []string
	TokensPerPiece float64
	Overhead       int
}

// A Corpus makes text of a given length in tokens. A text is a few pieces of its own and then slices of one
// shared string.
type Corpus struct {
	vocabulary Vocabulary
	salt       string
	text       string
	starts     []uint32 // of each piece in text, then text's end
	// book, if set, is what the texts quote.
	book *Book
}

const (
	corpusPieces = 1 << 18
	// ownPieces is enough to keep a billion texts apart even with 27 pieces to choose from.
	ownPieces   = 16
	slicePieces = 4096
)

// New builds a Corpus. A new salt makes all of its texts new.
func New(v Vocabulary, salt string) (*Corpus, error) {
	const longestPiece = 256
	badPiece := func(p string) bool { return p == "" || len(p) > longestPiece }
	if len(v.Pieces) < 2 || slices.ContainsFunc(v.Pieces, badPiece) || v.Overhead < 0 ||
		!(v.TokensPerPiece == 0 || v.TokensPerPiece >= 0.1) {
		return nil, errors.New("a vocabulary needs two or more pieces of 1 to 256 bytes, " +
			"and costs that are not negative")
	}
	v.Pieces = slices.Clone(v.Pieces)
	c := &Corpus{vocabulary: v, salt: salt, starts: make([]uint32, 0, corpusPieces+1)}
	var text strings.Builder
	// An eighth more than the mean is enough to spare the text from being copied as it grows.
	text.Grow(len(strings.Join(v.Pieces, "")) * (corpusPieces + corpusPieces/8) / len(v.Pieces))
	random := NewPCG(salt+"\x00corpus", 0)
	for range corpusPieces {
		c.starts = append(c.starts, uint32(text.Len()))
		text.WriteString(v.Pieces[random.Uint64()%uint64(len(v.Pieces))])
	}
	c.starts = append(c.starts, uint32(text.Len()))
	c.text = text.String()
	return c, nil
}

// Overhead returns the vocabulary's Overhead.
func (c *Corpus) Overhead() int { return c.vocabulary.Overhead }

// Salt returns the salt that it was built with.
func (c *Corpus) Salt() string { return c.salt }

// Text returns text that costs the given tokens, overhead not included. Texts
// that differ in name or index differ from their first few tokens on. Of two
// texts with the same name and index, the shorter is the start of the longer.
func (c *Corpus) Text(name string, index, tokens int) stream.Text {
	if c.book != nil {
		return c.quote(name, uint64(index), 0, tokens)
	}
	left := max(tokens, 0)
	if cost := c.vocabulary.TokensPerPiece; cost > 0 && left > 0 {
		left = max(int(math.Round(float64(left)/cost)), 1)
	}
	random := NewPCG(c.salt+"\x00text\x00"+name, uint64(index))
	own := make([]byte, 0, 8*ownPieces)
	for range min(left, ownPieces) {
		own = append(own, c.vocabulary.Pieces[random.Uint64()%uint64(len(c.vocabulary.Pieces))]...)
		left--
	}
	text := append(make(stream.Text, 0, 2+left/slicePieces), string(own))
	for left > 0 {
		start := int(random.Uint64() % (corpusPieces - slicePieces))
		n := min(left, slicePieces)
		text = append(text, c.text[c.starts[start]:c.starts[start+n]])
		left -= n
	}
	return text
}
