package collect

import (
	"context"
	"fmt"
	"time"

	"loadgen/internal/support/sched"
)

// settleLimit bounds the wait for stores.
const settleLimit = 10 * time.Minute

func (s Sample) unfinishedStores() float64 { return s[storesBegun] - s[storesEnded] }

// Settle waits until the stores that populating began are done: by LMCache's
// metrics where there are any, and otherwise for the target's pause. It reports
// whether metrics showed it.
func (s *Sources) Settle(ctx context.Context) (byMetrics bool, err error) {
	const poll = 100 * time.Millisecond
	var last Sample
	began, changed := time.Now(), time.Now()
	for ctx.Err() == nil {
		now, err := s.sample(ctx)
		_, counts := now[storesBegun]
		_, gauges := now[storesInFlight]
		_, inProcess := now[InProcessStored]
		if err != nil || !counts && !gauges && !inProcess {
			sched.Sleep(ctx, s.target.Settle)
			break
		}
		if now[storesBegun] != last[storesBegun] || now[storesEnded] != last[storesEnded] || now[InProcessStored] != last[InProcessStored] {
			changed = time.Now()
		}
		// A store passes from one queue to the next, so one idle sample proves nothing.
		quiet := 3 * poll
		if inProcess {
			quiet = publishEvery
		}
		pending := max(now[storesInFlight], now.unfinishedStores()-s.lostStores)
		switch {
		case pending <= 0 && time.Since(changed) >= quiet:
			return true, nil
		case time.Since(changed) > time.Minute && now[storesInFlight] == 0, time.Since(began) > settleLimit:
			return false, fmt.Errorf("LMCache still shows %.0f unfinished stores after %v; see its log for a full or failing tier", pending, time.Since(began).Round(time.Second))
		case now[storesInFlight] > 0:
			changed = time.Now()
		}
		last = now
		sched.Sleep(ctx, poll)
	}
	return false, context.Cause(ctx)
}
