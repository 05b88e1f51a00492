package stream

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A controlBuffer has the layout of one SCM_TIMESTAMPNS control message.
type controlBuffer struct {
	header unix.Cmsghdr
	stamp  unix.Timespec
}

// askForStamps turns receive stamps on. A kernel or sandbox that refuses leaves
// reads unstamped, which the result reports.
func askForStamps(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	})
}

// recv reads from a non-blocking socket and returns the wall-clock stamp of the
// last packet read, or 0. unix.Recvmsg would allocate the sender's address and
// tell the scheduler of a call that cannot block.
func recv(fd uintptr, p []byte, control *controlBuffer) (n int, stamp int64, err error) {
	iov := unix.Iovec{Base: &p[0]}
	iov.SetLen(len(p))
	msg := unix.Msghdr{Iov: &iov, Iovlen: 1, Control: (*byte)(unsafe.Pointer(control))}
	msg.SetControllen(int(unsafe.Sizeof(*control)))
	r, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&msg)), 0)
	if errno != 0 {
		return 0, 0, errno
	}
	if msg.Controllen > 0 && control.header.Level == unix.SOL_SOCKET && control.header.Type == unix.SCM_TIMESTAMPNS {
		stamp = control.stamp.Nano()
	}
	return int(r), stamp, nil
}
