package workload

import (
	"encoding/json"
	"strings"
	"testing"

	"loadgen/pkg/stream"
)

func TestHistoryHasTheWholeReplyAndAResultForEachCall(t *testing.T) {
	const twoCalls = `{"role":"assistant","tool_calls":[{"id":"x"},{"id":"y"}]}`
	result := func(id, text string) string {
		return `{"role":"tool","content":"` + text + `","tool_call_id":"` + id + `"}`
	}
	for _, tt := range []struct {
		name, message string
		results       []stream.Text
		want          []string
	}{
		{"text", "", nil, []string{"assistant: hi"}},
		{"reasoning", `{"reasoning":"hm"}`, nil, []string{`{"reasoning":"hm"}`}},
		{
			"fewer results than calls", twoCalls, []stream.Text{{"a"}},
			[]string{twoCalls, result("x", "a"), result("y", "done")},
		},
		{
			"more results than calls", twoCalls, []stream.Text{{"a"}, {"b"}, {"c"}},
			[]string{twoCalls, result("x", "a"), result("y", `b\nc`)},
		},
		{"results and no call", "", []stream.Text{{"a"}}, []string{"assistant: hi", "user: a"}},
	} {
		job := Prompts{}.Script(Step{}, userTurn(stream.Text{"go"}, 1), Turn{ToolResults: tt.results})
		job("").OnReply(stream.Result{Message: json.RawMessage(tt.message)})
		var got []string
		for _, m := range job("hi").Request.Messages[1:] {
			if len(m.JSON) > 0 {
				got = append(got, string(m.JSON))
			} else {
				got = append(got, m.Role+": "+strings.Join(m.Content, ""))
			}
		}
		if strings.Join(got, " ") != strings.Join(tt.want, " ") {
			t.Errorf("%s:\n got %s\nwant %s", tt.name, got, tt.want)
		}
	}
}

func TestAGivenPromptHasALeastLength(t *testing.T) {
	image := `{"content":[{"type":"text","text":"what is this"},{"type":"image_url","image_url":{"url":"a b c"}}]}`
	text := stream.Text{"one  two\n", "你好世界你好"}
	first := Turn{Messages: []stream.Message{{Content: text}, {JSON: []byte(image)}}}
	job := Prompts{}.Script(Step{}, first, userTurn(stream.Text{"and this"}, 1))
	for _, want := range []int{7, 9} {
		if got := job("a reply").LeastPromptTokens; got != want {
			t.Errorf("got at least %d tokens, want %d", got, want)
		}
	}
}
