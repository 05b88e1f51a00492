package live

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"loadgen/internal/support/firstchunk"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// Add and Begin are all that requests do for the view. Neither takes a lock, or depends on a reply's length.

// mostReplies is how many of the latest records are kept.
const mostReplies = 256

// A flight is one request, from when it is given to its sender. Times count from the load's origin.
type flight struct {
	// began is notSent while a request that was prepared early waits for its moment.
	began atomic.Int64
	class *Class
	first firstchunk.Mark
	// tokens is the most that were asked for, or 0.
	tokens int
	// chunks is the count that the goroutine which counts last saw, and heard when it first saw that.
	chunks int
	heard  time.Duration
	// ended is 0 until it has. TimedOut may be read from then on.
	ended    atomic.Int64
	timedOut bool
	// earlier links the flights that have not been collected yet.
	earlier *flight
}

const notSent = -1

// An inbox holds what requests have left for the goroutine that counts.
type inbox struct {
	newest  atomic.Pointer[flight]
	records [mostReplies]atomic.Pointer[metrics.Record]
	// done counts all records, and paced those of them that bring the load nearer to its end.
	done, paced, failed atomic.Int64
}

func (in *inbox) addFlight(f *flight) {
	for {
		f.earlier = in.newest.Load()
		if in.newest.CompareAndSwap(f.earlier, f) {
			return
		}
	}
}

// takeFlights appends those that have begun since the last call, oldest first.
func (in *inbox) takeFlights(flights []*flight) []*flight {
	known := len(flights)
	for f := in.newest.Swap(nil); f != nil; {
		flights = append(flights, f)
		earlier := f.earlier
		f.earlier = nil
		f = earlier
	}
	slices.Reverse(flights[known:])
	return flights
}

// takeRecords returns the latest of those that have come since the last call, oldest first.
func (in *inbox) takeRecords() (records []*metrics.Record) {
	oldest := in.done.Load()
	for i := range int64(mostReplies) {
		if r := in.records[(oldest+i)%mostReplies].Swap(nil); r != nil {
			records = append(records, r)
		}
	}
	return records
}

// Add counts a finished request. The record must not be changed afterwards.
func (p *Progress) Add(r *metrics.Record) {
	place := p.inbox.done.Add(1) - 1
	p.inbox.records[place%mostReplies].Store(r)
	if !p.load.Classes[r.Class].IsBackground {
		p.inbox.paced.Add(1)
	}
	if r.Status != metrics.OK && r.Status != metrics.Cancelled {
		p.inbox.failed.Add(1)
	}
}

// Watch returns senders whose requests are shown while they are in flight. Class is "" if the load has none.
func (p *Progress) Watch(senders []workload.Sender, class string) []workload.Sender {
	watched := make([]workload.Sender, len(senders))
	for i, sender := range senders {
		watched[i] = &watchedSender{sender: sender, progress: p, class: p.load.Classes[class]}
	}
	return watched
}

type watchedSender struct {
	sender   workload.Sender
	progress *Progress
	class    Class
}

func (s *watchedSender) Send(ctx context.Context, req stream.Request) stream.Result {
	ctx, sender, ended := s.Begin(ctx, &req)
	result := sender.Send(ctx, req)
	ended(result.Status)
	return result
}

// Begin notes a request, and returns how to send it and what to call at its end. Package workload calls it in
// place of Send, whose copies of the request and the result would double the stack of every stream.
func (s *watchedSender) Begin(
	ctx context.Context, req *stream.Request,
) (context.Context, workload.Sender, func(stream.Status)) {
	f := &flight{class: &s.class, tokens: max(req.MaxTokens, req.MaxCompletionTokens)}
	f.began.Store(int64(s.progress.now()))
	if ready := req.Ready; ready != nil {
		req.Ready = func() {
			f.began.Store(notSent)
			ready()
			f.began.Store(int64(s.progress.now()))
		}
	}
	s.progress.inbox.addFlight(f)
	return firstchunk.With(ctx, &f.first), s.sender, func(status stream.Status) {
		f.timedOut = status == stream.Timeout
		f.ended.Store(int64(max(s.progress.now(), 1)))
	}
}

// A sighting is a flight as it stood at one moment.
type sighting struct {
	slo *metrics.SLO
	// age counts from the send, and wait is how much of it passed before the first token, or has without one.
	age, wait time.Duration
	// silence is the least time since the latest token of a reply that is under way.
	silence time.Duration
	// tpot is the least that the reply's can come to.
	tpot time.Duration
	// isWaiting is also set if the request timed out without a token. If it failed otherwise, neither is.
	isFlying, isAnswered, isWaiting bool
}

// listen notes whether a chunk has come since the last call. That spares the requests a reading of the clock.
func (f *flight) listen(now time.Duration) {
	if chunks := f.first.Chunks(); chunks != f.chunks {
		f.chunks = chunks
		f.heard = now
	}
}

// sight returns false if the request has not been sent yet.
func (f *flight) sight(now time.Duration) (sighting, bool) {
	began := time.Duration(f.began.Load())
	if began == notSent {
		return sighting{}, false
	}
	ended := time.Duration(f.ended.Load())
	s := sighting{slo: &f.class.SLO, age: max(now-began, 0), isFlying: ended == 0}
	s.wait, s.isAnswered = f.first.TTFT()
	switch {
	case s.isAnswered && s.isFlying && f.chunks > 0:
		s.silence = now - f.heard
		if f.tokens > 1 {
			s.tpot = (s.age - s.wait) / time.Duration(f.tokens-1)
		}
	case s.isAnswered:
	case s.isFlying:
		s.wait = s.age
		s.isWaiting = true
	case f.timedOut:
		s.wait = ended - began
		s.isWaiting = true
	}
	return s, true
}

// isLate reports whether a request in flight has already missed its SLO.
func (s sighting) isLate() bool {
	isOver := func(name string, took time.Duration) bool {
		limit, isLimited := s.slo.Limit(name)
		return isLimited && took > limit
	}
	return isOver("ttft", s.wait) || isOver("e2e", s.age) || isOver("tbt", s.silence) || isOver("tpot", s.tpot)
}
