// Package text supplies the running text that --text asks for: built-in prose, or the
// user's file. It finds out what the text costs a server, so that prompts have their length.
package text

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"loadgen/internal/scenario"
	"loadgen/internal/support/corpus"
	"loadgen/internal/support/textfile"
)

// A Text is what prompts can quote.
type Text struct {
	// Source is scenario.Prose, or the file's path.
	Source string
	// Digest covers the text that is used, so nothing else in a file matters.
	Digest textfile.Digest
	// Bytes is the size of that text.
	Bytes int

	// IsCut is set if the file has more than is used, and IsGarbled if it may be in a code page that cannot be read.
	IsCut, IsGarbled bool
	// Dropped counts the bytes that were not text, and Defused the places that looked like a special token.
	Dropped, Defused int

	book *corpus.Book
	// distinct holds each word once, in the order of first use, and ids holds each word's place in it.
	distinct []string
	ids      []uint16
}

// mostDistinct bounds the words whose cost is asked for and saved. The text ends before it has more.
const mostDistinct = 1 << 16

// Open returns the built-in prose, or reads a file. It reads it once, so it may be a pipe.
func Open(source string) (*Text, error) {
	if source == scenario.Prose {
		return builtIn()
	}
	file, err := textfile.Open(source)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, corpus.MaxBookBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, textfile.Explain(err))
	}
	t := &Text{Source: source, IsGarbled: file.IsGarbled}
	content := t.cut(t.defuse(t.clean(t.cut(string(data)))))
	if err := t.bind(content); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return t, nil
}

var builtIn = sync.OnceValues(func() (*Text, error) {
	t := &Text{Source: scenario.Prose}
	return t, t.bind(writeProse(corpus.MaxBookBytes))
})

// cut returns as much as a book can hold, ending between two characters.
func (t *Text) cut(content string) string {
	end := corpus.MaxBookBytes
	if len(content) <= end {
		return content
	}
	t.IsCut = true
	for end > corpus.MaxBookBytes-utf8.UTFMax && !utf8.RuneStart(content[end]) {
		end--
	}
	return content[:end]
}

// clean drops what is not text: broken UTF-8, control characters, and the marks left by joining files.
func (t *Text) clean(content string) string {
	const byteOrderMark = '\ufeff'
	content = strings.ReplaceAll(content, string(byteOrderMark), "")
	cleaned := strings.Map(func(c rune) rune {
		switch {
		case c == '\f', c == '\v':
			return '\n'
		case c == utf8.RuneError, unicode.IsControl(c) && c != '\n' && c != '\t':
			return -1
		}
		return c
	}, content)
	t.Dropped = len(content) - len(cleaned)
	return cleaned
}

// specialToken matches the forms that models give their control tokens. A server reads one in a prompt as
// that token, which ends the turn or announces an image. Ordinary tags such as <div> are left alone.
var specialToken = regexp.MustCompile(`^(?:<[|｜][^\s<>]{1,40}>|<[^\s<>]{1,40}[|｜]>` +
	`|</?(?:s|unk|pad|bos|eos|sop|eop|sep|cls|mask|think|image|audio|video|unused\d+|0x[0-9A-F]{2})>` +
	`|</?[a-zA-Z]+(?:[_:][a-zA-Z0-9]+)+>|<</?SYS>>` +
	`|\[/?(?:INST|IMG|CLS|SEP|PAD|UNK|[gs]?MASK|THINK|PREFIX|MIDDLE|SUFFIX|ARGS|[A-Z]+(?:_[A-Z]+)+)\])`)

// defuse puts a space after the first character of each special token.
func (t *Text) defuse(content string) string {
	const longestToken = 128
	var defused strings.Builder
	defused.Grow(len(content))
	for {
		at := strings.IndexAny(content, "<[")
		if at < 0 {
			return defused.String() + content
		}
		defused.WriteString(content[:at+1])
		if specialToken.MatchString(content[at:min(at+longestToken, len(content))]) {
			t.Defused++
			defused.WriteByte(' ')
		}
		content = content[at+1:]
	}
}

func (t *Text) bind(content string) error {
	book, err := corpus.NewBook(content)
	if err != nil {
		return errors.New("it has no words; name a file of prose or code, or use --text prose")
	}
	t.book = book
	t.ids = make([]uint16, 0, book.Len())
	known := map[string]uint16{}
	for place := range book.Len() {
		word := t.word(place)
		id, isKnown := known[word]
		if !isKnown && len(t.distinct) == mostDistinct {
			t.IsCut = true
			break
		}
		if !isKnown {
			id = uint16(len(t.distinct))
			known[word] = id
			t.distinct = append(t.distinct, word)
		}
		t.ids = append(t.ids, id)
	}
	used := book.Span(0, len(t.ids))
	t.Bytes = len(used)
	t.Digest = textfile.DigestOf([]byte(used))
	return nil
}

func (t *Text) word(place int) string { return t.book.Span(place, place+1) }

// Words returns how many words the text has.
func (t *Text) Words() int { return len(t.ids) }

// RoughTokens guesses the text's length without a server.
func (t *Text) RoughTokens() int {
	sum := 0.0
	for _, id := range t.ids {
		sum += guesses[0].weigh(t.distinct[id])
	}
	return int(sum)
}
