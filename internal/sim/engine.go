package sim

import (
	"slices"
	"sync"
	"time"
)

// A request is one generation. The engine's lock guards the fields that change.
type request struct {
	prompt prompt
	// wanted is the length of the reply in tokens.
	wanted int
	// more is signalled each time that tokens have been generated.
	more chan struct{}

	arrived time.Time
	// admitted is when it was given a place, and loaded when all of the KV that it reuses was in memory.
	admitted, loaded time.Time
	// scheduled is when its prefill began, and answered when it ended. They are zero until then.
	scheduled, answered time.Time

	// localHits counts the prompt's tokens that were found in the GPU, and
	// externalHits the tokens after those that were found in the other tiers.
	localHits, externalHits int
	// unreadBytes is the KV that has yet to be read from the disk.
	unreadBytes float64
	// context is the tokens to prefill: the prompt and, after a preemption, what was generated before it.
	context int
	// prefilled counts those that have their KV, whether cached or computed.
	prefilled int
	generated int
	// batch is how many requests shared the step of its first token.
	batch   int
	aborted bool
}

func (r *request) cachedTokens() int { return r.localHits + r.externalHits }

func (r *request) isDone() bool { return r.generated == r.wanted }

// kvTokens returns the tokens that it needs KV memory for, while it is at work.
func (r *request) kvTokens() int { return r.prompt.tokens + r.generated }

func (r *request) queueTime() time.Duration   { return r.scheduled.Sub(r.arrived) }
func (r *request) prefillTime() time.Duration { return r.answered.Sub(r.scheduled) }

// totals are the counters that the engine publishes.
type totals struct {
	// started counts the requests that have had their first token, and finished those that have had their last.
	started, finished             int
	promptTokens, generatedTokens int
	localHits, externalHits       int
	preemptions                   int
	// As in vLLM, these are sums over the started requests, and the next over the finished ones.
	ttft, loadTime         time.Duration
	queueTime, prefillTime time.Duration
}

// An engine batches requests, one step at a time. This file lets requests in
// and out, step.go runs them, and cache.go finds and stores their KV.
type engine struct {
	Config
	// wake is signalled when a request comes or goes.
	wake chan struct{}

	mu               sync.Mutex
	waiting, running []*request
	gpu, memory, ssd *tier
	disk             disk
	// stores are in the order in which they will finish.
	stores []pendingStore
	totals totals
}

func newEngine(c Config) *engine {
	return &engine{
		Config: c,
		wake:   make(chan struct{}, 1),
		gpu:    newTier(c.GPUBytes, c.KVBytesPerToken, 1),
		memory: newTier(c.MemoryBytes, c.KVBytesPerToken, chunkBlocks),
		ssd:    newTier(c.DiskBytes, c.KVBytesPerToken, chunkBlocks),
		disk:   disk{bandwidth: float64(c.DiskBandwidth) * c.TimeScale, clock: time.Now()},
	}
}

// signal leaves a value in a channel, unless one is there already.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// submit queues a request for a reply of the wanted length.
func (e *engine) submit(p prompt, wanted int) *request {
	r := &request{prompt: p, wanted: wanted, context: p.tokens, more: make(chan struct{}, 1)}
	e.mu.Lock()
	defer e.mu.Unlock()
	r.arrived = time.Now()
	e.waiting = slices.Insert(e.waiting, e.placeFor(r), r)
	e.advance(r.arrived)
	signal(e.wake)
	return r
}

// placeFor returns a new request's place in the queue. The caller holds the lock.
func (e *engine) placeFor(r *request) int {
	place := len(e.waiting)
	for e.ByPriority && place > 0 && e.waiting[place-1].prompt.priority > r.prompt.priority {
		place--
	}
	return place
}

// abort drops a request whose client has gone.
func (e *engine) abort(r *request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.advance(time.Now())
	isAborted := func(other *request) bool { return other == r }
	e.waiting = slices.DeleteFunc(e.waiting, isAborted)
	e.running = slices.DeleteFunc(e.running, isAborted)
	e.disk.reading = slices.DeleteFunc(e.disk.reading, isAborted)
	r.aborted = true // The step in progress may still hold it.
	signal(e.wake)
}

// progress returns the tokens generated for a request, and its cached prompt tokens.
func (e *engine) progress(r *request) (generated, cached int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return r.generated, r.cachedTokens()
}

// advance brings the disk up to now, and admits the requests that there is room for.
// The caller holds the lock.
func (e *engine) advance(now time.Time) {
	e.disk.advance(now)
	e.finishStores(now)
	free := e.kvCapacity() - e.kvInUse()
	for len(e.waiting) > 0 && len(e.running) < e.MaxBatch && e.waiting[0].kvTokens() <= free {
		r := e.waiting[0]
		e.waiting = e.waiting[1:]
		e.running = append(e.running, r)
		free -= r.kvTokens()
		if !r.scheduled.IsZero() {
			continue // It was preempted, and computes everything again.
		}
		r.admitted = now
		e.lookUp(r, now)
		if r.unreadBytes > 0 {
			e.disk.reading = append(e.disk.reading, r)
		}
	}
}

func (e *engine) kvInUse() (tokens int) {
	for _, r := range e.running {
		tokens += r.kvTokens()
	}
	return tokens
}

// preempt takes the KV from the newest requests until the others fit, and puts them at the
// head of the queue. The caller holds the lock.
func (e *engine) preempt() {
	for excess := e.kvInUse() - e.kvCapacity(); excess > 0; {
		last := len(e.running) - 1
		r := e.running[last]
		e.running = e.running[:last]
		e.waiting = slices.Insert(e.waiting, 0, r)
		e.disk.reading = slices.DeleteFunc(e.disk.reading, func(other *request) bool { return other == r })
		excess -= r.kvTokens()
		r.context = r.kvTokens()
		r.prefilled = 0
		r.unreadBytes = 0
		e.totals.preemptions++
	}
}
