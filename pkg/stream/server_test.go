package stream

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"} {
		_, _ = os.Unsetenv(name), os.Unsetenv(strings.ToLower(name))
	}
	_ = flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1"))
	goleak.VerifyTestMain(m)
}

// A server is a loopback HTTP/1.1 server whose handler writes every byte itself.
type server struct {
	url             string
	conns, requests atomic.Int32
}

// A call is one request at a server. The connection stays open after the
// handler returns, unless the handler has closed it.
type call struct {
	net.Conn
	request *http.Request
	body    []byte
	number  int // over all connections, from 1
}

func (c call) send(parts ...string) {
	for _, part := range parts {
		_, _ = io.WriteString(c, part)
	}
}

func (c call) hangUp() { _ = c.Close() }

// listen serves each loopback connection until the test ends.
func listen(t testing.TB, serve func(net.Conn)) (address string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var accepting, serving sync.WaitGroup
	var conns []net.Conn
	accepting.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			conns = append(conns, conn)
			serving.Go(func() {
				serve(conn)
				_ = conn.Close()
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		for _, conn := range conns {
			_ = conn.Close()
		}
		serving.Wait()
	})
	return listener.Addr().String()
}

func (s *server) serve(conn net.Conn, handle func(call)) {
	s.conns.Add(1)
	reader := bufio.NewReader(conn)
	for {
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		handle(call{conn, request, body, int(s.requests.Add(1))})
	}
}

func newServer(t testing.TB, handle func(call)) *server {
	t.Helper()
	s := &server{}
	s.url = "http://" + listen(t, func(conn net.Conn) { s.serve(conn, handle) }) + "/v1/chat/completions"
	return s
}

func newTestClient(t testing.TB, opts Options) *Client {
	t.Helper()
	client, err := NewClient(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// replay returns the result of a request that gets the given bytes, after which
// the server hangs up.
func replay(t *testing.T, req Request, response string) Result {
	t.Helper()
	s := newServer(t, func(c call) {
		c.send(response)
		c.hangUp()
	})
	return newTestClient(t, Options{URL: s.url}).Send(t.Context(), req)
}

const (
	streamHead = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
	lastChunk  = "0\r\n\r\n"
	done       = "data: [DONE]\n\n"
)

func chunk(s string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(s), s) }

// streamOf returns a whole response with each part in an HTTP chunk of its own.
func streamOf(parts ...string) string {
	var response strings.Builder
	response.WriteString(streamHead)
	for _, part := range parts {
		response.WriteString(chunk(part))
	}
	return response.String() + lastChunk
}

func plain(status, contentType, body string) string {
	return fmt.Sprintf("HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", status, contentType, len(body), body)
}

func data(json string) string { return "data: " + json + "\n\n" }

func delta(members string) string {
	return data(`{"id":"c","choices":[{"index":0,"delta":{` + members + `},"finish_reason":null}]}`)
}

func token(text string) string { return delta(`"content":"` + text + `"`) }

func finish(reason string) string {
	return data(`{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`)
}

func usage(prompt, output int) string {
	return data(fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, prompt, output))
}

var twoTokens = streamOf(token("a"), token("b"), finish("length"), usage(4, 2), done)

func sendTwoTokens(c call) { c.send(twoTokens) }

var twoTokensOutcome = outcome{Status: OK, HTTP: 200, Chunks: 2, Finish: "length", Prompt: 4, Output: 2}

// An outcome is the part of a Result that does not depend on time.
type outcome struct {
	Status                  Status
	Error, Finish           string
	HTTP, Chunks, Reasoning int
	Prompt, Output          int
	Cached, ChunkTokens     string // as printed; empty for nil
	Text                    string
	Resent                  bool
}

func outcomeOf(r Result) outcome {
	o := outcome{
		Status: r.Status, Error: r.Error, Finish: r.FinishReason, HTTP: r.HTTPStatus,
		Chunks: len(r.Chunks), Reasoning: r.ReasoningChunks,
		Prompt: r.Usage.PromptTokens, Output: r.Usage.OutputTokens, Text: r.Text, Resent: r.Resent,
	}
	if r.Usage.CachedTokens != nil {
		o.Cached = fmt.Sprint(*r.Usage.CachedTokens)
	}
	if r.ChunkTokens != nil {
		o.ChunkTokens = fmt.Sprint(r.ChunkTokens)
	}
	return o
}

func checkOutcome(t *testing.T, r Result, want outcome) {
	t.Helper()
	if got := outcomeOf(r); got != want {
		t.Errorf("outcome:\n got %+v\nwant %+v", got, want)
	}
}

// checkResponse replays a response with and without KeepText, because only the
// second may skip parsing.
func checkResponse(t *testing.T, response string, want outcome) {
	t.Helper()
	checkOutcome(t, replay(t, Request{KeepText: true}, response), want)
	want.Text = ""
	checkOutcome(t, replay(t, Request{}, response), want)
	if t.Failed() {
		t.Logf("response: %.2000q", response)
	}
}

func checkFailure(t *testing.T, r Result, status Status, words string) {
	t.Helper()
	if r.Status != status || !strings.Contains(r.Error, words) {
		t.Errorf("got %s %q, want %s with %q", r.Status, r.Error, status, words)
	}
}
