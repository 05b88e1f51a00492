package stream

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

// checkBody compares one member of a request's body, or all of it for "", with JSON that has single quotes.
func checkBody(t *testing.T, req Request, member, want string) {
	t.Helper()
	parts, err := req.encode(nil)
	if err != nil {
		t.Fatal(err)
	}
	_, body, _ := bytes.Cut(bytes.Join(parts, nil), []byte("\r\n\r\n"))
	var got, wanted any
	if err := json.Unmarshal(body, &got); err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	if member != "" {
		got = got.(map[string]any)[member]
	}
	if err := json.Unmarshal(doubled(want), &wanted); err != nil || !reflect.DeepEqual(got, wanted) {
		t.Errorf("got %s\nwant %s (%v)", body, doubled(want), err)
	}
}

func doubled(text string) []byte { return []byte(strings.ReplaceAll(text, "'", `"`)) }

var conversation = []Message{
	{Role: "system", Content: Text{"be ", "brief"}},
	{JSON: doubled(`{'role':'user','content':[{'type':'text','text':'look','cache_control':{'type':'ephemeral'}},
		{'type':'image_url','image_url':{'url':'data:image/png;base64,AAAA'}}]}`)},
	{JSON: doubled(`{'role':'assistant','content':'','reasoning_content':'hm','tool_calls':[
		{'id':'a','function':{'name':'f','arguments':'{\'x\':1}'}},
		{'id':'b','function':{'name':'g','arguments':'7'}}]}`)},
	{JSON: doubled(`{'role':'tool','tool_call_id':'a','content':'one'}`)},
	{JSON: doubled(`{'role':'tool','tool_call_id':'b','content':'two'}`)},
	{Role: "assistant", Content: Text{"so"}},
	{Role: "user", Content: Text{"and\n"}},
}

func TestResponsesBody(t *testing.T) {
	req := Request{Protocol: ResponsesProtocol, Model: "m", MaxCompletionTokens: 7, Extra: doubled(`{'store':false}`)}
	req.Prompt = Text{"hi"}
	checkBody(t, req, "",
		`{'model':'m','stream':true,'max_output_tokens':7,'store':false,'input':[{'role':'user','content':'hi'}]}`)
	req.Messages = conversation
	checkBody(t, req, "input", `[{'role':'system','content':'be brief'},
		{'role':'user','content':[{'type':'input_text','text':'look'},
			{'type':'input_image','detail':'auto','image_url':'data:image/png;base64,AAAA'}]},
		{'type':'reasoning','id':'rs_2','summary':[],'content':[{'type':'reasoning_text','text':'hm'}]},
		{'type':'function_call','call_id':'a','name':'f','arguments':'{\'x\':1}'},
		{'type':'function_call','call_id':'b','name':'g','arguments':'7'},
		{'type':'function_call_output','call_id':'a','output':'one'},
		{'type':'function_call_output','call_id':'b','output':'two'},
		{'type':'message','role':'assistant','content':'so'},{'role':'user','content':'and\n'}]`)
}

func TestMessagesBody(t *testing.T) {
	req := Request{Protocol: MessagesProtocol, Model: "m", MaxTokens: 7, Messages: conversation}
	checkBody(t, req, "", `{'model':'m','stream':true,'max_tokens':7,'system':'be brief','messages':[
		{'role':'user','content':[{'type':'text','text':'look','cache_control':{'type':'ephemeral'}},
			{'type':'image','source':{'type':'base64','media_type':'image/png','data':'AAAA'}}]},
		{'role':'assistant','content':[{'type':'thinking','thinking':'hm','signature':''},
			{'type':'tool_use','id':'a','name':'f','input':{'x':1}},
			{'type':'tool_use','id':'b','name':'g','input':{'arguments':'7'}}]},
		{'role':'user','content':[{'type':'tool_result','tool_use_id':'a','content':'one'},
			{'type':'tool_result','tool_use_id':'b','content':'two'}]},
		{'role':'assistant','content':'so'},{'role':'user','content':'and\n'}]}`)
	req.Messages = slices.Concat([]Message{{Role: "developer", Content: Text{"first"}}}, conversation)
	checkBody(t, req, "system", `[{'type':'text','text':'first'},{'type':'text','text':'be brief'}]`)
}

