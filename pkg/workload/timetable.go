package workload

import (
	"context"
	"errors"
	"sync"
	"time"

	"loadgen/pkg/metrics"
)

// A Timetable is an open loop whose rate may change. Its times are those of requests, where a
// [Schedule]'s are those of jobs. Each goes to the job that has waited longest to send its next step, or
// else to a new job. So conversations carry no load from one part of it into the next, and a step's
// Think is the least that it waits.
type Timetable struct {
	// Schedule's At starts from 0 where the warm-up hands over. Jobs that wait when it ends are dropped.
	Schedule
	// WarmupAt is At for the warm-up.
	WarmupAt func(index int) (time.Duration, bool)
}

func (t Timetable) check() error {
	if t.WarmupAt == nil {
		return errors.New("a timetable needs WarmupAt")
	}
	return t.Schedule.check()
}

func (t Timetable) pace(l *level) {
	l.limiter = t.newLimiter(l)
	l.waiting = &waitingJobs{closed: make(chan struct{})}
	defer close(l.waiting.closed)
	measured := &l.measuredJobs
	began := l.Start
	if l.Warmup != (Limit{}) || l.WarmupUntilReply {
		warmup := measured
		if l.WarmupSource != nil {
			warmup = &l.warmupJobs
		}
		began = l.warmUp(t.WarmupAt, func(_ int, due time.Time) bool { return l.fill(due, metrics.Warmup, warmup) })
	}
	l.phases.handOver(began)
	for index := 0; ; index++ {
		offset, ok := t.At(index)
		if !ok {
			return
		}
		if !l.Shard.owns(index) {
			continue
		}
		due := began.Add(offset)
		phase, ok := l.admitDue(due)
		if !ok || !l.fill(due, phase, measured) {
			return
		}
	}
}

// fill sends one request at its time, and reports whether more may follow.
func (l *level) fill(due time.Time, phase metrics.Phase, jobs *supply) bool {
	// The request is built before the wait, so that building it adds no lag.
	jobs.stock(l, 1)
	if len(jobs.ready) == 0 || !l.alarm.Until(l.ctx, due) {
		return false
	}
	given := departure{due: due, phase: phase, permit: l.limiter.acquire(l.ctx, due)}
	if l.ctx.Err() != nil {
		return false
	}
	if !l.waiting.give(given) {
		t := jobs.take(l)
		given.assign(t)
		l.jobs.Go(func() { l.runJob(t) })
	}
	return true
}

// A departure is one of a Timetable's times, with the right to send.
type departure struct {
	due    time.Time
	phase  metrics.Phase
	permit permit
}

func (d departure) assign(t *task) {
	t.due = d.due
	t.phase = d.phase
	t.permit = d.permit
}

// waitingJobs are those whose next step is ready, in the order in which they came.
type waitingJobs struct {
	// closed is closed when there are no more times.
	closed chan struct{}

	mu    sync.Mutex
	queue []waitingJob
}

type waitingJob struct {
	since time.Time
	given chan departure
}

// await waits for a time for the task's next step, and reports whether it got one.
func (w *waitingJobs) await(ctx context.Context, t *task) bool {
	given := make(chan departure, 1)
	w.mu.Lock()
	w.queue = append(w.queue, waitingJob{since: t.due, given: given})
	w.mu.Unlock()
	select {
	case d := <-given:
		d.assign(t)
		return true
	case <-w.closed:
	case <-ctx.Done():
	}
	// The last time may have been given just before the end.
	if len(given) == 0 {
		return false
	}
	(<-given).assign(t)
	return true
}

// give hands a time to the first job, unless there is none that was ready by then.
func (w *waitingJobs) give(d departure) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 || w.queue[0].since.After(d.due) {
		return false
	}
	w.queue[0].given <- d
	w.queue = w.queue[1:]
	return true
}
