package collect

import (
	"context"
	"math"
	"time"

	"loadgen/internal/collect/storage"
	"loadgen/internal/rundir"
	"loadgen/internal/support/sched"
)

const (
	// quietSpan is how long the storage is watched for writes, before populating and after it.
	quietSpan = 200 * time.Millisecond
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
}

// advance reads the counters after a pause. It returns what was written meanwhile, or false if that is unknown.
func (w *writeWatch) advance(ctx context.Context, pause time.Duration) (written float64, known bool) {
	sched.Sleep(ctx, pause)
	if w.meter.Flush(ctx) {
		w.noise = flushBytes
	}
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
	return func() *rundir.Stored {
		isDone, known := w.awaitQuiet(ctx, first, byOthers)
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

// awaitQuiet waits until little is left in the page cache, and no more is being written than before populating.
func (w *writeWatch) awaitQuiet(ctx context.Context, first storage.Totals, byOthers float64) (isDone, known bool) {
	const (
		little = 0.02
		// dirtyNoise is what comes and goes in the page cache of any machine.
		dirtyNoise = 4 << 20
	)
	_, known = w.advance(ctx, 0)
	for deadline := time.Now().Add(writebackLimit); known && !isDone && time.Now().Before(deadline); {
		var written float64
		written, known = w.advance(ctx, quietSpan)
		total := w.now.Written - first.Written
		// However slowly stores trickle, they must not pass for silence, so this bound is far below the other.
		isQuiet := written <= 2*byOthers+total/1000
		isDone = isQuiet && w.now.Dirty-first.Dirty <= max(little*total, dirtyNoise)
	}
	return isDone, known
}
