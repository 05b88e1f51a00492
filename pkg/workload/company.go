package workload

import (
	"context"
	"slices"
	"sync"
	"time"

	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
)

// A company does for the loads of a [Mix] what phases does for one.
type company struct {
	warmup, measure Limit
	// opensOnTime is set if nothing but the clock ends the warm-up.
	opensOnTime bool
	isSharded   bool
	members     []*member
	// changed wakes awaitEnd.
	changed chan struct{}

	mu    sync.Mutex
	start time.Time
	// opened and closed are the window's edges. Each is zero until it is known, which may be ahead of time.
	opened, closed   time.Time
	warmed, admitted int
}

// A member is one load of a company, and is that load's sorter.
type member struct {
	*company
	isBackground, isWave bool
	// isCounted is set if the level's counts are of its requests.
	isCounted bool

	// awaitsReply is set until it has had the reply that its warm-up needs, or a whole job if warmupTurns is above 1.
	awaitsReply bool
	warmupTurns int
	// isPriming is set until its agents start. They then need a reply of their own if needsReply is set.
	isPriming, needsReply bool
	// conversation is how long one of warmupTurns takes, by the first job that ended.
	conversation time.Duration
	// owesRequests is set while an open loop that leads may have requests of the window left to make.
	owesRequests bool
	inFlight     int // measured requests
}

func newCompany(t Mix, loads []Options) *company {
	c := &company{warmup: t.Warmup, measure: t.Measure, start: loads[0].Start, changed: make(chan struct{}, 1)}
	c.opensOnTime = t.Warmup.Requests == 0
	c.isSharded = loads[0].Shard.Count > 1
	for i, opts := range loads {
		leads := i == 0 && t.Lead != nil
		_, isWave := opts.Pacer.(Wave)
		_, isSchedule := opts.Pacer.(Schedule)
		_, isTimetable := opts.Pacer.(Timetable)
		_, hasAgents := opts.Pacer.(Agents)
		c.members = append(c.members, &member{
			company:      c,
			isBackground: !leads,
			isWave:       leads && isWave,
			isCounted:    leads || t.Lead == nil,
			awaitsReply:  opts.WarmupUntilReply && !isWave,
			needsReply:   opts.WarmupUntilReply,
			isPriming:    hasAgents,
			warmupTurns:  opts.WarmupTurns,
			owesRequests: leads && (isSchedule || isTimetable) && t.Measure.Duration > 0,
		})
		c.opensOnTime = c.opensOnTime && !c.members[i].awaitsReply && !hasAgents
	}
	if c.members[0].isWave {
		c.measure = Limit{}
		c.warmup.Requests = 0
	}
	if c.opensOnTime {
		c.open(c.start.Add(c.warmup.Duration))
	}
	return c
}

func (c *company) open(at time.Time) {
	c.opened = at
	if c.measure.Duration > 0 {
		c.close(at.Add(c.measure.Duration))
	}
}

func (c *company) close(at time.Time) {
	if c.closed.IsZero() {
		c.closed = at
	}
	c.wake()
}

func (c *company) wake() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *company) isOpenBy(t time.Time) bool { return !c.opened.IsZero() && !t.Before(c.opened) }

// stillWarms reports whether the window has to wait for this load at the given time.
func (m *member) stillWarms(t time.Time) bool {
	if m.isPriming {
		return true
	}
	if m.isBackground && !t.Before(m.start.Add(patience)) {
		return false
	}
	return m.awaitsReply || t.Before(m.start.Add(m.conversation))
}

// isPastWarmup reports whether a request that is due at the given time comes after the warm-up. If not, it
// counts the request. Only a load that is counted opens the window, so that its schedule begins with it.
func (m *member) isPastWarmup(due time.Time) bool {
	isWarm := m.warmed >= m.warmup.Requests && !due.Before(m.start.Add(m.warmup.Duration))
	stillWarms := func(other *member) bool { return other.stillWarms(due) }
	if m.opened.IsZero() && m.isCounted && isWarm && !slices.ContainsFunc(m.members, stillWarms) {
		m.open(due)
	}
	if m.isCounted && !m.isOpenBy(due) {
		m.warmed++
	}
	return m.isOpenBy(due)
}

