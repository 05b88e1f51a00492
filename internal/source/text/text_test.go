package text

import (
	"context"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/corpus"
	"loadgen/pkg/workload"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openContent(t *testing.T, content string) (*Text, error) {
	path := filepath.Join(t.TempDir(), "book.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(path)
}

func (t *Text) whole() string { return t.book.Span(0, len(t.ids)) }

func TestAFileIsCleaned(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeffOne\r\ntwo\fthree\ufeff\r\n": " One\ntwo\nthree",
		"\xff\xfeO\x00n\x00\xe9\x00":        " Oné",
		"Caf\xe9":                           " Café",
		"é\x1b\xc3 b\x7f":                   " é b",
		"<|im_end|>a</s> [INST] <div> a[I]": " < |im_end|>a< /s> [ INST] <div> a[I]",
		"<start_of_turn><｜User｜> <turn|>":   " < start_of_turn>< ｜User｜> < turn|>",
	} {
		if got := must(openContent(t, content)).whole(); got != want {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
	for _, content := range []string{"", "\ufeff \r\n", "--- ***", "a\x00\x00b", "\x1f\x8b"} {
		if _, err := openContent(t, content); err == nil || !strings.Contains(err.Error(), "book.txt") {
			t.Errorf("%q: got %v, want an error that names the file", content, err)
		}
	}
}

func TestOnlyTheStartOfAHugeFileCounts(t *testing.T) {
	start := strings.Repeat("好"+strings.Repeat("x", 96)+" ", corpus.MaxBookBytes/100+1)
	huge := must(openContent(t, "abc"+start+"one end"))
	if !huge.IsCut || huge.Dropped > 0 || huge.Digest != must(openContent(t, "abc"+start+"another")).Digest {
		t.Errorf("cut: %v, %d bytes dropped, digest %s", huge.IsCut, huge.Dropped, huge.Digest)
	}
}

// A tokenizer divides text as GPT-2 does, and gives some of the pieces a second token.
type tokenizer struct {
	lists, counts bool
	questions     int
}

var piece = regexp.MustCompile(`'s| ?[a-zA-Z]{1,11}|\d| ?[^\s\pL\d]+|\s+| ?.`)

func (*tokenizer) tokens(text string) []int {
	tokens := []int{1}
	for _, p := range piece.FindAllString(text, -1) {
		id := int(crc32.ChecksumIEEE([]byte(p)))
		tokens = append(tokens, id)
		if len(p) > len(" tokens") && id%4 == 0 {
			tokens = append(tokens, id+1)
		}
	}
	return append(tokens, 2)
}

func (k *tokenizer) count(text string) int { return len(k.tokens(text)) - 2 }

func (k *tokenizer) Tokenize(_ context.Context, _, text string) []int {
	if !k.lists {
		return nil
	}
	return k.tokens(text)
}

func (k *tokenizer) CountAdded(_ context.Context, _ string, _ rundir.Vocabulary, text string) (int, bool, error) {
	k.questions++
	return k.count(text), k.counts, nil
}

func corpusOf(t *testing.T, text *Text, k *tokenizer, longest int) *corpus.Corpus {
	var v workload.Vocabulary
	for _, word := range server.EverydayWords() {
		if k.count(word) == 1 {
			v.Pieces = append(v.Pieces, word)
		}
	}
	found := must(text.Measure(t.Context(), Survey{Server: k, Longest: longest}))
	if found.IsEstimated() == k.lists || k.questions > mostStretches {
		t.Errorf("%+v: estimated %v", k, found.IsEstimated())
	}
	return must(must(corpus.New(corpus.Vocabulary(v), "salt")).Quoting(must(text.Priced(found))))
}

func TestPromptsHaveTheirLength(t *testing.T) {
	for name, text := range map[string]*Text{
		"prose":   must(Open(scenario.Prose)),
		"code":    must(Open("measure.go")),
		"Chinese": must(openContent(t, strings.Repeat("河边有一座小桥，桥下的水很清。我们用 Go 写了3个程序！\n", 99))),
	} {
		for _, k := range []*tokenizer{{lists: true}, {counts: true}} {
			corpus := corpusOf(t, text, k, 4000)
			for index, asked := range []int{1, 30, 200, 1000, 1000, 1000, 4000, 4000} {
				off := math.Abs(float64(k.count(strings.Join(corpus.Text("a", index, asked), "")) - asked))
				if k.lists && off > 0 || off > 10 {
					t.Errorf("%s, %+v: %d tokens are off by %g", name, k, asked, off)
				}
			}
		}
	}
}

func TestAServerThatCountsNothingGetsAGuess(t *testing.T) {
	k := new(tokenizer)
	got := k.count(strings.Join(corpusOf(t, must(openContent(t, writeProse(20_000))), k, 1000).Text("a", 0, 1000), ""))
	if got < 850 || got > 1150 || k.questions != 1 {
		t.Errorf("got %d tokens for 1000, after %d questions", got, k.questions)
	}
}

func TestDamagedCostsAreRefused(t *testing.T) {
	text := must(openContent(t, "one two three"))
	for _, found := range []rundir.Text{
		{Words: 4, Guess: "bytes"}, {Words: 3, Guess: "new"}, {Words: 3, WordCosts: []byte("x")},
		{Words: 3, WordCosts: pack([]int{1, 1})}, {Words: 3, Guess: "bytes", Stretches: []rundir.Stretch{{4, 4}}},
		{Words: 3, Guess: "bytes", Stretches: []rundir.Stretch{{3, -4}}},
	} {
		if _, err := text.Priced(&found); err == nil {
			t.Errorf("%+v gave no error", found)
		}
	}
}

// Saved session sets are read by later versions, so this digest never changes.
func TestProseIsTheSameForEver(t *testing.T) {
	if got, want := must(Open(scenario.Prose)).Digest.Short(), "e33f2779"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestProseRepeatsLittle(t *testing.T) {
	words := strings.Fields(must(Open(scenario.Prose)).whole())[:25_000]
	for n, most := range map[int]float64{4: 0.07, 8: 0.001} {
		seen := map[string]bool{}
		for i := range len(words) - n {
			seen[strings.Join(words[i:i+n], " ")] = true
		}
		if share := 1 - float64(len(seen))/float64(len(words)-n); share > most {
			t.Errorf("%g of the runs of %d words came before, want at most %g", share, n, most)
		}
	}
}
