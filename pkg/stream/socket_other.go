//go:build !linux

package stream

import "syscall"

type controlBuffer struct{}

// askForStamps does nothing: only Linux stamps TCP packets.
func askForStamps(_, _ string, _ syscall.RawConn) error { return nil }

func recv(fd uintptr, p []byte, _ *controlBuffer) (n int, stamp int64, err error) {
	n, err = syscall.Read(int(fd), p)
	return max(n, 0), 0, err
}

// watchHangUp does nothing, so a reader always reads until there is no more.
func watchHangUp(*socket) (forget func()) { return func() {} }
