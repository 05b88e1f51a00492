package dataset

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

// A sample is a file, and what is made of it. Single quotes stand for double ones.
type sample struct {
	name, content string
	options       Options
	want, leftOut string
}

const (
	shareGPT = `[
{'id':'a','conversations':[{'from':'system','value':'Be brief'},{'from':'human','value':'Café?'},
  {'from':' GPT ','value':'Round the corner'},{'from':'human','value':'Thanks'},{'from':'gpt','value':'Welcome!'},
  {'from':'human','value':'Bye'}]},
{'conversations':[{'from':'gpt','value':'Hello'},{'from':'human','value':'a'},{'from':'user','value':'b'}]}
]`
	toolUse = `{'system':'S','tools':'[{\'name\':\'sky\',\'parameters\':{}}]','conversations':[
  {'from':'human','value':'Rain?'},{'from':'function_call','value':'{\'name\':\'sky\',\'arguments\':{}}'},
  {'from':'observation','value':'dry'},{'from':'gpt','value':'No, it is dry.'}]}`
	skyTool = `'tools':[{'function':{'name':'sky','parameters':{}},'type':'function'}]`
	// skyHistory is a call and its result, in the chat route's form.
	skyHistory = `{'role':'assistant','content':'','tool_calls':[{'id':'c1','type':'function',` +
		`'function':{'name':'sky','arguments':'{}'}}]} {'role':'tool','content':'dry','tool_call_id':'c1'}`
	chat = `{'Messages':[{'role':'User','content':'Why?'},{'role':'assistant','content':'So','weight':0},
  {'role':'user','content':'And?'},{'role':'assistant','content':'That is all.'}]}`
	messageRows = `{'conversation_id':'a','turn':1,'role':'user','content':'Rain?','system':'S','tools':[{'name':'sky',
  'parameters':{}}]}
{'conversation_id':'b','turn':1,'role':'user','content':'Hi'}
{'conversation_id':'a','turn':3,'role':'tool','tool_results':[{'tool_call_id':'c1','content':'dry'}],'delay_seconds':1}
{'conversation_id':'a','turn':2,'role':'assistant','tool_calls':[{'id':'c1','function':{'name':'sky'}}]}`
)

