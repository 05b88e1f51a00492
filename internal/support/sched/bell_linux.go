package sched

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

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
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d + margin))}
	// unix.TimerfdSettime would wake the runtime's monitor thread, at many times the cost.
	_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(b.fd), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}

func (b bell) close() {
	if b.file != nil {
		_ = b.file.Close()
	}
}

// A waker wakes its caller through the poller, by waiting on a bell.
type waker struct {
	bell
	raw syscall.RawConn
}

func newWaker() (w waker, err error) {
	w.bell = newBell()
	if w.file == nil {
		return w, errors.New("cannot open a timer")
	}
	w.raw, err = w.file.SyscallConn()
	return w, err
}

// until waits for t. It returns false once the waker is closed.
func (w waker) until(t time.Time) bool {
	return w.raw.Read(func(uintptr) bool {
		d := time.Until(t)
		if d > 0 {
			w.ringIn(d)
		}
		return d <= 0
	}) == nil
}
