package stream

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A hangUpWatch tells sockets that their peer has closed or reset them.
//
// Go's poller wakes a reader once for all that has happened to its socket. If that is some bytes and then the
// end, the first read shows only the bytes. With this watch a reader need not make a second one to find out.
type hangUpWatch struct {
	mu      sync.Mutex
	sockets map[int32]*socket
	// file holds the descriptor poller. It is nil while there is no socket to watch.
	file   *os.File
	poller int
}

var hangUps = hangUpWatch{sockets: map[int32]*socket{}}

// watchHangUp returns the function to call before the socket is closed. If the system refuses
// the watch, the socket's reader makes the second read.
func watchHangUp(s *socket) (forget func()) {
	var descriptor int32
	_ = s.raw.Control(func(fd uintptr) {
		descriptor = int32(fd)
		hangUps.add(descriptor, s)
	})
	return func() { hangUps.remove(descriptor, s) }
}

func (w *hangUpWatch) add(fd int32, s *socket) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil && w.open() != nil {
		return
	}
	w.sockets[fd] = s
	event := unix.EpollEvent{Events: unix.EPOLLRDHUP | unix.EPOLLONESHOT, Fd: fd}
	s.hangUpIsTold.Store(unix.EpollCtl(w.poller, unix.EPOLL_CTL_ADD, int(fd), &event) == nil)
}

func (w *hangUpWatch) open() error {
	poller, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	_ = unix.SetNonblock(poller, true)
	file := os.NewFile(uintptr(poller), "epoll")
	raw, err := file.SyscallConn()
	// Only a file that Go's poller has accepted takes a deadline.
	if err := errors.Join(err, file.SetDeadline(time.Time{})); err != nil {
		_ = file.Close()
		return err
	}
	w.file = file
	w.poller = poller
	go func() { _ = raw.Read(w.tellAll) }()
	return nil
}

func (w *hangUpWatch) remove(fd int32, s *socket) {
	var unused *os.File
	w.mu.Lock()
	if w.sockets[fd] == s {
		delete(w.sockets, fd)
		_ = unix.EpollCtl(w.poller, unix.EPOLL_CTL_DEL, int(fd), nil)
	}
	if len(w.sockets) == 0 {
		unused, w.file = w.file, nil
	}
	w.mu.Unlock()
	// Closing waits for tellAll, which needs the lock.
	if unused != nil {
		_ = unused.Close()
	}
}

// tellAll is called whenever a poller has news. It never asks to stop.
func (w *hangUpWatch) tellAll(poller uintptr) (stop bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var events [64]unix.EpollEvent
	for {
		n, err := unix.EpollWait(int(poller), events[:], 0)
		if n <= 0 && !errors.Is(err, unix.EINTR) {
			return false
		}
		for _, event := range events[:max(n, 0)] {
			w.sockets[event.Fd].hangUpIsTold.Store(false)
			// Nothing more can arrive, so this does nothing but wake the reader again.
			_ = unix.Shutdown(int(event.Fd), unix.SHUT_RD)
		}
	}
}
