// Package stream sends one streaming request to an OpenAI-compatible server and
// returns when each piece of output arrived and how the stream ended. It speaks
// chat and completions, Responses, and Anthropic's Messages: see [Protocol].
//
// A failed request is data, not an error: [Client.Send] always returns a
// [Result]. On Linux, arrival times are the kernel's receive stamps, so they do
// not include the time that this process took to notice a packet.
//
// The package speaks HTTP/1.1 on connections of its own, one per stream.
// net/http's Transport cannot open a connection ahead of its request, and its
// two goroutines per connection would stand between a packet and its stamp.
package stream

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"loadgen/internal/support/sched"
)

// Options configures a [Client].
type Options struct {
	// URL is the full route, such as http://localhost:8000/v1/chat/completions.
	// A user and password in it are sent as basic authentication.
	URL string
	// Header is sent with every request, but see [Request.Header]. Content-Length,
	// Transfer-Encoding and X-Request-Id are left out, since the Client writes them.
	Header http.Header
	// TLS configures https connections. Nil trusts the system's authorities.
	TLS *tls.Config
	// Timeout bounds a whole request, connecting included. Zero means no bound.
	Timeout time.Duration
	// IdleTimeout bounds the silence after the first output chunk. Comments and
	// keep-alive events do not break a silence. Zero means no bound.
	IdleTimeout time.Duration
}

// A Client sends requests to one URL, through the proxy that the environment
// names for it, if any. It is safe for concurrent use, and opens as many
// connections as there are requests in flight.
type Client struct {
	timeout, idleTimeout time.Duration

	head []byte // the request line and the headers that never change
	pool pool
	// A burst of requests that begin, or that end, must not hold up reads until
	// several tokens have run together under one stamp.
	beginning, ending turnstile
	// refilling takes the place of both for a request that is encoded already.
	refilling *sched.Sluice
	inFlight  atomic.Int32
}

// A turnstile is a [sched.Turnstile], or a test's wrapper around one.
type turnstile interface {
	Admit(cost time.Duration)
	Close()
}

// NewClient returns a Client that has not connected yet. Close it after use.
func NewClient(opts Options) (*Client, error) {
	target, err := url.Parse(opts.URL)
	if err != nil || target.Hostname() == "" || (target.Scheme != "http" && target.Scheme != "https") {
		// The URL is left out of the message because it may hold a password.
		return nil, errors.New("the URL must look like http://host:port/path or https://host/path")
	}
	dialer, err := newDialer(target, opts.TLS)
	if err != nil {
		return nil, err
	}
	head, err := requestHead(target, dialer.forwardProxy(), opts.Header)
	if err != nil {
		return nil, err
	}
	beginning, err := sched.NewTurnstile()
	if err != nil {
		return nil, err
	}
	ending, err := sched.NewTurnstile()
	if err != nil {
		beginning.Close()
		return nil, err
	}
	return &Client{
		timeout:     opts.Timeout,
		idleTimeout: opts.IdleTimeout,
		head:        head,
		pool:        pool{dialer: dialer},
		beginning:   beginning,
		ending:      ending,
		refilling:   beginning.Sluice(),
	}, nil
}

// Connect leaves the Client with n idle connections, opening or closing some,
// so that the next n requests need not connect.
func (c *Client) Connect(ctx context.Context, n int) error { return c.pool.resize(ctx, n) }

// Close closes the idle connections. Requests in flight end as they would have.
func (c *Client) Close() error {
	c.pool.close()
	c.beginning.Close()
	c.ending.Close()
	return nil
}

// Send sends one request and reads its reply to the end. If ctx ends first,
// the result is [Cancelled] and holds the chunks that had arrived.
func (c *Client) Send(ctx context.Context, req Request) Result {
	inFlight := c.inFlight.Add(1)
	defer c.inFlight.Add(-1)
	if req.encoded == nil {
		c.beginning.Admit(req.cost())
	} else {
		c.refilling.Admit(req.cost(), int(inFlight))
	}
	x := newExchange(c, &req)
	x.run(ctx)
	x.reply.complete()
	if req.encoded == nil {
		c.ending.Admit(savingCost(len(x.reply.Chunks)))
	}
	return x.reply.Result
}

// savingCost guesses the processor time that the caller will spend on saving a result.
func savingCost(chunks int) time.Duration {
	const fixed, perChunk = 50 * time.Microsecond, 250 * time.Nanosecond
	return fixed + time.Duration(chunks)*perChunk
}

func requestHead(target, proxy *url.URL, extra http.Header) ([]byte, error) {
	header := http.Header{
		"Host":            {target.Host},
		"User-Agent":      {"loadgen"},
		"Content-Type":    {"application/json"},
		"Accept":          {"text/event-stream"},
		"Accept-Encoding": {"identity"},
	}
	if target.User != nil {
		header.Set("Authorization", basicAuth(target.User))
	}
	uri := target.RequestURI()
	if proxy != nil {
		uri = target.Scheme + "://" + target.Host + uri
		if proxy.User != nil {
			header.Set("Proxy-Authorization", basicAuth(proxy.User))
		}
	}
	for name, values := range extra {
		if err := checkHeader(name, values); err != nil {
			return nil, err
		}
		header[http.CanonicalHeaderKey(name)] = values
	}
	var head bytes.Buffer
	fmt.Fprintf(&head, "POST %s HTTP/1.1\r\n", uri)
	if err := header.WriteSubset(&head, writtenPerRequest); err != nil {
		return nil, fmt.Errorf("writing headers: %w", err)
	}
	return head.Bytes(), nil
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}