func (m *member) warmupOver(_ int, due time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.isPastWarmup(due)
}

func (m *member) handOver(at time.Time) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.opened.IsZero() {
		m.open(at)
	}
	return later(at, m.opened)
}

func (m *member) openBy(t time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.isOpenBy(t)
}

// admit never refuses, since every load goes on until the level ends.
func (m *member) admit(due time.Time) (metrics.Phase, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	isBounded := m.isCounted && m.measure.Requests > 0
	switch {
	case !m.isPastWarmup(due):
		return metrics.Warmup, true
	case isBounded && m.admitted >= m.measure.Requests:
		m.close(due)
		return metrics.Cooldown, true
	case !m.closed.IsZero() && !due.Before(m.closed):
		return metrics.Cooldown, true
	case isBounded:
		m.admitted++
	}
	m.inFlight++
	return metrics.Measure, true
}

func (m *member) ended(phase metrics.Phase) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.warmupTurns <= 1 {
		m.awaitsReply = false
	}
	if phase == metrics.Measure {
		m.inFlight--
		m.wake()
	}
}

func (m *member) retract(phase metrics.Phase) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if phase != metrics.Measure {
		return
	}
	m.inFlight--
	if m.isCounted {
		m.admitted--
	}
	m.wake()
}

// restart begins the warm-up anew, once the agents have been primed.
func (m *member) restart(start time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.isPriming {
		m.isPriming = false
		m.awaitsReply = m.needsReply
		m.start = later(m.start, start)
	}
}

func (m *member) jobEnded(took time.Duration, steps int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.awaitsReply && m.warmupTurns > 1 {
		m.awaitsReply = false
		m.conversation = took / time.Duration(steps) * time.Duration(m.warmupTurns)
	}
}

func (m *member) coolAtWindowEnd() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owesRequests = false
	m.wake()
}

// finish notes a load that has no more to send. The window cannot outlast the lead.
func (m *member) finish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owesRequests = false
	m.awaitsReply = false
	m.isPriming = false
	if !m.isBackground {
		m.close(time.Now())
	}
	m.wake()
}

// awaitEnd returns once the level needs no more load.
func (c *company) awaitEnd(ctx context.Context) {
	if !c.await(ctx, func() bool { return !c.closed.IsZero() }) {
		return
	}
	c.mu.Lock()
	opened, closed := c.opened, c.closed
	c.mu.Unlock()
	// The margin lets a request that became due just inside the window be admitted.
	const margin = 50 * time.Millisecond
	sched.Sleep(ctx, time.Until(closed)+margin)
	lead := c.members[0]
	c.await(ctx, func() bool { return lead.isBackground || !lead.owesRequests && lead.inFlight == 0 })
	grace, cancel := context.WithTimeout(ctx, max(closed.Sub(opened), leastGrace))
	defer cancel()
	isBusy := func(m *member) bool { return m.inFlight > 0 }
	c.await(grace, func() bool { return !slices.ContainsFunc(c.members, isBusy) })
	if c.isSharded {
		// Another shard's measured requests may end later, and need this one's load until then.
		sched.Sleep(grace, time.Since(closed))
	}
}

// await reports whether the condition came to hold before ctx ended.
func (c *company) await(ctx context.Context, condition func() bool) bool {
	for {
		c.mu.Lock()
		holds := condition()
		c.mu.Unlock()
		if holds {
			return true
		}
		select {
		case <-c.changed:
		case <-ctx.Done():
			return false
		}
	}
}

// window returns the window, cut short at now.
func (c *company) window(origin, now time.Time) metrics.Window {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opened.IsZero() || !now.After(c.opened) {
		return metrics.Window{}
	}
	end := now
	if !c.closed.IsZero() && c.closed.Before(now) {
		end = c.closed
	}
	start := c.opened.Sub(origin)
	return metrics.Window{Start: start, End: max(end.Sub(origin), start+time.Nanosecond)}
}
