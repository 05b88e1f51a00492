package workload

import (
	"context"
	"os"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"loadgen/pkg/metrics"
)

// kernelTimers returns the time left on each timerfd that this process holds.
func kernelTimers(t *testing.T) (left []time.Duration) {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Skipf("cannot list the open descriptors: %v", err)
	}
	for _, entry := range entries {
		var spec unix.ItimerSpec
		fd, err := strconv.Atoi(entry.Name())
		if err == nil && unix.TimerfdGettime(fd, &spec) == nil {
			left = append(left, time.Duration(spec.Value.Nano()))
		}
	}
	return left
}

// An ordinary timer would send up to a millisecond late. Virtual time cannot show
// that, so the test stops while the pacer waits and looks for the kernel's timer.
func TestPacersWaitOnAKernelTimer(t *testing.T) {
	probe, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err != nil {
		t.Skipf("this system has no timerfd: %v", err)
	}
	_ = unix.Close(probe)

	const wait = 24 * time.Hour
	for name, opts := range map[string]Options{
		"slots":                 {Pacer: Slots(1)},
		"wave":                  {Pacer: Wave(1)},
		"schedule":              {Pacer: Schedule{At: every(ms)}},
		"warm-up until a reply": {Pacer: Schedule{At: every(ms)}, WarmupUntilReply: true, WarmupSource: named("w", -1)},
	} {
		synctest.Test(t, func(t *testing.T) {
			opts.Senders = []Sender{&fake{}}
			opts.Source = named("j", -1)
			opts.Record = func(*metrics.Record) {}
			opts.Start = time.Now().Add(wait)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() { _, _ = Run(ctx, opts) }()

			synctest.Wait()
			if left := kernelTimers(t); len(left) != 1 || left[0].Round(time.Hour) != wait {
				t.Errorf("%s: got kernel timers %v while waiting, want one of about %v", name, left, wait)
			}
			cancel()
			synctest.Wait()
			if left := kernelTimers(t); len(left) != 0 {
				t.Errorf("%s: got kernel timers %v after the level, want none", name, left)
			}
		})
	}
}
