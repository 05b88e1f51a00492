package workload

import (
	"time"

	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// record returns all that is known of a task's request, but for its ID and its endpoint.
func (l *level) record(t *task, result *stream.Result) *metrics.Record {
	r := &metrics.Record{
		Shard:             l.Shard.Index,
		Session:           t.step.Session,
		Phase:             t.phase,
		Status:            metrics.Status(result.Status),
		Error:             result.Error,
		HTTPStatus:        result.HTTPStatus,
		FinishReason:      result.FinishReason,
		Resent:            result.Resent,
		Due:               t.due.Sub(l.Origin),
		Sent:              result.Sent.Sub(l.Origin),
		Queue:             t.permit.waited,
		Chunks:            result.Chunks,
		End:               result.End,
		ChunkTokens:       result.ChunkTokens,
		ReasoningChunks:   result.ReasoningChunks,
		SharedStamps:      result.SharedStamps,
		CachedTokens:      result.Usage.CachedTokens,
		OutputTokens:      result.Usage.OutputTokens,
		ServerQueue:       result.ServerTiming.Queue,
		ServerPrefill:     result.ServerTiming.Prefill,
		DraftedTokens:     result.ServerTiming.DraftedTokens,
		AcceptedTokens:    result.ServerTiming.AcceptedTokens,
		AskedPromptTokens: t.step.PromptTokens,
		LeastPromptTokens: t.step.LeastPromptTokens,
		ReusableTokens:    t.step.ReusableTokens,
		AskedOutputTokens: max(t.step.Request.MaxTokens, t.step.Request.MaxCompletionTokens),
	}
	r.Connect = min(result.Connect, r.Lag()) // a wave connects before it is due
	if class := t.origin().class; class != nil {
		r.Class = class.Name
	}
	if t.step.Conversation {
		r.Conversation = new(t.index)
		r.Turn = new(t.turn)
		r.Turns = t.step.Turns
		if t.warmup {
			*r.Conversation = -1 - t.index
		}
	}
	r.Skipped = t.skipped
	r.Primer = t.isPrimer
	r.Pause = t.step.Pause
	if !t.lastEnd.IsZero() {
		r.Idle = new(max(result.Sent.Sub(t.lastEnd), 0))
	}
	if t.tree != nil {
		t.tree.label(r, t)
	}
	if result.Usage.PromptTokens > 0 {
		r.PromptTokens = new(result.Usage.PromptTokens)
	}
	r.Answer = answerOf(&t.step.Request, result)
	if l.KeepReplies {
		r.Reply = result.Text
	}
	if len(r.Chunks) == 0 {
		r.Chunks = []time.Duration{}
		return r
	}
	r.Clock = metrics.MonotonicClock
	if result.KernelStamps {
		r.Clock = metrics.KernelClock
	}
	if r.OutputTokens == 0 {
		r.OutputTokens = len(r.Chunks)
		r.Estimated = true
	}
	placeTokens(r, result)
	return r
}
