package sched

import (
	"context"
	"sync"
	"time"
)

// A Clerk does small jobs that nothing should wait for, in the order in which they were added. It lets a
// burst of them end before it begins, and after each it gives way to the sockets that are ready.
type Clerk struct {
	alarm     *Alarm
	turnstile *Turnstile
	room      int
	busy      sync.WaitGroup

	mu        sync.Mutex
	queue     []chore
	isWorking bool
}

type chore struct {
	do    func()
	added time.Time
}

const (
	// lull is the silence that ends a burst, and patience the longest that a job waits for one.
	lull     = 200 * time.Microsecond
	patience = 15 * time.Millisecond
	// Between two looks at the sockets it does one more job for each hurry that the oldest has waited.
	hurry        = 2 * time.Millisecond
	largestBatch = 128
)

// NewClerk returns a Clerk with room for so many jobs. One that does not fit is done by whoever
// brought it. The Clerk holds some descriptors until Close.
func NewClerk(room int) (*Clerk, error) {
	turnstile, err := NewTurnstile()
	if err != nil {
		return nil, err
	}
	return &Clerk{alarm: NewAlarm(), turnstile: turnstile, room: room}, nil
}

// Add is safe for concurrent use. A nil Clerk does the job at once.
func (c *Clerk) Add(job func()) {
	if c == nil || !c.enqueue(job) {
		job()
	}
}

func (c *Clerk) enqueue(job func()) (fits bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) >= c.room {
		return false
	}
	c.queue = append(c.queue, chore{job, time.Now()})
	if !c.isWorking {
		c.isWorking = true
		c.busy.Go(c.work)
	}
	return true
}

func (c *Clerk) work() {
	for {
		batch, notBefore := c.next(time.Now())
		switch {
		case len(batch) > 0:
			for _, chore := range batch {
				chore.do()
			}
			clear(batch)
			c.turnstile.pass()
		case notBefore.IsZero():
			return
		default:
			c.alarm.Until(context.Background(), notBefore)
		}
	}
}

// next takes the jobs to do now. If there are none, it returns when to ask again, or zero if the queue is empty.
func (c *Clerk) next(now time.Time) (batch []chore, notBefore time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		c.isWorking = false
		return nil, time.Time{}
	}
	waited := now.Sub(c.queue[0].added)
	if quietAt := c.queue[len(c.queue)-1].added.Add(lull); now.Before(quietAt) && waited < patience {
		return nil, quietAt
	}
	size := min(1+int(waited/hurry), largestBatch, len(c.queue))
	batch, c.queue = c.queue[:size], c.queue[size:]
	return batch, time.Time{}
}

// Close returns when every job is done. No job may be added from then on.
func (c *Clerk) Close() {
	if c == nil {
		return
	}
	c.busy.Wait()
	c.alarm.Close()
	c.turnstile.Close()
}
