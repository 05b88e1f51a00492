//go:build linux

package main

import (
	"crypto/tls"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A truth is what really happened to one request. Its times are in wall-clock nanoseconds.
type truth struct {
	// id is the request's X-Request-Id.
	id      string
	arrived int64
	// sent holds when each token was written. It is nil unless the server keeps this truth.
	sent []int64
}

func (t *truth) noteToken() {
	if t != nil && t.sent != nil {
		t.sent = append(t.sent, time.Now().UnixNano())
	}
}

// A server steps like a batching engine: at each step it writes one token to
// every stream. It is one thread around epoll, so that it costs next to nothing.
type server struct {
	step time.Duration
	// loadOutput is the output length of the load. Any other request is a probe, and is answered at once.
	loadOutput int
	keepTruths bool
	// onLoadStart is called at the first request of the load, and onLoadEnd once
	// loadRequests of them have had their last token.
	onLoadStart, onLoadEnd func()
	loadRequests           int
	// gather holds back the first step until so many streams have begun, so that they all end in one step.
	gather int
	// tls is nil for plain connections.
	tls *tls.Config

	// port is set by start.
	port int

	// These describe the load, without the probes. They may be read after close.
	truths          []*truth
	tokens          int
	begun, finished int
	lastBegan       time.Time

	stop             atomic.Bool
	stopped          chan struct{}
	poller, listener int
	conns            map[int32]*conn
	// streams lists the connections that get a token at each step.
	streams         []*conn
	buffer, control []byte
}

// A conn is a client's connection, with its current request and the reply to it.
type conn struct {
	fd      int
	request requestScanner
	reply   reply
	// secured and wire are nil for a plain connection.
	secured *tls.Conn
	wire    *wire
}

// start listens on a free port of loopback, and serves until close.
func (s *server) start() (err error) {
	if err := s.listen(); err != nil {
		return err
	}
	s.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	watch(s.poller, s.listener)
	s.conns = map[int32]*conn{}
	s.buffer = make([]byte, 256<<10)
	s.control = make([]byte, controlSize)
	s.stopped = make(chan struct{})
	go s.loop()
	return nil
}

func (s *server) listen() (err error) {
	s.listener, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// Accepted sockets inherit the options.
	setTimingOptions(s.listener)
	if err := unix.Bind(s.listener, loopback(0)); err != nil {
		return err
	}
	address, _ := unix.Getsockname(s.listener)
	if inet, ok := address.(*unix.SockaddrInet4); ok {
		s.port = inet.Port
	}
	const backlog = 16384
	return unix.Listen(s.listener, backlog)
}

func (s *server) close() {
	s.stop.Store(true)
	<-s.stopped
	for _, c := range s.conns {
		_ = unix.Close(c.fd)
	}
	_ = unix.Close(s.listener)
	_ = unix.Close(s.poller)
}

func (s *server) loop() {
	runtime.LockOSThread()
	defer close(s.stopped)
	events := make([]unix.EpollEvent, 16)
	nextStep := time.Now()
	for !s.stop.Load() {
		for _, event := range waitForEvents(s.poller, events, s.millisToWait(nextStep)) {
			if c := s.conns[event.Fd]; c != nil {
				s.read(c)
			} else {
				s.accept()
			}
		}
		now := time.Now()
		if now.Before(nextStep) {
			continue
		}
		if !s.isGathering(now) {
			s.stepAll()
		}
		nextStep = nextStep.Add(s.step)
		// A late step must not be followed by one that comes at once.
		if nextStep.Before(now.Add(s.step * 3 / 4)) {
			nextStep = now.Add(s.step)
		}
	}
}

// isGathering gives up on a client that does not fill its streams.
func (s *server) isGathering(now time.Time) bool {
	const patience = 2 * time.Second
	return s.tokens == 0 && s.begun < s.gather && now.Sub(s.lastBegan) < patience
}

// millisToWait rounds up the time until the next step. It is short enough for
// the loop to notice stop, and never zero while there is nothing to send.
func (s *server) millisToWait(nextStep time.Time) int {
	const longest = 100
	millis := int((time.Until(nextStep) + time.Millisecond - 1) / time.Millisecond)
	shortest := 0
	if len(s.streams) == 0 {
		shortest = 1
	}
	return min(max(millis, shortest), longest)
}

func (s *server) accept() {
	for {
		fd, _, err := unix.Accept4(s.listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err != nil {
			return
		}
		c := &conn{fd: fd}
		if s.tls != nil && c.secure(s.tls) != nil {
			_ = unix.Close(fd)
			continue
		}
		s.conns[int32(fd)] = c
		watch(s.poller, fd)
		s.read(c)
	}
}

// firstReadSize keeps a request's first read short. A read has the stamp of its last packet.
const firstReadSize = 1024

func (s *server) read(c *conn) {
	if c.secured != nil {
		s.readSecured(c)
		return
	}
	buffer := s.buffer
	if !c.request.inBody {
		buffer = buffer[:firstReadSize]
	}
	n, stamp, err := receive(c.fd, buffer, s.control)
	if errors.Is(err, unix.EAGAIN) {
		return
	}
	if n <= 0 {
		s.drop(c)
		return
	}
	s.take(c, buffer[:n], stamp)
}

// take is given the next bytes of a request, and when they arrived.
func (s *server) take(c *conn, data []byte, stamp int64) {
	c.request.add(data, stamp)
	if c.request.isComplete() {
		s.answer(c)
		c.request.reset()
	}
}

// drop closes a connection whose client has gone. The next step takes it out of the streams.
func (s *server) drop(c *conn) {
	delete(s.conns, int32(c.fd))
	_ = unix.Close(c.fd)
	c.reply.tokensLeft = 0
}

// answer begins the reply to a complete request.
func (s *server) answer(c *conn) {
	request := &c.request
	if !request.lineHas("completions") {
		if request.lineHas("/models") || request.lineHas("/health") {
			c.write(jsonResponse("200 OK", modelList), nil)
		} else {
			c.write(jsonResponse("404 Not Found", "{}"), nil)
		}
		return
	}
	c.write([]byte(streamHead), nil)
	output := request.outputLength()
	c.reply = reply{
		chat:         request.lineHas("chat"),
		logprobs:     request.asksForLogprobs(),
		index:        probeIndex,
		promptTokens: request.spaces,
		outputTokens: output,
		tokensLeft:   output,
		truth:        &truth{id: request.id, arrived: request.arrived},
	}
	if output == s.loadOutput {
		s.addStream(c)
		return
	}
	for c.reply.tokensLeft > 0 {
		c.writeToken()
	}
}

// addStream lets a request of the load join the steps.
func (s *server) addStream(c *conn) {
	c.reply.index = s.begun
	s.begun++
	s.lastBegan = time.Now()
	if s.begun == 1 {
		s.onLoadStart()
	}
	if s.keepTruths {
		c.reply.truth.sent = make([]int64, 0, c.reply.outputTokens)
		s.truths = append(s.truths, c.reply.truth)
	}
	s.streams = append(s.streams, c)
}

func (s *server) stepAll() {
	unfinished := s.streams[:0]
	for _, c := range s.streams {
		if c.reply.tokensLeft == 0 {
			continue // The connection was dropped.
		}
		c.writeToken()
		s.tokens++
		if c.reply.tokensLeft > 0 {
			unfinished = append(unfinished, c)
			continue
		}
		s.finished++
		if s.finished == s.loadRequests {
			s.onLoadEnd()
		}
	}
	s.streams = unfinished
}

func (c *conn) writeToken() {
	data := c.reply.nextEvent()
	c.reply.tokensLeft--
	c.write(data, c.reply.truth)
}

// write is given the truth of the request whose token it writes, or nil.
func (c *conn) write(data []byte, token *truth) {
	if c.secured != nil {
		c.wire.token = token
		_, _ = c.secured.Write(data)
		return
	}
	token.noteToken()
	rawWrite(c.fd, data)
}
