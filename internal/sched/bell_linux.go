package sched

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A bell is a timerfd that nobody reads. The runtime's poller sleeps in whole
// milliseconds; the bell only wakes it on time, and an ordinary timer does the
// rest. That keeps Alarm usable under testing/synctest.
type bell struct {
	fd   int
	file *os.File // nil if the system refused a timerfd
}

func newBell() bell {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return bell{}
	}
	return bell{fd: fd, file: os.NewFile(uintptr(fd), "timerfd")}
}

func (b bell) ringIn(d time.Duration) {
	if b.file == nil {
		return
	}
	// Ringing before the ordinary timer is due would cost a full millisecond.
	const margin = 10 * time.Microsecond
	_ = unix.TimerfdSettime(b.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d + margin))}, nil)
}

func (b bell) close() {
	if b.file != nil {
		_ = b.file.Close()
	}
}
