package analysis

import (
	"time"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// The warnings about replies whose counts, chunks and text do not agree.
const (
	HiddenTokens     Code = "hidden_tokens"
	MiscountedTokens Code = "miscounted_tokens"
	EstimatedTokens  Code = "estimated_tokens"
)

// A tokenAnalyzer asks whether each measured success shows when its tokens were generated.
type tokenAnalyzer struct {
	noFigures
	// late counts the replies whose first chunk waited for many tokens, and earlyTokens sums those.
	late, earlyTokens int
	// whole counts those that came as one chunk, and guessed those whose pace rests on a guess.
	whole, guessed int
	// unconfirmed counts the guessed ones that did not run to the asked length, which would confirm their count.
	unconfirmed int
	// stalled counts those in which keep-alives may have been taken for tokens.
	stalled int
	// undercounted counts those with more chunks than tokens, and example is one of them.
	undercounted int
	example      struct{ chunks, tokens int }
	// padded counts those with a chunk that is no token, and openedEarly those where it seems to be the first.
	padded, openedEarly int
	// uncounted counts those without usage whose chunks may not be their tokens.
	// Of those, short counts the ones that ran to their limit, and so are known to have had more.
	uncounted, short int
}

func (a *tokenAnalyzer) add(_ *Group, r *metrics.Record) {
	if !isSuccess(r) {
		return
	}
	chunks := len(r.Chunks)
	early := r.EarlyTokens
	if chunks == 1 && r.OutputTokens > 2 {
		a.whole++
		early = r.OutputTokens - 1
	}
	if delaysFirstChunk(r, early) {
		a.late++
		a.earlyTokens += early
	}
	if r.SlowBlanks > 0 {
		a.stalled++
	}
	ranToItsLimit := r.OutputTokens == r.AskedOutputTokens
	if r.GuessedTokens > 0 {
		a.guessed++
		if !ranToItsLimit {
			a.unconfirmed++
		}
	}
	if chunks > r.OutputTokens+r.OutputTokens/10+1 {
		a.undercounted++
		a.example.chunks = chunks
		a.example.tokens = r.OutputTokens
	}
	// A prefill node's token can be followed by a long wait too, but that token is counted.
	if !r.Estimated && chunks > max(r.OutputTokens, 2) {
		a.padded++
		if opensEarly(r.Chunks) {
			a.openedEarly++
		}
	}
	if r.Estimated && !ranToItsLimit {
		a.uncounted++
		if r.FinishReason == "length" {
			a.short++
		}
	}
}

// opensEarly reports whether the real wait for a reply of three or more chunks came after the first.
func opensEarly(chunks []time.Duration) bool {
	const longGap = 5
	firstGap := chunks[1] - chunks[0]
	laterGap := (chunks[len(chunks)-1] - chunks[1]) / time.Duration(len(chunks)-2)
	return firstGap > chunks[0] && firstGap > longGap*laterGap
}

// delaysFirstChunk reports whether so many tokens before the first chunk may have taken a tenth of the
// wait for it. The pace of the later ones is a guide, unless they are too few beside the early ones.
func delaysFirstChunk(r *metrics.Record, early int) bool {
	ttft, _ := r.TTFT()
	perToken, known := r.TPOT()
	isMuchOfReply := early > 3 && 4*early > r.OutputTokens
	// A server that sends a few tokens at a time hides nothing by doing so from the start.
	isLikeTheRest := early*(len(r.Chunks)-1) < r.OutputTokens-early
	return early > 1 && (!known || isMuchOfReply || !isLikeTheRest && time.Duration(early)*perToken > ttft/10)
}

func (a *tokenAnalyzer) judge(g *Group, n *notes) {
	a.judgeHidden(g, n)
	successes := g.Requests.OK
	if a.undercounted > 0 {
		n.warn(MiscountedTokens, "%d of %d replies had more chunks than the server counted tokens (%d for %d); its "+
			"usage is too low, or a gateway splits its tokens",
			a.undercounted, successes, a.example.chunks, a.example.tokens).
			touching(flaw{
				basis: onTokenCounts | onStreaming,
				share: shareOf(a.undercounted, successes),
				brief: "replies had more chunks than tokens",
			})
	}
	a.judgeOpenings(g, n)
	if !g.TokensEstimated {
		return
	}
	note := n.warn(EstimatedTokens, "the server reported no usage, so tokens/s and TPOT count a chunk as one token; "+
		"check --usage and any gateway")
	if a.uncounted > 0 {
		const brief = "chunks were counted as tokens"
		share := shareOf(a.uncounted, successes)
		note.touching(
			flaw{basis: onTokenCounts | onPace, bias: harms, share: share, brief: brief},
			flaw{basis: onWindow | onLastChunk, share: share, brief: brief})
	}
	if a.short > 0 {
		note.touching(flaw{
			basis: onFirstChunk | onStreaming,
			share: shareOf(a.short, successes),
			brief: "replies had fewer chunks than tokens, and no usage to say why",
		})
	}
}

func (a *tokenAnalyzer) judgeOpenings(g *Group, n *notes) {
	// The spare chunk may be the last, and another request's prefill can hold up a few replies after their first.
	if 2*a.openedEarly <= a.padded {
		return
	}
	note := n.first(MiscountedTokens)
	if note == nil {
		note = n.warn(MiscountedTokens, "%d of %d replies began with a chunk that the server counted no token for, "+
			"long before the next, so TTFT is too low; a gateway adds text such as <think>, or the prompt is echoed",
			a.openedEarly, g.Requests.OK)
	}
	const brief = "the first chunk was not a token"
	share := shareOf(a.openedEarly, g.Requests.OK)
	note.touching(
		flaw{basis: onFirstChunk, bias: flatters, share: share, brief: brief},
		flaw{basis: onStreaming, bias: harms, share: share, brief: brief})
}

func (a *tokenAnalyzer) judgeHidden(g *Group, n *notes) {
	successes := g.Requests.OK
	early := units.Round(shareOf(a.earlyTokens, a.late))
	var note *Note
	switch {
	case a.guessed > 0:
		note = n.warn(HiddenTokens, "%d of %d replies had more tokens than their chunks show, so when those were "+
			"generated is a guess; the server hides tokens, holds them back or counts too many", a.guessed, successes)
		note.isOfModel = true
	case a.whole > 0:
		note = n.warn(HiddenTokens, "%d of %d replies came as one chunk, so they have no TBT or TPOT, miss any limit "+
			"on those, and their TTFT is the whole reply's; a tool parser or a gateway holds them back",
			a.whole, successes)
	case a.late > 0:
		note = n.warn(HiddenTokens, "in %d of %d replies, a mean of %s tokens came before the first chunk, as hidden "+
			"reasoning or without text; TTFT includes their time, and TPOT leaves them out", a.late, successes, early)
	case a.stalled > 0:
		note = n.warn(HiddenTokens, "%d of %d replies had a slow run of events without text, which were taken for "+
			"tokens; if they were keep-alives, they hide a stall. --usage continuous tells which", a.stalled, successes)
	default:
		return
	}
	if a.stalled > 0 && g.TBT != nil {
		const brief = "keep-alives may hide a stall"
		note.touching(
			flaw{basis: onGaps, bias: flatters, share: shareOf(a.stalled, g.TBT.N), brief: brief},
			flaw{basis: onLongestGaps, bias: flatters, share: shareOf(a.stalled, successes), brief: brief})
	}
	if a.guessed > 0 {
		// A finish that comes this soon after the last chunk is not taken for more tokens, though it may be.
		const unnoticedTail = 20 * time.Millisecond
		note.touching(flaw{
			basis: onLastChunk, bias: flatters, share: shareOf(a.guessed, successes), size: unnoticedTail,
			brief: "tokens may have been generated after the last chunk",
		})
	}
	touch := func(replies int, on basis, b bias, brief string) {
		if replies > 0 {
			note.touching(flaw{basis: on, bias: b, share: shareOf(replies, successes), brief: brief})
		}
	}
	touch(a.late, onFirstChunk, harms, "the first chunk waited for tokens that were hidden or held back")
	touch(a.whole, onStreaming, flatters, "some replies came as one chunk")
	touch(a.guessed, onStreaming|onFirstChunk, eitherWay, "the stream does not show when its tokens were generated")
	touch(a.unconfirmed, onTokenCounts, flatters, "replies had too little text for their token counts")
}
