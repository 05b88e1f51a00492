// Package metrics turns per-request records into summaries, SLO attainment and
// comparisons. It reads no file and no clock, so the same records always give
// the same figures.
//
// A figure that does not exist is nil, never zero. Failed requests never enter
// a latency figure, and always count as missing the SLO.
package metrics

import "time"

// Phase is the part of a level that a request belongs to.
type Phase string

// The phases, in the order in which they happen. Only Measure enters latency
// figures and attainment.
const (
	Populate Phase = "populate"
	Warmup   Phase = "warmup"
	Measure  Phase = "measure"
	Cooldown Phase = "cooldown"
)

// Control is the phase of requests that time a server on fixed work, and belong to no level.
const Control Phase = "control"

// Status is how a request ended: OK, Cancelled, or the name of one of package
// stream's failure classes.
type Status string

// The two statuses that are not failures.
const (
	OK        Status = "ok"
	Cancelled Status = "cancelled" // stopped by us: neither failed nor attempted
)

// Clock names the source of a request's chunk times.
type Clock string

// The clocks.
const (
	KernelClock    Clock = "kernel"    // when the packet reached this machine
	MonotonicClock Clock = "monotonic" // when the read returned
)

// A Cell names one measurement. All counts start at zero.
type Cell struct {
	Target string `json:"target"`
	// Point indexes the points of a matrix.
	Point int `json:"point,omitempty"`
	// Level indexes the target's sweep. In a matrix, it counts on from one point to the next.
	Level   int `json:"level"`
	Round   int `json:"round"`
	Repeat  int `json:"repeat"`
	Attempt int `json:"attempt"`
	// Class names one kind of the cell's traffic, or is "" for all of it.
	Class string `json:"class,omitempty"`
}

// Whole returns the name of the cell with all of its classes.
func (c Cell) Whole() Cell {
	c.Class = ""
	return c
}

// A Record is all that is known of one request. It is one line of a run's
// requests.jsonl, where durations are nanoseconds.
type Record struct {
	// ID was sent as X-Request-Id.
	ID string `json:"id"`
	Cell
	Shard int `json:"shard,omitempty"`
	// Endpoint indexes the target's URLs.
	Endpoint int `json:"endpoint,omitempty"`
	// Session, Conversation and Turn count from zero, and are nil where the
	// workload has no such thing. The warm-up's own conversations, whose later
	// turns can be measured, count down from −1.
	Session      *int `json:"session"`
	Conversation *int `json:"conversation,omitempty"`
	Turn         *int `json:"turn,omitempty"`
	// Turns is how many requests the conversation was to have, or 0 if that is not known.
	Turns int `json:"turns,omitempty"`

	// A task is all the requests of a cell that have one Conversation. An agent's task may have several
	// streams, each a conversation of its own. Stream is 0 for the main one, and numbers the others from 1.
	// Turn and Turns are then those of the stream, and count from its true start even if that was skipped.
	Stream int `json:"stream,omitempty"`
	// TaskRequests is how many requests the whole task has in all its streams, or 0 if that is Turns. A task
	// is whole if that many of its records are OK. With fewer, it failed, was cut off or began part-way.
	TaskRequests int `json:"task_requests,omitempty"`
	// Skipped is how many of the task's requests lie before the point at which it was started. It is the
	// same in all of the task's records, and 0 for a task that began at its beginning.
	Skipped int `json:"skipped,omitempty"`
	// Primer marks one of those skipped requests that was sent all the same, only to put its context in the
	// cache. It is no part of the task, and is never measured.
	Primer bool `json:"primer,omitempty"`
	// Pause is how long the workload chose to wait before this request was due: a think time, or a recorded
	// pause after any cap. It leaves out the time spent waiting for other streams.
	Pause time.Duration `json:"pause_ns,omitempty"`
	// Idle is how long the request's context had lain unused: from the end of the stream's last request, which
	// may be a primer, until this one was sent. It is nil for the first request that a stream sends.
	Idle *time.Duration `json:"idle_ns,omitempty"`

	Phase        Phase  `json:"phase"`
	Status       Status `json:"status"`
	Error        string `json:"error"`
	HTTPStatus   int    `json:"http_status,omitempty"`
	FinishReason string `json:"finish_reason,omitempty"`
	// Resent is set if the request was sent again because an idle connection
	// turned out closed.
	Resent bool `json:"resent,omitempty"`

	// Due and Sent count from the run's start.
	Due  time.Duration `json:"due_ns"`
	Sent time.Duration `json:"sent_ns"`
	// Queue and Connect are the parts of Sent − Due spent waiting under a
	// concurrency limit and connecting.
	Queue   time.Duration `json:"queue_ns,omitempty"`
	Connect time.Duration `json:"connect_ns,omitempty"`
	// Chunks, in order, and End count from Sent.
	Chunks []time.Duration `json:"chunk_ns"`
	End    time.Duration   `json:"end_ns"`
	// ChunkTokens holds the tokens in each chunk, if the server gave a running count.
	ChunkTokens []int `json:"chunk_tokens,omitempty"`
	// BlankChunks counts those that were tokens without text.
	BlankChunks int `json:"blank_chunks,omitempty"`
	// SlowBlanks counts those of them that came in a row and so slowly that they may have been keep-alives.
	SlowBlanks int `json:"slow_blanks,omitempty"`
	// ReasoningChunks is the index of the first chunk that was not reasoning.
	ReasoningChunks int   `json:"reasoning_chunks,omitempty"`
	Clock           Clock `json:"clock,omitempty"`
	// SharedStamps counts chunks that came in the same read as the one before.
	SharedStamps int `json:"shared_stamps,omitempty"`

	// PromptTokens and CachedTokens are nil if the server did not say.
	PromptTokens *int `json:"prompt_tokens"`
	CachedTokens *int `json:"cached_tokens"`
	OutputTokens int  `json:"output_tokens"`
	// Estimated is set if OutputTokens counts chunks, for want of usage.
	Estimated bool `json:"estimated,omitempty"`
	// EarlyTokens are output tokens that were generated before the first chunk's last
	// one. They were hidden, had no text, or were held back and sent with it.
	EarlyTokens int `json:"early_tokens,omitempty"`
	// GuessedTokens are those whose place in time was judged from the length of the text.
	GuessedTokens int `json:"guessed_tokens,omitempty"`
	// LeastPromptTokens is a low guess at the length of a prompt whose length was not chosen.
	LeastPromptTokens int `json:"least_prompt_tokens,omitempty"`
	// AskedPromptTokens is zero for a prompt whose length was not chosen.
	AskedPromptTokens int `json:"asked_prompt_tokens,omitempty"`
	AskedOutputTokens int `json:"asked_output_tokens,omitempty"`
	// ReusableTokens is how much of the prompt had been sent before, so that an
	// unlimited cache would hold it. It is nil if that is not known.
	ReusableTokens *int `json:"reusable_tokens,omitempty"`
	// HeldTokens is the part of that which the server had answered in the same stream of an agent's task. The
	// rest may have been in another stream's request that was still under way. It is nil outside such a task.
	HeldTokens *int `json:"held_tokens,omitempty"`

	// ServerQueue and ServerPrefill are the parts of TTFT by the server's own account of
	// this request. Each is nil if it gave none.
	ServerQueue   *time.Duration `json:"server_queue_ns,omitempty"`
	ServerPrefill *time.Duration `json:"server_prefill_ns,omitempty"`
	// DraftedTokens were proposed by speculative decoding, and AcceptedTokens of them were kept.
	DraftedTokens  int `json:"drafted_tokens,omitempty"`
	AcceptedTokens int `json:"accepted_tokens,omitempty"`

	// Reply is the generated text, kept only on request.
	Reply string `json:"reply,omitempty"`
	// Answer is how the reply began, kept only on request.
	Answer *Answer `json:"answer,omitempty"`
}

