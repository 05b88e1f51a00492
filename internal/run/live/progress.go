// Package live shows a run to the person watching: the load that is under way, and a table of the finished levels.
// Requests only leave a few words behind; one goroutine does all the counting, and another the printing. Its
// figures are for watching, and nothing is saved or decided from them.
package live

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/sched"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

const (
	frameTime = 250 * time.Millisecond
	// Without a terminal, requests are collected every plainTime, and a line is printed after a silence.
	// The silences grow with the load's age, so that a log of hours stays short.
	plainTime      = time.Second
	leastSilence   = 10 * time.Second
	longestSilence = time.Minute
)

// A Load describes what is about to be sent.
type Load struct {
	Title string
	// Origin is the moment that its records count from.
	Origin time.Time
	// Requests is how many will be sent, or 0 if that is not known.
	Requests int
	// A timed load has a Span, which follows its Warmup. That may also wait for a first reply.
	Span, Warmup    time.Duration
	WarmsUntilReply bool
	Stages          scenario.Stages
	Place           Place
	// Classes has the kinds of traffic by name. A load without classes has one, named "".
	Classes map[string]Class
}

// A Place is where a load stands in its run. The zero Place is that of a load which stands alone.
type Place struct {
	// IsFollowed is set if other loads may come after it. Later is about how long they take, or 0 if that is not known.
	IsFollowed bool
	Later      time.Duration
	// The run has so many Loads, if that is known, and Before of them are behind.
	Before, Loads int
}

// A Class is one kind of a load's traffic.
type Class struct {
	SLO metrics.SLO
	// IsBackground is set if its requests are not among the load's Requests.
	IsBackground bool
}

// A Progress shows one load: as a few live lines on a terminal, and as a line now and then elsewhere.
type Progress struct {
	console *console.Console
	load    Load
	began   time.Duration
	inbox   inbox
	// awaited is set once the requests have ended, if something else is still to come.
	awaited atomic.Pointer[string]

	recent recent
	// warmupEnd is when the Span began, as far as the records show. HasReplied is set by the first of them.
	warmupEnd  time.Duration
	hasReplied bool

	stop    context.CancelCauseFunc
	working sync.WaitGroup
}

var errStopped = errors.New("the load has ended")

// Show shows a load until Stop is called. If ctx ends first, the lines are removed at once,
// so that the screen is clean before a second Ctrl-C can exit.
func Show(ctx context.Context, con *console.Console, load Load) *Progress {
	ctx, stop := context.WithCancelCause(ctx)
	load.Title = con.Secrets.Hide(load.Title)
	p := &Progress{console: con, load: load, stop: stop}
	p.began = p.now()
	p.warmupEnd = p.began + load.Warmup
	statuses := make(chan status, 1)
	p.working.Go(func() { p.tally(ctx, statuses) })
	p.working.Go(func() { p.print(ctx, statuses) })
	return p
}

func (p *Progress) now() time.Duration { return time.Since(p.load.Origin) }

// tally never waits for print. So requests are let go of even while the output is blocked, as it is by Ctrl-S.
func (p *Progress) tally(ctx context.Context, statuses chan<- status) {
	defer close(statuses)
	for sched.Sleep(ctx, p.interval()) {
		p.collect()
		if len(statuses) == 0 && (p.console.Width() > 0 || p.isLineDue()) {
			statuses <- p.status()
		}
	}
}

func (p *Progress) print(ctx context.Context, statuses <-chan status) {
	for s := range statuses {
		if width := p.console.Width(); width > 0 {
			p.console.Draw(s.lines(width)...)
		} else if p.isLineDue() {
			p.console.Printf("%s", s.plain())
		}
	}
	if errors.Is(context.Cause(ctx), errStopped) && p.load.Place.IsFollowed {
		// Without this the view would blink between loads, and a run of brief ones would show nothing.
		p.console.Draw(p.ended().lines(p.console.Width())...)
	} else {
		p.console.Draw()
	}
}

func (p *Progress) interval() time.Duration {
	if p.console.Width() > 0 {
		return frameTime
	}
	return plainTime
}

func (p *Progress) isLineDue() bool {
	return p.console.Silence() >= min(max(leastSilence, (p.now()-p.began)/6), longestSilence)
}

// collect takes in what the requests have left since the last time.
func (p *Progress) collect() {
	p.recent.flying = p.inbox.takeFlights(p.recent.flying)
	for _, r := range p.inbox.takeRecords() {
		p.recent.addRecord(r, p.load.Classes[r.Class].SLO)
		if r.Phase == metrics.Warmup {
			p.warmupEnd = max(p.warmupEnd, r.Due)
		}
		if p.load.WarmsUntilReply && !p.hasReplied {
			p.warmupEnd = max(p.warmupEnd, r.Sent+r.End)
		}
		p.hasReplied = true
	}
	p.recent.age(p.now())
}

// Await says that the requests have ended, and what is waited for now.
func (p *Progress) Await(what string) { p.awaited.Store(&what) }

// Outcome says how many requests have ended, and in what time.
func (p *Progress) Outcome() string {
	text := count(p.inbox.done.Load(), "done")
	if failed := p.inbox.failed.Load(); failed > 0 {
		text += " (" + count(failed, "failed") + ")"
	}
	return text + " in " + units.Time(p.now()-p.began)
}

// Stop returns once nothing more will be printed. A load that is followed leaves its outcome
// as the live lines, for the next load to replace or the run to remove.
func (p *Progress) Stop() {
	p.stop(errStopped)
	p.working.Wait()
}
