//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A floorClient does the least that a client can: epoll, a stamped read, and a count
// of the tokens in it. It sends one prompt over and over, and parses nothing.
type floorClient struct {
	load   workload
	body   string
	poller int
	// streams is indexed by file descriptor.
	streams []floorStream
	// idle lists the sockets that have no request in flight.
	idle     []int
	results  []*observed
	finished int
	// sendingTime is how long it has spent sending since it last asked which sockets are ready.
	sendingTime time.Duration

	request, buffer, control []byte
}

// A floorStream is a request in flight.
type floorStream struct {
	result *observed
	// last is when the request was sent or its latest token came, in wall-clock nanoseconds.
	last int64
}

// runFloor sends a workload to the server on a port, and writes what it observed to a file.
func runFloor(port int, w workload, resultPath string) error {
	poller, err := unix.EpollCreate1(0)
	if err != nil {
		return err
	}
	const otherDescriptors = 64
	prompt := strings.Repeat(" word", w.input)
	c := &floorClient{
		load:    w,
		body:    fmt.Sprintf(`{"max_tokens":%d,"messages":[{"content":"%s"}]}`, w.output, prompt),
		poller:  poller,
		streams: make([]floorStream, w.streams+otherDescriptors),
		buffer:  make([]byte, 64<<10),
		control: make([]byte, controlSize),
	}
	for range w.streams {
		if err := c.connect(port); err != nil {
			return err
		}
	}
	if err := c.run(); err != nil {
		return err
	}
	data, err := json.Marshal(c.results)
	if err != nil {
		return err
	}
	return os.WriteFile(resultPath, data, 0o666)
}

func (c *floorClient) connect(port int) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	setTimingOptions(fd)
	if err := unix.Connect(fd, loopback(port)); err != nil {
		return err
	}
	watch(c.poller, fd)
	c.idle = append(c.idle, fd)
	return nil
}

// run sends a request as soon as a reply has ended. Once sending has kept the ready sockets waiting
// for a millisecond, it reads them all before it sends more.
func (c *floorClient) run() error {
	const noWait, waitForever = 0, -1
	events := make([]unix.EpollEvent, c.load.streams)
	for c.finished < c.load.requests() {
		c.sendingTime = 0
		c.refill()
		timeout := waitForever
		if c.hasToSend() {
			timeout = noWait
		}
		for _, event := range waitForEvents(c.poller, events, timeout) {
			if err := c.read(int(event.Fd)); err != nil {
				return err
			}
			c.refill()
		}
	}
	return nil
}

func (c *floorClient) hasToSend() bool { return len(c.idle) > 0 && len(c.results) < c.load.requests() }

func (c *floorClient) refill() {
	for c.hasToSend() && c.sendingTime < time.Millisecond {
		began := time.Now()
		c.send(c.idle[0])
		c.idle = c.idle[1:]
		c.sendingTime += time.Since(began)
	}
}

func (c *floorClient) send(fd int) {
	const head = "POST /v1/chat/completions HTTP/1.1\r\nX-Request-Id: %s\r\nContent-Length: %d\r\n\r\n"
	result := &observed{ID: fmt.Sprint("floor-", len(c.results)), Gaps: make([]time.Duration, 0, c.load.output)}
	c.results = append(c.results, result)
	c.request = fmt.Appendf(c.request[:0], head, result.ID, len(c.body))
	c.request = append(c.request, c.body...)
	c.streams[fd] = floorStream{result: result, last: time.Now().UnixNano()}
	// The socket blocks, so it takes the whole request.
	_, _ = unix.Write(fd, c.request)
}

func (c *floorClient) read(fd int) error {
	n, stamp, err := receive(fd, c.buffer, c.control)
	if n == 0 {
		return fmt.Errorf("the server hung up: %w", err)
	}
	data := c.buffer[:n]
	for range bytes.Count(data, []byte(`"delta"`)) {
		c.streams[fd].addToken(stamp)
	}
	if bytes.HasSuffix(data, []byte("\r\n"+lastChunk)) {
		c.idle = append(c.idle, fd)
		c.finished++
	}
	return nil
}

func (s *floorStream) addToken(stamp int64) {
	gap := time.Duration(stamp - s.last)
	if s.result.TTFT == 0 {
		s.result.TTFT = gap
	} else {
		s.result.Gaps = append(s.result.Gaps, gap)
	}
	s.last = stamp
}
