package stream

import (
	"cmp"
	"math"

	"github.com/tidwall/gjson"
)

// countNames are where in a usage a protocol has its counts.
type countNames struct{ prompt, output, cached, reasoning string }

var chatCounts = countNames{
	prompt:    "prompt_tokens",
	output:    "completion_tokens",
	cached:    "prompt_tokens_details.cached_tokens",
	reasoning: "completion_tokens_details.reasoning_tokens",
}

// add keeps the counts that an event's usage holds, and returns its output tokens.
// Zero counts are placeholders, which some servers send until the last event.
func (u *Usage) add(usage gjson.Result) (output int) {
	if !usage.Exists() {
		return 0
	}
	return u.addNamed(usage, &chatCounts)
}

func (u *Usage) addNamed(usage gjson.Result, names *countNames) (output int) {
	prompt, _ := count(usage.Get(names.prompt))
	output, _ = count(usage.Get(names.output))
	if prompt > 0 {
		u.PromptTokens = prompt
	}
	cached, reportsCached := count(usage.Get(names.cached))
	if reportsCached && prompt+output > 0 {
		if u.CachedTokens == nil {
			u.CachedTokens = new(int)
		}
		*u.CachedTokens = cached
	}
	if output == 0 {
		return 0
	}
	nested, _ := count(usage.Get(names.reasoning))
	plain, _ := count(usage.Get("reasoning_tokens"))
	reasoning := cmp.Or(nested, plain)
	// Some servers count reasoning in the total alone. Others leave cached tokens out of the prompt.
	total, _ := count(usage.Get("total_tokens"))
	rest := total - prompt - output
	if prompt > 0 && rest > 0 && (rest == reasoning || reasoning == 0 && rest != cached) {
		reasoning = rest
		output += rest
	}
	u.OutputTokens = output
	u.ReasoningTokens = reasoning
	return output
}

func count(value gjson.Result) (n int, ok bool) {
	if value.Type != gjson.Number || !(value.Num >= 0 && value.Num <= math.MaxInt32) {
		return 0, false
	}
	return int(value.Num), true
}
