package workload

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
)

// A Pacer says when jobs are due. It is a [Slots], a [Wave], a [Schedule], a [Timetable] or an [Agents].
type Pacer interface {
	check() error
	// lane returns the slot that job index belongs to. Shards divide lanes.
	lane(index int) int
	// pace starts the level's jobs, and returns when it has no more to start.
	pace(l *level)
}

// Slots is a closed loop with that many jobs in flight: a job is due the moment
// a slot becomes free.
type Slots int

func (n Slots) check() error {
	if n < 1 {
		return errors.New("concurrency must be at least 1")
	}
	return nil
}

func (n Slots) lane(index int) int { return index % int(n) }

func (n Slots) pace(l *level) {
	if !l.alarm.Until(l.ctx, l.Start) {
		return
	}
	slots := l.Shard.Share(int(n))
	for range slots {
		l.jobs.Go(func() {
			due := l.Start
			for {
				t, ok := l.nextJob(due)
				if !ok {
					return
				}
				if l.Eager {
					l.restock(t, slots)
				}
				due = l.runJob(t)
			}
		})
	}
}

// Wave is one simultaneous burst of that many jobs, released once every
// connection and body is ready. It ignores the warm-up and the measure.
type Wave int

func (n Wave) check() error       { return Slots(n).check() }
func (n Wave) lane(index int) int { return index }

func (n Wave) pace(l *level) {
	var ready sync.WaitGroup
	var released time.Time
	release := make(chan struct{})
	for range l.Shard.Share(int(n)) {
		t, ok := l.nextJob(l.Start)
		if !ok {
			break
		}
		ready.Add(1)
		t.gate = sync.OnceValue(func() time.Time {
			ready.Done()
			<-release
			return released
		})
		l.jobs.Go(func() { l.runJob(t) })
	}
	ready.Wait()
	l.alarm.Until(l.ctx, l.Start)
	released = time.Now()
	close(release)
}

// A Schedule is an open loop: jobs are due at set times, whatever the server does.
type Schedule struct {
	// At returns when job index is due, counted from the schedule's start, or
	// false if there is no such job. Times must not fall. It is called with
	// rising indices, each before the source, and starts again from 0 after a
	// warm-up with its own source.
	At func(index int) (time.Duration, bool)
	// MaxConcurrency bounds the requests in flight. Waiting under it is lag.
	// Zero means [DefaultMaxConcurrency].
	MaxConcurrency int
	// MaxWait, if positive, times out a request that has waited that long
	// without sending it, so that an overloaded level ends.
	MaxWait time.Duration
}

// DefaultMaxConcurrency bounds the requests in flight in an open loop.
const DefaultMaxConcurrency = 4096

func (s Schedule) check() error {
	if s.At == nil || s.MaxConcurrency < 0 {
		return errors.New("a schedule needs At, and a MaxConcurrency that is not negative")
	}
	return nil
}

func (s Schedule) lane(index int) int { return index }

func (s Schedule) newLimiter(l *level) *limiter {
	permits := max(l.Shard.Share(cmp.Or(s.MaxConcurrency, DefaultMaxConcurrency)), 1)
	return &limiter{permits: semaphore.NewWeighted(int64(permits)), maxWait: s.MaxWait}
}

// pace needs no queue. A job that has to wait is not made until its turn comes,
// and its due time is computed from its index.
func (s Schedule) pace(l *level) {
	l.limiter = s.newLimiter(l)
	began := l.Start
	if l.WarmupSource != nil {
		began = l.warmUp(s.At, l.launchWarmup)
	}
	for index := 0; ; index++ {
		offset, ok := s.At(index)
		if !ok {
			l.followClock()
			return
		}
		if !l.Shard.owns(index) {
			continue
		}
		job := l.Source(index)
		if job == nil || !l.launch(&task{job: job, index: index, due: began.Add(offset)}) {
			return
		}
	}
}

// followClock ends a timed level on time after its last job has begun, since a task may go on for hours.
func (l *level) followClock() {
	if l.hasTasks {
		l.phases.restart(l.Start)
	}
}

// warmUp runs a warm-up that has its own source, and returns when it handed over.
// Every shard walks all indices, so they all hand over at the same moment.
func (l *level) warmUp(at func(index int) (time.Duration, bool), send func(index int, due time.Time) bool) time.Time {
	due := l.Start
	end := l.Start.Add(l.Warmup.Duration)
	for index := 0; ; index++ {
		offset, ok := at(index)
		if !ok {
			break
		}
		onlyTimeLeft := index >= l.Warmup.Requests && !l.WarmupUntilReply && due.Before(end)
		due = l.Start.Add(offset)
		if onlyTimeLeft && due.After(end) {
			due = end
			break
		}
		// Whether a reply has come by then is known only once the job is due.
		if l.WarmupUntilReply && !l.alarm.Until(l.ctx, due) {
			break
		}
		if l.phases.warmupOver(index, due) {
			break
		}
		if l.Shard.owns(index) && !send(index, due) {
			break
		}
	}
	l.phases.handOver(due)
	return due
}

func (l *level) launchWarmup(index int, due time.Time) bool {
	job := l.WarmupSource(index)
	return job != nil && l.launch(&task{job: job, index: index, warmup: true, due: due, phase: metrics.Warmup})
}

// admitDue is admit for an open loop's pacer, whose first request of the cooldown shows that no measured one is left.
func (l *level) admitDue(due time.Time) (metrics.Phase, bool) {
	phase, ok := l.phases.admit(due)
	if phase == metrics.Cooldown {
		l.phases.coolAtWindowEnd()
	}
	return phase, ok
}

// launch waits until an open loop's job is due and may be sent, then starts it.
// It reports whether more jobs may follow.
func (l *level) launch(t *task) bool {
	// The request is built before the wait, so that building it adds no lag.
	l.prepare(t)
	l.hasTasks = l.hasTasks || t.step.Task != nil
	if l.admitsWhenDue && !l.alarm.Until(l.ctx, t.due) {
		return false
	}
	if t.phase == "" {
		phase, ok := l.admitDue(t.due)
		if !ok {
			return false
		}
		t.phase = phase
	}
	if !l.alarm.Until(l.ctx, t.due) {
		return false
	}
	t.permit = l.limiter.acquire(l.ctx, t.due)
	if l.ctx.Err() != nil {
		return false
	}
	l.jobs.Go(func() { l.runJob(t) })
	return true
}

// think waits until a conversation's next turn is due.
func (l *level) think(due time.Time) bool { return sched.Sleep(l.needsMore, time.Until(due)) }
