// Package workload decides what to send and when, and runs one level of load.
//
// A [Source] yields jobs by index, a [Job] yields its next request from the
// last reply, and a [Pacer] says when jobs are due. [Run] joins them. Jobs and
// due times depend only on their index, so shards need no coordinator: each
// takes its share of the indices.
package workload

import (
	"context"
	"time"

	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// A Sender sends requests to one endpoint. [stream.Client] is one.
type Sender interface {
	Send(ctx context.Context, req stream.Request) stream.Result
}

// A Source returns the job with the given index, or nil if there are no more.
// Run calls it from one goroutine at a time, with rising indices.
type Source func(index int) Job

// A Job is one request or one conversation. It is given the text of the last
// reply, "" at first, and returns the next step. It is not called again after
// a step that has More unset, or that fails.
type Job func(reply string) Step

// A Step is one request of a job.
type Step struct {
	// Request's ID, KeepText and Ready are Run's to set.
	Request stream.Request
	// More says that the job has another step, and Think how long after this
	// one's end it is due.
	More  bool
	Think time.Duration
	// OnReply, if set, is given the whole of a reply that another step follows, before the job is.
	OnReply func(reply stream.Result)
	// Conversation marks a step whose record should carry its job and turn.
	// Turns is how many steps that job has, or 0 if that is not known.
	Conversation bool
	Turns        int
	// Skipped, on a job's first step, is how many of those steps lie before the point at which it starts. That
	// step is then the last of them, sent only to put its context in the cache, and must be warm-up.
	Skipped int
	// Session, if set, is the long context that the step reads. It picks the
	// endpoint, which otherwise follows the job's index.
	Session *int
	// SessionKey, if set, names that context in every level and run. See [Affinity].
	SessionKey string
	// PromptTokens is the length that the prompt was built to have, or 0.
	PromptTokens int
	// LeastPromptTokens is a low guess at the length of any other prompt, or 0.
	LeastPromptTokens int
	// ReusableTokens is how much of the prompt has been sent before, or nil if
	// unknown. For a job's later steps Run works it out from the last usage.
	ReusableTokens *int

	// Task, on a job's first step, makes the job a tree of streams. That step sends
	// nothing itself. The fields below are for the steps of those streams.
	Task *Task
	// Pause is how long after the stream's last step, or its start, this one is due.
	Pause time.Duration
	// Awaits lists streams that must have ended, too. One that was never started holds nothing up.
	Awaits []int
	// Starts are the streams that begin when this step has ended, even if it failed.
	Starts []Branch
	// HeldTokens is the part of ReusableTokens that the server has answered in this very stream.
	HeldTokens *int

	// origin is set by [Classes].
	origin origin
}

// A Limit is an amount of load: a number of requests, or a span of time. The
// zero Limit is no amount.
type Limit struct {
	Requests int
	Duration time.Duration
}

// A Shard is one of Count processes that share a level. The zero Shard is the
// only one.
type Shard struct{ Index, Count int }

// owns reports whether the i-th of some things dealt out in turn is this shard's.
func (s Shard) owns(i int) bool { return s.Count <= 1 || i%s.Count == s.Index }

// Share returns how many of n things dealt out in turn are this shard's.
func (s Shard) Share(n int) int {
	if s.Count <= 1 {
		return n
	}
	return (n + s.Count - 1 - s.Index) / s.Count
}

// Options describes one level. Counts and concurrency are totals over all shards.
type Options struct {
	// Senders holds a sender for each endpoint. Job or session i uses sender
	// (i + EndpointShift) mod their number.
	Senders       []Sender
	EndpointShift int

	Source Source
	Pacer  Pacer

	// Measure bounds the measured load; if it is zero, the source does. With a
	// duration, load goes on as cooldown until every measured request has ended.
	Measure Limit
	// Warmup comes before that, and hands over without draining. With
	// WarmupUntilReply it also lasts until one warm-up request has ended.
	Warmup           Limit
	WarmupUntilReply bool
	// WarmupTurns, if above 1, makes that a whole job, and as long as a job of so many
	// steps would take. Only then are all turns of a conversation being sent.
	WarmupTurns int
	// WarmupThink, if set, is the mean pause. It stands in for those of that job, which may be unusually short.
	WarmupThink time.Duration
	// WarmupSource, if set, supplies the warm-up, so that measured jobs and
	// their schedule start from index 0. If it runs out, the warm-up ends early.
	// Without one, the warm-up uses Source's first jobs.
	WarmupSource Source

	Shard Shard
	// Origin is the moment that records count from, and Start the moment at
	// which load begins. Each defaults to now.
	Origin, Start time.Time

	// Affinity names the header that carries each job's id, if any.
	Affinity Affinity
	// IDPrefix starts every request's ID.
	IDPrefix string
	// KeepReplies puts the generated text in the records.
	KeepReplies bool
	// Record is given each request as it ends, from many goroutines at once.
	// The request's slot waits for it, unless the level is eager.
	Record func(*metrics.Record)
	// Eager refills slots sooner. [Slots] then takes up to a job a slot from each source ahead of time,
	// and may never send those. Record is called a few milliseconds after a request's end, and always
	// before Run returns.
	Eager bool
}
