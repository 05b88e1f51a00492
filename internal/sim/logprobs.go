package sim

import (
	"encoding/json"
	"math"
	"strconv"
)

// logprobs is in a chat's form if it has Content, and else in a completion's.
type logprobs struct {
	Content []tokenLogprobs `json:"content,omitempty"`

	Tokens        []string             `json:"tokens,omitempty"`
	TokenLogprobs []logprob            `json:"token_logprobs,omitempty"`
	TopLogprobs   []map[string]logprob `json:"top_logprobs,omitempty"`
}

type tokenLogprobs struct {
	Token   string          `json:"token"`
	Logprob logprob         `json:"logprob"`
	Top     []tokenLogprobs `json:"top_logprobs,omitempty"`
}

type logprob float32

// MarshalJSON writes NaN as null, which JSON can hold.
func (l logprob) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(l)) {
		return []byte("null"), nil
	}
	return json.Marshal(float32(l))
}

// candidates returns how many log-probabilities a request wants at each token, or false if it wants none.
// A chat asks with true and a count, and a completion with the count alone.
func (b *body) candidates() (int, bool) {
	if string(b.Logprobs) == "true" {
		return max(b.TopLogprobs, 0), true
	}
	count, err := strconv.Atoi(string(b.Logprobs))
	return max(count, 0), err == nil
}

func (l *logprobs) add(route route, chosen odds, top []odds) {
	if route != completionRoute {
		entry := tokenLogprobs{Token: chosen.token, Logprob: logprob(chosen.logprob)}
		for _, candidate := range top {
			entry.Top = append(entry.Top, tokenLogprobs{Token: candidate.token, Logprob: logprob(candidate.logprob)})
		}
		l.Content = append(l.Content, entry)
		return
	}
	byToken := map[string]logprob{chosen.token: logprob(chosen.logprob)}
	for _, candidate := range top {
		byToken[candidate.token] = logprob(candidate.logprob)
	}
	l.Tokens = append(l.Tokens, chosen.token)
	l.TokenLogprobs = append(l.TokenLogprobs, logprob(chosen.logprob))
	l.TopLogprobs = append(l.TopLogprobs, byToken)
}
