package run

import (
	"github.com/tidwall/gjson"

	"loadgen/pkg/stream"
)

// addToOpening keeps the start of a simulated chat's reply, as a stream.Client would.
func (r *simulatedReply) addToOpening(event string) {
	opening := &r.result.Opening
	choice := gjson.Get(event, "choices.0")
	if len(opening.Tokens) < r.keepOpening {
		opening.Text += choice.Get("delta.content").Str
	}
	for _, entry := range choice.Get("logprobs.content").Array() {
		token := stream.Token{Text: entry.Get("token").Str}
		for _, candidate := range entry.Get("top_logprobs").Array() {
			if logprob := candidate.Get("logprob"); logprob.Type == gjson.Number {
				token.Top = append(token.Top, stream.Candidate{Text: candidate.Get("token").Str, Logprob: logprob.Num})
			}
		}
		token.Broken = len(token.Top) == 0
		if len(opening.Tokens) < r.keepOpening {
			opening.Tokens = append(opening.Tokens, token)
		}
	}
}
