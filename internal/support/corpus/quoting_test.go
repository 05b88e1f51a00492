package corpus

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func wordsOf(b *Book) (words []string) {
	for i := range b.Len() {
		words = append(words, b.Span(i, i+1))
	}
	return words
}

func TestABookIsDividedWhereTokenizersDivide(t *testing.T) {
	long := strings.Repeat("x", longestWord-1)
	for text, want := range map[string][]string{
		"It's late, Ann.\n\nGo home.\n":      {" It's", " late", ",", " Ann", ".\n\nGo", " home", "."},
		"if a_b {\n\treturn f(x,  2)\n}":     {" if", " a", "_b", " {\n\treturn", " f", "(x", ",", "  2", ")\n}"},
		"今天很冷，明天呢？好。":                        {" 今天很冷", "，明天呢", "？好", "。"},
		"नमस्ते दुनिया":                      {" नमस्ते", " दुनिया"},
		long + "yz":                          {" " + long, " yz"},
		"a" + strings.Repeat(" ", 999) + "b": {" a", strings.Repeat(" ", longestWord) + "b"},
	} {
		book, err := NewBook(text)
		if err != nil || !slices.Equal(wordsOf(book), want) {
			t.Errorf("%q: got %q and %v, want %q", text, wordsOf(book), err, want)
		}
	}
	for _, text := range []string{"", " \n", "...", "a\xff", strings.Repeat("a", MaxBookBytes+1)} {
		if _, err := NewBook(text); err == nil {
			t.Errorf("%.10q gave no error", text)
		}
	}
}

// quoting returns a corpus in which every space starts one token, and whose book has so many different words.
func quoting(bookWords int) *Corpus {
	var text strings.Builder
	for i := range bookWords {
		fmt.Fprintf(&text, " b%d", i)
		if i%11 == 10 {
			text.WriteString(".")
		}
	}
	book, _ := NewBook(text.String())
	var costs []float64
	for _, word := range wordsOf(book) {
		costs = append(costs, float64(strings.Count(word, " ")))
	}
	book, _ = book.Priced(costs)
	c, _ := testCorpus().Quoting(book)
	return c
}

func TestAQuotationHasTheAskedLength(t *testing.T) {
	for _, bookWords := range []int{1, 300, 100_000} {
		c := quoting(bookWords)
		longest := join(c.Text("a", 1, 200_000))
		for _, n := range []int{-1, 0, 1, 4, 5, 16, 64, 70, 71, 72, 73, 1000, 30_000, 200_000} {
			text := c.Text("a", 1, n)
			if got := tokens(text); got != max(n, 0) || !strings.HasPrefix(longest, join(text)) {
				t.Errorf("a book of %d: asked for %d tokens and got %d, which should start the longer text",
					bookWords, n, got)
			}
		}
	}
}

func TestAQuotationOfCostlyWordsIsFilledUp(t *testing.T) {
	letters := mustCorpus(Vocabulary{Pieces: strings.Split("abcdefgh ", "")}, "salt")
	rapid.Check(t, func(t *rapid.T) {
		book, err := NewBook("a" + rapid.String().Draw(t, "text"))
		if err != nil {
			t.Fatal(err)
		}
		var bytes []float64
		for _, word := range wordsOf(book) {
			bytes = append(bytes, float64(len(word)))
		}
		book, _ = book.Priced(bytes)
		c, _ := letters.Quoting(book)
		n := rapid.IntRange(0, 2000).Draw(t, "tokens")
		if got := join(c.Part("a", 1, n, 2*n)); len(got) != n {
			t.Errorf("got %q, want %d bytes", got, n)
		}
	})
}

// shareSeen returns the share of the runs of n words that came before, in the same text or an earlier one.
func shareSeen(n int, texts ...string) float64 {
	seen := map[string]bool{}
	runs := 0
	for _, text := range texts {
		words := strings.Fields(text)
		for i := range len(words) - n + 1 {
			seen[strings.Join(words[i:i+n], " ")] = true
			runs++
		}
	}
	return 1 - float64(len(seen))/float64(runs)
}

func TestQuotationsShareNoStartAndNoChunk(t *testing.T) {
	for _, bookWords := range []int{1, 300, 100_000} {
		c := quoting(bookWords)
		var starts, texts []string
		for index := range 2000 {
			starts = append(starts, join(c.Text("a", index, 8)))
		}
		for index := range 40 {
			texts = append(texts, join(c.Text("a", index, 700)))
		}
		if inStarts, inChunks := shareSeen(8, starts...), shareSeen(256, texts...); inStarts > 0 || inChunks > 0 {
			t.Errorf("a book of %d: %g of the starts and %g of the chunks came twice", bookWords, inStarts, inChunks)
		}
	}
}

func TestAPromptOfManyBlocksDoesNotRepeatItself(t *testing.T) {
	c := quoting(100_000)
	for _, size := range []int{16, 64, 512, 8000} {
		var ofTexts, ofParts strings.Builder
		for id := range 32_000 / size {
			ofTexts.WriteString(join(c.Text("a", 7000+id, size)))
			ofParts.WriteString(join(c.Part("a", uint64(id/2), id%2*size, (id%2+1)*size)))
		}
		if texts, parts := shareSeen(4, ofTexts.String()), shareSeen(4, ofParts.String()); max(texts, parts) > 0.005 {
			t.Errorf("blocks of %d: %g of the texts and %g of the parts repeat", size, texts, parts)
		}
	}
	if whole, start := join(c.Part("a", 3, 64, 900)), join(c.Part("a", 3, 64, 200)); !strings.HasPrefix(whole, start) {
		t.Errorf("%q does not start with %q", whole, start)
	}
	if got, want := join(c.Words().Text("a", 3, 50)), join(testCorpus().Text("a", 3, 50)); got != want {
		t.Errorf("its random words are %q, want %q", got, want)
	}
}

// Saved session sets are read by later versions, so these hashes never change.
func TestAQuotationIsTheSameForEver(t *testing.T) {
	for bookWords, want := range map[int]string{300: "781c0aec63f17f1d", 100_000: "47448c1e0267cac8"} {
		text := join(quoting(bookWords).Text("name", 3, 5000))
		if got := fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))); got != want {
			t.Errorf("a book of %d gives the hash %s, want %s", bookWords, got, want)
		}
	}
}