func TestPartWithNoFormIsRefused(t *testing.T) {
	audio := []Message{{JSON: doubled(`{'role':'user','content':[{'type':'input_audio'}]}`)}}
	for _, p := range []Protocol{ResponsesProtocol, MessagesProtocol} {
		checkFailure(t, replay(t, Request{Protocol: p, Messages: audio}, ""), ClientError, `"input_audio"`)
	}
}

func TestLongPromptsAreNotCopied(t *testing.T) {
	long := strings.Repeat("word ", 1000)
	result := doubled(`{'role':'tool','content':'` + long + `'}`)
	for _, p := range []Protocol{ResponsesProtocol, MessagesProtocol} {
		req := Request{Protocol: p, Messages: []Message{{Role: "user", Content: Text{long}}, {JSON: result}}}
		parts, _ := req.encode(nil)
		for _, start := range []*byte{unsafe.StringData(long), &result[len(`{'role':'tool','content':`)]} {
			if !slices.ContainsFunc(parts, func(part []byte) bool { return unsafe.SliceData(part) == start }) {
				t.Errorf("protocol %d copied a long text", p)
			}
		}
	}
}

// answered returns the request that sends a reply back.
func answered(p Protocol, events ...string) (Result, Request) {
	result := folded(Request{Protocol: p, KeepText: true}, string(doubled(strings.Join(events, ""))))
	reply := Message{Role: "assistant", Content: Text{result.Text}, JSON: result.Message}
	return result, Request{Protocol: p, Messages: []Message{reply}}
}

func TestSignedThinkingGoesBackAsItCame(t *testing.T) {
	start := func(block string) string { return typed("content_block_start", `'index':0,'content_block':`+block) }
	stop := typed("content_block_stop", `'index':0`)
	result, req := answered(MessagesProtocol,
		start(`{'type':'thinking','thinking':''}`), blockDelta(`'type':'thinking_delta','thinking':'hm'`),
		blockDelta(`'type':'signature_delta','signature':'S'`), stop,
		start(`{'type':'redacted_thinking','data':'D'}`), stop,
		start(`{'type':'server_tool_use','id':'s','name':'web_search'}`),
		blockDelta(`'type':'input_json_delta','partial_json':'{}'`), stop,
		start(`{'type':'text','text':'so'}`), stop,
		start(`{'type':'tool_use','id':'a','name':'f','input':{}}`), stop)
	if len(result.Chunks) != 4 || result.ReasoningChunks != 1 {
		t.Errorf("got %d chunks with %d of reasoning, want 4 with 1", len(result.Chunks), result.ReasoningChunks)
	}
	checkBody(t, req, "messages", `[{'role':'assistant','content':[{'type':'thinking','thinking':'hm','signature':'S'},
		{'type':'redacted_thinking','data':'D'},{'type':'text','text':'so'},
		{'type':'tool_use','id':'a','name':'f','input':{}}]}]`)
}

func TestSummaryIsTimedButIsNoReasoning(t *testing.T) {
	summary := typed("response.reasoning_summary_text.delta", `'delta':'in short'`)
	result, req := answered(ResponsesProtocol, summary, typed("response.refusal.delta", `'delta':'no'`))
	if len(result.Chunks) != 2 || result.ReasoningChunks != 1 {
		t.Errorf("got %d chunks with %d of reasoning, want 2 with 1", len(result.Chunks), result.ReasoningChunks)
	}
	checkBody(t, req, "input", `[{'type':'message','role':'assistant','content':'no'}]`)

	const call = `'item':{'type':'function_call','call_id':'a','name':'f','arguments':'[1]'}`
	_, req = answered(ResponsesProtocol, summary,
		typed("response.output_item.done", `'item':{'type':'reasoning','id':'r','summary':[],'encrypted_content':'E'}`),
		typed("response.output_item.added", call), typed("response.output_item.done", call))
	checkBody(t, req, "input", `[{'type':'reasoning','summary':[],'encrypted_content':'E'},
		{'type':'function_call','call_id':'a','name':'f','arguments':'[1]'}]`)
}
