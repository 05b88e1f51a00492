package stream

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// typed returns an event under the name of its type.
func typed(kind, members string) string {
	if members != "" {
		members = "," + members
	}
	return "event: " + kind + "\n" + data(`{"type":"`+kind+`"`+members+`}`)
}

func textDelta(text string) string { return typed("response.output_text.delta", `"delta":"`+text+`"`) }

func response(ending, members string) string {
	return typed("response."+ending, `"response":{`+members+`}`)
}

func blockDelta(members string) string {
	return typed("content_block_delta", `"index":0,"delta":{`+members+`}`)
}

func blockText(text string) string { return blockDelta(`"type":"text_delta","text":"` + text + `"`) }

func messageStart(usage string) string {
	return typed("message_start", `"message":{"role":"assistant","content":[],"usage":{`+usage+`}}`)
}

func messageDelta(reason, usage string) string {
	return typed("message_delta", `"delta":{"stop_reason":`+reason+`},"usage":{`+usage+`}`)
}

var messageStop = typed("message_stop", "")

// checkProtocol is checkResponse for a request of four tokens in the given protocol.
func checkProtocol(t *testing.T, p Protocol, response string, want outcome) {
	t.Helper()
	checkOutcome(t, replay(t, Request{Protocol: p, MaxTokens: 4, KeepText: true}, response), want)
	want.Text = ""
	checkOutcome(t, replay(t, Request{Protocol: p, MaxTokens: 4}, response), want)
}

func TestCapturesOfOtherProtocols(t *testing.T) {
	for name, want := range map[string]outcome{
		"vllm/responses":   {Prompt: 232, Cached: "128", Text: "A: ['It"},
		"vllm/messages":    {Prompt: 232, Cached: "128", Text: "To sum up the"},
		"llama/responses":  {Prompt: 941, Cached: "940", Text: "khav"},
		"llama/messages":   {Prompt: 941, Cached: "940", Text: " hms"},
		"ollama/responses": {Prompt: 941, Cached: "0", Text: "rpwj"},
		"ollama/messages":  {Prompt: 941, Text: "nbrp"},
	} {
		t.Run(name, func(t *testing.T) {
			saved, err := os.ReadFile(filepath.Join("testdata", name+".http"))
			if err != nil {
				t.Fatal(err)
			}
			protocol := ResponsesProtocol
			if strings.HasSuffix(name, "messages") {
				protocol = MessagesProtocol
			}
			want.Status = OK
			want.HTTP = 200
			want.Chunks = 4
			want.Output = 4
			want.Finish = "length"
			checkProtocol(t, protocol, onTheWire(string(saved)), want)
		})
	}
}

type ending struct {
	events        string
	status        Status
	finish, cause string
}

// checkEndings sends each ending after one token.
func checkEndings(t *testing.T, p Protocol, token string, endings map[string]ending) {
	for name, tt := range endings {
		t.Run(name, func(t *testing.T) {
			want := outcome{Status: tt.status, Error: tt.cause, Finish: tt.finish, HTTP: 200, Chunks: 1, Text: "a"}
			checkProtocol(t, p, streamOf(token+tt.events), want)
		})
	}
}

func TestResponsesEndings(t *testing.T) {
	const unfinished = "the stream ended with no response.completed"
	incomplete := func(reason string) string {
		return response("incomplete", `"status":"incomplete","incomplete_details":{"reason":"`+reason+`"}`)
	}
	checkEndings(t, ResponsesProtocol, textDelta("a"), map[string]ending{
		"completed":  {response("completed", `"status":"completed","error":null`), OK, "stop", ""},
		"then DONE":  {response("completed", "") + done, OK, "stop", ""},
		"length":     {incomplete("max_output_tokens"), OK, "length", ""},
		"filter":     {incomplete("content_filter"), OK, "content_filter", ""},
		"no reason":  {response("incomplete", ""), OK, "incomplete", ""},
		"cut":        {typed("response.output_text.done", `"text":"a"`), Truncated, "", unfinished},
		"only DONE":  {done, Truncated, "", unfinished},
		"failed":     {response("failed", `"error":{"code":"server_error","message":"boom"}`), StreamError, "", "boom"},
		"error":      {typed("error", `"code":"x","message":"boom"`), StreamError, "", "boom"},
		"bare error": {data(`{"type":"error","error":{"message":"boom"}}`), StreamError, "", "boom"},
		"chat error": {data(`{"error":{"message":"boom"}}`), StreamError, "", "boom"},
		"broken":     {"event: x\n" + data(`{"type"`), StreamError, "", `an event is not valid JSON: {"type"`},
		"failed with no words": {
			response("failed", `"error":null`), StreamError, "failed",
			`the server ended the request with the reason "failed"`,
		},
		"aborted": {
			response("completed", `"status":"cancelled"`), StreamError, "cancelled",
			`the server ended the request with the reason "cancelled"`,
		},
	})
}

