package collect

import (
	"context"
	"math"
	"sync"
	"time"

	"loadgen/internal/collect/storage"
	"loadgen/internal/rundir"
	"loadgen/internal/support/sched"
)

const (
	// quietSpan is how long the storage is watched for writes, before populating and after it.
	quietSpan = 200 * time.Millisecond
	// Stores may land in bursts, so the writing has ended only after a silence of quietGaps times the longest
	// gap between writes, which is kept between leastQuiet and mostQuiet.
	quietGaps  = 3
	leastQuiet = time.Second
	mostQuiet  = 10 * time.Second
	// othersSpans is for how many of those a writer has to go on to count as another.
	othersSpans = 10
	// writebackLimit covers the 30 s for which Linux lets a page stay dirty, and the 5 s between its flushes.
	writebackLimit = 40 * time.Second
	// flushBytes is about the most that a flush itself writes, for a file system's journal and loadgen's own logs.
	flushBytes = 256 << 10
	// leastStored is the least that this machine's storage has to write for that to be more than its own upkeep.
	leastStored = 8 * flushBytes
)

// WatchWrites begins to count what the storage writes. The function that it returns is for when the stores
// have settled. That flushes or awaits what is buffered, and returns nil if writes cannot be counted.
// The counters are polled until it is called or the context ends.
func (c *Collectors) WatchWrites(ctx context.Context) (stop func() *rundir.Stored) {
	for _, one := range c.all {
		if d, isDevice := one.(*devices); isDevice {
			return watchWrites(ctx, d.meter)
		}
	}
	return func() *rundir.Stored { return nil }
}

func isNoise(meter *storage.Meter, written float64) bool {
	return meter.IsLocal() && written < leastStored
}

// A writeWatch follows the writes of one populating.
type writeWatch struct {
	meter *storage.Meter
	// now is the latest reading, and noise what the flush before it may have written for its own sake.
	now   storage.Totals
	noise float64
	// first is the reading before populating, and byOthers what was then being written in a quietSpan.
	first    storage.Totals
	byOthers float64
	// lastWrite is when more than that was last seen, and longestGap the longest wait for it.
	lastWrite  time.Time
	longestGap time.Duration
}

// advance reads the counters after a pause. It returns what was written meanwhile, or false if that is unknown.
func (w *writeWatch) advance(ctx context.Context, pause time.Duration) (written float64, known bool) {
	sched.Sleep(ctx, pause)
	if w.meter.Flush(ctx) {
		w.noise = flushBytes
	}
	return w.read(ctx)
}

// read is advance without the pause and the flush.
func (w *writeWatch) read(ctx context.Context) (written float64, known bool) {
	before := w.now
	var err error
	w.now, err = w.meter.Read(ctx)
	return max(w.now.Written-before.Written-w.noise, 0), err == nil && ctx.Err() == nil && !math.IsNaN(w.now.Written)
}

func watchWrites(ctx context.Context, meter *storage.Meter) (stop func() *rundir.Stored) {
	w := &writeWatch{meter: meter}
	_, known := w.advance(ctx, 0)
	var byOthers float64
	var quietFrom time.Time
	// What earlier requests left to be stored will end, and must not pass for another writer.
	for range othersSpans {
		if known {
			quietFrom = time.Now()
			byOthers, known = w.advance(ctx, quietSpan)
		}
		if byOthers == 0 {
			break
		}
	}
	if !known {
		return func() *rundir.Stored { return nil }
	}
	first, began := w.now, time.Now()
	w.first = first
	w.byOthers = byOthers
	w.lastWrite = began
	stopPolling := w.poll(ctx)
	return func() *rundir.Stored {
		stopPolling()
		isDone, known := w.awaitQuiet(ctx)
		if !known || w.now.Restarts > first.Restarts {
			return nil
		}
		return &rundir.Stored{
			WrittenBytes:  w.now.Written - first.Written,
			StrayBytes:    byOthers * float64(time.Since(began)) / float64(began.Sub(quietFrom)),
			IsNoise:       isNoise(meter, w.now.Written-first.Written),
			Unfinished:    !isDone,
			MayHaveCopies: meter.MayCountCopies,
		}
	}
}

// poll learns the gaps between writes while populating goes on. It does not flush, which would slow the stores.
// Nothing else may use the watch until stop has returned.
func (w *writeWatch) poll(ctx context.Context) (stop func()) {
	polling, cancel := context.WithCancel(ctx)
	var poller sync.WaitGroup
	poller.Go(func() {
		for sched.Sleep(polling, quietSpan); polling.Err() == nil; sched.Sleep(polling, quietSpan) {
			before := w.now
			if written, known := w.read(ctx); known {
				w.noteGap(written)
			} else {
				w.now = before
			}
		}
	})
	return func() {
		cancel()
		poller.Wait()
	}
}

// isStoring reports whether the bytes of one span are more than was being written before populating.
func (w *writeWatch) isStoring(written float64) bool {
	// However slowly stores trickle, they must not pass for silence, so the share of the total is tiny.
	return written > 2*w.byOthers+(w.now.Written-w.first.Written)/1000
}

func (w *writeWatch) noteGap(written float64) {
	if w.isStoring(written) {
		w.longestGap = max(w.longestGap, time.Since(w.lastWrite))
		w.lastWrite = time.Now()
	}
}

// awaitQuiet waits until little is left in the page cache, and the stores have been silent for long enough.
func (w *writeWatch) awaitQuiet(ctx context.Context) (isDone, known bool) {
	const (
		little = 0.02
		// dirtyNoise is what comes and goes in the page cache of any machine.
		dirtyNoise = 4 << 20
	)
	written, known := w.advance(ctx, 0)
	if w.isStoring(written) {
		// The flush may have caused this write, so it tells of no gap.
		w.lastWrite = time.Now()
	}
	for deadline := time.Now().Add(writebackLimit + mostQuiet); known && !isDone && time.Now().Before(deadline); {
		written, known = w.advance(ctx, quietSpan)
		w.noteGap(written)
		isQuiet := time.Since(w.lastWrite) >= min(max(quietGaps*w.longestGap, leastQuiet), mostQuiet)
		total := w.now.Written - w.first.Written
		isDone = isQuiet && w.now.Dirty-w.first.Dirty <= max(little*total, dirtyNoise)
	}
	return isDone, known
}
