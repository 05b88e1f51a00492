package workload

import (
	"context"
	"errors"
	"sync"
	"time"

	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
)

// Mix is several loads that make one level. They begin at one moment, and share one window:
// a request is measured if it is due inside it. All of them go on until the level ends.
//
// Of each load's [Options], Measure and Warmup are not used. WarmupUntilReply and WarmupTurns make the
// window wait for that load. It also waits for the primers of [Agents]. Origin and Start must be set,
// and the same for all.
type Mix struct {
	// Lead is the level's own load, or nil. Its measured requests all run their course.
	Lead *Options
	// Background holds the other loads. None can keep the level from opening its window or from ending.
	// Once the window has passed and the lead's measured requests have ended, theirs get as long as the
	// window lasted, but at least 5 s. They are then cancelled.
	Background []Options
	// The counts are of the lead's requests, or of all if there is no lead. Shards cannot use counts.
	// If the lead is a [Wave], the window lasts as long as that does.
	Measure, Warmup Limit
}

const (
	// leastGrace is the least time that a background load gets to finish its measured requests.
	leastGrace = 5 * time.Second
	// patience is the longest that a window waits for a background load's first reply.
	patience = 15 * time.Second
)

// Run is like the function [Run], but always returns the window.
func (m Mix) Run(ctx context.Context) (metrics.Window, error) {
	loads := m.Background
	if m.Lead != nil {
		loads = append([]Options{*m.Lead}, loads...)
	}
	if err := m.check(loads); err != nil {
		return metrics.Window{}, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	c := newCompany(m, loads)
	var sending sync.WaitGroup
	for i, member := range c.members {
		sending.Go(func() { member.run(running, loads[i]) })
	}
	c.awaitEnd(running)
	stop()
	sending.Wait()
	return c.window(loads[0].Origin, time.Now()), context.Cause(ctx)
}

func (m Mix) check(loads []Options) error {
	if len(m.Background) == 0 {
		return errors.New("loads that run together need one in the background")
	}
	_, isWave := loads[0].Pacer.(Wave)
	isTimed := m.Measure.Duration > 0 && m.Warmup.Requests == 0
	switch {
	case m.Measure == Limit{} && (!isWave || m.Lead == nil):
		return errors.New("loads that run together need a count or a duration")
	case loads[0].Shard.Count > 1 && !isTimed:
		return errors.New("shards of loads that run together need a duration, and a warm-up without a count")
	}
	for _, opts := range loads {
		if opts.Origin.IsZero() || opts.Start.IsZero() {
			return errors.New("loads that run together need an Origin and a Start")
		}
		opts.Measure = m.Measure
		opts.Warmup = m.Warmup
		if err := opts.check(); err != nil {
			return err
		}
	}
	return nil
}

// run sends one of the loads until ctx ends, or it has no more.
func (m *member) run(ctx context.Context, opts Options) {
	defer m.finish()
	opts.Measure = Limit{}
	opts.Warmup = Limit{Duration: m.warmup.Duration}
	opts.WarmupUntilReply = !m.opensOnTime
	if m.isWave {
		const poll = 10 * time.Millisecond
		for !m.warmupOver(0, time.Now()) {
			if !sched.Sleep(ctx, poll) {
				return
			}
		}
		opts.Start = time.Now()
	}
	l := newLevel(ctx, func() {}, opts)
	defer l.close()
	l.phases = m
	l.admitsWhenDue = m.isBackground
	l.Pacer.pace(l)
	l.jobs.Wait()
}