func TestMessagesEndings(t *testing.T) {
	const unfinished = "the stream ended with no message_stop"
	const noReason = "the server ended the request early, and gave no stop reason"
	stop := func(reason string) string { return messageDelta(reason, "") + messageStop }
	overloaded := typed("error", `"error":{"type":"overloaded_error","message":"Overloaded"}`)
	checkEndings(t, MessagesProtocol, blockText("a"), map[string]ending{
		"end of turn":    {stop(`"end_turn"`), OK, "stop", ""},
		"length":         {stop(`"max_tokens"`) + done, OK, "length", ""},
		"full context":   {stop(`"model_context_window_exceeded"`), OK, "length", ""},
		"refusal":        {stop(`"refusal"`), OK, "content_filter", ""},
		"only a reason":  {messageDelta(`"stop_sequence"`, ""), OK, "stop", ""},
		"only a stop":    {messageStop, OK, "", ""},
		"cut":            {typed("content_block_stop", `"index":0`), Truncated, "", unfinished},
		"only DONE":      {done, Truncated, "", unfinished},
		"overloaded":     {overloaded, StreamError, "", "Overloaded"},
		"error and stop": {overloaded + stop(`"end_turn"`), StreamError, "", "Overloaded"},
		"aborted":        {stop("null"), StreamError, "", noReason},
	})
}

func TestRepliesThatAreNoStreamOfOutput(t *testing.T) {
	const overloaded = `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`
	for _, p := range []Protocol{ResponsesProtocol, MessagesProtocol} {
		send := func(response string) Result { return replay(t, Request{Protocol: p}, response) }
		checkFailure(t, send(plain("529 Overloaded", "application/json", overloaded)), HTTPError, ": Overloaded")
		checkFailure(t, send(plain("200 OK", "application/json", `{"id":"x"}`)), StreamError, "not an event stream")
		checkFailure(t, send(streamOf(response("completed", ""), messageStop)), Empty, "without any output")
		checkFailure(t, send(twoTokens), Truncated, "the stream ended with no")
	}
	checkFailure(t, replay(t, Request{Protocol: 9}, ""), ClientError, "no protocol 9")
}

func folded(req Request, events string) Result {
	r := newReply(&req)
	fold(&r, &sseParser{}, []byte(events), stamp{})
	r.settle(Truncated, "")
	return r.result()
}

