package apierror

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestPresent(t *testing.T) {
	for value, want := range map[string]bool{
		``: false, `null`: false, `false`: false, `""`: false, `0`: false, `{}`: false, `{ }`: false, `[]`: false,
		`true`: true, `"x"`: true, `500`: true, `{"code":1}`: true, `["x"]`: true,
	} {
		if got := Present(gjson.Parse(value)); got != want {
			t.Errorf("Present(%s) = %v, want %v", value, got, want)
		}
	}
}

func TestMessage(t *testing.T) {
	deep := strings.Repeat("[", 16<<20)
	for _, tt := range []struct{ body, want string }{
		{`{"message":"outer","error":{"message":"a\nb"}}`, "a\nb"},
		{`{"error":"a","error_type":"overloaded"}`, "a"},
		{`{"object":"error","message":"a"}`, "a"},
		{`{"detail":"a"}`, "a"},
		{`{"choices":[{"error":{"message":"a"}}]}`, "a"},
		{`{"detail":[{"loc":["ignore_eos"]}]}`, `{"detail":[{"loc":["ignore_eos"]}]}`},
		{`{"error":{"message":["a","b"]}}`, "a; b"},
		{`{"message":["a"],"error":"Bad Request","statusCode":400}`, "a"},
		{`{"error":[{"message":"a"},{"type":"text","text":"b"}]}`, "a; b"},
		{`{"detail":[{"loc":["body","messages",0],"msg":"a"}]}`, "body.messages.0: a"},
		{`[{"error":{"code":400,"message":"a"}}]`, "a"},
		{`{"message":[]}`, `{"message":[]}`},
		{`{"message":["a",{"code":1}]}`, `{"message":["a",{"code":1}]}`},
		{`{"error":{"code":500}}`, `{"error":{"code":500}}`},
		{`{"error":"a","cut`, `{"error":"a","cut`},
		{" Bad Gateway\n", "Bad Gateway"},
		{"", ""},
		{deep, deep},
	} {
		if got := Message(tt.body); got != tt.want {
			t.Errorf("Message(%.80q) = %.80q, want %.80q", tt.body, got, tt.want)
		}
	}
}