var jsonSamples = []sample{
	{name: "ShareGPT", content: shareGPT, want: "system:Be brief user:Café? →4 | user:a\n\nb →128"},
	{
		name: "ShareGPT in turns", content: shareGPT, options: Options{Turns: 2},
		want: "system:Be brief user:Café? →4 / user:Thanks →2 | user:a\n\nb →128",
	},
	{
		name: "a tool call ends a turn", content: toolUse, options: Options{Turns: 5},
		want: "system:S user:Rain? →1 / result:dry →3 {" + skyTool + "}",
	},
	{
		name: "flattened", content: toolUse, options: Options{Turns: 5, Flat: true},
		want: "user:S user:\n\nRain? →1 / user:\n\ndry →3", leftOut: "tools (needs --api chat)",
	},
	{
		name:    "unknown speakers",
		content: `{'conversations':[{'from':'human','value':'a'},{'from':'narrator','value':'b'}]}`,
		want:    "user:a →128", leftOut: "messages from narrator",
	},
	{
		name: "preferences",
		content: `{'conversations':[{'from':'human','value':'a'}],'chosen':{'from':'gpt','value':'12345678'}}
			{'chosen':[{'role':'user','content':'b'},{'role':'assistant','content':'1234'}],'rejected':[{}]}`,
		want: "user:a →2 | user:b →1",
	},
	{name: "a history without its answer", content: chat, want: "user:Why? assistant:So user:And? →3"},
	{name: "a history in turns", content: chat, options: Options{Turns: 3}, want: "user:Why? →1 / user:And? →3"},
	{
		name: "the start of a reply",
		content: `{'messages':[{'role':'user','content':'a'},{'role':'assistant','content':'b'}],
			'continue_final_message':true}`,
		want: "user:a assistant:b →128 {'continue_final_message':true}",
	},
	{
		name: "a request body",
		content: `{'model':'m','stream':false,'n':4,'max_tokens':'5','top_p':0.5,'colour':'red','tool_choice':'auto',
			` + skyTool + `,'messages':[{'role':'user','content':'Rain?','name':'Al'},
			{'role':'assistant','content':null,'tool_calls':[{'id':'c1','function':{'name':'sky','arguments':{}}}]},
			{'role':'tool','content':'dry'}]}`,
		want: "{'role':'user','content':'Rain?','name':'Al'} " + skyHistory +
			" →5 {'tool_choice':'auto'," + skyTool + ",'top_p':0.5}",
		leftOut: "colour, n",
	},
	{
		name: "a batch passes on any field",
		content: `{'custom_id':'1','method':'POST','url':'/v1/chat/completions',
			'body':{'model':'m','n':1,'colour':'red',
			'messages':[{'role':'user','content':[{'type':'text','text':'Hi'}]}],'max_completion_tokens':20}}`,
		want: "{'role':'user','content':[{'type':'text','text':'Hi'}]} →20 {'colour':'red'}",
	},
	{
		name:    "a batch of completions",
		content: `{'custom_id':'1','url':'/v1/completions','body':{'prompt':['a','b'],'logprobs':2,'best_of':3}}`,
		want:    "user:a →128",
		leftOut: "all but the first of a list of prompts, best_of, logprobs (needs --api completions)",
	},
	{
		name: "a batch of responses",
		content: `{'custom_id':'1','url':'/v1/responses','body':{'instructions':'S','max_output_tokens':9,'input':[
			{'type':'message','id':'m1','role':'user','content':[{'type':'input_text','text':'Rain?'}]},
			{'type':'reasoning'},
			{'type':'function_call','call_id':'c1','name':'sky','arguments':'{}'},
			{'type':'function_call_output','call_id':'c1','output':'dry'}],'previous_response_id':'r',
			'tools':[{'type':'function','name':'sky','parameters':{}},{'type':'web_search'}],
			'reasoning':{'effort':'low'},'text':{'format':{'type':'json_schema','name':'n','schema':{}}}}}
			{'url':'/v1/responses','body':{'input':'Hi'}}`,
		want: "system:S {'role':'user','content':[{'text':'Rain?','type':'text'}]} " + skyHistory +
			" →9 {'reasoning_effort':'low','response_format':{'json_schema':{'name':'n','schema':{}}," +
			"'type':'json_schema'}," + skyTool + "} | user:Hi →128",
		leftOut: "items of type reasoning, previous_response_id, tools that are not function definitions",
	},
	{
		name: "Anthropic",
		content: `{'system':[{'type':'text','text':'S'}],'max_tokens':9,'stop_sequences':['x'],
			'tool_choice':{'type':'any'},'tools':[{'name':'sky','input_schema':{}}],'messages':[
			{'role':'user','content':[{'type':'image','source':{'media_type':'image/png','data':'AA'}}]},
			{'role':'assistant','content':[{'type':'tool_use','id':'c1','name':'sky','input':{}}]},
			{'role':'user','content':[{'type':'tool_result','tool_use_id':'c1','content':'dry'}]}]}`,
		want: "system:S {'role':'user','content':" +
			"[{'image_url':{'url':'data:image/png;base64,AA'},'type':'image_url'}]} " +
			skyHistory + " →9 {'stop':['x'],'tool_choice':'required'," + skyTool + "}",
	},
	{
		name: "parts for a route without them", options: Options{Flat: true},
		content: `{'messages':[{'role':'user','content':[{'type':'text','text':'Hi'},
			{'type':'image_url','image_url':{'url':'data:,'}}]}]}`,
		want: "user:Hi →128", leftOut: "parts of type image_url (needs --api chat)",
	},
	{
		name:    "one system message",
		content: `{'system':'A','messages':[{'role':'system','content':'B'},{'role':'user','content':'c'}]}`,
		want:    "system:A\n\nB user:c →128",
	},
	{
		name:    "a log",
		content: `{'timestamp':1,'request':'{\'prompt\':\'a\'}','response':{'usage':{'completion_tokens':33}}}`,
		want:    "user:a →33", leftOut: "timestamp",
	},
	{
		name: "Alpaca",
		content: `[{'instruction':'Name it.','input':'quince','output':'12345678','system':'S','history':[['q','a']]},
			{'instruction':'Go','input':'','output':''}]`,
		want: "system:S user:q assistant:a user:Name it.\n\nquince →2 | user:Go →128",
	},
	{
		name: "MT-Bench", options: Options{Turns: 2},
		content: `{'question_id':1,'category':'x','turns':['a','b','c'],'reference':['d']}`,
		want:    "user:a →128 / user:b →128",
	},
	{
		name: "AIPerf", options: Options{Turns: 2},
		content: `{'session_id':'s','text':'a','output_length':3,'extra':{'odd':1}}
			{'texts':['b','c'],'image':'cat.png'}
			{'session_id':'s','text':'d','delay':5}
			{'session_id':'t','turns':[{'text':'e','output_length':4},{'text':'f'}]}`,
		want:    "user:a →3 / user:d →128 {'odd':1} | user:b\n\nc →128 | user:e →4 / user:f →128",
		leftOut: "delay, image",
	},
	{
		name: "GuideLLM", options: Options{Turns: 2},
		content: `{'question':'a','prefix':'S','output_tokens_count':5,'prompt_tokens_count':9}
			{'prompt_0':'b','prompt_1':'c','output_tokens_count_1':6}`,
		want: "system:S user:a →5 | user:b →128 / user:c →6",
	},
	{
		name:    "a list of messages on each line",
		content: "[{'role':'system','content':'S'},{'role':'user','content':'a'}]\n[{'role':'user','content':'b'}]",
		want:    "system:S user:a →128 | user:b →128",
	},
	{
		name:    "a role of the server's own",
		content: `[{'role':'user','content':'a'},{'role':'document','content':'b'}]`,
		want:    "user:a document:b →128",
	},
	{
		name:    "columns that an entry does not use",
		content: `{'text':'a','instruction':'','turns':[],'conversation':[],'messages':null}`,
		want:    "user:a →128",
	},
	{name: "lists in a list", content: `[[{'role':'user','content':'a]'}],['b']]`, want: "user:a] →128 | user:b →128"},
	{name: "strings", content: `['a', 'say \'b\' {']`, want: "user:a →128 | user:say 'b' { →128"},
	{name: "a wrapper", content: `{'version':1,'data':[{'prompt':'a'},'b']}`, want: "user:a →128 | user:b →128"},
	{name: "lengths", content: `{'input_length':50,'output_length':4}`, want: "user: 50 →4"},
	{
		name: "a row for each message", content: messageRows, options: Options{Turns: 9},
		want: "system:S user:Rain? →1 / result:dry →128 {" + skyTool + "} | user:Hi →128", leftOut: "delay_seconds",
	},
	{
		name:    "columns that only share a request field's name",
		content: `{'prompt':'a','seed':'a poem','completion_tokens':0}`,
		want:    "user:a →128", leftOut: "completion_tokens, seed",
	},
}