func TestMessagesUsage(t *testing.T) {
	counts := func(plain, read, written int) string {
		return fmt.Sprintf(`"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d`,
			plain, read, written)
	}
	for name, tt := range map[string]struct {
		start, end string
		cached     *int
	}{
		"all at the start":        {counts(10, 60, 30) + `,"output_tokens":1`, `"input_tokens":null`, new(60)},
		"at both ends":            {counts(10, 60, 30), counts(10, 60, 30), new(60)},
		"only input at the end":   {counts(10, 60, 30), `"input_tokens":10`, new(60)},
		"zeros at the end":        {counts(10, 60, 30), counts(0, 0, 0), new(60)},
		"vLLM, with nothing left": {`"input_tokens":100`, counts(0, 64, 36), new(64)},
		"a miss":                  {`"input_tokens":100`, counts(4, 0, 96), new(0)},
		"LiteLLM, hit":            {counts(0, 0, 0), `"input_tokens":40,"cache_read_input_tokens":60`, new(60)},
		"LiteLLM, no count":       {counts(0, 0, 0), `"input_tokens":100`, nil},
		"Ollama's guess":          {`"input_tokens":25`, `"input_tokens":100,"cache_read_input_tokens":null`, nil},
	} {
		end := tt.end + `,"output_tokens":9,"output_tokens_details":{"thinking_tokens":7}`
		got := folded(Request{Protocol: MessagesProtocol}, messageStart(tt.start)+messageDelta(`"end_turn"`, end)).Usage
		want := Usage{PromptTokens: 100, OutputTokens: 9, ReasoningTokens: 7, CachedTokens: tt.cached}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	cut := folded(Request{Protocol: MessagesProtocol}, messageStart(`"input_tokens":5,"output_tokens":1`))
	if cut.Usage.OutputTokens != 0 {
		t.Errorf("the start's placeholder was taken for %d output tokens", cut.Usage.OutputTokens)
	}
}

func TestResponsesLogprobs(t *testing.T) {
	const odds = `"delta":"a","logprobs":[{"token":"a","logprob":-1,"top_logprobs":[{"token":"b","logprob":-2}]}]`
	req := Request{Protocol: ResponsesProtocol, KeepOpening: 4}
	got := folded(req, strings.Repeat(typed("response.output_text.delta", odds), 2)).Opening
	token := Token{Text: "a", Top: []Candidate{{"b", -2}}}
	if want := (Opening{Text: "aa", Tokens: []Token{token, token}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// typedTokens each have a sequence number or padding that changes, if their server sends one.
var typedTokens = map[string]struct {
	protocol Protocol
	format   string
}{
	"responses": {ResponsesProtocol, "event: response.output_text.delta\n" + data(
		`{"content_index":0,"delta":" word","item_id":"msg_ad257edb179371cd","logprobs":[],"output_index":0,`+
			`"sequence_number":%d,"type":"response.output_text.delta"}`)},
	"padded": {ResponsesProtocol, typed("response.output_text.delta",
		`"sequence_number":%d,"item_id":"msg_1","delta":"\n","logprobs":[],"obfuscation":"x%[1]d"`)},
	"messages": {MessagesProtocol, blockText(" word%d")},
}

func TestTypedTokensAllocateNothing(t *testing.T) {
	for name, tt := range typedTokens {
		inputs := [][]byte{fmt.Appendf(nil, tt.format, 9), fmt.Appendf(nil, tt.format, 10)}
		r, p := newReply(&Request{Protocol: tt.protocol, MaxTokens: 2000}), sseParser{}
		fold(&r, &p, inputs[0], stamp{})
		if _, matches := r.typed.shape.match(p.dataOf(inputs[1])); !matches {
			t.Errorf("%s: the next token does not have the shape of the first", name)
		}
		got := testing.AllocsPerRun(1000, func() { fold(&r, &p, inputs[len(r.Chunks)%2], stamp{}) })
		if got != 0 || len(r.Chunks) != 1002 {
			t.Errorf("%s: %v allocations a token over %d chunks, want 0 over 1002", name, got, len(r.Chunks))
		}
	}
}

func (p *sseParser) dataOf(event []byte) []byte {
	p.feed(event)
	p.scan()
	return p.data
}

func BenchmarkTypedToken(b *testing.B) {
	for name, tt := range typedTokens {
		b.Run(name, func(b *testing.B) {
			inputs := [][]byte{fmt.Appendf(nil, tt.format, 9), fmt.Appendf(nil, tt.format, 10)}
			r, p := newReply(&Request{Protocol: tt.protocol, MaxTokens: 1}), sseParser{}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				r.Chunks = r.Chunks[:0]
				fold(&r, &p, inputs[i%2], stamp{})
			}
		})
	}
}

// KeepText turns shapes off, so it shows what parsing every event would give.
func FuzzLooseShapesAgreeWithParsing(f *testing.F) {
	numbered := func(number, text string) string {
		return typed("response.output_text.delta", `"sequence_number":`+number+`,"delta":"`+text+`","obfuscation":""`)
	}
	for _, second := range []string{"b", "", `\n`, `\`, `\"`, `\x`, `","error":"x`, `\u00`, "\x01"} {
		f.Add(numbered("1", "a") + numbered("2", second))
		f.Add(blockText("a") + blockText(second))
	}
	for _, number := range []string{"", "01", "-1", "1e3", `1,"error":"x"`} {
		f.Add(numbered("1", "a") + numbered(number, "b"))
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, p := range []Protocol{ResponsesProtocol, MessagesProtocol} {
			parsed := folded(Request{Protocol: p, KeepText: true}, input)
			parsed.Text = ""
			parsed.Message = nil
			if matched := folded(Request{Protocol: p}, input); !reflect.DeepEqual(parsed, matched) {
				t.Errorf("%q:\n parsed %+v\nmatched %+v", input, parsed, matched)
			}
		}
	})
}
