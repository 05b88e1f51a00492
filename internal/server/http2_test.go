package server_test

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/net/http2"

	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

// listen serves HTTP/2, and HTTP/1.1 as well if asked to. It returns the URL.
func listen(t *testing.T, handler http.Handler, withTLS, withHTTP1 bool) string {
	s := httptest.NewUnstartedServer(handler)
	t.Cleanup(s.Close)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.Protocols = new(http.Protocols)
	s.Config.Protocols.SetHTTP1(withHTTP1)
	s.Config.Protocols.SetHTTP2(true)
	s.Config.Protocols.SetUnencryptedHTTP2(true)
	if !withTLS {
		s.Start()
		return s.URL
	}
	s.TLS = &tls.Config{NextProtos: []string{http2.NextProtoTLS}}
	s.StartTLS()
	return s.URL
}

// listenLikeGRPC sends its settings first, and hangs up on anything that follows.
func listenLikeGRPC(t *testing.T) string {
	listener := testkit.Listen(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = http2.NewFramer(conn, nil).WriteSettings()
			_, _ = conn.Read(make([]byte, 4096))
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAListenerForOnlyHTTP2IsNamedAtOnce(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	refusesToGenerate := &mock{rule: below(1<<30, answer{http.StatusHTTPVersionNotSupported, ""})}
	for name, url := range map[string]string{
		"prior knowledge":     listen(t, &mock{}, false, false),
		"TLS":                 listen(t, &mock{}, true, false),
		"gRPC":                listenLikeGRPC(t),
		"gRPC beside HTTP":    listen(t, status(http.StatusUnsupportedMediaType), false, true),
		"505":                 listen(t, status(http.StatusHTTPVersionNotSupported), false, true),
		"426":                 listen(t, status(http.StatusUpgradeRequired), false, true),
		"505 for generations": listen(t, refusesToGenerate, false, true),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := open(t, url, "--insecure --wait 1h").Ready(t.Context(), 0)
			wantError(t, err, exit.CannotRun, "not HTTP/2", "HTTP/1.1 port")
		})
	}
}

func TestAListenerForBothIsWaitedFor(t *testing.T) {
	hangUp := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, withTLS := range []bool{false, true} {
		_, err := open(t, listen(t, hangUp, withTLS, true), "--insecure").Ready(t.Context(), 0)
		wantError(t, err, exit.CannotRun, "cannot reach", "--wait")
		if strings.Contains(err.Error(), "HTTP/2") {
			t.Errorf("the error blames HTTP/2: %v", err)
		}
	}
}
