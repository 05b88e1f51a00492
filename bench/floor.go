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

// floor is the least that a client can do: epoll, a stamped read, and a count
// of the tokens in it. It sends one prompt over and over, and parses nothing.
func floor(port int, w workload, out string) error {
	body := fmt.Sprintf(`{"max_tokens":%d,"messages":[{"content":"%s"}]}`, w.output, strings.Repeat(" word", w.input))
	poller, err := unix.EpollCreate1(0)
	if err != nil {
		return err
	}
	type stream struct {
		*observed
		last int64
	}
	var all []*observed
	var request []byte
	streams := make([]stream, w.streams+64)
	send := func(fd int) {
		o := &observed{ID: fmt.Sprint("floor-", len(all)), Gaps: make([]time.Duration, 0, w.output)}
		all = append(all, o)
		request = fmt.Appendf(request[:0], "POST /v1/chat/completions HTTP/1.1\r\nX-Request-Id: %s\r\nContent-Length: %d\r\n\r\n", o.ID, len(body))
		request = append(request, body...)
		streams[fd] = stream{o, time.Now().UnixNano()}
		_, _ = unix.Write(fd, request) // the socket blocks, so it takes it all
	}
	var sockets []int
	for range w.streams {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err == nil {
			_, _ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1), unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
			err = unix.Connect(fd, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
		}
		if err != nil {
			return err
		}
		watch(poller, fd)
		sockets = append(sockets, fd)
	}
	events, buffer, control := make([]unix.EpollEvent, w.streams), make([]byte, 64<<10), make([]byte, 64)
	// Every ready socket is read before each send.
	for idle, done := sockets, 0; done < w.requests(); {
		timeout := -1
		if len(idle) > 0 && len(all) < w.requests() {
			send(idle[0])
			idle, timeout = idle[1:], 0
		}
		ready, _ := unix.EpollWait(poller, events, timeout)
		for _, e := range events[:max(ready, 0)] {
			n, stamp, err := receive(int(e.Fd), buffer, control)
			if n == 0 {
				return fmt.Errorf("the server hung up: %w", err)
			}
			s := &streams[e.Fd]
			for range bytes.Count(buffer[:n], []byte(`"delta"`)) {
				if gap := time.Duration(stamp - s.last); s.TTFT == 0 {
					s.TTFT = gap
				} else {
					s.Gaps = append(s.Gaps, gap)
				}
				s.last = stamp
			}
			if bytes.HasSuffix(buffer[:n], []byte("\r\n0\r\n\r\n")) {
				idle, done = append(idle, int(e.Fd)), done+1
			}
		}
	}
	data, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return os.WriteFile(out, data, 0o666)
}
