package collect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/support/sched"
)

// The metrics of LMCache's stores. They serve only to wait for those, and are not saved.
const (
	storesBegun    rundir.Metric = "stores_begun"
	storesEnded    rundir.Metric = "stores_ended"
	storesInFlight rundir.Metric = "stores_in_flight"
)

const (
	settlePoll = 100 * time.Millisecond
	// stuckAfter is how long unfinished stores may show no progress, and settleLimit how long they may take.
	stuckAfter  = time.Minute
	settleLimit = 10 * time.Minute
)

func unfinishedStores(s rundir.Sample) float64 { return s[storesBegun] - s[storesEnded] }

// hasAny reports whether a sample has any of the metrics.
func hasAny(s rundir.Sample, metrics ...rundir.Metric) bool {
	return slices.ContainsFunc(metrics, func(m rundir.Metric) bool {
		_, found := s[m]
		return found
	})
}

func storesMoved(before, now rundir.Sample) bool {
	return now[storesInFlight] > 0 ||
		now[storesBegun] != before[storesBegun] ||
		now[storesEnded] != before[storesEnded] ||
		now[rundir.InProcessStored] != before[rundir.InProcessStored]
}

func (p *pages) awaitStores(ctx context.Context) (bool, error) {
	var before rundir.Sample
	began := time.Now()
	lastMoved := began
	for {
		now, err := p.sample(ctx)
		if err != nil || !hasAny(now, storesBegun, storesInFlight, rundir.InProcessStored) {
			return false, context.Cause(ctx)
		}
		if storesMoved(before, now) {
			lastMoved = time.Now()
		}
		// A store passes from one queue to the next, so one idle sample proves nothing.
		quiet := 3 * settlePoll
		if hasAny(now, rundir.InProcessStored) {
			quiet = publishEvery
		}
		pending := max(now[storesInFlight], unfinishedStores(now)-p.lostStores)
		if pending <= 0 && time.Since(lastMoved) >= quiet {
			return true, nil
		}
		if time.Since(lastMoved) > stuckAfter || time.Since(began) > settleLimit {
			return false, fmt.Errorf(
				"LMCache still shows %.0f unfinished stores after %v; see its log for a full or failing tier",
				pending, time.Since(began).Round(time.Second))
		}
		before = now
		sched.Sleep(ctx, settlePoll)
	}
}
