package sched

import (
	"sync"
	"syscall"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	// StallLimit is the scheduling delay above which the process counts as stalled.
	StallLimit = 20 * time.Millisecond

	// The intervals are odd numbers, so that samples do not fall in step with a
	// server's rhythm. A sample costs as much as several tokens, so the longer
	// interval is used after calmSamples in a row have shown little delay.
	sampleEvery = 13 * time.Millisecond
	calmEvery   = 71 * time.Millisecond
	calmSamples = 20
)

// Health is how promptly this process ran over a span of time.
type Health struct {
	Elapsed time.Duration `json:"elapsed_ns"`
	// CPU is the user and system time that the process used.
	CPU time.Duration `json:"cpu_ns"`
	// The delays are how long after a set moment a socket reader would have run.
	DelayP50 time.Duration `json:"delay_p50_ns"`
	DelayP99 time.Duration `json:"delay_p99_ns"`
	DelayMax time.Duration `json:"delay_max_ns"`
	// Stalls counts the delays above StallLimit, and Stalled sums them.
	Stalls  int           `json:"stalls"`
	Stalled time.Duration `json:"stalled_ns"`
}

// Monitor samples the scheduling delay until the returned function is called.
//
// Receive stamps cannot show starvation, since a late read carries the stamp
// of its newest packet. An ordinary timer cannot either, since its goroutine
// jumps the run queue. So each sample is woken through the poller, as a reader is.
func Monitor() (stop func() Health, err error) {
	waker, err := newWaker()
	if err != nil {
		return nil, err
	}
	done := make(chan Health)
	began := time.Now()
	cpu := cpuTime()
	go func() { done <- sample(waker.until) }()
	return sync.OnceValue(func() Health {
		waker.close()
		health := <-done
		health.Elapsed = time.Since(began)
		health.CPU = cpuTime() - cpu
		return health
	}), nil
}

// sample measures how late each call of until returns, and ends when one returns
// false. That last wait counts too, if it was already overdue.
func sample(until func(time.Time) bool) Health {
	var health Health
	delays := hdrhistogram.New(1, int64(time.Hour), 2)
	more := true
	for calm := 0; more; calm++ {
		due := time.Now().Add(sampleEvery)
		if calm >= calmSamples {
			due = time.Now().Add(calmEvery)
		}
		more = until(due)
		if time.Now().Before(due) {
			continue
		}
		delay := time.Since(due)
		_ = delays.RecordValue(int64(min(delay, time.Hour)))
		health.DelayMax = max(health.DelayMax, delay)
		if delay > StallLimit/4 {
			calm = 0
		}
		if delay > StallLimit {
			health.Stalls++
			health.Stalled += delay
		}
	}
	health.DelayP50 = min(time.Duration(delays.ValueAtQuantile(50)), health.DelayMax)
	health.DelayP99 = min(time.Duration(delays.ValueAtQuantile(99)), health.DelayMax)
	return health
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
