//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A truth is what really happened to one request, in wall-clock nanoseconds.
type truth struct {
	// id is the request's X-Request-Id. Its index is in its first token.
	id      string
	arrived int64
	sent    []int64
}

// A server steps like a batching engine: at each step it writes one token to
// every stream. It is one thread around epoll, so that it costs next to nothing.
type server struct {
	port int
	step time.Duration
	// want is the output length of the load. Any other request is a probe, and is answered at once.
	want int
	// quiet keeps no truths.
	quiet bool
	// onLoad is called at the first request of the load, and after the last token of the given number of them.
	onLoad   func(last bool)
	requests int

	stop     atomic.Bool
	stopped  chan struct{}
	truths   []*truth
	tokens   int
	begun    int
	finished int

	poller, listener int
	conns            map[int32]*conn
	streams          []*conn
	buffer, control  []byte
}

// A conn keeps only the ends of a request, where its fields are, and counts its words.
type conn struct {
	fd            int
	head, ends    []byte
	left          int // of the body; -1 while the head is incomplete
	words, owed   int
	index, output int
	chat          bool
	truth         *truth
}

func (s *server) start() (err error) {
	if s.listener, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return err
	}
	// Accepted sockets inherit both options.
	_ = unix.SetsockoptInt(s.listener, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	_ = unix.SetsockoptInt(s.listener, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	if err := unix.Bind(s.listener, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return err
	}
	address, _ := unix.Getsockname(s.listener)
	if inet, ok := address.(*unix.SockaddrInet4); ok {
		s.port = inet.Port
	}
	if err := unix.Listen(s.listener, 16384); err != nil {
		return err
	}
	if s.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	s.conns, s.buffer, s.control, s.stopped = map[int32]*conn{}, make([]byte, 256<<10), make([]byte, 64), make(chan struct{})
	watch(s.poller, s.listener)
	go s.loop()
	return nil
}

func watch(poller, fd int) {
	_ = unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

func (s *server) close() {
	s.stop.Store(true)
	<-s.stopped
	for fd := range s.conns {
		_ = unix.Close(int(fd))
	}
	_, _ = unix.Close(s.listener), unix.Close(s.poller)
}

func (s *server) loop() {
	runtime.LockOSThread()
	defer close(s.stopped)
	events := make([]unix.EpollEvent, 16)
	for next := time.Now(); !s.stop.Load(); {
		wait := min(max(time.Until(next)+time.Millisecond-1, 0), 100*time.Millisecond)
		if len(s.streams) == 0 {
			wait = max(wait, time.Millisecond)
		}
		n, _ := unix.EpollWait(s.poller, events, int(wait/time.Millisecond))
		for _, e := range events[:max(n, 0)] {
			if c := s.conns[e.Fd]; c != nil {
				s.read(c)
			} else {
				s.accept()
			}
		}
		if now := time.Now(); !now.Before(next) {
			s.stepAll()
			// A late step must not be followed by one that comes at once.
			if next = next.Add(s.step); next.Before(now.Add(s.step * 3 / 4)) {
				next = now.Add(s.step)
			}
		}
	}
}

func (s *server) accept() {
	for {
		fd, _, err := unix.Accept4(s.listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err != nil {
			return
		}
		s.conns[int32(fd)] = &conn{fd: fd, left: -1}
		watch(s.poller, fd)
	}
}

func (s *server) read(c *conn) {
	buffer := s.buffer
	if c.left < 0 {
		buffer = buffer[:1024] // so that the stamp is of the request's first packet
	}
	n, stamp, err := receive(c.fd, buffer, s.control)
	if errors.Is(err, unix.EAGAIN) {
		return
	} else if n <= 0 {
		delete(s.conns, int32(c.fd))
		_ = unix.Close(c.fd)
		c.owed = 0
		return
	}
	data := buffer[:n]
	if c.left < 0 {
		if len(c.head) == 0 {
			c.truth = &truth{arrived: stamp}
		}
		c.head = append(c.head, data...)
		head, body, whole := bytes.Cut(c.head, []byte("\r\n\r\n"))
		if !whole {
			return
		}
		c.left, _ = strconv.Atoi(header(head, "content-length"))
		c.truth.id, c.words, c.ends, data = header(head, "x-request-id"), 0, c.ends[:0], body
	}
	const edge = 1024
	c.words += bytes.Count(data, []byte(" "))
	if len(c.ends) < edge || c.left <= edge {
		c.ends = append(c.ends, data[:min(len(data), edge)]...)
		c.ends = append(c.ends, data[max(len(data)-edge, min(len(data), edge)):]...)
	} else if keep := edge - (c.left - len(data)); keep > 0 {
		c.ends = append(c.ends, data[max(len(data)-keep, 0):]...)
	}
	if c.left -= len(data); c.left <= 0 {
		s.answer(c)
		c.head, c.left = c.head[:0], -1
	}
}

func header(head []byte, name string) string {
	for line := range bytes.Lines(head) {
		if key, value, _ := bytes.Cut(line, []byte(":")); bytes.EqualFold(key, []byte(name)) {
			return string(bytes.TrimSpace(value))
		}
	}
	return ""
}

func outputLength(body []byte) (n int) {
	for _, key := range []string{`"max_tokens":`, `"max_completion_tokens":`} {
		if _, rest, found := bytes.Cut(body, []byte(key)); found {
			rest = bytes.TrimLeft(rest, " ")
			n, _ = strconv.Atoi(string(rest[:len(rest)-len(bytes.TrimLeft(rest, "0123456789"))]))
		}
	}
	return max(n, 1)
}

func (s *server) answer(c *conn) {
	line, _, _ := bytes.Cut(c.head, []byte("\r\n"))
	if !bytes.Contains(line, []byte("completions")) {
		status, body := "404 Not Found", "{}"
		if bytes.Contains(line, []byte("/models")) || bytes.Contains(line, []byte("/health")) {
			status, body = "200 OK", `{"object":"list","data":[{"id":"bench","object":"model","max_model_len":262144}]}`
		}
		_, _ = unix.Write(c.fd, fmt.Appendf(nil, "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", status, len(body), body))
		return
	}
	_, _ = unix.Write(c.fd, []byte("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"))
	c.chat, c.output, c.index = bytes.Contains(line, []byte("chat")), outputLength(c.ends), -1
	if c.owed = c.output; c.output != s.want {
		for c.owed > 0 {
			s.token(c)
		}
		return
	}
	if c.index, s.begun = s.begun, s.begun+1; s.begun == 1 {
		s.onLoad(false)
	}
	if !s.quiet {
		c.truth.sent, s.truths = make([]int64, 0, c.output), append(s.truths, c.truth)
	}
	s.streams = append(s.streams, c)
}

func (s *server) stepAll() {
	kept := s.streams[:0]
	for _, c := range s.streams {
		if c.owed == 0 {
			continue
		}
		s.token(c)
		if s.tokens++; c.owed > 0 {
			kept = append(kept, c)
		} else if s.finished++; s.finished == s.requests {
			s.onLoad(true)
		}
	}
	s.streams = kept
}

// event frames a chunk with the fields and the size that vLLM's have.
func event(chat bool, text, finish string) []byte {
	choice := `"text":"` + text + `"`
	if chat {
		choice = `"delta":{"content":"` + text + `"}`
	}
	return chunk(eventStart + `[{"index":0,` + choice + `,"logprobs":null,"finish_reason":` + finish + `,"token_ids":null}]}`)
}

const eventStart = `{"id":"chatcmpl-81bad632749194f1","object":"chat.completion.chunk","created":1798189482,"model":"bench","choices":`

func chunk(data string) []byte {
	return fmt.Appendf(nil, "%x\r\ndata: %s\n\n\r\n", len(data)+len("data: \n\n"), data)
}

// plainEvents differ in their text, as a model's do.
var plainEvents = func() map[bool][][]byte {
	all := map[bool][][]byte{}
	for _, word := range []string{" the", " server", " is", " fast", " and", " cheap", " to", " run"} {
		all[true], all[false] = append(all[true], event(true, word, "null")), append(all[false], event(false, word, "null"))
	}
	return all
}()

func (s *server) token(c *conn) {
	data := plainEvents[c.chat][c.owed%8]
	switch c.owed {
	case 1:
		usage := fmt.Sprintf(`[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`, c.words, c.output, c.words+c.output)
		data = bytes.Join([][]byte{event(c.chat, " end", `"length"`), chunk(eventStart + usage), chunk("[DONE]"), []byte("0\r\n\r\n")}, nil)
	case c.output:
		data = event(c.chat, fmt.Sprintf("#%d#", c.index), "null")
	}
	if c.owed--; c.truth.sent != nil {
		c.truth.sent = append(c.truth.sent, time.Now().UnixNano())
	}
	write(c.fd, data)
}
