package analysis

import (
	"time"

	"loadgen/pkg/metrics"
)

// CachedReplies warns of a gateway that answers prompts from a cache of whole replies.
const CachedReplies Code = "cached_replies"

// A storedReplyAnalyzer looks for replies that no model generated, since a gateway had stored them. Such a reply
// comes all at once, as one that was held back does, but sooner than its tokens could have been generated.
type storedReplyAnalyzer struct {
	noFigures
	// streamed counts the successes of any phase that came bit by bit, and streamedPace sums their time per token.
	streamed     int
	streamedPace time.Duration
	// sudden has the whole wait over the tokens, for each measured success that came at once and whose
	// prompt may have been sent before.
	sudden []time.Duration
}

func (a *storedReplyAnalyzer) add(g *Group, r *metrics.Record) {
	const fewestTokens = 4
	if r.Status != metrics.OK || len(r.Chunks) == 0 {
		return
	}
	count := r.OutputTokens
	if r.Estimated && r.FinishReason == "length" {
		count = max(count, r.AskedOutputTokens)
	}
	if count < fewestTokens {
		return
	}
	tokens := time.Duration(count)
	// A simulator that runs faster than life is judged by the times that it stands for.
	inLife := func(d time.Duration) time.Duration { return time.Duration(float64(d) * max(g.found.TimeScale(), 1)) }
	last := r.Chunks[len(r.Chunks)-1]
	pace := inLife(last-r.Chunks[0]) / tokens
	prompt := promptTokens(r)
	isRepeat := float64(valueOr(r.ReusableTokens, prompt)) >= hitShare*float64(prompt)
	switch {
	case pace > 2*togetherBelow:
		a.streamed++
		a.streamedPace += pace
	case r.Phase == metrics.Measure && isRepeat:
		a.sudden = append(a.sudden, inLife(last)/tokens)
	}
}

// isStored holds a reply against those that were streamed. Without any, it has to be too fast for most models.
func (a *storedReplyAnalyzer) isStored(perToken time.Duration) bool {
	const timesFaster, fastestModel = 4, 2 * time.Millisecond
	if a.streamed == 0 {
		return perToken < fastestModel
	}
	return timesFaster*perToken < a.streamedPace/time.Duration(a.streamed)
}

func (a *storedReplyAnalyzer) judge(g *Group, n *notes) {
	stored := 0
	for _, perToken := range a.sudden {
		if a.isStored(perToken) {
			stored++
		}
	}
	if stored == 0 {
		return
	}
	n.warn(CachedReplies, "%d of %d replies came all at once, and sooner than a model would generate them, so a "+
		"gateway seems to answer from a cache of replies; turn that off, or send only new prompts",
		stored, g.Requests.OK).
		touching(flaw{
			basis: onWaits | onStreaming | onWindow, bias: flatters, share: shareOf(stored, g.Requests.OK),
			brief: "some replies seem to have come from a gateway's cache",
		})
}