var textSamples = []sample{
	{name: "brackets", content: "[INST] Café?\n{name}, hi", want: "user:[INST] Café? →128 | user:{name}, hi →128"},
	{name: "a heading", content: "# A heading\nBody", want: "user:# A heading →128 | user:Body →128"},
	{name: "commas", content: "Hello, world\nHi, Sam\n", want: "user:Hello, world →128 | user:Hi, Sam →128"},
	{name: "numbers", content: "Is 1,000 big?\nIs 2,000?\n", want: "user:Is 1,000 big? →128 | user:Is 2,000? →128"},
	{name: "a column's name in prose", content: "Fix this, text\nHi", want: "user:Fix this, text →128 | user:Hi →128"},
	{
		name:    "cells of several lines",
		content: "topic,prompt,colour\ntravel,'Plan a ''day''.\n\nBe cheap.',red\nfood,A 5' pear,\n",
		want:    "user:Plan a 'day'.\n\nBe cheap. →128 | user:A 5' pear →128", leftOut: "colour",
	},
	{
		name:    "a spreadsheet's habits",
		content: "My prompts;;\n;;\nPrompt;Max tokens;Temperature\nHi, Sam;1.200;0,5\n;;\n",
		want:    "user:Hi, Sam →1200 {'temperature':0.5}",
	},
	{name: "tabs", content: "id\tquestion\n1\t'Hi' she said, twice\n", want: "user:'Hi' she said, twice →128"},
	{name: "an unnamed index", content: ",text\n0,a\n1,b\n", want: "user:a →128 | user:b →128"},
	{name: "one column", content: "prompt\na,b\n'c\nd'\n", want: "user:a,b →128 | user:c\nd →128"},
	{
		name: "no header", content: "'a\nb'\nc, d\n", options: Options{Path: ".csv"},
		want: "user:a\nb →128 | user:c, d →128",
	},
	{name: "Markdown", content: "| id | prompt |\n|---|---|\n| 1 | a |\n", want: "user:a →128"},
	{name: "JSON in a cell", content: "id,turns\n1,'[''a'',''b'']'\n", want: "user:a →128"},
	{name: "lengths", content: "num_prefill_tokens,num_decode_tokens,pd_ratio\n50,4,12.5\n", want: "user: 50 →4"},
}

