package stream

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
)

func TestARequestsHeadersReplaceTheClients(t *testing.T) {
	seen := make(chan *http.Request, 1)
	s := newServer(t, func(c call) {
		seen <- c.request
		c.send(twoTokens)
	})
	client := newTestClient(t, Options{
		URL:    s.url,
		Header: http.Header{"X-Tenant": {"a", "b"}, "X-Tenant-Zone": {"z"}, "Authorization": {"Bearer k"}},
	})
	own := http.Header{
		"x-tenant": {"c"}, "X-Session-ID": {"s"}, "Authorization": nil, "Host": {"virtual.test"},
		"content-length": {"1"}, "Transfer-Encoding": {"chunked"}, "X-Request-Id": {"fixed"},
	}
	checkOutcome(t, client.Send(t.Context(), Request{ID: "r-1", Header: own}), twoTokensOutcome)
	want := http.Header{
		"Accept": {"text/event-stream"}, "Accept-Encoding": {"identity"}, "Content-Length": {"38"},
		"Content-Type": {"application/json"}, "User-Agent": {"loadgen"}, "X-Request-Id": {"r-1"},
		"X-Session-Id": {"s"}, "X-Tenant": {"c"}, "X-Tenant-Zone": {"z"},
	}
	if got := <-seen; !reflect.DeepEqual(got.Header, want) || got.Host != "virtual.test" {
		t.Errorf("host %s, headers:\n got %v\nwant %v", got.Host, got.Header, want)
	}

	checkOutcome(t, client.Send(t.Context(), Request{}), twoTokensOutcome)
	next := (<-seen).Header
	if len(next["X-Tenant"]) != 2 || next.Get("Authorization") != "Bearer k" || next["X-Session-Id"] != nil {
		t.Errorf("the next request had %v, want only the client's headers", next)
	}
}

func TestABadHeaderIsNotSent(t *testing.T) {
	s := newServer(t, sendTwoTokens)
	client := newTestClient(t, Options{URL: s.url})
	for _, header := range []http.Header{
		{"X-A": {"secret\r\nX-B: c"}}, {"X-A": {"fine", "secret\x00"}},
		{"X A": {"secret"}}, {"": {"secret"}}, {"A:": nil},
	} {
		result := client.Send(t.Context(), Request{Header: header})
		checkFailure(t, result, ClientError, "HTTP does not allow")
		if strings.Contains(result.Error, "secret") {
			t.Errorf("%q: the error %q shows the value", header, result.Error)
		}
	}
	checkCounts(t, s, 0, 0)
}

func TestNoHeadersCostNothing(t *testing.T) {
	head := []byte("POST / HTTP/1.1\r\nHost: h\r\n")
	if allocations := testing.AllocsPerRun(10, func() { _, _ = withHeader(head, http.Header{}) }); allocations > 0 {
		t.Errorf("got %v allocations, want none", allocations)
	}
}

func TestAResponsesHeaderIsKeptIfAskedFor(t *testing.T) {
	response := strings.Replace(twoTokens, "\r\n", "\r\nx-session-token: cG9k\r\n", 1)
	for name, want := range map[string]string{"X-Session-Token": "cG9k", "X-Other": "", "": ""} {
		if got := replay(t, Request{KeepHeader: name}, response).KeptHeader; got != want {
			t.Errorf("header %q: got %q, want %q", name, got, want)
		}
	}
}
