package stream

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"loadgen/internal/support/sched"
)

// A socket is a TCP connection that notes when the bytes of its latest read
// arrived. It sits below TLS.
type socket struct {
	*net.TCPConn
	raw syscall.RawConn

	arrived time.Time // of the latest read's last packet
	stamped bool      // arrived is the kernel's stamp
	reads   int       // reads that returned bytes

	// deadline, if set, is asked again when the read deadline passes. Moving
	// the deadline only then spares a timer update for every token.
	deadline func() time.Time
	// excused is the latest deadline that passed while this process was not running.
	excused time.Time
	// noWait makes Read fail with errWouldBlock instead of waiting.
	noWait bool
	// hangUpIsTold is set as long as the peer's close would wake the reader by itself.
	hangUpIsTold atomic.Bool
	stopWatch    func()
	// followed is the descriptor while follow runs, and otherwise -1.
	followed int
	// hasRead is set once a turn of follow has had its one read, and mayHaveMore if that could have left some.
	hasRead, mayHaveMore bool

	// The arguments and results of receive live here, and receive is bound
	// once, so that a read allocates nothing.
	receiveFunc func(fd uintptr) bool
	buf         []byte
	n           int
	err         error
	control     controlBuffer
}

// errWouldBlock is a timeout because crypto/tls treats any other error as final.
var errWouldBlock error = &net.OpError{Op: "read", Net: "tcp", Err: syscall.EAGAIN}

func newSocket(c net.Conn) (*socket, error) {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return nil, fmt.Errorf("dialed a %T, not a TCP connection", c)
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &socket{TCPConn: tcp, raw: raw, followed: -1}
	s.receiveFunc = s.receive
	s.stopWatch = watchHangUp(s)
	return s, nil
}

func (s *socket) Close() error {
	s.stopWatch()
	return s.TCPConn.Close()
}

// follow calls take at once, and again whenever more may have arrived, until it returns true. Within take,
// Read fails with errWouldBlock instead of waiting. This spares the empty read with which every wait of a
// plain Read has to begin.
func (s *socket) follow(take func() (done bool)) error {
	done := false
	turn := func(fd uintptr) (mustNotWait bool) {
		s.followed = int(fd)
		s.hasRead = false
		done = take()
		s.followed = -1
		return done || s.mayHaveMore
	}
	for !done {
		if err := s.raw.Read(turn); err != nil && !s.postpone(err) {
			return err
		}
	}
	return nil
}

func (s *socket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if s.followed >= 0 && s.hasRead {
		return 0, errWouldBlock
	}
	s.buf = p
	err := s.fill()
	s.buf = nil
	switch {
	case err != nil:
		return 0, err
	case errors.Is(s.err, syscall.EAGAIN):
		return 0, errWouldBlock
	case s.err != nil:
		return 0, s.err
	case s.n == 0:
		return 0, io.EOF
	}
	s.reads++
	return s.n, nil
}

// fill reads into buf. Its error is that of waiting, and s.err that of reading.
func (s *socket) fill() error {
	if s.followed >= 0 {
		s.receive(uintptr(s.followed))
		s.hasRead = true
		s.mayHaveMore = s.n == len(s.buf) || s.n > 0 && !s.hangUpIsTold.Load()
		return nil
	}
	err := s.raw.Read(s.receiveFunc)
	for err != nil && s.postpone(err) {
		err = s.raw.Read(s.receiveFunc)
	}
	return err
}

// postpone sets a new read deadline if err says that the old one has passed and
// s.deadline now gives a later one. It reports whether it did.
func (s *socket) postpone(err error) bool {
	if s.deadline == nil || !errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	next := s.deadline()
	overdue := time.Since(next)
	switch {
	case next.IsZero() || overdue < 0:
	case overdue > sched.StallLimit && !next.Equal(s.excused):
		// This process was stalled, and the reply may have come in time. It gets a moment to read it.
		s.excused = next
		next = time.Now().Add(readingTime)
	default:
		return false
	}
	return s.SetReadDeadline(next) == nil
}

// readingTime is enough to read what the kernel holds for many streams.
const readingTime = 250 * time.Millisecond

// receive tries one read and reports whether there is no need to wait.
func (s *socket) receive(fd uintptr) bool {
	var stamp int64
	for {
		s.n, stamp, s.err = recv(fd, s.buf, &s.control)
		if !errors.Is(s.err, syscall.EINTR) {
			break
		}
	}
	if errors.Is(s.err, syscall.EAGAIN) {
		return s.noWait
	}
	s.arrived, s.stamped = arrival(time.Now(), stamp, s.arrived)
	return true
}

// arrival converts a wall-clock receive stamp, in nanoseconds or 0 for none, to
// the monotonic clock through its age at now. A stamp from the future or from
// well before the previous one means the wall clock was stepped, and is dropped.
func arrival(now time.Time, stamp int64, previous time.Time) (at time.Time, stamped bool) {
	const jitter = time.Millisecond // now's two clocks are not read at one instant
	age := time.Duration(now.UnixNano() - stamp)
	at = now.Add(-age)
	if stamp == 0 || age < 0 || at.Before(previous.Add(-jitter)) {
		return now, false
	}
	return at, true
}
