package stream

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"loadgen/internal/support/apierror"
)

const (
	maxErrorBytes = 4 << 10
	maxTextBytes  = 64 << 20
	textTooLarge  = "the reply's text is larger than the 64 MiB limit"
	// A stream is taken for endless after this many chunks, or sixteen for each
	// token asked for if that is more.
	minChunkLimit = 1 << 18
)

// A stamp is when some bytes arrived.
type stamp struct {
	at     time.Duration // since the request was sent
	kernel bool
	read   int // which read on the connection brought them
}

// A reply folds a stream's events into a Result. It touches no socket or clock.
type reply struct {
	Result
	keepText    bool
	keepOpening int
	chunkLimit  int

	done     bool          // [DONE] or a closing event has been seen
	active   time.Duration // when the server last showed progress
	lastRead int
	// closed is when usage came after the finish, which leaves only [DONE] to come, or else zero.
	closed   time.Duration
	counted  int    // output tokens that ChunkTokens accounts for
	stray    string // the last data that was not JSON, which may explain a bad ending
	said     transcript
	opened   bool // an event with a choice has been seen
	shape    shape
	answered bool
	// typed is nil for chat's protocol.
	typed *typedStream
}

func newReply(req *Request) reply {
	asked := req.askedTokens()
	var typed *typedStream
	if d, _ := req.Protocol.dialect(); d != nil {
		typed = &typedStream{dialect: d, asked: asked, keepText: req.KeepText, wantsOdds: req.KeepOpening > 0}
	}
	return reply{
		typed:       typed,
		Result:      Result{Chunks: make([]time.Duration, 0, min(asked, 4096))},
		keepText:    req.KeepText,
		keepOpening: req.KeepOpening,
		chunkLimit:  max(minChunkLimit, 16*asked),
	}
}

// over reports whether nothing that follows can change the result.
func (r *reply) over() bool { return r.done || r.Status != "" }

// missingEnd says what a stream lacks that has ended too soon.
func (r *reply) missingEnd() string {
	if r.typed != nil {
		return "the stream ended with no " + r.typed.closingEvent
	}
	return "the stream ended with no finish reason and no [DONE]"
}

// fail settles the result as a failure, unless it is settled already.
func (r *reply) fail(status Status, message string) {
	if r.Status == "" {
		r.Status = status
		r.Error = clip(message)
	}
}

func (r *reply) add(kind eventKind, data []byte, when stamp) {
	if text, matches := r.shape.match(data); matches && kind != errorEvent {
		r.addChunk(when, sizeOfEscaped(asString(text)))
		return
	}
	data = bytes.TrimSpace(data)
	if r.typed != nil && kind != errorEvent {
		r.addTyped(kind, data, when)
		return
	}
	text := asString(data)
	switch {
	case kind == errorEvent:
		r.fail(StreamError, cmp.Or(apierror.Message(text), "the server sent an error event with no text"))
	case text == "[DONE]":
		r.done = true
	case !strings.HasPrefix(text, "{"):
		if kind == messageEvent && text != "" {
			r.stray = clip(text)
		}
	case wellFormed(text):
		r.addJSON(data, when)
	case kind == messageEvent:
		r.fail(StreamError, "an event is not valid JSON: "+clip(text))
	}
}

func (r *reply) addJSON(data []byte, when stamp) {
	e := newEvent()
	defer e.release()
	e.parse(asString(data))
	if e.failed {
		r.fail(StreamError, apierror.Message(asString(data)))
		return
	}
	if e.choices {
		r.active = when.at
	}
	countedBefore := r.Usage.OutputTokens
	total := r.Usage.add(e.usage)
	r.ServerTiming.add(e.timingField, e.timing)
	if r.keepOpening > 0 {
		r.Opening.add(e, r.keepOpening)
	}
	if total > 0 && r.FinishReason != "" {
		r.closed = max(when.at, 1)
	}
	if e.output() {
		r.answered = r.answered || e.answer
		r.addChunkTokens(total)
		r.addChunk(when, e.size())
		r.keep(e)
		if !r.keepText && e.finish == "" && !e.usage.Exists() && r.Opening.isFull(r.keepOpening) {
			r.shape.learn(data, e.token)
		}
	} else if e.choices {
		hasRunningCount := len(r.ChunkTokens) > 0 && len(r.ChunkTokens) == len(r.Chunks)
		r.addBlank(e, when, hasRunningCount && total <= countedBefore)
	}
	r.opened = r.opened || e.choices
	if e.finish != "" {
		r.FinishReason = clip(e.finish)
		if abnormalFinish(e.finish) {
			r.fail(StreamError, fmt.Sprintf("the server ended the request with finish_reason %q", e.finish))
		}
	}
}

