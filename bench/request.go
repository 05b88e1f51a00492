//go:build linux

package main

import (
	"bytes"
	"strconv"
)

// edgeSize is how much of each end of a body is kept.
const edgeSize = 1024

// A requestScanner takes in an HTTP request piece by piece. It keeps only the
// ends of the body, where the fields other than the prompt are.
type requestScanner struct {
	arrived int64
	head    []byte
	id      string
	// inBody is set once the head is complete. bodyLeft then counts the bytes still to come.
	inBody   bool
	bodyLeft int
	edges    []byte
	// spaces counts the spaces in the body, which stand in for its tokens.
	spaces int
}

// reset makes ready for the connection's next request, and keeps the buffers.
func (r *requestScanner) reset() {
	*r = requestScanner{head: r.head[:0], edges: r.edges[:0]}
}

func (r *requestScanner) isEmpty() bool    { return len(r.head) == 0 }
func (r *requestScanner) isComplete() bool { return r.inBody && r.bodyLeft <= 0 }

// add takes the next bytes of the request, and the time at which they arrived.
func (r *requestScanner) add(data []byte, stamp int64) {
	if r.inBody {
		r.addBody(data)
		return
	}
	if len(r.head) == 0 {
		r.arrived = stamp
	}
	r.head = append(r.head, data...)
	head, body, complete := bytes.Cut(r.head, []byte("\r\n\r\n"))
	if !complete {
		return
	}
	r.inBody = true
	r.bodyLeft, _ = strconv.Atoi(header(head, "content-length"))
	r.id = header(head, "x-request-id")
	r.addBody(body)
}

func (r *requestScanner) addBody(data []byte) {
	r.spaces += bytes.Count(data, []byte(" "))
	if len(r.edges) < edgeSize || r.bodyLeft <= edgeSize {
		// This piece starts within one of the body's edges, so both of its own ends are kept.
		frontEnd := min(len(data), edgeSize)
		backStart := max(len(data)-edgeSize, frontEnd)
		r.edges = append(r.edges, data[:frontEnd]...)
		r.edges = append(r.edges, data[backStart:]...)
	} else if beforeLastEdge := r.bodyLeft - edgeSize; beforeLastEdge < len(data) {
		r.edges = append(r.edges, data[beforeLastEdge:]...)
	}
	r.bodyLeft -= len(data)
}

// lineHas reports whether the request line, with the method and the path, contains some text.
func (r *requestScanner) lineHas(text string) bool {
	line, _, _ := bytes.Cut(r.head, []byte("\r\n"))
	return bytes.Contains(line, []byte(text))
}

func (r *requestScanner) asksForLogprobs() bool {
	return bytes.Contains(r.edges, []byte(`"logprobs":`))
}

// outputLength returns the tokens that the request asks for, or 1 if it does not say.
func (r *requestScanner) outputLength() int {
	length := 0
	for _, key := range []string{`"max_tokens":`, `"max_completion_tokens":`} {
		if _, value, found := bytes.Cut(r.edges, []byte(key)); found {
			length = leadingNumber(bytes.TrimLeft(value, " "))
		}
	}
	return max(length, 1)
}

func leadingNumber(text []byte) int {
	digits := len(text) - len(bytes.TrimLeft(text, "0123456789"))
	n, _ := strconv.Atoi(string(text[:digits]))
	return n
}

func header(head []byte, name string) string {
	for line := range bytes.Lines(head) {
		key, value, _ := bytes.Cut(line, []byte(":"))
		if bytes.EqualFold(key, []byte(name)) {
			return string(bytes.TrimSpace(value))
		}
	}
	return ""
}
