package sched

import (
	"runtime/debug"
	"testing"
)

func TestGarbageIsCollectedOnceAfterABurst(t *testing.T) {
	const mb = 1 << 20
	start := heapState{allocated: 50 * mb, live: 16 * mb}
	watch := heapWatch{last: start, collected: start}
	for i, look := range []struct {
		allocatedMB, collections uint64
		want                     bool
	}{
		{50, 0, false},
		{52, 0, false},
		{52, 0, false}, // a lull, with too little garbage
		{60, 0, false}, // a burst
		{60, 0, true},
		{60, 1, false},
		{60, 1, false},
	} {
		now := heapState{allocated: look.allocatedMB * mb, live: 16 * mb, collections: look.collections}
		if got := watch.isTimeToCollect(now); got != look.want {
			t.Errorf("look %d: got %v, want %v", i, got, look.want)
		}
	}
}

func TestTheCollectorsSettingIsPutBack(t *testing.T) {
	t.Setenv("GOGC", "")
	before := debug.SetGCPercent(123)
	CollectInLulls()()
	CollectOften()()
	if got := debug.SetGCPercent(before); got != 123 {
		t.Errorf("the setting is %d, want 123", got)
	}
}
