package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// Run sends one level of load and returns when all of it has ended. The window
// is zero unless the level was timed, or is one of [Agents]. If ctx ends first, the requests
// in flight are recorded as cancelled and the error is ctx's cause.
func Run(ctx context.Context, opts Options) (metrics.Window, error) {
	if err := opts.check(); err != nil {
		return metrics.Window{}, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	l := newLevel(running, stop, opts)
	defer l.close()
	l.Pacer.pace(l)
	l.jobs.Wait()
	return l.phases.window(l.Origin, time.Now()), context.Cause(ctx)
}

func (o *Options) check() error {
	switch {
	case len(o.Senders) == 0 || o.Source == nil || o.Pacer == nil || o.Record == nil:
		return errors.New("a level needs Senders, Source, Pacer and Record")
	case o.Measure.Requests != 0 && o.Measure.Duration != 0:
		return errors.New("a level is measured by requests or by duration, not both")
	case min(o.Measure.Requests, o.Warmup.Requests, o.EndpointShift) < 0,
		min(o.Measure.Duration, o.Warmup.Duration) < 0:
		return errors.New("limits and the endpoint shift cannot be negative")
	case o.Shard.Index < 0 || o.Shard.Index >= max(o.Shard.Count, 1):
		return fmt.Errorf("there is no shard %d of %d", o.Shard.Index, o.Shard.Count)
	}
	return o.Pacer.check()
}

// A level is the state of one call to Run.
type level struct {
	Options
	ctx     context.Context
	alarm   *sched.Alarm // the pacer's
	phases  sorter
	limiter *limiter
	labels  *labeller
	waiting *waitingJobs // nil without a Timetable
	jobs    sync.WaitGroup
	sent    atomic.Int64
	// needsMore ends once no more requests will be admitted, which wakes the streams that pause.
	needsMore  context.Context
	needNoMore func()
	// hasTasks is set once a schedule has launched a Task.
	hasTasks bool
	// admitsWhenDue is set if a request's phase is not known before it is due.
	admitsWhenDue bool

	// clerk is nil unless the level is eager.
	clerk *sched.Clerk

	mu                       sync.Mutex // serializes the sources
	measuredJobs, warmupJobs supply
}

func newLevel(ctx context.Context, stop func(), opts Options) *level {
	now := time.Now()
	if opts.Origin.IsZero() {
		opts.Origin = now
	}
	if opts.Start.IsZero() {
		opts.Start = now
	}
	if _, wave := opts.Pacer.(Wave); wave {
		opts.Measure = Limit{}
		opts.Warmup = Limit{}
		opts.WarmupUntilReply = false
	}
	if opts.Warmup == (Limit{}) && !opts.WarmupUntilReply {
		opts.WarmupSource = nil
	}
	l := &level{Options: opts, ctx: ctx, alarm: sched.NewAlarm(), labels: newLabeller(opts.Affinity)}
	if opts.Eager {
		// Without descriptors for a clerk, each slot does its own work.
		l.clerk, _ = sched.NewClerk(clerksRoom(opts))
	}
	l.measuredJobs = supply{source: opts.Source}
	l.warmupJobs = supply{source: opts.WarmupSource, isWarmup: true}
	_, closedLoop := opts.Pacer.(Slots)
	_, alwaysCools := opts.Pacer.(Agents)
	needsMore, full := context.WithCancel(ctx)
	l.needsMore = needsMore
	l.needNoMore = full
	warmup, measure := l.share(opts.Warmup), l.share(opts.Measure)
	if opts.WarmupSource == nil && opts.Measure.Requests > 0 {
		// The measured jobs are dealt out from where the warm-up's stopped.
		both := l.share(Limit{Requests: opts.Warmup.Requests + opts.Measure.Requests})
		measure.Requests = both.Requests - warmup.Requests
	}
	l.phases = &phases{
		warmup:      warmup,
		measure:     measure,
		bounded:     opts.Measure.Requests > 0,
		warmupTotal: opts.Warmup.Requests,
		untilReply:  opts.WarmupUntilReply,
		warmupTurns: opts.WarmupTurns,
		start:       opts.Start,
		over:        stop,
		closedLoop:  closedLoop,
		alwaysCools: alwaysCools,
		full:        full,
	}
	return l
}

// clerksRoom is enough for one burst, in which each slot leaves a record and takes a job. More would
// only let an overloaded process hold back more records, which are lost if it is killed.
func clerksRoom(opts Options) int {
	switch pacer := opts.Pacer.(type) {
	case Slots:
		return 2*opts.Shard.Share(int(pacer)) + 2
	case Wave:
		return opts.Shard.Share(int(pacer))
	case Agents:
		return 2 * opts.Shard.Share(pacer.Count)
	}
	const usualBatch = 128
	return usualBatch
}

// close returns once every record has been given.
func (l *level) close() {
	l.needNoMore()
	l.clerk.Close()
	l.alarm.Close()
}

// share gives this shard the requests of its own lanes, so that a shard with
// more slots gets more requests and all of them finish together.
func (l *level) share(total Limit) Limit {
	var n int
	switch pacer := l.Pacer.(type) {
	case Slots:
		n = int(pacer)
	case Agents:
		n = pacer.Count
	default:
		total.Requests = l.Shard.Share(total.Requests)
		return total
	}
	total.Requests = total.Requests/n*l.Shard.Share(n) + l.Shard.Share(total.Requests%n)
	return total
}

// A task is a job whose next step has been admitted.
type task struct {
	job    Job
	index  int
	warmup bool // it is from the warm-up's own source
	// hasBegun is set once its first step has been built.
	hasBegun bool
	turn     int
	step     Step
	phase    metrics.Phase
	due      time.Time
	permit   permit
	// gate, if set, holds the request back and returns when it became due.
	gate func() time.Time

	// tree is nil unless it is one of the streams of a Task.
	tree     *tree
	stream   int
	isPrimer bool
	// skipped is the Skipped of a plain job's first step.
	skipped int
	// lastEnd is when the stream's last request ended, or zero.
	lastEnd time.Time
}

// nextJob admits this shard's next job, for a pacer that has a free slot.
func (l *level) nextJob(due time.Time) (*task, bool) {
	if l.ctx.Err() != nil {
		return nil, false
	}
	l.mu.Lock()
	phase, ok := l.phases.admit(due)
	if !ok {
		l.mu.Unlock()
		return nil, false
	}
	jobs := &l.measuredJobs
	if phase == metrics.Warmup && l.WarmupSource != nil {
		jobs = &l.warmupJobs
	}
	t := jobs.take(l)
	l.mu.Unlock()
	if t == nil && jobs.isWarmup {
		return l.nextJob(l.phases.handOver(due))
	}
	if t == nil {
		l.phases.ended(phase)
		return nil, false
	}
	t.phase = phase
	t.due = due
	l.prepare(t)
	return t, true
}

// runJob sends a job's steps and returns when its slot became free.
func (l *level) runJob(t *task) time.Time {
	if t.step.Task != nil {
		return l.runAdmittedTask(t)
	}
	began := t.due
	t.skipped = t.step.Skipped
	t.isPrimer = t.skipped > 0
	t.turn = max(t.skipped-1, 0)
	var paused time.Duration
	for {
		result := l.send(t)
		free := result.Sent.Add(result.End)
		if result.Status != stream.OK || !t.step.More {
			l.phases.jobEnded(l.withUsualPauses(free.Sub(began), paused, t.turn+1), t.turn+1)
			return free
		}
		t.tell(result)
		pause := t.step.Think
		paused += pause
		t.due = free.Add(pause)
		t.gate = nil
		t.isPrimer = false
		t.advance(result)
		t.step.Pause = pause
		// Only the last prompt counts as reusable. The server's template may render
		// the reply differently from how it was generated.
		t.step.ReusableTokens = nil
		if result.Usage.PromptTokens > 0 {
			t.step.ReusableTokens = new(result.Usage.PromptTokens)
		}
		if !l.think(t.due) {
			return free
		}
		if !l.clearTurn(t) {
			return t.due
		}
	}
}

// clearTurn waits until a later step that is ready may be sent, and reports whether it is to be.
func (l *level) clearTurn(t *task) bool {
	if l.waiting != nil {
		return l.waiting.await(l.ctx, t)
	}
	if !l.admitTurn(t) {
		return false
	}
	t.permit = l.limiter.acquire(l.ctx, t.due)
	return true
}

// withUsualPauses returns how long a job would have taken with WarmupThink in place of its own pauses.
func (l *level) withUsualPauses(took, paused time.Duration, steps int) time.Duration {
	if l.WarmupThink == 0 {
		return took
	}
	return took - paused + time.Duration(steps)*l.WarmupThink
}

// admitTurn gives a conversation's later turn its phase. While an open loop's
// own warm-up is running, only the pacer may end it.
func (l *level) admitTurn(t *task) (ok bool) {
	if l.limiter != nil && l.WarmupSource != nil && !l.phases.openBy(t.due) {
		t.phase = metrics.Warmup
		return true
	}
	t.phase, ok = l.phases.admit(t.due)
	return ok
}
