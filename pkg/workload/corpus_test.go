package workload

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"loadgen/internal/support/corpus"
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
				start, who := join(c.Text(name, index, 4)), fmt.Sprint((*corpus.Corpus)(c).Salt(), "/", name, "/", index)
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
		{"text", testCorpus().Text("name", 3, 5000), "b961535b07b69ebd3a7dd96c9582c6d6f5b030741da2345bcac1f8bde41597c4"},
		{"fixed session", session(Fixed(5000)), "5ac9ce9fec2fa616665533eb7f09d2aa9a2fbee733727395afe827049fc0ae76"},
		{"uniform session", session(lengthsOf("uniform(1000,5000)")), "c624390bb7a997b0d68950a778541a624382d8f943a324bc5c9ff2ffd04dbb3c"},
		{
			"lognormal session", session(lengthsOf("lognormal(4000,2000)")),
			"ded13fc013479b17a39ea01a9ca41cc7b9d298cb8a03e34989adf198874a9045",
		},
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
