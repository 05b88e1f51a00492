package stream

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	endedEarly = "the stream ended with no finish reason and no [DONE]"
	broke      = "the connection broke before the stream finished: "
)

func TestFailuresInsideA200(t *testing.T) {
	a := token("a")
	for _, tt := range []struct {
		name, response string
		status         Status
		err, finish    string
	}{
		{
			"error object",
			streamOf(a, ": ping\n\n"+data(`{"error":{"message":"engine died","code":500}}`)+done), StreamError,
			"engine died", "",
		},
		{"error string", streamOf(a, data(`{"error":"engine died"}`), done), StreamError, "engine died", ""},
		{"flat error", streamOf(a, data(`{"object":"error","message":"engine died"}`), done), StreamError, "engine died", ""},
		{"error in a choice", streamOf(a, data(`{"choices":[{"error":{"message":"engine died"}}]}`), done), StreamError, "engine died", ""},
		{"error event", streamOf(a, "event: error\ndata: engine died\n\n", done), StreamError, "engine died", ""},
		{
			"error event without text", streamOf(a, "event: error\ndata:\n\n", done), StreamError,
			"the server sent an error event with no text", "",
		},
		{"bare error line", streamOf(a, `{"error":"engine died"}`+"\n\n"), StreamError, "engine died", ""},
		{"unterminated error", streamOf(a, `data: {"error":"engine died"}`), StreamError, "engine died", ""},
		{"error after the finish", streamOf(a, finish("stop"), data(`{"error":"late"}`)), StreamError, "late", "stop"},
		{"abort", streamOf(a, finish("abort"), done), StreamError, `the server ended the request with finish_reason "abort"`, "abort"},
		{"broken JSON", streamOf(a, data(`{"choices":[`), done), StreamError, `an event is not valid JSON: {"choices":[`, ""},
		{"no finish", streamOf(a), Truncated, endedEarly, ""},
		{"last words", streamOf(a, data("upstream gone")), Truncated, endedEarly + "; its last words: upstream gone", ""},
		{"unterminated event", streamOf(a, strings.TrimSuffix(finish("stop"), "\n")), Truncated, endedEarly, ""},
		{"cut event with a null error", streamOf(a, `data: {"error":null,"choi`), Truncated, endedEarly, ""},
		{"cut inside an event", streamHead + chunk(a) + chunk(a)[:30], Truncated, broke + "unexpected EOF", ""},
		{"cut between chunks", streamHead + chunk(a), Truncated, broke + "unexpected EOF", ""},
		{"broken framing", streamHead + chunk(a) + "zz\r\n", Truncated, broke + errChunking.Error(), ""},
		{"endless framing line", streamHead + chunk(a) + strings.Repeat("0", 5000), Truncated, broke + errChunking.Error(), ""},
		{"cut after the finish is no failure", streamHead + chunk(a+finish("stop")), OK, "", "stop"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			checkResponse(t, tt.response, outcome{Status: tt.status, Error: tt.err, Finish: tt.finish, HTTP: 200, Chunks: 1, Text: "a"})
		})
	}
}

