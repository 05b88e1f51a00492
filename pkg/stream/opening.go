package stream

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

// An Opening is how a reply began. It does not ask for log-probabilities: [Request.Extra] has to.
type Opening struct {
	// Tokens holds the first that came with log-probabilities.
	Tokens []Token
	// Text is the start of the reply, with its reasoning.
	Text string
}

// A Token is one that was generated, with the likeliest candidates for its place.
type Token struct {
	Text string
	// Top is in the server's order. It leaves out candidates that the server calls impossible.
	Top []Candidate
	// Broken is set if the odds were NaN, or if every candidate was impossible.
	Broken bool
}

// A Candidate is a token that could have been generated.
type Candidate struct {
	Text    string
	Logprob float64
}

const (
	// impossible is above the numbers that servers write for minus infinity, such as −9999.
	impossible = -1000
	// mostCandidates and mostTokenBytes bound what is kept of one token.
	mostCandidates = 32
	mostTokenBytes = 256
	// textPerToken is how many bytes of text are kept for each token that is wanted.
	textPerToken = 4
)

// asOverflow makes JSON of the non-finite numbers that Python writes. Both then read as infinite.
var asOverflow = strings.NewReplacer("NaN", "1e999", "Infinity", "1e999")

// isFull reports whether later events have nothing to add.
func (o *Opening) isFull(wanted int) bool {
	return len(o.Tokens) >= wanted || len(o.Tokens) == 0 && len(o.Text) >= wanted*textPerToken
}

func (o *Opening) add(e *event, wanted int) {
	if o.isFull(wanted) {
		return
	}
	text := e.thought + e.text
	room := max(wanted*textPerToken-len(o.Text), 0)
	o.Text += strings.Clone(text[:min(len(text), room)])
	if e.logprobs.Type != gjson.JSON {
		return
	}
	logprobs := gjson.Parse(asOverflow.Replace(e.logprobs.Raw))
	switch content := logprobs.Get("content"); {
	case logprobs.IsArray(): // as on the Responses route
		o.addChatForm(logprobs, wanted)
	case content.IsArray():
		o.addChatForm(content, wanted)
	default:
		o.addCompletionForm(logprobs, wanted)
	}
}

// addChatForm reads an object for each token. llama.cpp sends this form on both routes.
func (o *Opening) addChatForm(content gjson.Result, wanted int) {
	content.ForEach(func(_, entry gjson.Result) bool {
		var token tokenReader
		entry.Get("top_logprobs").ForEach(func(_, candidate gjson.Result) bool {
			return token.add(candidate.Get("token").Str, candidate.Get("logprob"))
		})
		o.addToken(&token, entry.Get("token").Str, entry.Get("logprob"))
		return len(o.Tokens) < wanted
	})
}

// addCompletionForm reads lists that run in parallel, with a token's candidates as the members of an object.
func (o *Opening) addCompletionForm(logprobs gjson.Result, wanted int) {
	own := logprobs.Get("token_logprobs").Array()
	tops := logprobs.Get("top_logprobs").Array()
	at := func(list []gjson.Result, i int) (value gjson.Result) {
		if i < len(list) {
			value = list[i]
		}
		return value
	}
	for i, text := range logprobs.Get("tokens").Array() {
		if len(o.Tokens) >= wanted {
			return
		}
		var token tokenReader
		if top := at(tops, i); top.IsObject() {
			top.ForEach(func(name, logprob gjson.Result) bool { return token.add(name.Str, logprob) })
		}
		o.addToken(&token, text.Str, at(own, i))
	}
}

// addToken lets the token's own odds stand in for candidates that the server has left out.
func (o *Opening) addToken(token *tokenReader, text string, logprob gjson.Result) {
	if token.listed == 0 && logprob.Type == gjson.Number {
		token.add(text, logprob)
	}
	if token.listed == 0 {
		return
	}
	token.Text = tokenText(text)
	token.Broken = token.Broken || len(token.Top) == 0
	o.Tokens = append(o.Tokens, token.Token)
}

// A tokenReader gathers one token's candidates.
type tokenReader struct {
	Token
	listed int
}

// add reports whether there is room for more. It skips null, which servers write for minus infinity and for NaN.
func (t *tokenReader) add(text string, logprob gjson.Result) bool {
	t.listed++
	switch {
	case logprob.Type != gjson.Number:
	case math.IsInf(logprob.Num, 1):
		t.Broken = true
	case logprob.Num > impossible:
		t.Top = append(t.Top, Candidate{Text: tokenText(text), Logprob: logprob.Num})
	}
	return t.listed < mostCandidates
}

func tokenText(text string) string { return strings.Clone(text[:min(len(text), mostTokenBytes)]) }
