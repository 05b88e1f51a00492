package corpus

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"loadgen/pkg/stream"
)

// words returns a vocabulary in which every space starts one token.
func words() Vocabulary {
	v := Vocabulary{Overhead: 6}
	for i := range 500 {
		v.Pieces = append(v.Pieces, fmt.Sprintf(" w%d", i))
	}
	return v
}

func mustCorpus(v Vocabulary, salt string) *Corpus {
	c, err := New(v, salt)
	if err != nil {
		panic(err)
	}
	return c
}

var testCorpus = sync.OnceValue(func() *Corpus { return mustCorpus(words(), "salt") })

func join(text stream.Text) string { return strings.Join(text, "") }
func tokens(text stream.Text) int  { return strings.Count(join(text), " ") }

func TestPartsThatAdjoinMakeOneText(t *testing.T) {
	for _, cost := range []float64{0, 1.3} {
		corpus, err := New(Vocabulary{Pieces: []string{" a", " b", " c"}, TokensPerPiece: cost}, "salt")
		if err != nil {
			t.Fatal(err)
		}
		part := func(name string, from, to int) string { return strings.Join(corpus.Part(name, 5, from, to), "") }
		whole := part("n", 13, 13013)
		if whole != part("n", 13, 77)+part("n", 77, 9000)+part("n", 9000, 13013) || whole == part("m", 13, 13013) {
			t.Errorf("at a cost of %v, a text depends on its parts, or not on its name", cost)
		}
		if tokens := float64(len(whole)/2) * max(cost, 1); tokens != 13000 {
			t.Errorf("at a cost of %v, it has %v tokens, want 13000", cost, tokens)
		}
	}
}
