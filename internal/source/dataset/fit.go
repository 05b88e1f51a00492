package dataset

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
)

// Overlong describes the entries that cannot fit a context.
type Overlong struct {
	Count int
	// Line is where the first of them is, and Tokens the least that it needs.
	Line, Tokens int
}

// Fitting returns the dataset without the entries that exceed the context, which is 0 if not known.
// Those are the ones that surely do, and the ones in measured, which MeasureOverlong gives.
func (d *Dataset) Fitting(context int, target *scenario.Target, measured map[int]int) (*Dataset, Overlong) {
	var over Overlong
	if context == 0 {
		return d, over
	}
	fitting := *d
	fitting.entries = slices.DeleteFunc(slices.Clone(d.entries), func(e entry) bool {
		tokens := max(e.context(target, leastTokens), measured[e.position])
		if tokens <= context {
			return false
		}
		if over.Count == 0 {
			over.Line = e.line
			over.Tokens = tokens
		}
		over.Count++
		return true
	})
	return &fitting, over
}

// MayExceed reports whether some entry could be too long for a context.
func (d *Dataset) MayExceed(context int, target *scenario.Target) bool {
	return slices.ContainsFunc(d.entries, func(e entry) bool { return e.context(target, mostTokens) > context })
}

// MeasureOverlong counts the entries that may or may not fit, and returns the tokens of those that do
// not, by their position. Count is the server's tokenizer. If that fails, a likely length stands in.
func (d *Dataset) MeasureOverlong(
	context, overhead int, target *scenario.Target, count func(text string) (int, bool),
) (overlong map[int]int) {
	canCount := true
	counted := func(t *turn, tools []byte) (tokens int) {
		if t.textBytes+len(tools) == 0 {
			return overhead
		}
		text := t.text() + string(tools)
		if canCount {
			tokens, canCount = count(text)
		}
		if !canCount {
			tokens = likelyTokens(text)
		}
		return tokens + overhead
	}
	for _, e := range d.entries {
		if e.turns[0].generated > 0 || e.context(target, leastTokens) > context ||
			e.context(target, mostTokens)+overhead <= context {
			continue
		}
		if tokens := e.context(target, counted); tokens > context {
			if overlong == nil {
				overlong = map[int]int{}
			}
			overlong[e.position] = tokens
		}
	}
	return overlong
}

// context returns what the entry's longest request needs, by some measure of a turn and the tools that it brings.
// It counts no earlier reply, because a server may end one at once.
func (e *entry) context(target *scenario.Target, measure func(t *turn, tools []byte) int) (most int) {
	given := lengths.Longest(target.Output)
	tools := e.body["tools"]
	prompt := 0
	for _, t := range e.turns {
		prompt += t.generated + measure(&t, tools)
		tools = nil
		most = max(most, min(prompt, e.promptLimit(target))+t.outputTokens(given, target.SweepsOutput()))
	}
	return most
}

func leastTokens(t *turn, tools []byte) int {
	// This is more than tokenizers reach on ordinary text.
	const mostBytesPerToken = 10
	return max(t.least, t.textBytes/mostBytesPerToken) + len(tools)/mostBytesPerToken
}

// mostTokens allows a token for each byte, or for two in text that is made of ordinary words.
func mostTokens(t *turn, tools []byte) int {
	const mostBytesPerWord = 8
	if t.textBytes <= mostBytesPerWord*t.least {
		return (t.textBytes + len(tools)) / 2
	}
	return t.textBytes + len(tools)
}

// likelyTokens errs on the long side for text without spaces, such as Chinese, base64 or minified code.
func likelyTokens(text string) (tokens int) {
	const longestWord = 16
	for word := range strings.FieldsSeq(text) {
		ascii := 0
		for _, c := range word {
			if c <= unicode.MaxASCII {
				ascii++
			} else if unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai) {
				tokens++
			}
		}
		if ascii > longestWord {
			tokens += ascii / 2
		} else {
			tokens++
		}
	}
	return tokens
}

// text returns what the turn says, without its images.
func (t *turn) text() string {
	var pieces []string
	for _, result := range t.results {
		pieces = append(pieces, result...)
	}
	for _, m := range t.messages {
		pieces = append(pieces, m.Content...)
		// A string is a list of one part here.
		for _, part := range gjson.GetBytes(m.JSON, "content").Array() {
			pieces = append(pieces, part.Str+part.Get("text").Str)
		}
		for _, arguments := range gjson.GetBytes(m.JSON, "tool_calls.#.function.arguments").Array() {
			pieces = append(pieces, arguments.Str)
		}
	}
	return strings.Join(pieces, "\n")
}
