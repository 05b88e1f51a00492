package stream

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// privateCA returns the two sides' settings for a certificate that names
// 127.0.0.1 and example.com, and that the system does not trust.
func privateCA() (serverSide, clientSide *tls.Config) {
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	return &tls.Config{Certificates: s.TLS.Certificates, NextProtos: []string{"h2", "http/1.1"}}, &tls.Config{RootCAs: roots}
}

func TestTLS(t *testing.T) {
	serverSide, trusting := privateCA()
	prompt := strings.Repeat("word ", 20_000)
	s := &server{}
	url := "https://" + listen(t, func(conn net.Conn) {
		secured := tls.Server(conn, serverSide)
		s.serve(secured, func(c call) {
			if protocol := secured.ConnectionState().NegotiatedProtocol; protocol != "http/1.1" || !bytes.Contains(c.body, []byte(prompt)) {
				t.Errorf("got %d bytes over %q, want the whole prompt over http/1.1", len(c.body), protocol)
			}
			c.send(twoTokens)
		})
	})
	client := newTestClient(t, Options{URL: url, TLS: trusting})
	if err := client.Connect(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		checkOutcome(t, client.Send(t.Context(), Request{Prompt: Text{prompt}}), twoTokensOutcome)
	}
	checkCounts(t, s, 1, 3)

	checkFailure(t, newTestClient(t, Options{URL: url}).Send(t.Context(), Request{}), ConnectError, "certificate")
	otherName := &tls.Config{RootCAs: trusting.RootCAs, ServerName: "other.test"}
	checkFailure(t, newTestClient(t, Options{URL: url, TLS: otherName}).Send(t.Context(), Request{}), ConnectError, "other.test")
}

func TestSilentHandshakeIsAConnectError(t *testing.T) {
	url := "https://" + listen(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) })
	result := newTestClient(t, Options{URL: url, Timeout: 50 * time.Millisecond}).Send(t.Context(), Request{})
	checkFailure(t, result, ConnectError, "")
}

// The proxies in these tests answer for the target themselves, so its name is
// never looked up. A loopback target would bypass the proxy.
func TestProxies(t *testing.T) {
	serverSide, trusting := privateCA()
	const credentials = "Basic dTpw" // u:p
	connect := func(conn net.Conn) (net.Conn, string) {
		r, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil {
			return conn, err.Error()
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		return tls.Server(conn, serverSide), r.Method + " " + r.RequestURI + " " + r.Header.Get("Proxy-Authorization")
	}
	socks := func(conn net.Conn) (net.Conn, string) {
		request := make([]byte, 5+len("example.com")+2)
		_, _ = io.ReadFull(conn, request[:3])
		_, _ = conn.Write([]byte{5, 0})
		_, _ = io.ReadFull(conn, request)
		_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		return conn, fmt.Sprintf("SOCKS %s %d", request[5:len(request)-2], request[len(request)-1])
	}
	for _, tt := range []struct {
		name, variable, proxy, url string
		open                       func(net.Conn) (net.Conn, string)
		want                       string // the tunnel's request | ours
	}{
		{
			"forward", "HTTP_PROXY", "http://u:p@", "http://example.com:8000/v1?a=b",
			func(c net.Conn) (net.Conn, string) { return c, "" }, "|http://example.com:8000/v1?a=b " + credentials,
		},
		{"CONNECT", "HTTPS_PROXY", "http://u:p@", "https://example.com/v1", connect, "CONNECT example.com:443 " + credentials + "|/v1 "},
		{
			"CONNECT over TLS", "https_proxy", "https://", "https://example.com/v1",
			func(c net.Conn) (net.Conn, string) { return connect(tls.Server(c, serverSide)) }, "CONNECT example.com:443 |/v1 ",
		},
		{"SOCKS", "HTTP_PROXY", "socks5://", "http://example.com/v1", socks, "SOCKS example.com 80|/v1 "},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := &server{}
			t.Setenv(tt.variable, tt.proxy+listen(t, func(conn net.Conn) {
				conn, tunnel := tt.open(conn)
				s.serve(conn, func(c call) {
					if got := tunnel + "|" + c.request.RequestURI + " " + c.request.Header.Get("Proxy-Authorization"); got != tt.want {
						t.Errorf("the proxy saw %q, want %q", got, tt.want)
					}
					c.send(twoTokens)
				})
			}))
			client := proxiedClient(t, Options{URL: tt.url, TLS: trusting})
			for range 2 {
				checkOutcome(t, client.Send(t.Context(), Request{}), twoTokensOutcome)
			}
			checkCounts(t, s, 1, 2)
		})
	}
}

// proxiedClient stops a test whose requests would leave this machine.
func proxiedClient(t *testing.T, opts Options) *Client {
	t.Helper()
	client := newTestClient(t, opts)
	if via := client.pool.dialer.proxy; via == nil || via.Hostname() != "127.0.0.1" {
		t.Fatalf("the proxy is %v, want the one on loopback", via)
	}
	return client
}

func TestProxyRefusal(t *testing.T) {
	address := listen(t, func(conn net.Conn) {
		new(server).serve(conn, func(c call) { c.send(plain("407 Proxy Authentication Required", "text/plain", "")) })
	})
	t.Setenv("HTTPS_PROXY", "http://u:secret@"+address)
	result := proxiedClient(t, Options{URL: "https://example.com"}).Send(t.Context(), Request{})
	checkOutcome(t, result, outcome{Status: ConnectError, Error: "proxy " + address + ": CONNECT answered 407 Proxy Authentication Required"})
}

func TestProxyBypass(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.test")
	t.Setenv("NO_PROXY", "direct.test")
	for url, want := range map[string]bool{"http://far.test": true, "http://direct.test": false, "http://localhost": false, "https://far.test": false} {
		if got := newTestClient(t, Options{URL: url}).pool.dialer.proxy != nil; got != want {
			t.Errorf("%s uses the proxy: %v, want %v", url, got, want)
		}
	}
}

func TestBadOptions(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "ftp://u:secret@proxy.test")
	for _, tt := range []struct {
		opts Options
		want string
	}{
		{Options{}, "must look like"},
		{Options{URL: "localhost:8000"}, "must look like"},
		{Options{URL: "ftp://u:secret@host.test"}, "must look like"},
		{Options{URL: "http://u:secret@host.test:port"}, "must look like"},
		{Options{URL: "https://host.test"}, "HTTPS_PROXY"},
		{Options{URL: "http://host.test", Header: http.Header{"Key": {"secret\r\nA: b"}}}, `header "Key"`},
		{Options{URL: "http://host.test", Header: http.Header{"A b": {"secret"}}}, `header "A b"`},
	} {
		if _, err := NewClient(tt.opts); err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("NewClient(%+v) = %v, want an error with %q and no secret", tt.opts, err, tt.want)
		}
	}
}
