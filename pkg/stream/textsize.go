package stream

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A textSize is two guesses at the tokens in one chunk's text.
type textSize struct{ most, likely int }

func sizeOf(text string) textSize {
	most := mostTokens(text)
	if most <= 1 {
		return textSize{most, most}
	}
	if readsAsOneToken(text) {
		return textSize{most, 1}
	}
	// One character may have come as a token for each of its bytes. Several at once seldom have.
	characters := utf8.RuneCountInString(strings.TrimPrefix(text, " "))
	if characters > 1 && utf8.RuneCountInString(text) < len(text) {
		return textSize{most, min(characters, most)}
	}
	return textSize{most, most}
}

// sizeOfEscaped is sizeOf for the inside of a JSON string.
func sizeOfEscaped(text string) textSize {
	if strings.IndexByte(text, '\\') >= 0 {
		text = gjson.Parse(`"` + text + `"`).Str
	}
	return sizeOf(text)
}

// readsAsOneToken reports whether text is one word with at most a sign before it, a few signs, or only space.
func readsAsOneToken(text string) bool {
	const longestWord, mostSigns = 16, 4
	letters, signs := 0, 0
	for i := range len(text) {
		switch c := text[i]; {
		case c >= utf8.RuneSelf, '0' <= c && c <= '9':
			return false
		case isLetter(c):
			letters++
		case letters > 0:
			return false
		case c > ' ':
			signs++
		}
	}
	if letters > 0 {
		return letters <= longestWord && len(text) <= letters+1
	}
	return signs == 0 || len(text) <= mostSigns
}

// mostTokens returns a generous guess at the tokens in some text, for any tokenizer
// that has words. A short word is one token, a longer one has a token for every three
// letters, and each other byte is a token. A space goes with the word after it.
func mostTokens(text string) (tokens int) {
	letters := 0
	endWord := func() {
		if letters > 4 {
			tokens += (letters + 2) / 3
		} else {
			tokens += min(letters, 1)
		}
		letters = 0
	}
	for i := range len(text) {
		if isLetter(text[i]) {
			letters++
			continue
		}
		endWord()
		leadsWord := text[i] == ' ' && i+1 < len(text) && isLetter(text[i+1])
		if !leadsWord {
			tokens++
		}
	}
	endWord()
	return tokens
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

// callWrapping is about what a model writes around a tool call, which the server's parser takes away.
const callWrapping = 16

func (e *event) size() textSize {
	text, thought := sizeOf(e.text), sizeOf(e.thought)
	calls := 0
	for _, piece := range e.callPieces() {
		calls += mostTokens(piece.name) + mostTokens(piece.arguments)
		if piece.name != "" {
			calls += callWrapping
		}
	}
	return textSize{most: text.most + thought.most + calls, likely: text.likely + thought.likely + calls}
}
