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
	PromptLength Code = "prompt_length"
	ShortOutput  Code = "short_output"
	LongOutput   Code = "long_output"
	// RepeatedText is about the whole run: a prompt is longer than the --text that it quotes.
	RepeatedText Code = "repeated_text"
)

// A lengthAnalyzer sets the lengths of the measured successes against those asked for.
type lengthAnalyzer struct {
	// wrongPrompts counts those that are off by more than 2 tokens and 1%, and farOff those off by a tenth.
	wrongPrompts, farOff int
	worstPrompt          lengthPair
	// cutPrompts counts those of no chosen length that had fewer tokens than they must have.
	cutPrompts int
	worstCut   lengthPair
	// longest covers the prompts of no chosen length that have the highest count.
	longest plateau
	// uncounted counts the prompts whose length the server did not report.
	uncounted int
	// suspectTokens sums how far off the cut and the far-off prompts were, and promptTokens all that were counted.
	suspectTokens, promptTokens float64

	shortReplies, longReplies int
	// unfinished counts the short ones that had no finish reason, and finished all that had one.
	unfinished, finished int
	// output sums over all replies.
	output lengthPair
}

// A plateau is some prompts that have the same count of tokens.
type plateau struct {
	tokens, prompts int
	// The low guesses at their lengths run from least to most.
	least, most int
}

func (p *plateau) add(prompt lengthPair) {
	if prompt.got > p.tokens {
		*p = plateau{tokens: prompt.got, least: prompt.asked}
	}
	if prompt.got == p.tokens {
		p.prompts++
		p.least = min(p.least, prompt.asked)
		p.most = max(p.most, prompt.asked)
	}
}

// isCut reports whether the texts differ too much in size to have one length by chance.
func (p *plateau) isCut() bool {
	const fewestPrompts, fewestTokens = 3, 256
	return p.prompts >= fewestPrompts && p.tokens >= fewestTokens && p.least > 0 && 2*p.most >= 3*p.least
}

type lengthPair struct{ asked, got int }

func (p lengthPair) distance() float64 { return math.Abs(float64(p.got - p.asked)) }

// share is 0 if no length was asked for.
func (p lengthPair) share() float64 { return shareOf(p.got, p.asked) }

// isFarOff reports whether the difference is enough to change what was measured.
func (p lengthPair) isFarOff() bool { return p.distance() > float64(p.asked)/10 }

// bias is that of the load as a whole: less work flatters a server.
func (p lengthPair) bias() bias {
	if p.got < p.asked {
		return flatters
	}
	return harms
}

