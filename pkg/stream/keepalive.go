package stream

import (
	"sync/atomic"
	"time"
)

// keepAlive learns whether a server hangs up after every reply without saying so, as llama.cpp does.
// A request on such a connection would race with the close, and now and then be sent twice.
type keepAlive struct {
	// isProved is set once a connection has carried a second reply.
	isProved atomic.Bool
	// hangUps counts the connections that closed soon after their first.
	hangUps atomic.Int32
}

// noteReply is told of a connection that has carried another whole reply.
func (k *keepAlive) noteReply(c *conn) {
	c.replies++
	c.lastReply = time.Now()
	if c.replies == 2 {
		k.isProved.Store(true)
	}
}

// noteClosed is told of an idle connection that turned out closed.
func (k *keepAlive) noteClosed(c *conn) {
	const shortestIdleLimit = time.Second
	if c.replies == 1 && time.Since(c.lastReply) < shortestIdleLimit {
		k.hangUps.Add(1)
	}
}

// vouchesFor reports whether a connection need not be asked if it is still open: it has only just
// carried a reply, of a server that keeps connections.
func (k *keepAlive) vouchesFor(c *conn) bool {
	const moment = 50 * time.Millisecond
	isClean := c.reader.Buffered() == 0 && c.sock.hangUpIsTold.Load()
	return k.isProved.Load() && isClean && time.Since(c.lastReply) < moment
}

// isBroken reports whether a connection is of no use after its first reply.
func (k *keepAlive) isBroken() bool {
	const beyondChance = 3
	return k.hangUps.Load() >= beyondChance && !k.isProved.Load()
}
