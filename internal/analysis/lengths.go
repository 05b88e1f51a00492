package analysis

import (
	"fmt"
	"math"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// The warnings about the lengths of prompts and replies.
const (
	PromptLength    Code = "prompt_length"
	ShortOutput     Code = "short_output"
	LongOutput      Code = "long_output"
	EstimatedTokens Code = "estimated_tokens"
)

// A lengthAnalyzer sets the lengths of the measured successes against those asked for.
type lengthAnalyzer struct {
	noFigures
	// wrongPrompts counts those that are off by more than 2 tokens and 1%.
	wrongPrompts int
	worstPrompt  lengthPair
	// uncounted counts the prompts whose length the server did not report.
	uncounted int

	shortReplies, longReplies int
	// output sums over all replies.
	output lengthPair
}

type lengthPair struct{ asked, got int }

func (p lengthPair) distance() float64 { return math.Abs(float64(p.got - p.asked)) }

func (a *lengthAnalyzer) add(_ *Group, r *metrics.Record) {
	if !isSuccess(r) {
		return
	}
	if r.AskedPromptTokens > 0 {
		a.addPrompt(r)
	}
	if r.AskedOutputTokens > 0 {
		a.addReply(r)
	}
}

func (a *lengthAnalyzer) addPrompt(r *metrics.Record) {
	if r.PromptTokens == nil {
		a.uncounted++
		return
	}
	prompt := lengthPair{asked: r.AskedPromptTokens, got: *r.PromptTokens}
	if prompt.distance() <= max(2, float64(prompt.asked)/100) {
		return
	}
	a.wrongPrompts++
	if prompt.distance() > a.worstPrompt.distance() {
		a.worstPrompt = prompt
	}
}

func (a *lengthAnalyzer) addReply(r *metrics.Record) {
	a.output.asked += r.AskedOutputTokens
	a.output.got += r.OutputTokens
	// A reply that ran to its limit is not short, even if it had fewer chunks than tokens.
	onlyFewerChunks := r.Estimated && r.FinishReason == "length"
	switch {
	case r.OutputTokens < r.AskedOutputTokens && !onlyFewerChunks:
		a.shortReplies++
	case r.OutputTokens > r.AskedOutputTokens:
		a.longReplies++
	}
}

func (a *lengthAnalyzer) judge(g *Group, n *notes) {
	a.judgePrompts(g, n)
	a.judgeReplies(g, n)
	if g.TokensEstimated {
		n.warn(EstimatedTokens, "the server reported no usage, so tokens/s and TPOT count a chunk as one token; "+
			"check --usage and any gateway")
	}
}

func (a *lengthAnalyzer) judgePrompts(g *Group, n *notes) {
	switch {
	case a.wrongPrompts > 0:
		cause := "the server may shorten long prompts; check its context setting"
		if a.worstPrompt.got > a.worstPrompt.asked {
			cause = "the server adds more than was calibrated, or the chat template alone is that long; " +
				"raise --input-tokens or use --api completions"
		}
		n.warn(PromptLength, "%d of %d prompts were not the asked length (at worst %d tokens for %d): %s",
			a.wrongPrompts, g.Requests.OK, a.worstPrompt.got, a.worstPrompt.asked, cause).about(cause)
	case a.uncounted > 0 && g.found.Calibration == rundir.Assumed:
		n.warn(PromptLength, "prompt lengths are a guess of one token a word, "+
			"since the server has no /tokenize and reports no usage")
	}
}

func (a *lengthAnalyzer) judgeReplies(g *Group, n *notes) {
	replies := float64(max(g.Requests.OK, 1))
	means := fmt.Sprintf("a mean of %s tokens for %s",
		units.Round(float64(a.output.got)/replies), units.Round(float64(a.output.asked)/replies))
	if a.shortReplies > 0 {
		cause := "the server may not honour ignore_eos, or the context may be full"
		if !g.settings.IgnoreEOS {
			cause = "the model ended them, as --ignore-eos=false allows"
		}
		n.warn(ShortOutput, "%d of %d replies were shorter than asked (%s): %s",
			a.shortReplies, g.Requests.OK, means, cause).about(cause)
	}
	if a.longReplies > 0 {
		n.warn(LongOutput, "%d of %d replies were longer than asked (%s): "+
			"the server may ignore the limit; try switching --max-completion-tokens",
			a.longReplies, g.Requests.OK, means)
	}
}
