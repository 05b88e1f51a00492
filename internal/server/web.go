package server

import (
	"bytes"
	"context"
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

// A Client talks to one target's servers, and to their helpers. Only the
// target's own servers get its key and headers.
type Client struct {
	http    *http.Client
	header  http.Header
	own     []string // the origins of the target's URLs
	secrets *safe.Secrets
}

// New returns a Client. It keeps no idle connection, which on a server with a
// thread for each could hold up the load.
func New(t *scenario.Target, secrets *safe.Secrets) (*Client, error) {
	header, err := t.Header()
	if err != nil {
		return nil, err
	}
	config, err := t.TLS()
	if err != nil {
		return nil, err
	}
	c := &Client{header: header, secrets: secrets, http: &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true},
		CheckRedirect: stayOnHost,
	}}
	for _, e := range t.URLs {
		if u, err := url.Parse(e.String()); err == nil {
			c.own = append(c.own, origin(u))
		}
	}
	return c, nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// stayOnHost follows the likes of /metrics to /metrics/, but takes no header elsewhere.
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
func (c *Client) Do(ctx context.Context, timeout time.Duration, method, address string, body []byte) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return Reply{}, errors.New("the address is not a URL")
	}
	req.Header.Set("User-Agent", "loadgen")
	if slices.Contains(c.own, origin(req.URL)) {
		for name, values := range c.header {
			req.Header[name] = values
		}
		req.Host = c.header.Get("Host")
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.http.Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Reply{}, fmt.Errorf("no answer within %v", timeout)
	} else if err != nil {
		return Reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxBodyBytes))
	reply := Reply{Status: resp.StatusCode, Body: string(data), Summary: fmt.Sprint("HTTP ", resp.StatusCode)}
	if start := reply.Body[:min(len(reply.Body), 8<<10)]; start != "" {
		reply.Summary += ": " + safe.Line(safe.Clip(c.secrets.Hide(apierror.Message(start)), 300))
	}
	return reply, err
}

// Get is Do for a GET.
func (c *Client) Get(ctx context.Context, timeout time.Duration, address string) (Reply, error) {
	return c.Do(ctx, timeout, http.MethodGet, address, nil)
}

// Name returns an address without its user and query, fit for showing.
func Name(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "the address"
	}
	return origin(u) + u.Path
}
