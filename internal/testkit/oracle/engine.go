// Package oracle is a made-up server whose truth is known. It runs in the virtual time of
// testing/synctest, misbehaves as it is told to, and keeps a ledger of what it really did.
// Tests hold loadgen's figures against that ledger.
package oracle

import (
	"cmp"
	"slices"
	"time"
)

// An Engine computes in steps, as vLLM does. Each step decodes a token for every
// running request, and prefills up to a budget of prompt tokens.
type Engine struct {
	// Batch is the most requests that run at once. With 1 the server is serial.
	Batch, Budget int
	// A step takes Step, and more for each request and prompt token in it.
	Step, PerRequest, PerPromptToken time.Duration
	// PrefillFirst holds decoding back while any prompt waits, which keeps a batch in lock step.
	PrefillFirst bool
}

// latency is how long a request takes to reach the engine.
const latency = 100 * time.Microsecond

// Work is what one request costs.
type Work struct{ Prefill, Output int }

// A job is a request in the engine.
type job struct {
	Work
	arrived time.Duration
	// prefilled counts the prompt tokens that are done, and tokens holds when each token was.
	prefilled int
	tokens    []time.Duration
}

func (j *job) isDone() bool { return len(j.tokens) == j.Output }

// A batch is the state of an Engine.
type batch struct {
	Engine
	waiting, running []*job
}

func (b *batch) isIdle() bool { return len(b.waiting)+len(b.running) == 0 }

// submit orders jobs that come together by their work, so that no result depends on goroutines' luck.
func (b *batch) submit(j *job) {
	at, _ := slices.BinarySearchFunc(b.waiting, j, func(a, b *job) int {
		return cmp.Or(cmp.Compare(a.arrived, b.arrived), a.Prefill-b.Prefill, a.Output-b.Output, -1)
	})
	b.waiting = slices.Insert(b.waiting, at, j)
}

func (b *batch) remove(j *job) {
	isIt := func(other *job) bool { return other == j }
	b.waiting = slices.DeleteFunc(b.waiting, isIt)
	b.running = slices.DeleteFunc(b.running, isIt)
}

// plan returns the jobs that get a token in the step that begins now, and how long it takes.
func (b *batch) plan(now time.Duration) (served []*job, took time.Duration) {
	for len(b.waiting) > 0 && len(b.running) < b.Batch && b.waiting[0].arrived+latency <= now {
		b.running = append(b.running, b.waiting[0])
		b.waiting = b.waiting[1:]
	}
	if len(b.running) == 0 {
		return nil, b.waiting[0].arrived + latency - now
	}
	holdsBack := b.PrefillFirst && slices.ContainsFunc(b.running, func(j *job) bool { return j.prefilled < j.Prefill })
	budget := b.Budget
	took = b.Step
	for _, j := range b.running {
		if holdsBack && j.prefilled == j.Prefill {
			continue
		}
		chunk := min(j.Prefill-j.prefilled, budget)
		budget -= chunk
		j.prefilled += chunk
		took += time.Duration(chunk) * b.PerPromptToken
		if j.prefilled == j.Prefill {
			took += b.PerRequest
			served = append(served, j)
		}
	}
	return served, took
}

// finish ends a step.
func (b *batch) finish(served []*job, now time.Duration) {
	for _, j := range served {
		j.tokens = append(j.tokens, now)
	}
	b.running = slices.DeleteFunc(b.running, (*job).isDone)
}

// A Pace is what a closed loop comes to in the long run.
type Pace struct {
	RequestsPerSecond float64
	// Latency is a request's mean time from end to end.
	Latency time.Duration
}

// A Loop is a closed loop that sends some conversations again and again.
type Loop struct {
	Slots         int
	Conversations [][]Work
	Think         time.Duration
	// Pause, if set, returns a time to add to Think before a conversation's later turn.
	Pause func() time.Duration
	// Stagger is the time between the starts of two slots. Those that start together may stay in step.
	Stagger time.Duration
	// Together is how many slots start at each of those times. Zero means one.
	Together int
}

// Steady plays a loop for a long time, with no loadgen involved.
func (e Engine) Steady(loop Loop) Pace {
	conversations := loop.Conversations
	const rounds = 16
	b := batch{Engine: e}
	left := map[*job][]Work{}
	started, longest := 0, 0
	for _, turns := range conversations {
		longest = max(longest, len(turns))
	}
	send := func(turns []Work, at time.Duration) {
		if len(turns) == 0 {
			turns = conversations[started%len(conversations)]
			started++
		} else {
			at += loop.Think
			if loop.Pause != nil {
				at += loop.Pause()
			}
		}
		j := &job{Work: turns[0], arrived: at}
		left[j] = turns[1:]
		b.submit(j)
	}
	for slot := range loop.Slots {
		send(nil, time.Duration(slot-slot%max(loop.Together, 1))*loop.Stagger)
	}
	cycle := loop.Slots * longest
	skipped, counted := 3*cycle, rounds*cycle
	var now, from, busy time.Duration
	for ended := 0; ended < skipped+counted; {
		served, took := b.plan(now)
		now += took
		b.finish(served, now)
		for _, j := range served {
			if !j.isDone() {
				continue
			}
			ended++
			if ended <= skipped {
				from = now
			} else if ended <= skipped+counted {
				busy += now - j.arrived
			}
			send(left[j], now)
			delete(left, j)
		}
	}
	return Pace{RequestsPerSecond: float64(counted) / (now - from).Seconds(), Latency: busy / time.Duration(counted)}
}
