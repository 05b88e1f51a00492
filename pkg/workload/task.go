package workload

import (
	"sync"
	"time"

	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// A Task is an agent's whole job: a tree of streams, each of which sends its steps one after
// another. It holds one slot until every stream has ended, and all of it goes to one endpoint.
//
// A request that fails does not end its stream, since a task that stopped there would change the
// load. The stream goes on, and the failure's record shows that the task was not whole.
type Task struct {
	// Branches are the streams that run from the start. Their steps may start more.
	Branches []Branch
	// Requests is how many the whole task has. Skipped of them lie before the point at which it starts.
	Requests, Skipped int
}

// A Branch is one stream of a task. Its steps wait by Pause and Awaits, not by Think. Their
// ReusableTokens stand as they are given, and their OnReply is given every reply, even a failure.
type Branch struct {
	// Stream numbers it within the task. The main one is 0.
	Stream int
	Job    Job
	// Turn is that of its first step, which is above 0 if it starts part-way.
	Turn int
	// Overlaps makes it begin when the step that starts it is due, and not when that has ended.
	Overlaps bool
	// Primer, if set, puts the context of a stream that starts part-way in the cache. [Agents] sends it.
	Primer *Step
}

// A tree is a task that is under way.
type tree struct {
	*Task
	index  int
	warmup bool
	origin origin

	running sync.WaitGroup
	mu      sync.Mutex
	// streams holds those that have been started, and primed says when each primer ended.
	streams map[int]*streamEnd
	primed  map[int]time.Time
	drained time.Time
}

// A streamEnd says when a stream ended, once done is closed.
type streamEnd struct {
	done chan struct{}
	at   time.Time
}

func newTree(job *task) *tree {
	return &tree{
		Task:    job.step.Task,
		index:   job.index,
		warmup:  job.warmup,
		origin:  job.step.origin,
		streams: map[int]*streamEnd{},
		primed:  map[int]time.Time{},
	}
}

// streamOf returns a branch of the tree as something that the level can send.
func (tr *tree) streamOf(b Branch) *task {
	return &task{job: b.Job, index: tr.index, warmup: tr.warmup, turn: b.Turn, tree: tr, stream: b.Stream}
}

// runAdmittedTask runs a job whose first step is a Task, and returns when its slot became free.
func (l *level) runAdmittedTask(job *task) time.Time {
	if job.gate != nil {
		job.due = job.gate()
	}
	ended := l.runTree(newTree(job), job.due, job)
	l.phases.jobEnded(ended.Sub(job.due), max(job.step.Task.Requests, 1))
	return ended
}

// runTree returns when the tree had drained. Admitted, unless it is nil, holds the phase and the
// permit that a pacer has taken for the job.
func (l *level) runTree(tr *tree, began time.Time, admitted *task) time.Time {
	tr.drained = began
	streams := make([]*task, len(tr.Branches))
	for i, b := range tr.Branches {
		t := tr.open(b)
		if admitted != nil && t.step.Pause == 0 && len(t.step.Awaits) == 0 {
			t.phase = admitted.phase
			t.permit = admitted.permit
			admitted = nil
		}
		streams[i] = t
	}
	if admitted != nil {
		// Nothing is due yet, so no request can use them.
		l.limiter.release(admitted.permit)
		l.phases.retract(admitted.phase)
	}
	for _, t := range streams {
		tr.running.Go(func() { l.runStream(t, began) })
	}
	tr.running.Wait()
	return tr.drained
}

// open makes a branch known to the steps that may wait for it, and builds its first step.
func (tr *tree) open(b Branch) *task {
	t := tr.streamOf(b)
	t.begin()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.streams[b.Stream] = &streamEnd{done: make(chan struct{})}
	t.lastEnd = tr.primed[b.Stream]
	return t
}

func (tr *tree) end(stream int) *streamEnd {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.streams[stream]
}

func (tr *tree) close(stream int, at time.Time) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	end := tr.streams[stream]
	end.at = at
	close(end.done)
	tr.drained = later(tr.drained, at)
}

// runStream sends a stream's steps. The first one's pause counts from free.
func (l *level) runStream(t *task, free time.Time) {
	defer func() { t.tree.close(t.stream, free) }()
	for {
		t.due = t.tree.dueAfter(free, &t.step)
		if t.phase == "" && !l.awaitTurn(t) {
			return
		}
		l.startBranches(t, true, t.due)
		result := l.send(t)
		free = result.Sent.Add(result.End)
		if result.Status == stream.Cancelled {
			return
		}
		t.tell(result)
		l.startBranches(t, false, free)
		if !t.step.More {
			return
		}
		t.phase = ""
		t.advance(result)
	}
}

// dueAfter waits for the streams that a step awaits, and returns when it is due. That is never
// before they ended, so the wait is no lag.
func (tr *tree) dueAfter(free time.Time, step *Step) time.Time {
	due := free.Add(step.Pause)
	for _, stream := range step.Awaits {
		if end := tr.end(stream); end != nil {
			<-end.done
			due = later(due, end.at)
		}
	}
	return due
}

// awaitTurn waits until a stream's step may be sent, and reports whether the level still needs it.
func (l *level) awaitTurn(t *task) bool {
	if !sched.Sleep(l.needsMore, time.Until(t.due)) || l.needsMore.Err() != nil || !l.admitTurn(t) {
		return false
	}
	t.permit = l.limiter.acquire(l.ctx, t.due)
	return true
}

// startBranches starts those of a step's branches that overlap it, or else the others.
func (l *level) startBranches(parent *task, overlapping bool, at time.Time) {
	for _, b := range parent.step.Starts {
		if b.Overlaps == overlapping {
			t := parent.tree.open(b)
			parent.tree.running.Go(func() { l.runStream(t, at) })
		}
	}
}

// label adds what is known of a request as part of a task.
func (tr *tree) label(r *metrics.Record, t *task) {
	r.Stream = t.stream
	r.TaskRequests = tr.Requests
	r.Skipped = tr.Skipped
	r.HeldTokens = t.step.HeldTokens
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
