package workload

import (
	"loadgen/internal/support/corpus"
	"loadgen/pkg/stream"
)

// A Vocabulary is what prompts for one model are made of.
type Vocabulary struct {
	// Pieces are joined with nothing between them, so words bring their own
	// leading space. Ideally each costs one token.
	Pieces []string `json:"pieces"`
	// TokensPerPiece is their mean cost. Zero means exactly one.
	TokensPerPiece float64 `json:"tokens_per_piece,omitempty"`
	// Overhead is the tokens that the server adds to a prompt of one message.
	Overhead int `json:"overhead"`
}

// A Corpus makes text of a given length in tokens without a tokenizer. A text
// is a few pieces of its own and then slices of one shared string, so making
// it takes microseconds and holding it takes almost no memory.
//
// A text depends only on the vocabulary, the salt and its name and index, in
// this and every later version.
type Corpus corpus.Corpus

// NewCorpus builds a Corpus. A new salt makes all of its texts new.
func NewCorpus(v Vocabulary, salt string) (*Corpus, error) {
	c, err := corpus.New(corpus.Vocabulary(v), salt)
	return (*Corpus)(c), err
}

// Overhead returns the vocabulary's Overhead.
func (c *Corpus) Overhead() int { return (*corpus.Corpus)(c).Overhead() }

// Text returns text that costs the given tokens, overhead not included. Texts
// that differ in name or index differ from their first few tokens on. Of two
// texts with the same name and index, the shorter is the start of the longer.
func (c *Corpus) Text(name string, index, tokens int) stream.Text {
	return (*corpus.Corpus)(c).Text(name, index, tokens)
}
