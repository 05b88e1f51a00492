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
	// sudden holds the measured successes that came at once.
	sudden []suddenReply
}

type suddenReply struct {
	// perToken is the whole wait, over the reply's tokens.
	perToken time.Duration
	// isRepeat is set if its prompt may have been sent before.
	isRepeat bool
}

func (a *storedReplyAnalyzer) add(_ *Group, r *metrics.Record) {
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
	last := r.Chunks[len(r.Chunks)-1]
	if pace := (last - r.Chunks[0]) / tokens; pace > 2*togetherBelow {
		a.streamed++
		a.streamedPace += pace
	} else if r.Phase == metrics.Measure {
		prompt := promptTokens(r)
		isRepeat := float64(valueOr(r.ReusableTokens, prompt)) >= hitShare*float64(prompt)
		a.sudden = append(a.sudden, suddenReply{last / tokens, isRepeat})
	}
}

// isStored holds a reply against those that were streamed. Without any, it has to be too fast for most models.
func (a *storedReplyAnalyzer) isStored(reply suddenReply) bool {
	const timesFaster, fastestModel = 4, 2 * time.Millisecond
	if a.streamed == 0 {
		return reply.isRepeat && reply.perToken < fastestModel
	}
	return timesFaster*reply.perToken < a.streamedPace/time.Duration(a.streamed)
}

func (a *storedReplyAnalyzer) judge(g *Group, n *notes) {
	stored := 0
	for _, reply := range a.sudden {
		if a.isStored(reply) {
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
			basis: onLoad, bias: flatters, share: shareOf(stored, g.Requests.OK),
			brief: "some replies seem to have come from a gateway's cache",
		})
}