func TestFailuresWithoutOutput(t *testing.T) {
	const empty = "the stream finished without any output"
	for _, tt := range []struct {
		name, response string
		want           outcome
	}{
		{"only a role", streamOf(delta(`"role":"assistant"`), done), outcome{Status: Empty, HTTP: 200, Error: empty}},
		{
			"a token without text", streamOf(token(""), finish("length"), usage(9, 1), done),
			outcome{Status: Empty, HTTP: 200, Error: empty, Finish: "length", Prompt: 9, Output: 1},
		},
		{"no body", streamOf(), outcome{Status: Truncated, HTTP: 200, Error: endedEarly}},
		{"no response", "", outcome{Status: Truncated, Error: broke + "EOF"}},
		{"not HTTP", "hello\r\n", outcome{Status: Truncated, Error: broke + `malformed HTTP response "hello"`}},
		{
			"429", plain("429 Too Many Requests", "application/json", `{"error":{"message":"slow down"}}`),
			outcome{Status: HTTPError, HTTP: 429, Error: "HTTP 429 Too Many Requests: slow down"},
		},
		{
			"TensorRT-LLM refuses a field",
			plain("400 Bad Request", "application/json", `{"object":"error","message":"extra_forbidden: ignore_eos"}`),
			outcome{Status: HTTPError, HTTP: 400, Error: "HTTP 400 Bad Request: extra_forbidden: ignore_eos"},
		},
		{
			"gateway page", plain("502 Bad Gateway", "text/html", "<h1>down</h1>\n"),
			outcome{Status: HTTPError, HTTP: 502, Error: "HTTP 502 Bad Gateway: <h1>down</h1>"},
		},
		{
			"redirect", "HTTP/1.1 307 Temporary Redirect\r\nLocation: /v2\r\nContent-Length: 0\r\n\r\n",
			outcome{Status: HTTPError, HTTP: 307, Error: "HTTP 307 Temporary Redirect to /v2"},
		},
		{
			"JSON for a stream", plain("200 OK", "application/json", `{"error":"no streams"}`),
			outcome{Status: StreamError, HTTP: 200, Error: "the reply is not an event stream: no streams"},
		},
		{
			"compressed", "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 1\r\n\r\nx",
			outcome{
				Status: StreamError, HTTP: 200,
				Error: "the server compressed the stream (gzip), which holds tokens back; turn that off",
			},
		},
	} {
		t.Run(tt.name, func(t *testing.T) { checkResponse(t, tt.response, tt.want) })
	}
}

func TestErrorTextIsCapped(t *testing.T) {
	got := replay(t, Request{}, plain("500 Oops", "text/plain", strings.Repeat("中", 10_000))).Error
	if want := "HTTP 500 Oops: " + strings.Repeat("中", 1360) + "?"; got != want {
		t.Errorf("got %d bytes ending in %q, want %d", len(got), got[max(len(got)-9, 0):], len(want))
	}
}

func TestDeepNestingFailsOnlyTheRequest(t *testing.T) {
	for name, event := range map[string]string{
		"arrays": `{"a":` + strings.Repeat("[", 16<<20),
		"deltas": `{"choices":[` + strings.Repeat(`{"delta":`, 200_000) + "1" + strings.Repeat("}", 200_000) + "]}",
	} {
		t.Run(name, func(t *testing.T) {
			r := newReply(&Request{})
			r.add(messageEvent, []byte(event), stamp{})
			checkFailure(t, r.result(), StreamError, "not valid JSON")
		})
	}
}

func TestStreamsWithoutEnd(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name, start, again string
		opts               Options
		want               outcome
	}{
		{
			"one event", "data: ", strings.Repeat("x", 1<<20), Options{},
			outcome{Status: ClientError, Error: "an event is larger than the 64 MiB limit"},
		},
		{
			"tokens", ":\n", strings.Repeat(data(`{"choices":[{"text":"a"}]}`), 1000), Options{},
			outcome{Status: ClientError, Error: "the stream has not ended after 262144 chunks, the limit", Chunks: 262145},
		},
		{
			"comments", ":\n", ": ping\n\n", Options{Timeout: time.Second},
			outcome{Status: Timeout, Error: "the request did not finish within 1s"},
		},
		{
			"keep-alives after a token", token("a"), ": ping\n\nevent: ping\ndata: {}\n\n", Options{IdleTimeout: 50 * time.Millisecond},
			outcome{Status: Timeout, Error: "the stream was silent for 50ms", Chunks: 1},
		},
		{"after [DONE]", token("a") + done, ": ping\n\n", Options{}, outcome{Status: OK, Chunks: 1}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			tt.opts.URL = newServer(t, func(c call) {
				c.send(streamHead + chunk(tt.start))
				for again := chunk(tt.again); ; time.Sleep(time.Millisecond) {
					if _, err := io.WriteString(c, again); err != nil {
						return
					}
				}
			}).url
			tt.want.HTTP = 200
			checkOutcome(t, newTestClient(t, tt.opts).Send(t.Context(), Request{}), tt.want)
		})
	}
}

