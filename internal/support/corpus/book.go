package corpus

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Book is running text that prompts can quote: see [Corpus.Quoting].
//
// It is divided into words, at the places where tokenizers divide text too, so that a stretch of it
// costs the sum of its words. A word starts with what parts it from the one before: "x = f(y)" is
// " x", " =", " f", "(y" and ")". Saved session sets depend on this division, so it never changes.
type Book struct {
	text string
	// starts holds where each word starts in text, and then text's end.
	starts []uint32
	// passages holds the first word of each passage, and then the number of words.
	passages []int
	escaped  map[string]string
	// costs holds what all the words before each place cost. It is nil until Priced.
	costs []cost
}

// A cost is a number of tokens in fixed point, since the cost of a word may be an estimate.
type cost uint32

const oneToken = 128

const (
	// MaxBookBytes is the most text that a Book can hold: about 900,000 tokens of English.
	MaxBookBytes = 4 << 20
	// longestWord is where a run of text with no place to divide it gets a space.
	longestWord = 128
	// A passage is quoted as one shared part. It is long enough not to be copied into a request, and
	// short enough for a cache's chunk of 256 tokens to hold two ends of one.
	shortestPassage, longestPassage = 384, 640
)

// NewBook divides a text, which must be valid UTF-8 and have a letter or a digit.
func NewBook(text string) (*Book, error) {
	if len(text) > MaxBookBytes || !utf8.ValidString(text) || !strings.ContainsFunc(text, isWordy) {
		return nil, errors.New("a book needs up to 4 MiB of UTF-8, with a letter or a digit in it")
	}
	b := new(Book)
	b.divideWords(strings.TrimSpace(text))
	b.dividePassages()
	b.escapePassages()
	return b, nil
}

func isWordy(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsNumber(c) || c >= utf8.RuneSelf && unicode.IsMark(c)
}

// startsWord reports whether tokenizers start a new token between two characters. Most of them join
// a sign to the letters or the line feeds after it, and some join a word to its apostrophe.
func startsWord(before, c rune) bool {
	const joiners = "'’\u200c\u200d"
	if c == ' ' {
		return !unicode.IsSpace(before)
	}
	return !isWordy(c) && isWordy(before) && !strings.ContainsRune(joiners, c)
}

func (b *Book) divideWords(text string) {
	var divided strings.Builder
	divided.Grow(len(text) + 1)
	divided.WriteByte(' ')
	b.starts = append(make([]uint32, 0, len(text)/4), 0)
	before := ' '
	for _, c := range text {
		at := uint32(divided.Len())
		isTooLong := at-b.starts[len(b.starts)-1] >= longestWord
		switch {
		case startsWord(before, c):
			b.starts = append(b.starts, at)
		case isTooLong && unicode.IsSpace(c):
			continue
		case isTooLong && !unicode.IsSpace(before):
			b.starts = append(b.starts, at)
			divided.WriteByte(' ')
		}
		divided.WriteRune(c)
		before = c
	}
	b.text = divided.String()
	b.starts = append(b.starts, uint32(len(b.text)))
}

func (b *Book) dividePassages() {
	b.passages = []int{0}
	for word := 1; word < b.Len(); word++ {
		size := b.starts[word] - b.starts[b.passages[len(b.passages)-1]]
		if size >= longestPassage || size >= shortestPassage && b.startsSentence(word) {
			b.passages = append(b.passages, word)
		}
	}
	b.passages = append(b.passages, b.Len())
}

func (b *Book) escapePassages() {
	b.escaped = make(map[string]string, len(b.passages))
	for i := range len(b.passages) - 1 {
		passage := b.Span(b.passages[i], b.passages[i+1])
		quoted, _ := json.Marshal(passage) // a string always encodes
		b.escaped[passage] = passage
		if form := quoted[1 : len(quoted)-1]; string(form) != passage {
			b.escaped[passage] = string(form)
		}
	}
}

// startsSentence reports whether a word is the first of a sentence or of a line.
func (b *Book) startsSentence(word int) bool {
	own, before := b.Span(word, word+1), b.Span(word-1, word)
	return before == "." || before == "?" || before == "!" || strings.ContainsAny(own, "\n。？！")
}

// Len returns the number of words.
func (b *Book) Len() int { return len(b.starts) - 1 }

// Span returns the words from one place up to another.
func (b *Book) Span(from, to int) string { return b.text[b.starts[from]:b.starts[to]] }

// Escaped returns what keeps requests from copying the passages, for the field of that name in a stream.Request.
func (b *Book) Escaped() map[string]string { return b.escaped }

// Priced returns a Book of the same text for one tokenizer, in which the first words
// cost the given tokens. It leaves out the rest.
func (b *Book) Priced(tokens []float64) (*Book, error) {
	if len(tokens) == 0 || len(tokens) > b.Len() {
		return nil, errors.New("a book needs the costs of one to all of its words")
	}
	priced := *b
	priced.starts = b.starts[:len(tokens)+1]
	kept, _ := slices.BinarySearch(b.passages, len(tokens))
	priced.passages = append(slices.Clip(b.passages[:kept]), len(tokens))
	priced.costs = make([]cost, len(tokens)+1)
	sum := 0.0
	for i, n := range tokens {
		sum += n
		if !(n >= 0) || sum*oneToken > math.MaxUint32 {
			return nil, errors.New("the cost of a book's word is negative or absurd")
		}
		priced.costs[i+1] = cost(math.Round(sum * oneToken))
	}
	return &priced, nil
}

// Tokens returns what a priced Book costs as a whole.
func (b *Book) Tokens() int { return int(b.costs[b.Len()] / oneToken) }

// placeAt returns the last place before which the words cost no more than the given amount.
func (b *Book) placeAt(amount int) int {
	if amount >= int(b.costs[b.Len()]) {
		return b.Len()
	}
	above, _ := slices.BinarySearch(b.costs, cost(amount+1))
	return above - 1
}

// passageEnd returns where the passage ends that a word is in.
func (b *Book) passageEnd(word int) int {
	next, _ := slices.BinarySearch(b.passages, word+1)
	return b.passages[next]
}
