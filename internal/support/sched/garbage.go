package sched

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// Go collects garbage when enough has been allocated, which is in the middle of a burst of requests. Tokens
// allocate nothing, so there is a better time whenever bursts have pauses between them.

const (
	// lullCheck is the time between two looks at the heap, and lullBytes the most that is allocated in a lull.
	lullCheck = 50 * time.Millisecond
	lullBytes = 64 << 10
	// worthCollecting is the part of the live heap that must have been allocated since the last collection.
	worthCollecting = 0.25
	// The heap may grow by openingPercent until the first lull, or for openingTime.
	openingPercent = 200
	openingTime    = time.Second
)

// CollectBeforeLoad keeps what earlier work left behind from being collected during a load. A collection costs
// as much as the heap is large, so it waits until there is enough garbage to pay for it.
func CollectBeforeLoad() {
	heap := [...]metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap[:])
	used := float64(heap[0].Value.Uint64())
	live := float64(heap[1].Value.Uint64())
	if used-live > worthCollecting*live {
		runtime.GC()
	}
}

func isTunedByUser() bool { return os.Getenv("GOGC") != "" }

// CollectInLulls collects garbage early while little is being allocated, until stop is called. It also lets
// the heap grow through the burst with which a level begins. It does nothing if the user has set GOGC.
func CollectInLulls() (stop func()) {
	if isTunedByUser() {
		return func() {}
	}
	usualPercent := debug.SetGCPercent(openingPercent)
	endOpening := sync.OnceFunc(func() { debug.SetGCPercent(usualPercent) })
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		began := time.Now()
		first := readHeap()
		watch := heapWatch{last: first, collected: first}
		for Sleep(ctx, lullCheck) {
			isTime := watch.isTimeToCollect(readHeap())
			if isTime {
				runtime.GC()
			}
			if isTime || time.Since(began) > openingTime {
				endOpening()
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
		endOpening()
	}
}

// CollectOften lets the heap grow by only an eighth between collections, until stop is called. It trades
// time for memory, so it is not for use during a load. It does nothing if the user has set GOGC.
func CollectOften() (stop func()) {
	if isTunedByUser() {
		return func() {}
	}
	usualPercent := debug.SetGCPercent(12)
	return func() { debug.SetGCPercent(usualPercent) }
}

// A heapState has the bytes ever allocated, those that the last collection found live, and the collections so far.
type heapState struct{ allocated, live, collections uint64 }

func readHeap() heapState {
	samples := [...]metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/total:gc-cycles"},
	}
	metrics.Read(samples[:])
	return heapState{samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()}
}

// A heapWatch has the state at the last look, and at the last look before a collection ended.
type heapWatch struct{ last, collected heapState }

func (w *heapWatch) isTimeToCollect(now heapState) bool {
	if now.collections != w.last.collections {
		w.collected = w.last
	}
	isLull := now.allocated-w.last.allocated <= lullBytes
	w.last = now
	return isLull && float64(now.allocated-w.collected.allocated) > worthCollecting*float64(now.live)
}
