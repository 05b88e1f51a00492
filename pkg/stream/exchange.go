package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"loadgen/internal/support/apierror"
	"loadgen/internal/support/firstchunk"
)

const (
	maxHeadBytes      = 1 << 20
	maxErrorBodyBytes = 64 << 10

	// lingerAfterFinish bounds the wait for usage and [DONE] after a finish
	// reason, and the wait for the body of an error.
	lingerAfterFinish = 5 * time.Second
	// lingerAfterUsage bounds the wait for [DONE] once all else has come. The request is no load by then.
	lingerAfterUsage = 5 * time.Millisecond
	// A connection is reusable only once its body has been read to the end.
	// The caller waits drainWait for that; then it goes on in the background.
	drainWait  = 10 * time.Millisecond
	drainLimit = time.Second
	// closingTime is how long, beyond the round trip, it may take to learn that an idle
	// connection was being closed just as it was used.
	closingTime = 100 * time.Millisecond
)

// An exchange is one request on its way through a connection.
type exchange struct {
	client  *Client
	request Request
	began   time.Time
	conn    *conn
	reply   reply
	// wire is dropped once it has been written, so that a long stream holds none of its request.
	wire net.Buffers
	// firstChunk is nil unless someone is watching the request.
	firstChunk *firstchunk.Mark
}

// newExchange is not inlined, so that its copies take no room on the stack of a stream that waits.
//
//go:noinline
func newExchange(c *Client, req *Request) *exchange {
	return &exchange{client: c, request: *req, began: time.Now(), reply: newReply(req)}
}

// run leaves what became of the request in x.reply.
func (x *exchange) run(ctx context.Context) {
	x.firstChunk = firstchunk.From(ctx)
	var err error
	x.wire, err = x.request.encode(x.client.head)
	if err != nil {
		x.failUnsent(ClientError, err)
		return
	}
	x.conn = x.client.pool.take()
	for ready := x.request.Ready; ; ready = nil {
		wasIdle := x.conn != nil || ready != nil
		if x.conn == nil {
			if status, err := x.connect(ctx); err != nil {
				x.failUnsent(status, err)
				return
			}
		}
		if ready != nil {
			ready()
			x.began = time.Now()
		}
		if ctx.Err() != nil {
			x.client.pool.put(x.conn)
			x.failUnsent(Cancelled, ctx.Err())
			return
		}
		stale := x.roundTrip(ctx, wasIdle)
		if !stale {
			return
		}
		x.reply.Resent = true
		x.wire, _ = x.request.encode(x.client.head) // it has been encoded before
		x.conn = nil
	}
}

// failUnsent settles a request that failed before it was written.
func (x *exchange) failUnsent(status Status, err error) {
	x.reply.Sent = time.Now()
	if status == Cancelled {
		x.reply.fail(status, "")
	} else {
		x.reply.fail(status, err.Error())
	}
}

func (x *exchange) connect(ctx context.Context) (Status, error) {
	dialing := ctx
	if x.client.timeout > 0 {
		var cancel context.CancelFunc
		dialing, cancel = context.WithDeadline(ctx, x.began.Add(x.client.timeout))
		defer cancel()
	}
	began := time.Now()
	conn, err := x.client.pool.dial(dialing)
	x.conn = conn
	x.reply.Connect += time.Since(began)
	switch {
	case ctx.Err() != nil:
		return Cancelled, err
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE), errors.Is(err, syscall.EADDRNOTAVAIL):
		return ClientError, fmt.Errorf("this machine is out of open files or local ports: %w", err)
	}
	return ConnectError, err
}

// roundTrip writes the request, reads the reply and disposes of the connection.
// It reports whether an idle connection turned out closed, in which case the
// request can be sent again.
func (x *exchange) roundTrip(ctx context.Context, wasIdle bool) (stale bool) {
	c, r := x.conn, &x.reply
	stopWatching := context.AfterFunc(ctx, c.close)
	c.sock.deadline = x.deadline
	c.limit.N = maxHeadBytes
	_ = c.sock.SetDeadline(x.deadline())

	r.Sent = time.Now()
	c.sock.arrived = r.Sent
	// A server may refuse a large request and hang up before reading all of
	// it, so a failed write is still followed by a read.
	writeErr := c.write(x.wire)
	x.wire = nil
	_, err := c.reader.Peek(1)
	// A connection that closes later was open, and the server has dropped the request.
	atOnce := time.Since(r.Sent) < closingTime+2*c.handshake
	if err != nil && wasIdle && atOnce && ctx.Err() == nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		stopWatching()
		x.client.pool.dropStale(c)
		return true
	}
	var content body
	keep := false
	if err == nil {
		content, keep, err = x.readResponse()
	}
	ended := c.sock.arrived
	if err != nil {
		ended = time.Now()
	}
	x.settle(ctx, err)
	stillOpen := stopWatching()
	switch isReusable := stillOpen && keep && writeErr == nil && r.Status != ClientError; {
	case isReusable && err == nil:
		ended = x.recycle(content)
	case isReusable && r.closed > 0 && errors.Is(err, os.ErrDeadlineExceeded):
		x.recycleLater(content)
	default:
		c.close()
	}
	r.End = max(ended.Sub(r.Sent), r.active)
	return false
}

