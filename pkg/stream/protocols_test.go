package stream

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A madeReply is what a model did, apart from any protocol. An empty piece is a token without text.
type madeReply struct {
	Thoughts, Texts []string
	// Calls holds the pieces of each call's arguments.
	Calls [][]string
	// Cached is negative if the server does not report it.
	Prompt, Cached, Output, Reasoning int
	Finish                            string
	// Breaks is set if an error takes the place of the finish.
	Breaks bool
}

func drawReply(t *rapid.T) (r madeReply) {
	pieces := func(name string, least int) []string {
		return rapid.SliceOfN(rapid.StringN(least, 6, -1), least, 5).Draw(t, name)
	}
	r.Thoughts = pieces("thoughts", 0)
	r.Texts = pieces("texts", 0)
	for range rapid.IntRange(0, 2).Draw(t, "calls") {
		r.Calls = append(r.Calls, pieces("arguments", 1))
	}
	r.Prompt = rapid.IntRange(1, 5000).Draw(t, "prompt")
	r.Cached = rapid.IntRange(-1, r.Prompt).Draw(t, "cached")
	r.Output = rapid.IntRange(1, 99).Draw(t, "output")
	r.Reasoning = rapid.IntRange(0, r.Output).Draw(t, "reasoning")
	r.Finish = rapid.SampledFrom([]string{"stop", "length", "content_filter"}).Draw(t, "finish")
	if r.Finish == "stop" && len(r.Calls) > 0 {
		r.Finish = "tool_calls"
	}
	r.Breaks = rapid.IntRange(0, 4).Draw(t, "breaks") == 0
	return r
}

func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

