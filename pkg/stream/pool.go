package stream

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A conn is a connection that is ready for HTTP.
type conn struct {
	sock   *socket
	top    net.Conn         // sock, or TLS on top of it
	limit  io.LimitedReader // bounds the response's head
	reader *bufio.Reader
	// handshake is how long it took to open, which is a round trip or more.
	handshake time.Duration
	// replies counts the whole ones that it has carried, the last of which ended at lastReply.
	replies   int
	lastReply time.Time
}

func newConn(sock *socket, top net.Conn) *conn {
	c := &conn{sock: sock, top: top, limit: io.LimitedReader{R: top, N: maxHeadBytes}}
	c.reader = bufio.NewReader(&c.limit)
	return c
}

// recordWriters gather a request's small parts into full TLS records.
var recordWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 16<<10) }}

// write uses up the list of parts.
func (c *conn) write(parts net.Buffers) error {
	if c.top == net.Conn(c.sock) {
		_, err := parts.WriteTo(c.sock.TCPConn)
		return err
	}
	w, _ := recordWriters.Get().(*bufio.Writer)
	defer recordWriters.Put(w)
	w.Reset(c.top)
	if _, err := parts.WriteTo(w); err != nil {
		return err
	}
	return w.Flush()
}

// alive reports, without waiting, that an idle connection has been neither
// closed nor written to.
func (c *conn) alive() bool {
	c.sock.noWait = true
	_, err := c.reader.Peek(1)
	c.sock.noWait = false
	return errors.Is(err, errWouldBlock)
}

// close skips TLS's goodbye, which could block on a stuck server.
func (c *conn) close() { _ = c.sock.Close() }

// A pool keeps idle connections, without a limit. The most recently used goes
// out first, since the server is least likely to have closed it.
type pool struct {
	dialer    dialer
	keepAlive keepAlive

	mu     sync.Mutex
	idle   []*conn
	closed bool
}

// take returns an idle connection that still looks open, or nil.
func (p *pool) take() *conn {
	for {
		p.mu.Lock()
		if len(p.idle) == 0 {
			p.mu.Unlock()
			return nil
		}
		last := len(p.idle) - 1
		c := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		p.mu.Unlock()
		if p.keepAlive.vouchesFor(c) || c.alive() {
			return c
		}
		p.dropStale(c)
	}
}

// dropStale disposes of an idle connection that the server has closed.
func (p *pool) dropStale(c *conn) {
	p.keepAlive.noteClosed(c)
	c.close()
}

// putUsed takes back a connection whose reply has been read to its end.
func (p *pool) putUsed(c *conn) {
	p.keepAlive.noteReply(c)
	if p.keepAlive.isBroken() {
		c.close()
		return
	}
	p.put(c)
}

func (p *pool) put(c *conn) {
	c.sock.deadline = nil
	err := c.sock.SetDeadline(time.Time{})
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || err != nil {
		c.close()
		return
	}
	p.idle = append(p.idle, c)
}

func (p *pool) dial(ctx context.Context) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	began := time.Now()
	c, err := p.dialer.dial(ctx)
	if err == nil {
		c.handshake = time.Since(began)
	}
	return c, err
}

// resize leaves n connections idle. It closes spare ones, because on a server
// with a thread per connection, such as llama.cpp, an idle connection can keep a
// busy one waiting.
func (p *pool) resize(ctx context.Context, n int) error {
	var kept []*conn
	for c := p.take(); c != nil; c = p.take() {
		if len(kept) < n {
			kept = append(kept, c)
		} else {
			c.close()
		}
	}
	for _, c := range slices.Backward(kept) {
		p.put(c)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32) // a larger burst can overflow the server's accept queue
	for range n - len(kept) {
		group.Go(func() error {
			c, err := p.dial(ctx)
			if err == nil {
				p.put(c)
			}
			return err
		})
	}
	return group.Wait()
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.close()
	}
	p.idle = nil
	p.closed = true
}
