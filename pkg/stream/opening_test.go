package stream

import (
	"fmt"
	"strings"
	"testing"
)

func withLogprobs(choice, logprobs string) string {
	return data(`{"choices":[{"index":0,` + choice + `,"logprobs":` + logprobs + `}]}`)
}

// chatToken is " a" with the given odds for itself and for " b".
func chatToken(a, b string) string {
	return withLogprobs(`"delta":{"content":" a"}`, `{"content":[{"token":" a","logprob":`+a+`,"bytes":[32,97],`+
		`"top_logprobs":[{"token":" a","logprob":`+a+`},{"token":" b","logprob":`+b+`}]}],"refusal":null}`)
}

func TestOpeningReadsEachServersForm(t *testing.T) {
	const both = `[{ a [{ a -0.5} { b -2}] false}]`
	const onlyFirst = `[{ a [{ a -0.5}] false}]`
	for name, tt := range map[string]struct{ events, want string }{
		"chat":           {withLogprobs(`"delta":{"role":"assistant"}`, "null") + chatToken("-0.5", "-2"), both},
		"minus infinity": {chatToken("-0.5", "-Infinity"), onlyFirst},
		"its stand-in":   {chatToken("-0.5", "-9999.0"), onlyFirst},
		"one null":       {chatToken("-0.5", "null"), onlyFirst},
		"NaN":            {chatToken("NaN", "NaN"), `[{ a [] true}]`},
		"all null":       {chatToken("null", "null"), `[{ a [] true}]`},
		"all impossible": {chatToken("-9999", "-9999"), `[{ a [] true}]`},
		"only as many as wanted": {
			strings.Repeat(chatToken("-0.5", "-9999"), 3), `[{ a [{ a -0.5}] false} { a [{ a -0.5}] false}]`,
		},
		"completions, two tokens in an event": {
			withLogprobs(`"text":" a b"`, `{"text_offset":[0,2],"token_logprobs":[-0.5,-1],"tokens":[" a"," b"],`+
				`"top_logprobs":[{" a":-0.5," b":-2},null]}`),
			`[{ a [{ a -0.5} { b -2}] false} { b [{ b -1}] false}]`,
		},
		"completions with NaN": {
			withLogprobs(`"text":"!"`, `{"tokens":["!"],"token_logprobs":[NaN],"top_logprobs":[{"!":NaN}]}`),
			`[{! [] true}]`,
		},
		"llama.cpp's completions": {
			strings.Replace(chatToken("-0.5", "-2"), `"delta":{"content":" a"}`, `"text":" a"`, 1), both,
		},
		"no candidates": {
			withLogprobs(`"delta":{"content":" a"}`, `{"content":[{"token":" a","logprob":-0.5,"top_logprobs":[]}]}`),
			onlyFirst,
		},
		"ignored":  {token(" a") + withLogprobs(`"text":" a"`, `{"content":null}`), `[]`},
		"nonsense": {withLogprobs(`"text":" a"`, `{"tokens":[1,{}],"top_logprobs":"x"}`), `[]`},
	} {
		r := newReply(&Request{KeepOpening: 2})
		fold(&r, new(sseParser), []byte(tt.events), stamp{})
		if got := fmt.Sprint(r.Opening.Tokens); got != tt.want || r.Status != "" {
			t.Errorf("%s: got %s with status %q, want %s", name, got, r.Status, tt.want)
		}
	}
}

func TestOpeningKeepsTextOnlyOnRequest(t *testing.T) {
	events := delta(`"reasoning":"so"`) + strings.Repeat(token("abcd"), 5)
	for tokens, want := range map[int]string{0: "", 3: "soabcdabcdab"} {
		r := newReply(&Request{KeepOpening: tokens})
		fold(&r, new(sseParser), []byte(events), stamp{})
		if r.Opening.Text != want || len(r.Chunks) != 6 {
			t.Errorf("%d tokens: got %q in %d chunks, want %q in 6", tokens, r.Opening.Text, len(r.Chunks), want)
		}
	}
}

// BenchmarkTokenWithLogprobs times the events after the opening, whose odds are skipped.
func BenchmarkTokenWithLogprobs(b *testing.B) {
	inputs := [][]byte{[]byte(chatToken("-0.5", "-2")), []byte(chatToken("-0.7", "-1"))}
	r := newReply(&Request{MaxTokens: 1, KeepOpening: 4})
	var p sseParser
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		r.Chunks = r.Chunks[:0]
		fold(&r, &p, inputs[i%2], stamp{})
	}
}
