package stream

import (
	"bytes"
	"errors"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/apierror"
)

// maxEventBytes bounds one event, so that a server cannot exhaust our memory.
const maxEventBytes = 64 << 20

var errEventTooLarge = errors.New("an event is larger than the 64 MiB limit")

// An eventKind is what an event's name means to us.
type eventKind int

const (
	messageEvent eventKind = iota
	errorEvent
	otherEvent // named, such as "ping"
)

// An sseParser splits a byte stream into events, as the WHATWG HTML standard
// defines server-sent events. It goes beyond it in one way: a field named
// "error", or a bare JSON line with an error, makes an error event.
//
// Call feed, then scan until it returns false. The fields kind and data
// describe the latest event, and are overwritten by the next scan.
type sseParser struct {
	kind eventKind
	data []byte
	err  error

	input      []byte
	partial    []byte // the start of a line whose end has not arrived
	hasData    bool
	afterCR    bool // a line feed now would belong to the previous line
	started    bool // the first line, which may have a byte order mark, is past
	dispatched bool
}

// feed hands over the next bytes, which must not change until scan returns false.
func (p *sseParser) feed(input []byte) { p.input = input }

// scan advances to the next complete event.
func (p *sseParser) scan() bool {
	if p.dispatched {
		p.kind = messageEvent
		p.data = reuse(p.data)
		p.hasData = false
		p.dispatched = false
	}
	for p.err == nil {
		line, whole := p.nextLine()
		switch {
		case !whole:
			return false
		case len(line) > 0:
			p.field(line)
		case p.hasData:
			p.dispatched = true
			return true
		default:
			p.kind = messageEvent
		}
	}
	return false
}

// unfinishedError returns the text of an error event that the stream ended in
// the middle of. The standard discards it, but it explains the ending.
func (p *sseParser) unfinishedError() []byte {
	if len(p.partial) > 0 {
		p.field(p.partial)
	}
	if p.kind == errorEvent && p.hasData {
		return p.data
	}
	if bytes.HasPrefix(p.data, []byte(`{"error"`)) && !isPlaceholder(p.data) {
		return p.data
	}
	return nil
}

// isPlaceholder reports whether the start of an event has an "error" member that
// is no error, such as null.
func isPlaceholder(start []byte) bool {
	value := gjson.GetBytes(start, "error")
	return value.Exists() && !apierror.Present(value)
}

func (p *sseParser) nextLine() (line []byte, whole bool) {
	if p.afterCR && len(p.input) > 0 {
		p.input = bytes.TrimPrefix(p.input, []byte("\n"))
		p.afterCR = false
	}
	end := bytes.IndexByte(p.input, '\n')
	if end < 0 {
		end = len(p.input)
	}
	if cr := bytes.IndexByte(p.input[:end], '\r'); cr >= 0 {
		end = cr
		p.afterCR = true
	}
	if len(p.data)+len(p.partial)+end > maxEventBytes {
		p.err = errEventTooLarge
		return nil, false
	}
	if end == len(p.input) {
		p.partial = append(p.partial, p.input...)
		p.input = nil
		return nil, false
	}
	line = p.input[:end]
	p.input = p.input[end+1:]
	if len(p.partial) > 0 {
		line = append(p.partial, line...)
		p.partial = reuse(line)
	}
	if !p.started {
		line = bytes.TrimPrefix(line, []byte("\xef\xbb\xbf"))
		p.started = true
	}
	return line, true
}

func (p *sseParser) field(line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "data":
		p.addData(value)
	case "error":
		p.kind = errorEvent
		p.addData(value)
	case `{"error"`:
		p.addData(line)
	case "event":
		switch string(value) {
		case "", "message":
			p.kind = messageEvent
		case "error":
			p.kind = errorEvent
		default:
			p.kind = otherEvent
		}
	}
}

func (p *sseParser) addData(value []byte) {
	if p.hasData {
		p.data = append(p.data, '\n')
	}
	p.data = append(p.data, value...)
	p.hasData = true
}

// reuse empties a buffer, and lets go of one that a huge event has grown.
func reuse(buffer []byte) []byte {
	if cap(buffer) > 64<<10 {
		return nil
	}
	return buffer[:0]
}
