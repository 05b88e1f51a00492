package stream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

// A dialer opens connections to one server, directly or through a proxy.
type dialer struct {
	target *url.URL
	proxy  *url.URL // nil for a direct connection
	tls    *tls.Config
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

func newDialer(target *url.URL, config *tls.Config) (dialer, error) {
	via, err := httpproxy.FromEnvironment().ProxyFunc()(target)
	if err != nil || (via != nil && defaultPorts[via.Scheme] == "") {
		return dialer{}, errors.New("HTTP_PROXY and HTTPS_PROXY must be http, https or socks5 URLs")
	}
	if config == nil {
		config = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	return dialer{target: target, proxy: via, tls: config}, nil
}

// forwardProxy returns the proxy that reads our requests, or nil if there is
// none or it only carries a tunnel.
func (d dialer) forwardProxy() *url.URL {
	if d.proxy == nil || d.socks() || d.target.Scheme == "https" {
		return nil
	}
	return d.proxy
}

func (d dialer) socks() bool {
	return d.proxy != nil && (d.proxy.Scheme == "socks5" || d.proxy.Scheme == "socks5h")
}

func (d dialer) dial(ctx context.Context) (*conn, error) {
	tcpDialer := net.Dialer{Control: askForStamps}
	tcp, err := tcpDialer.DialContext(ctx, "tcp", hostPort(cmp.Or(d.proxy, d.target)))
	if err != nil {
		return nil, err
	}
	sock, err := newSocket(tcp)
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = sock.Close() })
	top, err := d.handshake(ctx, sock)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = sock.Close()
		return nil, err
	}
	return newConn(sock, top), nil
}

// handshake layers the proxy's tunnel and TLS on top of an open socket.
func (d dialer) handshake(ctx context.Context, top net.Conn) (net.Conn, error) {
	var err error
	if d.proxy != nil && d.proxy.Scheme == "https" {
		top, err = d.secure(ctx, top, d.proxy.Hostname())
		if err != nil {
			return nil, fmt.Errorf("proxy %s: %w", d.proxy.Host, err)
		}
	}
	switch {
	case d.socks():
		err = d.socksTunnel(top)
	case d.proxy != nil && d.target.Scheme == "https":
		err = d.connectTunnel(top)
	}
	if err != nil {
		return nil, fmt.Errorf("proxy %s: %w", d.proxy.Host, err)
	}
	if d.target.Scheme == "https" {
		return d.secure(ctx, top, cmp.Or(d.tls.ServerName, d.target.Hostname()))
	}
	return top, nil
}

func (d dialer) secure(ctx context.Context, under net.Conn, name string) (net.Conn, error) {
	config := d.tls.Clone()
	config.ServerName = name
	config.NextProtos = []string{"http/1.1"}
	secured := tls.Client(under, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return secured, nil
}

func (d dialer) connectTunnel(to net.Conn) error {
	address := hostPort(d.target)
	req := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{},
	}
	if d.proxy.User != nil {
		req.Header.Set("Proxy-Authorization", basicAuth(d.proxy.User))
	}
	if err := req.Write(to); err != nil {
		return err
	}
	// The server says nothing before our TLS hello, so the buffer loses no bytes.
	resp, err := http.ReadResponse(bufio.NewReader(to), req) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("CONNECT answered %s", resp.Status)
	}
	return nil
}

func (d dialer) socksTunnel(to net.Conn) error {
	socks, err := proxy.FromURL(d.proxy, alreadyOpen{to})
	if err != nil {
		return err
	}
	_, err = socks.Dial("tcp", hostPort(d.target))
	return err
}

// alreadyOpen lends an open connection to a library that wants to dial.
type alreadyOpen struct{ conn net.Conn }

func (o alreadyOpen) Dial(_, _ string) (net.Conn, error) { return o.conn, nil }

func hostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// dialTimeout bounds one connection attempt, so that a silent address is a
// connect error and not a request that timed out.
const dialTimeout = 30 * time.Second
