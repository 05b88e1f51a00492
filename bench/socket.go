//go:build linux

package main

import (
	"encoding/binary"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// receive reads from a socket, and returns the kernel's stamp of the last packet.
func receive(fd int, p, control []byte) (n int, stamp int64, err error) {
	iov := unix.Iovec{Base: &p[0]}
	iov.SetLen(len(p))
	msg := unix.Msghdr{Iov: &iov, Iovlen: 1, Control: &control[0]}
	msg.SetControllen(len(control))
	r, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&msg)), 0)
	if errno != 0 {
		return 0, 0, errno
	}
	if msg.Controllen == 0 {
		return int(r), time.Now().UnixNano(), nil
	}
	spec := control[unix.SizeofCmsghdr:]
	return int(r), int64(binary.NativeEndian.Uint64(spec)*1e9 + binary.NativeEndian.Uint64(spec[8:])), nil
}

// write leaves the scheduler out, so that nothing comes between it and the time logged before it.
func write(fd int, p []byte) {
	_, _, _ = unix.RawSyscall(unix.SYS_WRITE, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
}