// failureWords are those by which a finish reason tells of a failure, as in server_error or ABORT.
var failureWords = []string{
	"error", "fail", "abort", "cancel", "timeout", "timed_out", "preempt", "overload", "insufficient", "exception",
}

func abnormalFinish(reason string) bool {
	reason = strings.ToLower(reason)
	return slices.ContainsFunc(failureWords, func(word string) bool { return strings.Contains(reason, word) })
}

func (r *reply) addChunk(when stamp, size textSize) {
	likely := max(size.likely, 1)
	r.TextTokens += max(size.most, 1)
	r.LikelyTextTokens += likely
	if n := len(r.Chunks); n == 0 {
		r.KernelStamps = true
		r.FirstTextTokens = likely
	} else if when.read == r.lastRead {
		r.SharedStamps++
	} else {
		when.at = max(when.at, r.Chunks[n-1])
	}
	if !r.answered {
		r.ReasoningChunks++
		r.ReasoningTextTokens += max(size.most, 1)
	}
	r.Chunks = append(r.Chunks, when.at)
	r.KernelStamps = r.KernelStamps && when.kernel
	r.active = when.at
	r.lastRead = when.read
	if len(r.Chunks) > r.chunkLimit {
		r.fail(ClientError, fmt.Sprintf("the stream has not ended after %d chunks, the limit", r.chunkLimit))
	}
}

// addChunkTokens is called before each chunk is added, with the running count of
// output tokens or 0. If any chunk lacks a count, the result has no ChunkTokens.
func (r *reply) addChunkTokens(total int) {
	if total > 0 && total >= r.counted && len(r.ChunkTokens) == len(r.Chunks) {
		r.ChunkTokens = append(r.ChunkTokens, total-r.counted)
		r.counted = total
	}
}

// addBlank notes an event that has a choice and no output. The first to name the
// speaker only opens the reply, and those after the finish only close it.
func (r *reply) addBlank(e *event, when stamp, isKeepAlive bool) {
	opens := e.role && !r.opened
	switch {
	case r.FinishReason != "":
	case e.finish != "":
		r.Finished = when.at
	case !opens && !isKeepAlive && len(r.Blanks) < r.chunkLimit:
		r.Blanks = append(r.Blanks, when.at)
	}
}

func (r *reply) keep(e *event) {
	if !r.keepText {
		return
	}
	r.said.add(e)
	if r.said.size > maxTextBytes {
		r.fail(ClientError, textTooLarge)
	}
}

// settle decides the status of a stream that has stopped. If the stream had not
// finished, it fails with the given status and message.
func (r *reply) settle(unfinished Status, message string) {
	switch {
	case !r.done && r.FinishReason == "":
		if r.stray != "" && unfinished != Cancelled {
			message += "; its last words: " + r.stray
		}
		r.fail(unfinished, message)
	case len(r.Chunks) == 0:
		r.fail(Empty, "the stream finished without any output")
	case r.Status == "":
		r.Status = OK
	}
}

// complete fills in what the Result can hold only once the stream has stopped.
func (r *reply) complete() {
	if len(r.ChunkTokens) != len(r.Chunks) {
		r.ChunkTokens = nil
	}
	r.Text = r.said.text.String()
	r.Message = r.said.message()
	if r.typed != nil {
		r.Message = r.typed.withSealed(r.Message, r.Text)
	}
}

// clip returns a bounded copy of s that shares no memory with it.
func clip(s string) string {
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), maxErrorBytes)], "?"))
}
