package workload

import (
	"context"
	"strconv"
	"time"

	"loadgen/pkg/stream"
)

// Every stream keeps a goroutine waiting inside send. The functions on the way there hold steps and results
// by pointer and leave copying them to helpers, so that its stack stays within 8 kB.

// An ending holds what a record is made from. It has a copy of the task, which goes on before the record is made.
type ending struct {
	level    *level
	task     task
	result   stream.Result
	endpoint int
}

// send sends a task's present step. The result must not be changed.
func (l *level) send(t *task) *stream.Result {
	sender, endpoint := l.destination(t)
	l.address(t)
	if t.permit.refused {
		sender = refusal{}
	}
	ctx := l.ctx
	ended := func(stream.Status) {}
	if w, isWatcher := sender.(watcher); isWatcher {
		ctx, sender, ended = w.Begin(ctx, &t.step.Request)
	}
	return l.finish(sender.Send(ctx, t.step.Request), t, endpoint, ended)
}

// A watcher is a Sender that only looks on while another sends. It steps aside, so that it takes no room on the stack.
type watcher interface {
	Begin(context.Context, *stream.Request) (ctx context.Context, sender Sender, ended func(stream.Status))
}

// address sets the fields of a step's request that are Run's to set.
func (l *level) address(t *task) {
	req := &t.step.Request
	number := l.sent.Add(1) - 1
	req.ID = l.IDPrefix + strconv.Itoa(l.Shard.Index) + "-" + strconv.FormatInt(number, 10)
	req.KeepText = t.step.More || l.KeepReplies
	l.labels.label(req, t)
	req.Ready = nil
	if gate := t.gate; gate != nil {
		req.Ready = func() { gate() }
	}
	if l.Eager {
		req.Encode()
	}
}

// A refusal stands in for the sender of a request that never got a permit.
type refusal struct{}

func (refusal) Send(ctx context.Context, _ stream.Request) stream.Result {
	if ctx.Err() != nil {
		return stream.Result{Status: stream.Cancelled, Sent: time.Now()}
	}
	return stream.Result{
		Status: stream.Timeout,
		Sent:   time.Now(),
		Error:  "the request timed out waiting under the concurrency limit",
	}
}

// finish frees what a request held, and has its record made.
func (l *level) finish(result stream.Result, t *task, endpoint int, ended func(stream.Status)) *stream.Result {
	ended(result.Status)
	e := &ending{level: l, result: result, endpoint: endpoint}
	l.limiter.release(t.permit)
	l.labels.remember(t, &e.result)
	if t.gate != nil {
		// A request that failed before it was ready must not hold up the others,
		// nor start the wave's window before the release.
		t.due = t.gate()
		e.result.Sent = later(e.result.Sent, t.due)
	}
	e.task = *t
	l.clerk.Add(e.save)
	l.phases.ended(t.phase)
	return &e.result
}

func (e *ending) save() {
	result := e.result
	r := e.level.record(&e.task, &result)
	r.ID = e.task.step.Request.ID
	r.Endpoint = e.endpoint
	e.level.Record(r)
}

// advance builds the step that follows a reply.
//
//go:noinline
func (t *task) advance(reply *stream.Result) {
	t.turn++
	t.lastEnd = reply.Sent.Add(reply.End)
	t.step = t.job(reply.Text)
}

// tell gives a reply to the step that asked for it.
//
//go:noinline
func (t *task) tell(reply *stream.Result) {
	if t.step.OnReply != nil {
		t.step.OnReply(*reply)
	}
}
