package workload

import (
	"crypto/sha256"
	"fmt"
	"math"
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
	c, err := NewCorpus(v, salt)
	if err != nil {
		panic(err)
	}
	return c
}

var testCorpus = sync.OnceValue(func() *Corpus { return mustCorpus(words(), "salt") })

func join(text stream.Text) string { return strings.Join(text, "") }
func tokens(text stream.Text) int  { return strings.Count(join(text), " ") }

func TestTextHasTheAskedLength(t *testing.T) {
	longest := join(testCorpus().Text("a", 1, 1<<20))
	for _, n := range []int{-1, 0, 1, 15, 16, 17, 528, 529, 30_000, 1 << 20} {
		text := testCorpus().Text("a", 1, n)
		if got := tokens(text); got != max(n, 0) || !strings.HasPrefix(longest, join(text)) {
			t.Errorf("asked for %d tokens and got %d, which should start the longer text", n, got)
		}
	}
}

func TestTextOfCostlierPieces(t *testing.T) {
	v := words()
	v.TokensPerPiece = 2.5
	c := mustCorpus(v, "salt")
	for asked, want := range map[int]int{0: 0, 1: 1, 1000: 400, 1002: 401} {
		if got := tokens(c.Text("a", 0, asked)); got != want {
			t.Errorf("%d tokens took %d pieces, want %d", asked, got, want)
		}
	}
}

func TestTextsDifferInTheirFirstTokens(t *testing.T) {
	seen := map[string]string{}
	for _, c := range []*Corpus{testCorpus(), mustCorpus(words(), "other")} {
		for _, name := range []string{"", "a", "a1"} {
			for index := range 2000 {
				start, who := join(c.Text(name, index, 4)), fmt.Sprint(c.salt, "/", name, "/", index)
				if other, twice := seen[start]; twice {
					t.Errorf("%s and %s both start with %q", other, who, start)
				}
				seen[start] = who
			}
		}
	}
}

// Saved session sets are read by later versions, so these hashes never change.
func TestTextIsTheSameForEver(t *testing.T) {
	session := func(input Lengths) stream.Text {
		p := Prompts{Corpus: testCorpus(), Input: input, Sessions: Sessions{Count: 8, Corpus: testCorpus(), Seed: 1}}
		return p.Source()(3)("").Request.Messages[0].Content
	}
	for _, tt := range []struct {
		name string
		text stream.Text
		want string
	}{
		{"text", testCorpus().Text("name", 3, 5000), "c36868c7ccb35cb6da817cf21a8783c302d71e1994fb351175351351ef719b31"},
		{"fixed session", session(Fixed(5000)), "e02689e5a4c9f0ccf55f1d59f86ce05381f7a4b3579ef00d6f876b4cb5293f75"},
		{"uniform session", session(Lengths{uniform, 1000, 5000}), "6692dea838553698279bcf1e3581ff2aec4c69b0a3490b9b6f54076d6b4a8f46"},
		{"lognormal session", session(Lengths{lognormal, 4000, 2000}), "8a1a1cd2ceabba4833d21eba5dbb70470f540fb1aef5c1d0b573597a1acfa2f9"},
	} {
		if got := fmt.Sprintf("%x", sha256.Sum256([]byte(join(tt.text)))); got != tt.want {
			t.Errorf("%s has hash %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestBadVocabulary(t *testing.T) {
	two := []string{"a", "b"}
	for _, v := range []Vocabulary{
		{}, {Pieces: two[:1]}, {Pieces: []string{"a", ""}}, {Pieces: []string{"a", strings.Repeat("b", 257)}},
		{Pieces: two, Overhead: -1}, {Pieces: two, TokensPerPiece: -1}, {Pieces: two, TokensPerPiece: math.NaN()},
	} {
		if _, err := NewCorpus(v, ""); err == nil {
			t.Errorf("NewCorpus(%+v) gave no error", v)
		}
	}
}
