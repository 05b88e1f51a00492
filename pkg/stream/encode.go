package stream

import (
	"errors"
	"net"
	"strconv"

	"golang.org/x/net/http/httpguts"
)

// Encode builds the request's body now, so that [Client.Send] has only to write it. Later changes to what
// goes into the body are not sent. Send returns from an encoded request without first giving way to other
// streams, so its caller should send the next one or wait, and put off any long work.
func (r *Request) Encode() {
	if r.encoded == nil {
		r.encoded, _ = r.encodeBody() // Send reports the error.
	}
}

// encode returns the whole request, given the part of the head that all of a client's requests have.
func (r *Request) encode(head []byte) (net.Buffers, error) {
	if !httpguts.ValidHeaderFieldValue(r.ID) {
		return nil, errors.New("the request ID has a character that HTTP does not allow")
	}
	head, err := withHeader(head, r.Header)
	body := r.encoded
	if err == nil && body == nil {
		body, err = r.encodeBody()
	}
	if err != nil {
		return nil, err
	}
	tail := "Content-Length: " + strconv.Itoa(body.size) + "\r\n\r\n"
	if r.ID != "" {
		tail = "X-Request-Id: " + r.ID + "\r\n" + tail
	}
	parts := append(make(net.Buffers, 0, 2+len(body.parts)), head, asBytes(tail))
	return append(parts, body.parts...), nil
}
