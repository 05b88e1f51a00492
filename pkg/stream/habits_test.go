package stream

import (
	"fmt"
	"strings"
	"testing"
)

func TestServerHabits(t *testing.T) {
	running := func(delta, reason string, output int) string {
		return data(fmt.Sprintf(`{"choices":[{"delta":{%s},"finish_reason":%s}],"usage":{"prompt_tokens":9,"completion_tokens":%d}}`, delta, reason, output))
	}
	ollama := func(text string) string {
		return data(`{"choices":[{"delta":{"role":"assistant","content":"` + text + `"},"finish_reason":null}],` +
			`"usage":{"prompt_tokens":0,"completion_tokens":0,"prompt_tokens_details":{"cached_tokens":0}}}`)
	}
	tgi := func(text, reason string) string {
		return data(`{"choices":[{"delta":{"role":"assistant","content":"` + text + `"},"finish_reason":"` + reason + `"}],"usage":null}`)
	}
	role := delta(`"role":"assistant","content":""`)
	for _, tt := range []struct {
		name   string
		events []string
		want   outcome
	}{
		{
			"vLLM finishes on the last token, and may send empty text",
			[]string{
				role, token("a"), token(""), token("b c"),
				data(`{"choices":[{"delta":{"content":"d"},"finish_reason":"length","stop_reason":null}]}`),
				usage(9, 5), done,
			},
			outcome{Status: OK, Chunks: 3, Finish: "length", Prompt: 9, Output: 5, Text: "ab cd"},
		},
		{
			"vLLM with a running count",
			[]string{
				running(`"role":"assistant","content":""`, "null", 0), running(`"content":"a"`, "null", 1),
				running(`"content":""`, "null", 2),
				running(`"content":"b"`, "null", 4), running(`"content":"c"`, `"length"`, 5),
				data(`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":0}}}`), done,
			},
			outcome{Status: OK, Chunks: 3, Finish: "length", Prompt: 9, Output: 5, Cached: "0", ChunkTokens: "[1 3 1]", Text: "abc"},
		},
		{
			"a count on only some chunks is not a running count",
			[]string{token("a"), running(`"content":"b"`, `"stop"`, 2), done},
			outcome{Status: OK, Chunks: 2, Finish: "stop", Prompt: 9, Output: 2, Text: "ab"},
		},
		{
			"vLLM reasoning",
			[]string{role, delta(`"reasoning":"x"`), delta(`"reasoning":"y"`), token("a"), delta(`"reasoning":"z"`), finish("stop"), done},
			outcome{Status: OK, Chunks: 4, Reasoning: 2, Finish: "stop", Text: "a"},
		},
		{
			"vLLM log probabilities that are not finite",
			[]string{data(`{"choices":[{"logprobs":{"a":-Infinity,"b":NaN},"text":"a","finish_reason":"stop"}]}`), done},
			outcome{Status: OK, Chunks: 1, Finish: "stop", Text: "a"},
		},
		{
			"vLLM null token details",
			[]string{
				token("a"),
				data(`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":1,"prompt_tokens_details":null}}`),
				done,
			},
			outcome{Status: OK, Chunks: 1, Prompt: 9, Output: 1, Text: "a"},
		},
		{
			"SGLang reasoning and a finish-only event",
			[]string{
				delta(`"role":"assistant","content":"","reasoning_content":null,"tool_calls":null`),
				delta(`"content":null,"reasoning_content":"x"`), delta(`"content":"a","reasoning_content":null`),
				finish("stop"), usage(9, 2), done,
			},
			outcome{Status: OK, Chunks: 2, Reasoning: 1, Finish: "stop", Prompt: 9, Output: 2, Text: "a"},
		},
		{
			"SGLang error followed by usage",
			[]string{token("a"), data(`{"error":{"object":"error","message":"out of memory","code":500}}`), usage(9, 1), done},
			outcome{Status: StreamError, Error: "out of memory", Chunks: 1, Text: "a"},
		},
		{
			"llama.cpp null content",
			[]string{delta(`"role":"assistant","content":null`), token("a"), finish("length"), done},
			outcome{Status: OK, Chunks: 1, Finish: "length", Text: "a"},
		},
		{
			"llama.cpp error field",
			[]string{token("a"), "error: {\"code\":500,\"message\":\"no slot\"}\n\n", done},
			outcome{Status: StreamError, Error: "no slot", Chunks: 1, Text: "a"},
		},
		{
			"Ollama zero usage until the end",
			[]string{ollama("a"), ollama("b"), finish("stop"), usage(9, 2), done},
			outcome{Status: OK, Chunks: 2, Finish: "stop", Prompt: 9, Output: 2, Text: "ab"},
		},
		{
			"Ollama just stops",
			[]string{ollama("a")},
			outcome{Status: Truncated, Error: endedEarly, Chunks: 1, Text: "a"},
		},
		{
			"TGI role on every token, and no [DONE]",
			[]string{tgi("a", ""), tgi("b", ""), tgi("c", "eos_token")},
			outcome{Status: OK, Chunks: 3, Finish: "eos_token", Text: "abc"},
		},
		{
			"TGI empty finish reason is no finish",
			[]string{tgi("a", "")},
			outcome{Status: Truncated, Error: endedEarly, Chunks: 1, Text: "a"},
		},
		{
			"TGI overload",
			[]string{data(`{"error":"Model is overloaded","error_type":"overloaded"}`), done},
			outcome{Status: StreamError, Error: "Model is overloaded"},
		},
		{
			"LiteLLM usage with choices",
			[]string{
				token("a"), finish("stop"),
				data(`{"choices":[{"index":0,"delta":{}}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`), done,
			},
			outcome{Status: OK, Chunks: 1, Finish: "stop", Prompt: 9, Output: 1, Text: "a"},
		},
		{
			"Azure first event without choices",
			[]string{
				data(`{"choices":[],"object":"","prompt_filter_results":[{"prompt_index":0}]}`), role, token("a"),
				finish("stop"), done,
			},
			outcome{Status: OK, Chunks: 1, Finish: "stop", Text: "a"},
		},
		{
			"tool calls",
			[]string{
				delta(`"tool_calls":[]`), delta(`"tool_calls":[{"function":{"name":"f"}}]`),
				delta(`"function_call":{"arguments":"{"}`), finish("tool_calls"),
			},
			outcome{Status: OK, Chunks: 2, Finish: "tool_calls"},
		},
		{
			"content in typed parts, and a refusal",
			[]string{delta(`"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]`), delta(`"refusal":"no"`), done},
			outcome{Status: OK, Chunks: 2, Text: "abno"},
		},
		{
			"placeholders are no errors",
			[]string{data(`{"error":null,"choices":[{"text":"a","error":{}}]}`), done},
			outcome{Status: OK, Chunks: 1, Text: "a"},
		},
		{
			"text that looks like an ending",
			[]string{token("a"), token("[DONE]"), token(`\"error\":\n`), done},
			outcome{Status: OK, Chunks: 3, Text: "a[DONE]\"error\":\n"},
		},
		{
			"keep-alive events",
			[]string{"event: ping\ndata: {\"type\":\"ping\"}\n\n", "event: ping\ndata: {oops\n\n", "data:\n\n", token("a"), done},
			outcome{Status: OK, Chunks: 1, Text: "a"},
		},
		{
			"comments, CRLF and no space",
			[]string{
				strings.NewReplacer("data: ", "data:", "\n", "\r\n").Replace(strings.Repeat(": keep-alive\n\n", 1000) + token("a") + token("b") + done),
			},
			outcome{Status: OK, Chunks: 2, Text: "ab"},
		},
		{
			"a two-megabyte line",
			[]string{
				data(`{"choices":[{"delta":{"role":"assistant"}}],"prompt_token_ids":[` + strings.Repeat("123456,", 300_000) + `1]}`),
				token("a"), done,
			},
			outcome{Status: OK, Chunks: 1, Text: "a"},
		},
		{
			"a character split between HTTP chunks",
			[]string{`data: {"choices":[{"text":"` + "中"[:1], "中"[1:] + "\"}]}\n", "\n", done},
			outcome{Status: OK, Chunks: 1, Text: "中"},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.want.HTTP = 200
			checkResponse(t, streamOf(tt.events...), tt.want)
		})
	}
}

func TestHTTPFraming(t *testing.T) {
	events := token("a") + done
	for name, response := range map[string]string{
		"content length":        plain("200 OK", "text/event-stream; charset=utf-8", events),
		"wrong content type":    plain("200 OK", "text/plain", events),
		"until close":           "HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n" + events,
		"interim responses":     "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + streamOf(events),
		"extension and trailer": streamHead + fmt.Sprintf("%X;a=b\r\n%s\r\n0\r\nX-Sum: 1\r\n\r\n", len(events), events),
		"cut after [DONE]":      streamHead + chunk(events),
	} {
		t.Run(name, func(t *testing.T) {
			checkResponse(t, response, outcome{Status: OK, HTTP: 200, Chunks: 1, Text: "a"})
		})
	}
}
