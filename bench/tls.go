//go:build linux

package main

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"syscall"

	"golang.org/x/sys/unix"
)

// testCertificate returns the settings of a server with the standard library's certificate for tests.
func testCertificate() *tls.Config {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	return &tls.Config{Certificates: donor.TLS.Certificates, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true}
}

// A wire is the socket below a connection's TLS. It notes when bytes came and went, as a plain connection does.
type wire struct {
	// Conn is nil. It stands for the methods that crypto/tls does not call.
	net.Conn
	fd      int
	control []byte
	// waits is set during the handshake, when a read has to wait for the client.
	waits bool
	// arrived is the stamp of the first read since it was last zero.
	arrived int64
	// token, if set, is told when the next bytes are written, which is after their encryption.
	token *truth
}

// errNothingYet is a timeout, since crypto/tls takes any other error for final.
var errNothingYet error = &net.OpError{Op: "read", Err: syscall.EAGAIN}

func (w *wire) Read(p []byte) (int, error) {
	if w.waits {
		const longestMillis = 5000
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLIN}}, longestMillis)
	}
	if w.arrived == 0 {
		p = p[:min(len(p), firstReadSize)]
	}
	n, stamp, err := receive(w.fd, p, w.control)
	switch {
	case errors.Is(err, unix.EAGAIN) && w.waits:
		return 0, nil
	case errors.Is(err, unix.EAGAIN):
		return 0, errNothingYet
	case n == 0:
		return 0, io.EOF
	case w.arrived == 0:
		w.arrived = stamp
	}
	return n, nil
}

func (w *wire) Write(p []byte) (int, error) {
	w.token.noteToken()
	w.token = nil
	rawWrite(w.fd, p)
	return len(p), nil
}

// secure makes the handshake on a new connection. The server waits for it, since it comes before the load.
func (c *conn) secure(config *tls.Config) error {
	c.wire = &wire{fd: c.fd, control: make([]byte, controlSize), waits: true}
	c.secured = tls.Server(c.wire, config)
	err := c.secured.Handshake() //nolint:noctx // the wire's wait is bounded
	c.wire.waits = false
	c.wire.arrived = 0
	return err
}

// readSecured reads until the socket is empty, since TLS may hold bytes that epoll knows nothing of.
func (s *server) readSecured(c *conn) {
	for {
		n, err := c.secured.Read(s.buffer)
		if n > 0 {
			s.take(c, s.buffer[:n], c.wire.arrived)
		}
		if c.request.isEmpty() && n > 0 {
			c.wire.arrived = 0
		}
		if err != nil {
			if !errors.Is(err, unix.EAGAIN) {
				s.drop(c)
			}
			return
		}
	}
}
