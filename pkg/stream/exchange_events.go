package stream

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"loadgen/internal/support/apierror"
)

// readEvents adds the body's events to the reply. If the response was not declared
// to be an event stream, a body that starts like JSON or HTML is a failure.
func (x *exchange) readEvents(content *body, declared bool) (err error) {
	r := &x.reply
	var parser sseParser
	if !declared {
		var start []byte
		start, err = content.next()
		if bytes.IndexAny(bytes.TrimSpace(start), "{<") == 0 {
			r.fail(StreamError, "the reply is not an event stream: "+apierror.Message(x.readRest(content, start)))
			return nil
		}
		x.addEvents(&parser, start)
	}
	if err == nil && !r.over() {
		err = x.followEvents(&parser, content)
	}
	if err == nil {
		return nil
	}
	if text := parser.unfinishedError(); text != nil {
		r.fail(StreamError, apierror.Message(string(text)))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// followEvents returns nil once the result is settled, or else the error that ended the body.
func (x *exchange) followEvents(parser *sseParser, content *body) error {
	var readErr error
	waitErr := x.conn.sock.follow(func() (done bool) {
		for !x.reply.over() {
			p, err := content.next()
			if errors.Is(err, errWouldBlock) {
				return false
			}
			if err != nil {
				readErr = err
				break
			}
			x.addEvents(parser, p)
		}
		return true
	})
	return cmp.Or(waitErr, readErr)
}

// addEvents takes the bytes of the socket's latest read.
func (x *exchange) addEvents(parser *sseParser, p []byte) {
	r, sock := &x.reply, x.conn.sock
	when := stamp{at: max(sock.arrived.Sub(r.Sent), 0), kernel: sock.stamped, read: sock.reads}
	silent := len(r.Chunks) == 0
	unfinished := r.FinishReason == ""
	parser.feed(p)
	for !r.over() && parser.scan() {
		r.add(parser.kind, parser.data, when)
	}
	if parser.err != nil {
		r.fail(ClientError, parser.err.Error())
	}
	// Only the first chunk, the finish and the last usage bring the deadline closer.
	justBegan := silent && len(r.Chunks) > 0
	justFinished := unfinished && r.FinishReason != ""
	if justBegan {
		x.firstChunk.Set(r.Chunks[0])
	}
	x.firstChunk.Count(len(r.Chunks))
	if !r.over() && (justBegan || justFinished || r.closed > 0) {
		_ = sock.SetReadDeadline(x.deadline())
	}
}