func TestSilence(t *testing.T) {
	const limit = 100 * time.Millisecond
	for _, tt := range []struct {
		name, sent string
		opts       Options
		want       outcome
	}{
		{"no response", "", Options{Timeout: limit}, outcome{Status: Timeout, Error: "the request did not finish within 100ms"}},
		{
			"after a token", streamHead + chunk(token("a")), Options{Timeout: time.Minute, IdleTimeout: limit},
			outcome{Status: Timeout, Error: "the stream was silent for 100ms", HTTP: 200, Chunks: 1},
		},
		{
			"after the finish", streamHead + chunk(token("a")+finish("stop")), Options{IdleTimeout: limit},
			outcome{Status: OK, HTTP: 200, Chunks: 1, Finish: "stop"},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.opts.URL = newServer(t, func(c call) { c.send(tt.sent) }).url
			client := newTestClient(t, tt.opts)
			if err := client.Connect(t.Context(), 1); err != nil {
				t.Fatal(err)
			}
			began := time.Now()
			checkOutcome(t, client.Send(t.Context(), Request{}), tt.want)
			if took := time.Since(began); took < limit {
				t.Errorf("gave up after %v, want at least %v", took, limit)
			}
		})
	}
}

func TestIdleTimeoutSparesPrefillAndSteadyStreams(t *testing.T) {
	t.Parallel()
	const idle, tokens = time.Second, 25
	s := newServer(t, func(c call) {
		c.send(streamHead + chunk(delta(`"role":"assistant"`)))
		time.Sleep(idle * 11 / 10)
		for range tokens {
			c.send(chunk(token("a")))
			time.Sleep(idle / 20)
		}
		c.send(chunk(done) + lastChunk)
	})
	result := newTestClient(t, Options{URL: s.url, IdleTimeout: idle}).Send(t.Context(), Request{})
	checkOutcome(t, result, outcome{Status: OK, HTTP: 200, Chunks: tokens})
}

func TestCancelKeepsTheChunksSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := newServer(t, func(c call) {
		c.send(streamHead + chunk(token("a")+data("noise")))
		// More than the socket buffers hold, so the client has read the token.
		_ = c.Conn.(*net.TCPConn).SetWriteBuffer(64 << 10)
		c.send(chunk(strings.Repeat(":"+strings.Repeat("x", 1022)+"\n", 16<<10)))
		cancel()
	})
	checkOutcome(t, newTestClient(t, Options{URL: s.url}).Send(ctx, Request{}), outcome{Status: Cancelled, HTTP: 200, Chunks: 1})
}

func TestCancelBeforeSending(t *testing.T) {
	s := newServer(t, sendTwoTokens)
	client := newTestClient(t, Options{URL: s.url})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	checkOutcome(t, client.Send(ctx, Request{Ready: cancel}), outcome{Status: Cancelled})
	checkOutcome(t, client.Send(ctx, Request{}), outcome{Status: Cancelled})
	checkOutcome(t, client.Send(t.Context(), Request{}), twoTokensOutcome)
	checkCounts(t, s, 1, 1)
}

func TestConnectionRefused(t *testing.T) {
	// The port of a connection's own end is ours, and nothing listens on it.
	held, err := new(net.Dialer).DialContext(t.Context(), "tcp", listen(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) }))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = held.Close() }()
	client := newTestClient(t, Options{URL: "http://" + held.LocalAddr().String()})
	checkFailure(t, client.Send(t.Context(), Request{}), ConnectError, "connection refused")
	if err := client.Connect(t.Context(), 2); err == nil {
		t.Error("Connect gave no error")
	}
}

func TestRefusalBeforeTheBodyIsRead(t *testing.T) {
	address := listen(t, func(c net.Conn) {
		_, _ = c.Read(make([]byte, 1))
		_, _ = io.WriteString(c, plain("413 Too Large", "text/plain", "too long"))
	})
	result := newTestClient(t, Options{URL: "http://" + address}).Send(t.Context(), Request{Prompt: Text{strings.Repeat("x", 16<<20)}})
	checkOutcome(t, result, outcome{Status: HTTPError, HTTP: http.StatusRequestEntityTooLarge, Error: "HTTP 413 Too Large: too long"})
}
