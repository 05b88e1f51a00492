package server

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http2"
)

const http2Remedy = "loadgen speaks HTTP/1.1, not HTTP/2 or gRPC; give --url the server's HTTP/1.1 port, " +
	"or put a proxy that speaks both, such as Envoy, in front of it"

// The protocols' names in a TLS handshake.
const (
	alpnHTTP1 = "http/1.1"
	alpnHTTP2 = "h2"
)

const greetingTimeout = 2 * time.Second

func wantsOtherProtocol(status int) bool {
	return status == http.StatusHTTPVersionNotSupported || status == http.StatusUpgradeRequired
}

// speaksOnlyHTTP2 greets a listener in both protocols. The listener answers these
// greetings itself, so one that speaks both is known to do so even while the
// server behind it is down. It reports false for a listener behind a proxy.
func (p *prober) speaksOnlyHTTP2(ctx context.Context) bool {
	address, err := url.Parse(p.endpoint.String())
	if err != nil {
		return false
	}
	if proxy, err := http.ProxyFromEnvironment(&http.Request{URL: address}); proxy != nil || err != nil {
		return false
	}
	// HTTP/1.1 goes second, in case the listener has only just come up.
	return p.greet(ctx, address, alpnHTTP2, greetInHTTP2) && !p.greet(ctx, address, alpnHTTP1, greetInHTTP1)
}

// A greeting reports whether the other end answers in its protocol.
type greeting func(conn net.Conn, host string) bool

func (p *prober) greet(ctx context.Context, address *url.URL, protocol string, say greeting) bool {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if address.Scheme == "https" {
		config := p.options.TLS.Clone()
		config.NextProtos = []string{protocol}
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	port := address.Port()
	if port == "" {
		port = address.Scheme // the resolver knows its number
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(address.Hostname(), port))
	if err != nil {
		return false
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return say(conn, address.Host)
}

func greetInHTTP2(conn net.Conn, _ string) bool {
	if secured, ok := conn.(*tls.Conn); ok && secured.ConnectionState().NegotiatedProtocol == alpnHTTP2 {
		return true
	}
	// A listener may answer and hang up before it has read everything, so failed writes do not count.
	_, _ = io.WriteString(conn, http2.ClientPreface)
	_ = http2.NewFramer(conn, nil).WriteSettings()
	frame, err := http2.ReadFrameHeader(conn)
	return err == nil && frame.StreamID == 0 && (frame.Type == http2.FrameSettings || frame.Type == http2.FrameGoAway)
}

func greetInHTTP1(conn net.Conn, host string) bool {
	const start = "HTTP/1."
	_, _ = io.WriteString(conn, "OPTIONS * HTTP/1.1\r\nHost: "+host+"\r\nConnection: close\r\n\r\n")
	answer, _ := bufio.NewReader(conn).Peek(len(start))
	return string(answer) == start
}
