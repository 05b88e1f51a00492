package metrics

import "math"

// A promptSum adds up prompts, some of whose lengths may be unknown.
type promptSum struct {
	// tokens is the sum of the counted ones. The uncounted ones had no usage, as when they were cancelled.
	tokens, counted, uncounted float64
}

// add counts a prompt so many times. Its tokens are 0 if they are not known.
func (p *promptSum) add(tokens int32, times float64) {
	if tokens == 0 {
		p.uncounted += times
		return
	}
	p.tokens += times * float64(tokens)
	p.counted += times
}

// meanOr returns the mean length, or the fallback if no length is known.
func (p promptSum) meanOr(fallback float64) float64 {
	if p.counted == 0 {
		return fallback
	}
	return p.tokens / p.counted
}

// countedPrompt returns the prompt's tokens as the server counted them, or 0 if it did not.
func (r *Record) countedPrompt() int32 {
	if r.PromptTokens == nil {
		return 0
	}
	return int32(min(max(*r.PromptTokens, 0), math.MaxInt32))
}

// deliveredInput returns the prompt tokens that were read in the time that the delivered requests
// took. As for output, the plain count stands unless a closed loop's steady pace shows that it misleads.
func (t *Tally) deliveredInput(requests float64) float64 {
	mean := float64(t.promptTokens) / float64(max(t.prompts, 1))
	if !t.window.timed() {
		plain := float64(t.promptTokens)
		if p := t.loopPace(); p != nil {
			return standingIn(plain, requests*p.prompts.meanOr(mean), noise)
		}
		return plain
	}
	arrived := t.arrivedPrompts
	plain := arrived.tokens + arrived.uncounted*arrived.meanOr(mean)
	if p := t.paceOfWindow(); p != nil {
		return standingIn(plain, p.requestsPerSecond*t.window.seconds()*p.prompts.meanOr(mean), agreement)
	}
	return plain
}

// standingIn returns the plain amount if it is within a tolerance of the steady one, and else the steady one.
func standingIn(plain, steady, tolerance float64) float64 {
	if apart(plain, steady) <= tolerance {
		return plain
	}
	return steady
}
