package sim

import (
	"context"
	"slices"
	"sync"
	"time"

	"loadgen/internal/support/sched"
)

// A request is one generation. The engine's lock guards what changes.
type request struct {
	prompt
	want int
	// more gets a value each time tokens have been made.
	more chan struct{}

	arrived, scheduled time.Time
	// ready is when the KV that it reuses was in memory.
	ready  time.Time
	toRead float64 // bytes still on the disk
	// The prompt's tokens found in the GPU, and in the other tiers after those.
	local, external int
	computed, made  int
}

// totals are the engine's counters.
type totals struct {
	finished, started         int
	promptTokens, made        int
	local, external           int
	ttft, queueTime, prefills time.Duration
}

// An engine batches requests, one step at a time.
type engine struct {
	Config
	wake chan struct{}

	mu               sync.Mutex
	waiting, running []*request
	gpu, memory, ssd *tier
	disk             disk
	stores           []store
	totals
}

// A store is a prompt on its way to the disk.
type store struct {
	prompt *prompt
	done   time.Time
}

func newEngine(c Config) *engine {
	return &engine{
		Config: c, wake: make(chan struct{}, 1), disk: disk{bandwidth: float64(c.DiskBandwidth) * c.TimeScale, reached: time.Now()},
		gpu: newTier(c.GPUBytes, c.KVBytesPerToken, 1), memory: newTier(c.MemoryBytes, c.KVBytesPerToken, chunkBlocks),
		ssd: newTier(c.DiskBytes, c.KVBytesPerToken, chunkBlocks),
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (e *engine) submit(p prompt, want int) *request {
	r := &request{prompt: p, want: want, more: make(chan struct{}, 1)}
	e.mu.Lock()
	defer e.mu.Unlock()
	r.arrived = time.Now()
	e.waiting = append(e.waiting, r)
	e.advance(r.arrived)
	signal(e.wake)
	return r
}

// abort drops a request whose client has gone.
func (e *engine) abort(r *request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.advance(time.Now())
	for _, queue := range []*[]*request{&e.waiting, &e.running, &e.disk.reading} {
		*queue = slices.DeleteFunc(*queue, func(other *request) bool { return other == r })
	}
	r.want = 0
	signal(e.wake)
}

// progress returns the tokens made for a request, and its cached prompt tokens.
func (e *engine) progress(r *request) (made, cached int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return r.made, r.local + r.external
}

// advance brings the disk up to now, and admits the requests that there is room for.
func (e *engine) advance(now time.Time) {
	e.disk.advance(now)
	for len(e.stores) > 0 && !e.stores[0].done.After(now) {
		e.ssd.store(e.stores[0].prompt, e.stores[0].prompt.tokens)
		e.stores = e.stores[1:]
	}
	for len(e.waiting) > 0 && len(e.running) < e.MaxBatch {
		r := e.waiting[0]
		e.waiting, e.running = e.waiting[1:], append(e.running, r)
		if e.lookUp(r, now); r.toRead > 0 {
			e.disk.reading = append(e.disk.reading, r)
		}
	}
}

// inGPU leaves the last token to compute, as every server must.
func (e *engine) inGPU(r *request) int {
	blocks := 0
	for (blocks+1)*blockTokens < r.tokens && e.gpu.has(&r.prompt, blocks+1) {
		blocks++
	}
	return blocks * blockTokens
}

func (e *engine) lookUp(r *request, now time.Time) {
	r.local, r.ready = e.inGPU(r), now
	for end := (r.local/chunkTokens + 1) * chunkTokens; end < r.tokens; end += chunkTokens {
		inMemory := e.memory.has(&r.prompt, end/blockTokens)
		if !inMemory && !e.ssd.has(&r.prompt, end/blockTokens) {
			break
		}
		if r.external = end - r.local; !inMemory {
			r.toRead += float64(chunkTokens * e.KVBytesPerToken)
		}
	}
}

// run steps until ctx ends. Each step starts when the last was due to end, so
// that sleeping late does not slow the model down.
func (e *engine) run(ctx context.Context) {
	alarm := sched.NewAlarm()
	defer alarm.Close()
	for clock := time.Now(); ctx.Err() == nil; {
		select {
		case <-e.wake:
		default:
		}
		e.mu.Lock()
		batch, end := e.plan(clock)
		next, reading := e.disk.next()
		e.mu.Unlock()
		if len(batch) > 0 {
			alarm.Until(ctx, end)
			e.mu.Lock()
			e.finish(batch, end)
			e.mu.Unlock()
			clock = end
			continue
		}
		var loaded <-chan time.Time
		if reading {
			loaded = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
		case <-e.wake:
		case <-loaded:
		}
	}
}

// plan picks a step: a token for everyone who is decoding, and one chunk of
// prefill, oldest request first. That chunk is what stalls the decoders.
func (e *engine) plan(clock time.Time) (batch []*request, end time.Time) {
	now := time.Now()
	e.advance(now)
	// After a long pause, catching up would be a burst that no server makes.
	const mostBehind = 50 * time.Millisecond
	if behind := now.Add(-mostBehind); clock.Before(behind) {
		clock = behind
	}
	seconds, budget := e.StepTime.Seconds(), e.ChunkTokens
	for _, r := range e.running {
		switch {
		case r.made > 0:
			seconds += e.StepPerRequest.Seconds()
		case r.toRead > 0 || budget == 0:
			continue
		default:
			if r.scheduled.IsZero() {
				if r.ready.After(clock) {
					clock = r.ready
				}
				seconds += e.schedule(r, clock)
			}
			n := min(r.tokens-r.computed, budget)
			r.computed, budget, seconds = r.computed+n, budget-n, seconds+float64(n)/e.PrefillRate
			e.gpu.store(&r.prompt, r.computed)
		}
		batch = append(batch, r)
	}
	return batch, clock.Add(e.scaled(seconds))
}

// schedule begins a request's prefill, and returns the seconds that copying its KV takes.
func (e *engine) schedule(r *request, at time.Time) float64 {
	// The requests ahead of it may have computed, or evicted, some of its prefix.
	if r.external == 0 {
		r.local = e.inGPU(r)
	}
	r.scheduled, r.computed = at, r.local+r.external
	return float64(r.external) * float64(e.KVBytesPerToken) / float64(e.CopyBandwidth)
}

func (e *engine) finish(batch []*request, at time.Time) {
	for _, r := range batch {
		if r.computed < r.tokens || r.want == 0 {
			continue
		}
		if r.made == 0 {
			e.prefilled(r, at)
		}
		r.made++
		if e.made++; r.made == r.want {
			e.finished++
		}
		signal(r.more)
	}
	e.running = slices.DeleteFunc(e.running, func(r *request) bool { return r.made == r.want })
}

func (e *engine) prefilled(r *request, at time.Time) {
	e.started++
	e.promptTokens, e.local, e.external = e.promptTokens+r.tokens, e.local+r.local, e.external+r.external
	e.ttft += at.Sub(r.arrived)
	e.queueTime += r.scheduled.Sub(r.arrived)
	e.prefills += at.Sub(r.scheduled)
	e.memory.store(&r.prompt, r.tokens)
	if e.DiskBytes == 0 {
		return
	}
	// Stores queue for the disk in the background, one after another.
	if n := len(e.stores); n > 0 && e.stores[n-1].done.After(at) {
		at = e.stores[n-1].done
	}
	fresh := max(r.tokens/chunkTokens*chunkTokens-r.local-r.external, 0)
	e.stores = append(e.stores, store{&r.prompt, at.Add(e.scaled(float64(fresh) * float64(e.KVBytesPerToken) / float64(e.DiskBandwidth)))})
}
