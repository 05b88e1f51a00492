package dataset

import (
	"slices"

	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
)

// A Summary counts what one pass over a dataset sends.
type Summary struct {
	Requests int
	// MostTurns is the most requests that an entry has. Unsent counts the recorded turns beyond --turns.
	MostTurns, Unsent int
	// Generated counts the entries that give a length in place of a prompt. WithTools counts those that have tools.
	Generated, WithTools int
	// Prompt measures each entry's first prompt, in tokens that are estimated unless it is generated.
	Prompt Range
	// Own measures the output lengths that requests bring, and Guessed those that only a recorded reply gives.
	Own, Guessed Range
}

// A Range sums up some counts of tokens.
type Range struct {
	Count, Sum, Least, Most int
}

func (r *Range) add(tokens int) {
	if r.Count == 0 || tokens < r.Least {
		r.Least = tokens
	}
	r.Most = max(r.Most, tokens)
	r.Count++
	r.Sum += tokens
}

// Summarize goes through the entries once.
func (d *Dataset) Summarize() (s Summary) {
	for _, e := range d.entries {
		first := e.turns[0]
		s.Requests += len(e.turns)
		s.MostTurns = max(s.MostTurns, len(e.turns))
		s.Unsent += e.unsent
		s.Prompt.add(first.generated + roughTokens(first.textBytes+len(e.body["tools"])))
		if first.generated > 0 {
			s.Generated++
		}
		if e.body["tools"] != nil {
			s.WithTools++
		}
		for _, t := range e.turns {
			if t.output > 0 {
				s.Own.add(t.output)
			} else if t.guess > 0 {
				s.Guessed.add(t.guess)
			}
		}
	}
	return s
}

// Overlong describes the entries that cannot fit a context.
type Overlong struct {
	Count int
	// Line is where the first of them is, and Tokens the least that it needs.
	Line, Tokens int
}

// Fitting returns the dataset without the entries that surely exceed the context, which is 0 if not known.
func (d *Dataset) Fitting(context int, target *scenario.Target) (*Dataset, Overlong) {
	var over Overlong
	if context == 0 {
		return d, over
	}
	given := lengths.Longest(target.Output)
	fitting := *d
	fitting.entries = slices.DeleteFunc(slices.Clone(d.entries), func(e entry) bool {
		tokens := e.leastContext(given, target)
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

// mostBytesPerToken is more than tokenizers reach on ordinary text.
const mostBytesPerToken = 10

// leastContext needs no tokenizer, since a word is at least a token. It counts no earlier
// reply, because a server may end one at once.
func (e *entry) leastContext(given int, target *scenario.Target) (most int) {
	prompt := len(e.body["tools"]) / mostBytesPerToken
	for _, t := range e.turns {
		prompt += t.generated + max(t.words, t.textBytes/mostBytesPerToken)
		most = max(most, min(prompt, e.promptLimit(target))+t.outputTokens(given, target.SweepsOutput()))
	}
	return most
}
