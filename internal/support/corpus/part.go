package corpus

import (
	"math"

	"loadgen/pkg/stream"
)

// Part returns the tokens from one position up to another of an endless text, which depends only
// on its name and index. Parts that adjoin make the same text as one that covers both. A part is only
// slices of the shared string, so two may begin alike by chance: start a new prompt with [Corpus.Text].
//
// In a Corpus that quotes a book, parts have the same text only if they begin at the same position.
func (c *Corpus) Part(name string, index uint64, from, to int) (text stream.Text) {
	if c.book != nil {
		return c.quote("part\x00"+name, index, from, to-from)
	}
	if cost := c.vocabulary.TokensPerPiece; cost > 0 {
		from = int(math.Round(float64(from) / cost))
		to = int(math.Round(float64(to) / cost))
	}
	random := NewPCG(c.salt+"\x00part\x00"+name, index)
	for at := 0; at < to; at += slicePieces {
		start := int(random.Uint64() % (corpusPieces - slicePieces))
		first, end := max(from-at, 0), min(to-at, slicePieces)
		if first < end {
			text = append(text, c.text[c.starts[start+first]:c.starts[start+end]])
		}
	}
	return text
}
