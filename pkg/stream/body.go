package stream

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
)

// A body yields a response's bytes as they arrive. net/http's own reader waits
// for the rest of an HTTP chunk while it holds finished events, which would
// give those events the stamp of a later packet.
type body struct {
	reader  *bufio.Reader
	chunked bool
	// left is the bytes left in the current chunk or in the whole body, or -1
	// if the body runs until the connection closes.
	left    int64
	trailer bool // the last chunk has been seen
	ended   bool
}

var errChunking = errors.New("the response's chunked encoding is broken")

func newBody(reader *bufio.Reader, resp *http.Response) body {
	if slices.Contains(resp.TransferEncoding, "chunked") {
		return body{reader: reader, chunked: true}
	}
	return body{reader: reader, left: resp.ContentLength}
}

// next returns some bytes, valid until the next call, or io.EOF at the body's
// proper end. It reads from the connection only when nothing is buffered, and
// may be called again after a timeout.
func (b *body) next() ([]byte, error) {
	for b.left == 0 {
		if b.ended || !b.chunked {
			b.ended = true
			return nil, io.EOF
		}
		if err := b.framingLine(); err != nil {
			return nil, err
		}
	}
	if _, err := b.reader.Peek(1); err != nil {
		if b.left > 0 {
			err = unexpected(err)
		}
		return nil, err
	}
	n := b.reader.Buffered()
	if b.left > 0 {
		n = int(min(int64(n), b.left))
		b.left -= int64(n)
	}
	p, _ := b.reader.Peek(n)
	_, _ = b.reader.Discard(n)
	return p, nil
}

// framingLine reads one line between chunks: a chunk's end, a size or a trailer.
func (b *body) framingLine() error {
	line, err := b.line()
	switch {
	case err != nil:
		return err
	case b.trailer:
		b.ended = len(line) == 0
	case len(line) > 0:
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(asString(bytes.TrimSpace(digits)), 16, 62)
		if err != nil {
			return errChunking
		}
		b.left = int64(size)
		b.trailer = size == 0
	}
	return nil
}

// line returns the next line. Unlike bufio's ReadSlice, it consumes nothing until
// the line is whole.
func (b *body) line() ([]byte, error) {
	for {
		buffered, _ := b.reader.Peek(b.reader.Buffered())
		if i := bytes.IndexByte(buffered, '\n'); i >= 0 {
			_, _ = b.reader.Discard(i + 1)
			return bytes.TrimSuffix(buffered[:i], []byte("\r")), nil
		}
		_, err := b.reader.Peek(len(buffered) + 1)
		if errors.Is(err, bufio.ErrBufferFull) {
			return nil, errChunking
		}
		if err != nil {
			return nil, unexpected(err)
		}
	}
}

// readUpTo appends to p until it holds limit bytes or the body ends or breaks.
func (b *body) readUpTo(p []byte, limit int) []byte {
	for len(p) < limit {
		more, err := b.next()
		if err != nil {
			break
		}
		p = append(p, more...)
	}
	return p
}

// discard reads to the body's end and returns nil if it got there.
func (b *body) discard() error {
	for {
		_, err := b.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// unexpected turns io.EOF into io.ErrUnexpectedEOF.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