// readResponse reads until the result is settled, the body ends (no error) or
// the connection fails. It reports whether the server would reuse the connection.
func (x *exchange) readResponse() (content body, keep bool, err error) {
	c, r := x.conn, &x.reply
	var resp *http.Response
	for resp == nil || resp.StatusCode < http.StatusOK {
		resp, err = http.ReadResponse(c.reader, nil) //nolint:bodyclose // read through body instead
		if err != nil {
			return body{}, false, err
		}
	}
	c.limit.N = math.MaxInt64
	r.HTTPStatus = resp.StatusCode
	r.KeptHeader = resp.Header.Get(x.request.KeepHeader)
	content = newBody(c.reader, resp)
	encoding := resp.Header.Get("Content-Encoding")
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		message := "HTTP " + resp.Status
		if location := resp.Header.Get("Location"); location != "" {
			message += " to " + location
		}
		if text := x.readRest(&content, nil); text != "" {
			message += ": " + apierror.Message(text)
		}
		r.fail(HTTPError, message)
	case encoding != "" && encoding != "identity":
		r.fail(StreamError, "the server compressed the stream ("+encoding+"), which holds tokens back; turn that off")
	default:
		err = x.readEvents(&content, strings.Contains(resp.Header.Get("Content-Type"), "event-stream"))
	}
	return content, !resp.Close, err
}

// readRest returns the remainder of a body that is not a stream.
func (x *exchange) readRest(content *body, start []byte) string {
	sock := x.conn.sock
	sock.deadline = nil
	_ = sock.SetReadDeadline(earliest(x.deadline(), time.Now().Add(lingerAfterFinish)))
	return string(bytes.TrimSpace(content.readUpTo(bytes.Clone(start), maxErrorBodyBytes)))
}

// deadline returns when to stop waiting as things stand, or zero for never.
func (x *exchange) deadline() (t time.Time) {
	r := &x.reply
	if x.client.timeout > 0 {
		t = x.began.Add(x.client.timeout)
	}
	if x.client.idleTimeout > 0 && len(r.Chunks) > 0 {
		t = earliest(t, r.Sent.Add(r.active+x.client.idleTimeout))
	}
	if r.FinishReason != "" {
		t = earliest(t, r.Sent.Add(r.active+lingerAfterFinish))
	}
	if r.closed > 0 {
		t = earliest(t, r.Sent.Add(r.closed+lingerAfterUsage))
	}
	return t
}

// earliest returns the earlier of two deadlines. A zero a means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// settle names the ending of a stream that stopped with err, which may be nil.
func (x *exchange) settle(ctx context.Context, err error) {
	r, timeout := &x.reply, x.client.timeout
	switch {
	case err == nil:
		r.settle(Truncated, r.missingEnd())
	case ctx.Err() != nil:
		r.settle(Cancelled, "")
	case !errors.Is(err, os.ErrDeadlineExceeded):
		r.settle(Truncated, "the connection broke before the stream finished: "+err.Error())
	case timeout > 0 && time.Since(x.began) >= timeout:
		r.settle(Timeout, fmt.Sprintf("the request did not finish within %v", timeout))
	default:
		r.settle(Timeout, fmt.Sprintf("the stream was silent for %v", x.client.idleTimeout))
	}
}

// recycle reads the body to its end so that the connection can be used again,
// and returns when the caller became free.
func (x *exchange) recycle(content body) time.Time {
	c, pool := x.conn, &x.client.pool
	c.sock.deadline = nil
	// The end has usually come with the last event, and then no timer need be set.
	c.sock.noWait = true
	err := content.discard()
	c.sock.noWait = false
	if errors.Is(err, errWouldBlock) {
		_ = c.sock.SetReadDeadline(time.Now().Add(drainWait))
		err = content.discard()
	}
	switch {
	case err == nil:
		ended := c.sock.arrived
		pool.putUsed(c)
		return ended
	case errors.Is(err, os.ErrDeadlineExceeded):
		x.recycleLater(content)
	default:
		c.close()
	}
	return time.Now()
}

// recycleLater is recycle in the background.
func (x *exchange) recycleLater(content body) {
	c, pool := x.conn, &x.client.pool
	c.sock.deadline = nil
	go func() {
		_ = c.sock.SetReadDeadline(time.Now().Add(drainLimit))
		if content.discard() == nil {
			pool.putUsed(c)
		} else {
			c.close()
		}
	}()
}
