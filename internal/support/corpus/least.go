package corpus

import (
	"cmp"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"loadgen/pkg/stream"
)

// LeastTokens returns a low guess at the tokens in a message's text.
func LeastTokens(m stream.Message) (tokens int) {
	text := m.Content
	if len(m.JSON) > 0 {
		text = nil
		// A string is a list of one part here.
		for _, part := range gjson.GetBytes(m.JSON, "content").Array() {
			text = append(text, cmp.Or(part.Str, part.Get("text").Str))
		}
	}
	for _, part := range text {
		tokens += leastTokens(part)
	}
	return tokens
}

// leastTokens counts a token for each word, for each further part of one that signs divide, as in code, and
// for every three characters of a script that has no spaces. Tokenizers hardly ever get by with fewer.
func leastTokens(text string) int {
	const (
		firstUnspaced = 0x2e80 // Chinese, Japanese and Korean begin here.
		longestPart   = 24
	)
	tokens, unspaced := 0, 0
	inWord, hasPart := false, false
	part := 0
	for _, c := range text {
		if c >= firstUnspaced {
			unspaced++
		}
		isWordy := c > ' ' && c < firstUnspaced
		isSign := c < utf8.RuneSelf && c != '\'' && !unicode.IsLetter(c) && !unicode.IsDigit(c)
		beginsPart := !isSign && hasPart && part%longestPart == 0
		if isWordy && (!inWord || beginsPart) {
			tokens++
		}
		inWord = isWordy
		hasPart = isWordy && (hasPart || !isSign)
		part++
		if isSign || !isWordy {
			part = 0
		}
	}
	return tokens + unspaced/3
}