func (a *lengthAnalyzer) add(_ *Group, r *metrics.Record) {
	if !isSuccess(r) {
		return
	}
	a.promptTokens += float64(valueOr(r.PromptTokens, 0))
	if r.AskedPromptTokens > 0 {
		a.addPrompt(r)
	} else if r.PromptTokens != nil {
		a.addGivenPrompt(r)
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
	// A few dozen tokens cost a server next to nothing.
	if prompt.isFarOff() && prompt.distance() > 64 {
		a.farOff++
		a.suspectTokens += prompt.distance()
	}
	if prompt.distance() > a.worstPrompt.distance() {
		a.worstPrompt = prompt
	}
}

// addGivenPrompt holds a prompt against its words and, in a conversation, against the turn before.
func (a *lengthAnalyzer) addGivenPrompt(r *metrics.Record) {
	const fewest = 16
	prompt := lengthPair{asked: r.LeastPromptTokens, got: *r.PromptTokens}
	a.longest.add(prompt)
	isCut := prompt.got < prompt.asked && prompt.isFarOff() && prompt.distance() > fewest
	if before := valueOr(r.ReusableTokens, 0); valueOr(r.Turn, 0) > 0 && prompt.got <= before {
		// A template may drop earlier reasoning, so only a prompt that stands still is sure to be cut.
		isCut = isCut || prompt.got == before && prompt.got < prompt.asked
	}
	if !isCut {
		return
	}
	a.cutPrompts++
	a.suspectTokens += prompt.distance()
	if prompt.distance() > a.worstCut.distance() {
		a.worstCut = prompt
	}
}

func (a *lengthAnalyzer) addReply(r *metrics.Record) {
	a.output.asked += r.AskedOutputTokens
	switch {
	case r.FinishReason != "":
		a.finished++
	case r.OutputTokens < r.AskedOutputTokens:
		a.unfinished++
	}
	// A reply that ran to its limit is not short, even if it had fewer chunks than tokens.
	if r.Estimated && r.FinishReason == "length" && r.OutputTokens < r.AskedOutputTokens {
		a.output.got += r.AskedOutputTokens
		return
	}
	a.output.got += r.OutputTokens
	switch {
	case r.OutputTokens < r.AskedOutputTokens:
		a.shortReplies++
	case r.OutputTokens > r.AskedOutputTokens:
		a.longReplies++
	}
}

func (a *lengthAnalyzer) contribute(_ *Group, s *Stats) {
	s.replies.asked += a.output.asked
	s.replies.got += a.output.got
}

func (a *lengthAnalyzer) judge(g *Group, n *notes) {
	a.judgePrompts(g, n)
	a.judgeReplies(g, n)
}

func (a *lengthAnalyzer) judgePrompts(g *Group, n *notes) {
	const (
		shortens = "the server may shorten long prompts; check its context setting"
		brief    = "the prompts were not the asked length"
	)
	successes := g.Requests.OK
	switch {
	case a.cutPrompts > 0:
		n.warn(PromptLength, "%d of %d prompts had fewer tokens than their text needs (at worst %d for at least %d): "+
			shortens, a.cutPrompts, successes, a.worstCut.got, a.worstCut.asked).
			touching(flaw{basis: onLoad, bias: flatters, share: shareOf(a.cutPrompts+a.farOff, successes), brief: brief})
	case a.longest.isCut():
		share := shareOf(a.longest.prompts, successes)
		n.warn(PromptLength, "%d of %d prompts differ in size and yet had %d tokens each, and none had more: "+shortens,
			a.longest.prompts, successes, a.longest.tokens).
			touching(flaw{basis: onLoad, bias: flatters, share: share, brief: brief},
				flaw{basis: onPromptCounts, share: share, brief: brief})
	case a.wrongPrompts > 0:
		cause := shortens
		if a.worstPrompt.got > a.worstPrompt.asked {
			cause = "the server adds more than was calibrated, or the chat template alone is that long; " +
				"raise --input-tokens or use --api completions"
		}
		if g.found.Text.IsEstimated() && a.farOff == 0 {
			cause = "the cost of each word of --text is an estimate, for want of a /tokenize that lists tokens"
		}
		if g.found.Calibration == rundir.Assumed {
			cause = "the server's counts do not follow the text, so lengths are a guess; check any gateway"
		}
		note := n.warn(PromptLength, "%d of %d prompts were not the asked length (at worst %d tokens for %d): %s",
			a.wrongPrompts, successes, a.worstPrompt.got, a.worstPrompt.asked, cause).about(cause)
		if a.farOff > 0 {
			share := shareOf(a.farOff, successes)
			note.touching(flaw{basis: onLoad, bias: a.worstPrompt.bias(), share: share, brief: brief})
		}
	case a.uncounted > 0 && g.found.Calibration == rundir.Assumed:
		n.warn(PromptLength, "prompt lengths are a guess of one token a word, "+
			"since the server has no /tokenize and reports no usage")
	}
	// The prompts may have been cut, or only miscounted, so a rate of their tokens may be off either way.
	if a.suspectTokens > 0 {
		share := min(a.suspectTokens/max(a.promptTokens, 1), 1)
		n.first(PromptLength).touching(flaw{basis: onPromptCounts, share: share, brief: brief})
	}
}

func (a *lengthAnalyzer) judgeReplies(g *Group, n *notes) {
	const brief = "the replies were not the asked length"
	means := fmt.Sprintf("a mean of %s tokens for %s",
		units.Round(shareOf(a.output.got, g.Requests.OK)), units.Round(shareOf(a.output.asked, g.Requests.OK)))
	if a.shortReplies > 0 {
		cause := "the server may not honour ignore_eos (--ignore-eos=false accepts that), or the context may be full"
		switch route := g.settings.Route; {
		case !g.settings.IgnoreEOS:
			cause = "the model ended them, as --ignore-eos=false allows"
		case route != nil && route.LacksIgnoreEOS:
			cause = "the " + route.Name + " route has no ignore_eos; ask for fewer tokens, " +
				"or accept it with --ignore-eos=false"
		}
		// A server that never gives a finish reason shows nothing by leaving it out.
		areCut := a.unfinished > 0 && a.finished > 0
		if areCut {
			cause = "some ended in [DONE] with no finish reason, unlike the rest, so they may have failed; " +
				"see the log of any gateway"
		}
		note := n.warn(ShortOutput, "%d of %d replies were shorter than asked (%s): %s",
			a.shortReplies, g.Requests.OK, means, cause).about(cause)
		if areCut {
			note.touching(flaw{
				basis: onOutcomes | onLastChunk | onRequestSize, bias: flatters,
				share: shareOf(a.unfinished, g.Requests.OK), brief: "some replies were cut off, and count as successes",
			})
		}
		if g.settings.IgnoreEOS && a.output.isFarOff() {
			note.touching(flaw{basis: onRequestSize | onLastChunk, bias: flatters, brief: brief})
		}
	}
	if a.longReplies > 0 {
		note := n.warn(LongOutput, "%d of %d replies were longer than asked (%s): the server may ignore the limit, "+
			"or count too many; try switching --max-completion-tokens", a.longReplies, g.Requests.OK, means)
		if a.output.isFarOff() {
			note.touching(
				flaw{basis: onRequestSize | onLastChunk, bias: harms, brief: brief},
				flaw{basis: onTokenCounts | onPace, bias: flatters, brief: brief})
		}
	}
}