// ifCached returns the members for the cached tokens, or none.
func (r madeReply) ifCached(format string, args ...any) string {
	if r.Cached < 0 {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// The three forms return what is sent at each moment: the opening, every piece, and the end.

func (r madeReply) asChat() []string {
	moments := []string{delta(`"role":"assistant","content":""`)}
	for _, piece := range r.Thoughts {
		moments = append(moments, delta(`"reasoning":`+quote(piece)))
	}
	for _, piece := range r.Texts {
		moments = append(moments, delta(`"content":`+quote(piece)))
	}
	for i, call := range r.Calls {
		id, name := fmt.Sprintf(`"id":"c%d",`, i), `"name":"f",`
		for _, piece := range call {
			moments = append(moments, delta(fmt.Sprintf(
				`"tool_calls":[{"index":%d,%s"function":{%s"arguments":%s}}]`, i, id, name, quote(piece))))
			id, name = "", ""
		}
	}
	if r.Breaks {
		return append(moments, data(`{"error":{"message":"boom"}}`))
	}
	return append(moments, finish(r.Finish)+data(fmt.Sprintf(
		`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,%s`+
			`"completion_tokens_details":{"reasoning_tokens":%d}}}`, r.Prompt, r.Output,
		r.ifCached(`"prompt_tokens_details":{"cached_tokens":%d},`, r.Cached), r.Reasoning))+done)
}

func (r madeReply) asResponses() []string {
	moments := []string{response("created", `"status":"in_progress","error":null,"usage":null`)}
	closing := ""
	addItem := func(item, kind string, pieces []string) {
		about := fmt.Sprintf(`"output_index":%d,`, len(moments))
		opening := typed("response.output_item.added", about+`"item":`+item)
		for _, piece := range pieces {
			members := fmt.Sprintf(`%s"sequence_number":%d,"delta":%s`, about, 3*len(moments), quote(piece))
			moments = append(moments, closing+opening+typed("response."+kind+".delta", members))
			closing, opening = "", ""
		}
		if len(pieces) > 0 {
			closing = typed("response."+kind+".done", about+`"text":"all of it","arguments":"{}"`) +
				typed("response.output_item.done", about+`"item":`+item)
		}
	}
	addItem(`{"type":"reasoning","summary":[]}`, "reasoning_text", r.Thoughts)
	addItem(`{"type":"message","content":[]}`, "output_text", r.Texts)
	for i, call := range r.Calls {
		item := fmt.Sprintf(`{"type":"function_call","id":"fc","call_id":"c%d","name":"f","arguments":""}`, i)
		addItem(item, "function_call_arguments", call)
	}
	if r.Breaks {
		return append(moments, response("failed", `"error":{"message":"boom"}`))
	}
	usage := fmt.Sprintf(`"usage":{"input_tokens":%d,"output_tokens":%d,%s`+
		`"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`, r.Prompt, r.Output,
		r.ifCached(`"input_tokens_details":{"cached_tokens":%d},`, r.Cached), r.Reasoning, r.Prompt+r.Output)
	reasons := map[string]string{"length": "max_output_tokens", "content_filter": "content_filter"}
	if reason := reasons[r.Finish]; reason != "" {
		return append(moments, closing+response("incomplete", usage+`,"incomplete_details":{"reason":"`+reason+`"}`))
	}
	return append(moments, closing+response("completed", usage))
}

func (r madeReply) asMessages() []string {
	moments := []string{messageStart(`"input_tokens":0,"output_tokens":1`)}
	closing := ""
	addBlock := func(block, kind, field string, pieces []string) {
		about := fmt.Sprintf(`"index":%d`, len(moments))
		opening := typed("content_block_start", about+`,"content_block":`+block) + typed("ping", "")
		for _, piece := range pieces {
			members := fmt.Sprintf(`%s,"delta":{"type":%q,%q:%s}`, about, kind, field, quote(piece))
			moments = append(moments, closing+opening+typed("content_block_delta", members))
			closing, opening = "", ""
		}
		if len(pieces) > 0 {
			closing = typed("content_block_stop", about)
		}
	}
	addBlock(`{"type":"thinking","thinking":""}`, "thinking_delta", "thinking", r.Thoughts)
	addBlock(`{"type":"text","text":""}`, "text_delta", "text", r.Texts)
	for i, call := range r.Calls {
		block := fmt.Sprintf(`{"type":"tool_use","id":"c%d","name":"f","input":{}}`, i)
		addBlock(block, "input_json_delta", "partial_json", call)
	}
	if r.Breaks {
		return append(moments, typed("error", `"error":{"type":"api_error","message":"boom"}`))
	}
	uncached := r.Prompt - max(r.Cached, 0)
	usage := fmt.Sprintf(`"input_tokens":%d,"cache_creation_input_tokens":%d,%s"output_tokens":%d,`+
		`"output_tokens_details":{"thinking_tokens":%d}`, uncached-uncached/2, uncached/2,
		r.ifCached(`"cache_read_input_tokens":%d,`, r.Cached), r.Output, r.Reasoning)
	reasons := map[string]string{
		"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal", "tool_calls": "tool_use",
	}
	return append(moments, closing+messageDelta(quote(reasons[r.Finish]), usage)+messageStop)
}

var eventLine = regexp.MustCompile(`(?m)^event: .*\n`)

// received returns the result of moments that each arrive in two reads, cut at any byte.
func received(t *rapid.T, req Request, moments []string) Result {
	isUnnamed := rapid.Bool().Draw(t, "unnamed")
	if rapid.Bool().Draw(t, "done") {
		moments = append(slices.Clip(moments), done)
	}
	r, p := newReply(&req), sseParser{}
	for i, moment := range moments {
		if isUnnamed {
			moment = eventLine.ReplaceAllString(moment, "")
		}
		when := stamp{at: time.Duration(i + 1), read: i}
		cut := rapid.IntRange(0, len(moment)).Draw(t, "cut")
		fold(&r, &p, []byte(moment[:cut]), when)
		fold(&r, &p, []byte(moment[cut:]), when)
	}
	r.settle(Truncated, "")
	return r.result()
}

func TestEveryProtocolGivesTheSameResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		made := drawReply(t)
		req := Request{
			MaxTokens:   100,
			KeepText:    rapid.Bool().Draw(t, "keepText"),
			KeepOpening: rapid.IntRange(0, 2).Draw(t, "keepOpening"),
		}
		want := received(t, req, made.asChat())
		for _, req.Protocol = range []Protocol{ResponsesProtocol, MessagesProtocol} {
			moments := made.asResponses()
			if req.Protocol == MessagesProtocol {
				moments = made.asMessages()
			}
			if got := received(t, req, moments); !reflect.DeepEqual(got, want) {
				t.Fatalf("protocol %d:\n got %+v\nwant %+v", req.Protocol, got, want)
			}
		}
	})
}
