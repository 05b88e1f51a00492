package sched

import (
	"context"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The test asks the kernel when the bell will ring, and so need not wait for it.
func TestAlarmSetsABellThatWakesThePoller(t *testing.T) {
	probe, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err != nil {
		t.Skipf("this system has no timerfd: %v", err)
	}
	_ = unix.Close(probe)

	alarm := NewAlarm()
	defer alarm.Close()
	// Only a file that the poller watches accepts a deadline.
	if err := alarm.bell.file.SetReadDeadline(time.Time{}); err != nil {
		t.Fatalf("the poller does not watch the bell: %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, wait := range []time.Duration{2 * time.Hour, time.Hour} {
		due := time.Now().Add(wait)
		alarm.Until(ended, due)
		var spec unix.ItimerSpec
		if err := unix.TimerfdGettime(alarm.bell.fd, &spec); err != nil {
			t.Fatal(err)
		}
		left := time.Duration(spec.Value.Nano())
		if left < time.Until(due) || left > wait+100*time.Microsecond {
			t.Errorf("waiting for %v set the bell to ring in %v", wait, left)
		}
	}
}