// Lag is how long after it was due the request was sent.
func (r *Record) Lag() time.Duration { return r.Sent - r.Due }

// TTFT is the time from sending to the first output chunk, if there was one.
func (r *Record) TTFT() (time.Duration, bool) {
	if len(r.Chunks) == 0 {
		return 0, false
	}
	return r.Chunks[0], true
}

// E2E is the time from sending to the last output chunk, if there was one.
func (r *Record) E2E() (time.Duration, bool) {
	if len(r.Chunks) == 0 {
		return 0, false
	}
	return r.Chunks[len(r.Chunks)-1], true
}

// Linger is how long a success's stream stayed open after its last chunk, if that was long
// enough to matter. The request was no load in that time.
func (r *Record) Linger() time.Duration {
	const usualEnding = 20 * time.Millisecond
	if last, ok := r.E2E(); ok && r.Status == OK && r.End-last > usualEnding {
		return r.End - last
	}
	return 0
}

// TPOT is (last chunk − first chunk) / the tokens generated in that time, which are
// all but the first and the early ones. It does not exist for one token, or for a
// reply that came as one chunk.
func (r *Record) TPOT() (time.Duration, bool) {
	if len(r.Chunks) < 2 || r.laterTokens() < 1 {
		return 0, false
	}
	return (r.Chunks[len(r.Chunks)-1] - r.Chunks[0]) / time.Duration(r.laterTokens()), true
}

// laterTokens counts those generated after the first chunk.
func (r *Record) laterTokens() int { return r.OutputTokens - r.EarlyTokens - 1 }

// hidesItsPace reports whether the reply had several tokens, and yet shows no time
// between them. The token that ends a reply by itself need not be shown.
func (r *Record) hidesItsPace() bool {
	tokens := r.OutputTokens
	if r.FinishReason == "stop" {
		tokens--
	}
	_, hasTPOT := r.TPOT()
	return tokens > 1 && !hasTPOT
}

// A Window is the span of a timed measurement, counted from the run's start.
// The zero Window stands for a measurement by count, which runs from the first
// measured send to the last measured chunk. For a closed loop, see [NewLoopTally].
type Window struct {
	Start time.Duration `json:"start_ns"`
	End   time.Duration `json:"end_ns"`
}

func (w Window) timed() bool { return w != Window{} }

func (w Window) seconds() float64 { return (w.End - w.Start).Seconds() }

func (w Window) holds(t time.Duration) bool { return t >= w.Start && t < w.End }

// overlap is how much of the span from start to end lies inside the window.
func (w Window) overlap(start, end time.Duration) time.Duration {
	return max(0, min(end, w.End)-max(start, w.Start))
}