func (s sample) check(t *testing.T, ways map[string]func(string) string) {
	t.Helper()
	for way, save := range ways {
		d := open(t, save(quoted(s.content)), s.options)
		if got := listing(d); got != quoted(s.want) {
			t.Errorf("%s, %s:\n got %s\nwant %s", s.name, way, got, quoted(s.want))
			return
		}
		if got := d.LeftOut.String(); got != s.leftOut || len(d.Skipped) > 0 {
			t.Errorf("%s, %s: left out %q and skipped %v, want %q and none",
				s.name, way, got, d.Skipped, s.leftOut)
			return
		}
	}
}

func TestJSONFormatsHoweverSaved(t *testing.T) {
	ways := maps.Clone(savings)
	ways["fenced"] = func(s string) string { return "```\n" + s + "\n```\n" }
	ways["comment"] = func(s string) string { return "// from Monday\n" + s }
	for _, s := range jsonSamples {
		s.check(t, ways)
	}
}

func TestTablesAndTextHoweverSaved(t *testing.T) {
	for _, s := range textSamples {
		s.check(t, savings)
	}
}

func TestEveryToolCallHasOneResult(t *testing.T) {
	const calls = `{'from':'human','value':'q'},{'from':'function_call','value':[{'name':'a'},{'name':'b'}]},`
	for recorded, want := range map[string]string{
		`{'from':'observation','value':'[1, 2]'}`:                       "result:1 result:2",
		`{'from':'observation','value':'1'}`:                            "result:1 result:",
		`{'from':'human','value':'Stop'}`:                               "result: result: user:Stop",
		`{'role':'tool','content':'2','tool_call_id':'call00002'}`:      "result: result:2",
		`{'from':'tool','value':'1'},{'from':'tool','value':'2'},['x']`: "result:1 result:2 user:x",
	} {
		d := open(t, quoted(`{'conversations':[`+calls+recorded+`]}`), Options{Turns: 2})
		if _, got, _ := strings.Cut(listing(d), " / "); got != want+" →128" {
			t.Errorf("%s: got %q, want %q", recorded, got, want)
		}
	}
}

func FuzzOpen(f *testing.F) {
	for _, s := range append(jsonSamples, textSamples...) {
		f.Add(quoted(s.content), uint8(s.options.Turns), s.options.Flat)
	}
	f.Fuzz(func(t *testing.T, content string, turns uint8, flat bool) {
		d, err := Open(Options{Path: writeAs(t, "data", content), Turns: int(turns), Flat: flat})
		if err != nil {
			return
		}
		for _, e := range d.entries {
			for _, m := range tagged(e.turns[0].messages, "tag\n") {
				if m.JSON != nil && !json.Valid(m.JSON) {
					t.Errorf("%q: got the message %s, want valid JSON", content, m.JSON)
				}
			}
			if extra := verbatim().Extra(e.body); !json.Valid(extra) {
				t.Errorf("%q: got the fields %s, want valid JSON", content, extra)
			}
		}
	})
}
