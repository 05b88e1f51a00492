package sched

import (
	"testing"
	"time"
)

func TestASluiceStopsOnlyALongBurst(t *testing.T) {
	const cost = 50 * time.Microsecond
	// admitted returns how many go through before one has to wait, of a thousand that come so far apart.
	admitted := func(apart time.Duration) int {
		var s Sluice
		now := time.Now()
		for i := range 1000 {
			if s.mustWait(now, firstStretch) {
				return i
			}
			s.expect(now, cost)
			now = now.Add(apart)
		}
		return 1000
	}
	if got, want := admitted(cost), int(firstStretch/cost)+1; got != want {
		t.Errorf("%d of a burst went through, want %d", got, want)
	}
	if got := admitted(time.Millisecond); got != 1000 {
		t.Errorf("work with long pauses had to wait after %d", got)
	}
}
