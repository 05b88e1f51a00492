package sim

import (
	"context"
	"slices"
	"time"

	"loadgen/internal/support/sched"
)

// maxCatchUp is how far in the past a step may start. Catching up on a longer
// pause would make a burst of tokens that no real server makes.
const maxCatchUp = 50 * time.Millisecond

// run takes steps until ctx ends. Each step starts when the last was due to
// end, so that sleeping late does not slow the model down.
func (e *engine) run(ctx context.Context) {
	alarm := sched.NewAlarm()
	defer alarm.Close()
	lastEnd := time.Now()
	for ctx.Err() == nil {
		// This step will see every change so far, so an earlier signal is stale.
		select {
		case <-e.wake:
		default:
		}
		e.mu.Lock()
		batch, end := e.beginStep(lastEnd)
		readEnd, reading := e.disk.nextReadEnd()
		e.mu.Unlock()
		if len(batch) == 0 {
			e.waitForWork(ctx, readEnd, reading)
			continue
		}

		alarm.Until(ctx, end)
		e.mu.Lock()
		e.endStep(batch, end)
		e.mu.Unlock()
		lastEnd = end
	}
}

// waitForWork returns when a request comes or goes or, if the disk is reading, at readEnd.
func (e *engine) waitForWork(ctx context.Context, readEnd time.Time, reading bool) {
	var loaded <-chan time.Time
	if reading {
		loaded = time.After(time.Until(readEnd))
	}
	select {
	case <-ctx.Done():
	case <-e.wake:
	case <-loaded:
	}
}

// beginStep picks the work of a step, and returns its requests and when it ends.
// Every decoding request gets a token, and one chunk of prefill goes to the
// others, oldest first. That chunk is what stalls the decoding requests.
func (e *engine) beginStep(lastEnd time.Time) (batch []*request, end time.Time) {
	now := time.Now()
	e.advance(now)
	start := later(lastEnd, now.Add(-maxCatchUp))
	seconds := e.StepTime.Seconds()
	prefillBudget := e.ChunkTokens
	for _, r := range e.running {
		if r.prefilled == r.context {
			seconds += e.StepPerRequest.Seconds()
			batch = append(batch, r)
			continue
		}
		if r.unreadBytes > 0 || prefillBudget == 0 {
			continue
		}
		if r.scheduled.IsZero() {
			start = later(start, r.loaded)
			e.beginPrefill(r, start)
			seconds += e.kvBytes(r.externalHits) / float64(e.CopyBandwidth)
		}
		tokens := min(r.context-r.prefilled, prefillBudget)
		r.prefilled += tokens
		prefillBudget -= tokens
		seconds += float64(tokens) / e.PrefillRate
		e.gpu.store(&r.prompt, min(r.prefilled, r.prompt.tokens))
		batch = append(batch, r)
	}
	return batch, start.Add(e.scaled(seconds))
}

func (e *engine) beginPrefill(r *request, at time.Time) {
	// Since the look-up, the requests ahead of this one may have computed or evicted some of its prefix.
	if r.externalHits == 0 {
		r.localHits = e.tokensInGPU(&r.prompt)
	}
	r.scheduled = at
	r.prefilled = r.cachedTokens()
}

// endStep gives a token to each request of the batch whose prefill is complete.
func (e *engine) endStep(batch []*request, at time.Time) {
	for _, r := range batch {
		if r.aborted || r.prefilled < r.context {
			continue
		}
		if r.generated == 0 {
			r.answered = at
			r.batch = len(batch)
			e.totals.addFirstToken(r)
			e.storeKV(r, at)
		}
		r.generated++
		e.totals.generatedTokens++
		if r.isDone() {
			e.totals.addLastToken(r)
		}
		signal(r.more)
	}
	e.running = slices.DeleteFunc(e.running, (*request).isDone)
	e.preempt()
}

func (t *totals) addFirstToken(r *request) {
	t.started++
	t.promptTokens += r.prompt.tokens
	t.localHits += r.localHits
	t.externalHits += r.externalHits
	t.ttft += r.answered.Sub(r.arrived)
	t.loadTime += r.loaded.Sub(r.admitted)
}

func (t *totals) addLastToken(r *request) {
	t.finished++
	t.queueTime += r.queueTime()
	t.prefillTime += r.prefillTime()
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
