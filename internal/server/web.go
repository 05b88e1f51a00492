package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/support/apierror"
	"loadgen/internal/support/safe"
)

const maxBodyBytes = 64 << 20

// A Web makes the requests that are not load: for model lists, tokenizing, metrics
// and cache resets. Only the target's own servers get its key and headers.
type Web struct {
	http    *http.Client
	header  http.Header
	own     []string // the origins of the target's URLs
	secrets *safe.Secrets
}

// newWeb returns a Web that keeps no idle connection. On a server with a thread
// for each connection, one could hold up the load.
func newWeb(own []scenario.Endpoint, header http.Header, config *tls.Config, secrets *safe.Secrets) *Web {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}
	w := &Web{header: header, secrets: secrets, http: &http.Client{Transport: transport, CheckRedirect: stayOnHost}}
	for _, e := range own {
		if u, err := url.Parse(e.String()); err == nil {
			w.own = append(w.own, origin(u))
		}
	}
	return w
}

// WebOver returns a Web whose requests go through the given transport, with no key or headers.
func WebOver(transport http.RoundTripper) *Web {
	return &Web{secrets: new(safe.Secrets), http: &http.Client{Transport: transport}}
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// stayOnHost follows a redirect such as /metrics to /metrics/. It follows none to
// another host, which must not see our headers.
func stayOnHost(req *http.Request, via []*http.Request) error {
	if len(via) > 3 || origin(req.URL) != origin(via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// A Reply is a whole response.
type Reply struct {
	Status int
	Body   string
	// Summary is the status and the server's words, short and without secrets.
	Summary string
}

// OK reports whether the status is 2xx.
func (r Reply) OK() bool { return r.Status/100 == 2 }

// Do sends one request, with a JSON body unless that is nil. An error does not
// quote the address, which may hold a secret.
func (w *Web) Do(ctx context.Context, timeout time.Duration, method, address string, body []byte) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return Reply{}, errors.New("the address is not a URL")
	}
	req.Header.Set("User-Agent", "loadgen")
	if slices.Contains(w.own, origin(req.URL)) {
		for name, values := range w.header {
			req.Header[name] = values
		}
		req.Host = w.header.Get("Host")
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := w.http.Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Reply{}, fmt.Errorf("no answer within %v", timeout)
	}
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxBodyBytes))
	reply := Reply{Status: resp.StatusCode, Body: string(data), Summary: fmt.Sprint("HTTP ", resp.StatusCode)}
	if start := reply.Body[:min(len(reply.Body), 8<<10)]; start != "" {
		reply.Summary += ": " + safe.Line(safe.Clip(w.secrets.Hide(apierror.Message(start)), 300))
	}
	return reply, err
}

// Get is Do for a GET.
func (w *Web) Get(ctx context.Context, timeout time.Duration, address string) (Reply, error) {
	return w.Do(ctx, timeout, http.MethodGet, address, nil)
}

// SafeAddress returns an address without its user and query, fit for showing.
func SafeAddress(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "the address"
	}
	return origin(u) + u.Path
}
