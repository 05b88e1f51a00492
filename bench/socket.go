//go:build linux

package main

import (
	"encoding/binary"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// controlSize is enough for the control message that carries a packet's time stamp.
const controlSize = 64

func loopback(port int) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
}

// setTimingOptions makes the kernel stamp the packets that a socket receives, and send its writes at once.
func setTimingOptions(fd int) {
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
}

// watch makes a poller report when a socket can be read.
func watch(poller, fd int) {
	_ = unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// waitForEvents returns the part of events that it filled, which is empty if the wait was interrupted.
func waitForEvents(poller int, events []unix.EpollEvent, timeoutMillis int) []unix.EpollEvent {
	n, _ := unix.EpollWait(poller, events, timeoutMillis)
	return events[:max(n, 0)]
}

// receive reads from a socket. It returns the kernel's stamp of the last packet,
// in wall-clock nanoseconds, or the present time if there is none.
func receive(fd int, p, control []byte) (n int, stamp int64, err error) {
	iov := unix.Iovec{Base: &p[0]}
	iov.SetLen(len(p))
	msg := unix.Msghdr{Iov: &iov, Iovlen: 1, Control: &control[0]}
	msg.SetControllen(len(control))
	read, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&msg)), 0)
	if errno != 0 {
		return 0, 0, errno
	}
	if msg.Controllen == 0 {
		return int(read), time.Now().UnixNano(), nil
	}
	timespec := control[unix.SizeofCmsghdr:]
	seconds := binary.NativeEndian.Uint64(timespec)
	nanoseconds := binary.NativeEndian.Uint64(timespec[8:])
	return int(read), int64(seconds*1e9 + nanoseconds), nil
}

// rawWrite bypasses Go's scheduler, so that nothing comes between the write and the time logged before it.
func rawWrite(fd int, p []byte) {
	_, _, _ = unix.RawSyscall(unix.SYS_WRITE, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
}
