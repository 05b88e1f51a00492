package stream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRequestBody(t *testing.T) {
	for _, tt := range []struct {
		req  Request
		want string
	}{
		{Request{Model: "m", Prompt: Text{"a", "", " b"}, MaxTokens: 7}, `{"model":"m","stream":true,"max_tokens":7,"prompt":"a b"}`},
		{Request{MaxCompletionTokens: 7, Extra: []byte(" { } ")}, `{"model":"","stream":true,"max_completion_tokens":7,"prompt":""}`},
		{Request{Extra: []byte(`{"temperature":0}`)}, `{"model":"","stream":true,"temperature":0,"prompt":""}`},
		{
			Request{Messages: []Message{{JSON: []byte(`{"role":"tool"}`)}, {Role: "user", Content: Text{"\"hi\"\n"}, JSON: []byte{}}}},
			`{"model":"","stream":true,"messages":[{"role":"tool"},{"role":"user","content":"\"hi\"\n"}]}`,
		},
	} {
		parts, err := tt.req.encode(nil)
		if _, got, _ := strings.Cut(string(bytes.Join(parts, nil)), "\r\n\r\n"); err != nil || got != tt.want {
			t.Errorf("%+v:\n got %s, %v\nwant %s", tt.req, got, err, tt.want)
		}
	}
}

func TestAnEncodedRequestKeepsItsBodyAndTakesANewHead(t *testing.T) {
	req := Request{Model: "m", Prompt: Text{strings.Repeat("long ", 100)}, MaxTokens: 7}
	early := req
	early.Encode()
	early.Prompt = Text{"too late"}
	for _, id := range []string{"first", "second"} {
		req.ID, early.ID = id, id
		req.Header = http.Header{"X-Session": {id}}
		early.Header = req.Header
		want, _ := req.encode(nil)
		got, err := early.encode(nil)
		if err != nil || !bytes.Equal(bytes.Join(got, nil), bytes.Join(want, nil)) {
			t.Errorf("got %s and error %v, want %s", got, err, want)
		}
	}
	bad := Request{Extra: []byte("[")}
	bad.Encode()
	if _, err := bad.encode(nil); err == nil {
		t.Error("a bad body was encoded")
	}
}

func TestBadRequestIsNotSent(t *testing.T) {
	s := newServer(t, sendTwoTokens)
	client := newTestClient(t, Options{URL: s.url})
	checkFailure(t, client.Send(t.Context(), Request{ID: "a\r\nb"}), ClientError, "request ID")
	for _, extra := range []string{"[]", "{", "null", `{"a":1}}`} {
		checkFailure(t, client.Send(t.Context(), Request{Extra: []byte(extra)}), ClientError, "not a JSON object")
	}
	checkCounts(t, s, 0, 0)
}

func TestRequestHeaders(t *testing.T) {
	seen := make(chan *http.Request, 1)
	s := newServer(t, func(c call) {
		seen <- c.request
		c.send(twoTokens)
	})
	client := newTestClient(t, Options{
		URL:    strings.Replace(s.url, "//", "//u:p@", 1) + "?api-version=1",
		Header: http.Header{"x-tenant": {"a", "b"}, "Host": {"virtual.test"}, "Content-Length": {"1"}, "X-Request-Id": {"fixed"}},
	})
	checkOutcome(t, client.Send(t.Context(), Request{ID: "r-1"}), twoTokensOutcome)
	got := <-seen
	want := http.Header{
		"Accept": {"text/event-stream"}, "Accept-Encoding": {"identity"}, "Authorization": {"Basic dTpw"},
		"Content-Length": {"38"}, "Content-Type": {"application/json"}, "User-Agent": {"loadgen"},
		"X-Request-Id": {"r-1"}, "X-Tenant": {"a", "b"},
	}
	if !reflect.DeepEqual(got.Header, want) {
		t.Errorf("headers:\n got %v\nwant %v", got.Header, want)
	}
	const wantLine = "POST virtual.test/v1/chat/completions?api-version=1 HTTP/1.1"
	if line := got.Method + " " + got.Host + got.RequestURI + " " + got.Proto; line != wantLine {
		t.Errorf("got %q, want %q", line, wantLine)
	}
}

func TestRequestRoundTrip(t *testing.T) {
	part := rapid.Custom(func(t *rapid.T) string {
		padding := strings.Repeat("x", rapid.IntRange(0, 2*copyBelow).Draw(t, "padding"))
		return rapid.String().Draw(t, "start") + padding + rapid.StringMatching(`["\\\x00-\x21\x7f]?x{0,9}`).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		type turn struct{ Role, Content string }
		type body struct {
			Model    string
			Messages []turn
		}
		req := Request{Model: part.Draw(t, "model")}
		want := body{Model: req.Model}
		for _, text := range rapid.SliceOfN(rapid.SliceOfN(part, 0, 5), 1, 4).Draw(t, "messages") {
			req.Messages = append(req.Messages, Message{Role: "user", Content: text})
			want.Messages = append(want.Messages, turn{"user", strings.Join(text, "")})
		}
		parts, err := req.encode([]byte("POST / HTTP/1.1\r\nHost: h\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		wire := bufio.NewReader(&parts)
		received, err := http.ReadRequest(wire)
		if err != nil {
			t.Fatal(err)
		}
		content, err := io.ReadAll(received.Body)
		if rest, _ := io.ReadAll(wire); err != nil || len(rest) > 0 {
			t.Fatalf("Content-Length %d gave %v and left %q", received.ContentLength, err, rest)
		}
		var got body
		if err := json.Unmarshal(content, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s:\n got %q, %v\nwant %q", content, got, err, want)
		}
	})
}

func TestNeedsEscapeSeesEveryByteEverywhere(t *testing.T) {
	for c := range 256 {
		for at := range 19 {
			s := bytes.Repeat([]byte(" "), 19)
			s[at] = byte(c)
			if got, want := needsEscape(string(s)), c < ' ' || c == '"' || c == '\\' || c > 127; got != want {
				t.Errorf("needsEscape(%q) = %v, want %v", s, got, want)
			}
		}
	}
}
