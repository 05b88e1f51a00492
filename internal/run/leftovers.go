package run

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"loadgen/internal/support/sched"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// leftovers are the requests that a cell gave up on. Many servers and gateways finish them all
// the same, and the next cell would wait behind them.
type leftovers struct {
	mu                   sync.Mutex
	abandoned, successes int
	// took sums the times of the successes.
	took         time.Duration
	began, ended time.Time
	// slowestOfAgent is the longest that a success of an agent took.
	slowestOfAgent time.Duration
}

const (
	idlePoll = 100 * time.Millisecond
	// idleLimit is the longest that a cell waits for the leftovers of the one before.
	idleLimit = 5 * time.Minute
)

func (l *leftovers) add(r *metrics.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch stream.Status(r.Status) {
	case stream.OK:
		l.successes++
		l.took += r.End
		if r.TaskRequests > 0 {
			l.slowestOfAgent = max(l.slowestOfAgent, r.End)
		}
	case stream.Cancelled, stream.Timeout:
		l.abandoned++
	}
}

// needed returns how long the server may take over them, at the pace at which it served the rest.
func (l *leftovers) needed() time.Duration {
	const margin, mostTimesTheCell = 1.25, 5
	if l.abandoned == 0 || l.successes == 0 {
		return 0
	}
	elapsed := l.ended.Sub(l.began)
	latency := l.took / time.Duration(l.successes)
	each := min(elapsed/time.Duration(l.successes), latency)
	all := max(time.Duration(l.abandoned)*each, latency)
	// Agents' requests differ widely, and those that are cut off tend to be the long ones.
	all += l.slowestOfAgent
	return min(time.Duration(margin*float64(all)), mostTimesTheCell*elapsed)
}

// address is the same for targets that send to the same servers.
func (t *target) address() string { return fmt.Sprint(t.Settings.URLs) }

// withLeftovers notes what the cell leaves behind.
func (m *meter) withLeftovers(_ context.Context, c *measurement, inner func() error) error {
	c.leftovers.began = time.Now()
	err := inner()
	c.leftovers.ended = time.Now()
	if m.leftovers == nil {
		m.leftovers = map[string]*leftovers{}
	}
	m.leftovers[c.target.address()] = &c.leftovers
	return err
}

// awaitIdle waits until a target's servers are done with their last cell's leftovers, and reports whether
// they were within the limit. Gauges end the wait once they are zero, and prolong it while they fall.
func (m *meter) awaitIdle(ctx context.Context, t *target) (isIdle bool) {
	left := m.leftovers[t.address()]
	if left == nil || left.needed() == 0 {
		return true
	}
	expected := left.ended.Add(left.needed())
	limit := time.Now().Add(idleLimit)
	fewest := math.Inf(1)
	for polls := 0; time.Now().Before(limit); polls++ {
		busy, known := t.collectors.Busy(ctx)
		if known && busy < fewest && polls > 0 {
			expected = later(expected, time.Now().Add(max(left.needed()/2, time.Second)))
		}
		if known {
			fewest = min(fewest, busy)
		}
		wait := time.Until(expected)
		if fewest == 0 || wait <= 0 {
			return true
		}
		if polls == int(time.Second/idlePoll) {
			m.journal.console.Printf("waiting about %s, in case the server is finishing %s of the last level",
				units.Time(min(wait, idleLimit)), units.Plural(left.abandoned, "abandoned request"))
		}
		if !sched.Sleep(ctx, min(wait, idlePoll)) {
			return true
		}
	}
	return false
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
