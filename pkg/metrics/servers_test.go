package metrics

import (
	"math/rand/v2"
	"slices"
	"time"
)

// A model plays a closed loop of so many slots and requests against a made-up
// server, and returns the records in the order of sending.
type model func(slots, requests int) []*Record

// turnAround is how long the client takes to refill a slot.
const turnAround = 100 * time.Microsecond

func sentAt(due time.Duration) *Record {
	return &Record{Phase: Measure, Status: OK, Due: due, Sent: due + turnAround}
}

func (r *Record) tokenAt(t time.Duration) {
	r.End = t - r.Sent
	r.Chunks = append(r.Chunks, r.End)
	r.OutputTokens++
}

// jitter varies a time by up to 1%.
func jitter(random *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(float64(d) * (0.99 + 0.02*random.Float64()))
}

// workers is a server with so many workers that each prefill one prompt at a
// time. Decoding then takes a fixed time, whatever else goes on.
func workers(count int, prefill, gap time.Duration, tokens int) model {
	return func(slots, requests int) (records []*Record) {
		random := rand.New(rand.NewPCG(1, 1))
		slotFree, workerFree := make([]time.Duration, slots), make([]time.Duration, count)
		for range requests {
			slices.Sort(slotFree)
			slices.Sort(workerFree)
			r := sentAt(slotFree[0])
			now := max(workerFree[0], r.Sent) + jitter(random, prefill)
			workerFree[0] = now
			r.tokenAt(now)
			for range tokens - 1 {
				now += jitter(random, gap)
				r.tokenAt(now)
			}
			slotFree[0] = now
			records = append(records, r)
		}
		return records
	}
}

// An engine batches as vLLM does: each step decodes a token for every running
// request, and prefills up to a budget of prompt tokens.
type engine struct {
	prompt, budget, maxBatch int
	output                   func(index int) int
	step, perRequest         time.Duration
	perPromptToken           time.Duration
	// prefillFirst holds all decoding back while any prompt waits, which keeps a batch in lock step.
	prefillFirst bool
}

type job struct {
	*Record
	promptLeft, wanted int
}

func (e engine) play(slots, requests int) (records []*Record) {
	random := rand.New(rand.NewPCG(1, 1))
	var waiting, running []*job
	submit := func(due time.Duration) {
		if len(records) < requests {
			waiting = append(waiting, &job{sentAt(due), e.prompt, e.output(len(records))})
			records = append(records, waiting[len(waiting)-1].Record)
		}
	}
	for range slots {
		submit(0)
	}
	for now := time.Duration(0); len(waiting)+len(running) > 0; {
		if len(running) == 0 {
			now = max(now, waiting[0].Sent)
		}
		for len(waiting) > 0 && len(running) < e.maxBatch && waiting[0].Sent <= now {
			running = append(running, waiting[0])
			waiting = waiting[1:]
		}
		served, took := e.plan(running)
		now += jitter(random, took)
		for _, j := range served {
			j.tokenAt(now)
			if j.OutputTokens == j.wanted {
				submit(now)
			}
		}
		running = slices.DeleteFunc(running, func(j *job) bool { return j.OutputTokens == j.wanted })
	}
	return records
}

// plan returns the jobs that get a token in the next step, and how long it takes.
func (e engine) plan(running []*job) (served []*job, took time.Duration) {
	prefilling := slices.ContainsFunc(running, func(j *job) bool { return j.promptLeft > 0 })
	budget, took := e.budget, e.step
	for _, j := range running {
		if j.promptLeft == 0 && prefilling && e.prefillFirst {
			continue
		}
		chunk := min(j.promptLeft, budget)
		budget -= chunk
		j.promptLeft -= chunk
		took += time.Duration(chunk) * e.perPromptToken
		if j.promptLeft == 0 {
			took += e.perRequest
			served = append(served, j)
		}
	}
	return served, took
}

func cpuEngine(prompt, output int) engine {
	return engine{
		prompt: prompt, budget: 2048, maxBatch: 256, output: func(int) int { return output },
		step: 30 * milli, perRequest: 5 * milli, perPromptToken: 2 * milli,
	}
}

func gpuEngine(prompt, output int) engine {
	return engine{
		prompt: prompt, budget: 8192, maxBatch: 256, output: func(int) int { return output },
		step: 8 * milli, perRequest: 150 * time.Microsecond, perPromptToken: 33 * time.Microsecond,
	}
}
