package analysis

import (
	"math"

	"loadgen/internal/server"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// lengthStats sets the lengths of measured successes against those asked for.
type lengthStats struct {
	// The prompts that are off by more than 2 tokens and 1%, and the worst of them.
	off, worstAsked, worstGot int
	unchecked                 int
	short, long               int
	asked, got                int
}

func (s *lengthStats) add(r *metrics.Record) {
	miss := func(asked, got int) float64 { return math.Abs(float64(got - asked)) }
	switch asked := r.AskedPromptTokens; {
	case asked == 0:
	case r.PromptTokens == nil:
		s.unchecked++
	case miss(asked, *r.PromptTokens) > max(2, float64(asked)/100):
		if s.off++; miss(asked, *r.PromptTokens) > miss(s.worstAsked, s.worstGot) {
			s.worstAsked, s.worstGot = asked, *r.PromptTokens
		}
	}
	if r.AskedOutputTokens == 0 {
		return
	}
	s.asked, s.got = s.asked+r.AskedOutputTokens, s.got+r.OutputTokens
	// Fewer chunks than tokens is no sign of a short reply that ran to its limit.
	if r.OutputTokens < r.AskedOutputTokens && (!r.Estimated || r.FinishReason != "length") {
		s.short++
	} else if r.OutputTokens > r.AskedOutputTokens {
		s.long++
	}
}

func (c *Cell) judgeLengths() {
	s, d, n := &c.lengths, &c.doubts, c.Requests.OK
	switch {
	case s.off > 0:
		cause := "the server may shorten long prompts; check its context setting"
		if s.worstGot > s.worstAsked {
			cause = "the server adds more than was calibrated, or the chat template alone is that long; raise --input-tokens or use --api completions"
		}
		d.warn(PromptLength, "%d of %d prompts were not the asked length (at worst %d tokens for %d): %s", s.off, n, s.worstGot, s.worstAsked, cause)
	case s.unchecked > 0 && c.found.Calibration == server.Assumed:
		d.warn(PromptLength, "prompt lengths are a guess of one token a word, since the server has no /tokenize and reports no usage")
	}
	means := "a mean of " + units.Round(float64(s.got)/float64(max(n, 1))) + " tokens for " + units.Round(float64(s.asked)/float64(max(n, 1)))
	if s.short > 0 {
		cause := "the server may not honour ignore_eos, or the context may be full"
		if !c.settings.IgnoreEOS {
			cause = "the model ended them, as --ignore-eos=false allows"
		}
		d.warn(ShortOutput, "%d of %d replies were shorter than asked (%s): %s", s.short, n, means, cause)
	}
	if s.long > 0 {
		d.warn(LongOutput, "%d of %d replies were longer than asked (%s): the server may ignore the limit; try switching --max-completion-tokens", s.long, n, means)
	}
	if c.TokensEstimated {
		d.warn(EstimatedTokens, "the server reported no usage, so tokens/s and TPOT count a chunk as one token; check --usage and any gateway")
	}
}
