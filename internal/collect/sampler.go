package collect

import (
	"context"
	"sync"
	"time"

	"loadgen/internal/support/sched"
)

// maxPoints bounds a saved series.
const maxPoints = 240

// A sampler collects a value over time.
type sampler[T any] struct {
	read   func(context.Context) (T, error)
	began  time.Time
	times  []time.Duration
	values []T
	// err is that of the latest try.
	err error
}

// startSampler takes a value now and then at every interval. The function that it
// returns stops that, and reports whether the values are of use. They are not if
// the first one failed, or if the cell was cut short.
func startSampler[T any](
	ctx context.Context, began time.Time, interval time.Duration, read func(context.Context) (T, error),
) (s *sampler[T], stop func() bool) {
	return startPacedSampler(ctx, began, func() time.Duration { return pauseAfter(time.Since(began), interval) }, read)
}

// startPacedSampler is startSampler with a function that gives each pause.
func startPacedSampler[T any](
	ctx context.Context, began time.Time, pause func() time.Duration, read func(context.Context) (T, error),
) (s *sampler[T], stop func() bool) {
	s = &sampler[T]{read: read, began: began}
	if !s.take(ctx) {
		return s, func() bool { return false }
	}
	sampling, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() {
		for sched.Sleep(sampling, pause()) {
			s.take(sampling)
		}
	})
	return s, func() bool {
		cancel()
		background.Wait()
		return ctx.Err() == nil
	}
}

// pauseAfter puts two more samples in a long first interval, so that a short cell has some too.
func pauseAfter(elapsed, interval time.Duration) time.Duration {
	const shortest = 250 * time.Millisecond
	if elapsed < 3*shortest {
		return min(max(elapsed, shortest), interval)
	}
	return interval
}

// take adds a value, and reports whether it could.
func (s *sampler[T]) take(ctx context.Context) bool {
	var value T
	value, s.err = s.read(ctx)
	if s.err != nil {
		return false
	}
	s.times = append(s.times, time.Since(s.began))
	s.values = append(s.values, value)
	return true
}

// problems returns the latest try's error, unless the cell was cut short.
func (s *sampler[T]) problems(ctx context.Context) []string {
	if s.err == nil || ctx.Err() != nil {
		return nil
	}
	return []string{s.err.Error()}
}
