package dataset

import (
	"strings"
	"testing"

	"loadgen/internal/support/lengths"
	"loadgen/pkg/workload"
)

const (
	twoPrompts = "user:a →128 | user:b →128"
	askA       = `{'role':'user','content':'a'}`
	askB       = `{'role':'user','content':'b'}`
)

func TestBundlesAndColumns(t *testing.T) {
	for _, s := range []sample{
		{
			name: "fields beside the list",
			content: `{'system':'S','max_tokens':5,'temperature':0,'stop':['x','y'],'colour':'red','version':2,
				'prompts':['a',{'prompt':'b','output_len':7,'temperature':1}]}`,
			want: "system:S user:a →5 {'stop':['x','y'],'temperature':0} | " +
				"system:S user:b →7 {'stop':['x','y'],'temperature':1}",
			leftOut: "colour",
		},
		{
			name:    "tools beside the list",
			content: `{'data':[{'prompt':'a'}],'tools':[{'name':'sky','parameters':{}}]}`,
			want:    "user:a →128 {" + skyTool + "}",
		},
		{name: "a task", content: `{'task':'Sum these up','data':['a','b']}`, want: twoPrompts, leftOut: "task"},
		{
			name: "UltraChat", content: `{'id':'0','data':['a','12345678','b','1234']}`, options: Options{Turns: 2},
			want: "user:a →2 / user:b →1",
		},
		{
			name: "sessions of requests", options: Options{Turns: 3},
			content: `{'data':[{'session_id':'s','payloads':[{'messages':[` + askA + `],'max_tokens':3},
				{'messages':[` + askB + `],'max_tokens':4}]}]}`,
			want: "user:a →3 / user:b →4",
		},
		{
			name: "requests that repeat the history", options: Options{Turns: 3},
			content: `{'session_id':'s','requests':[{'messages':[` + askA + `],'max_tokens':3},
				{'messages':[` + askA + `,{'role':'assistant','content':'x'},` + askB + `],'max_tokens':4}]}`,
			want: "user:a →3 / user:b →4",
		},
		{
			name: "pandas, split", want: twoPrompts,
			content: `{'columns':['id','prompt'],'index':[0,1],'data':[['x1','a'],['x2','b']]}`,
		},
		{name: "pandas, columns", content: `{'id':{'0':7,'1':8},'prompt':{'0':'a','1':'b'}}`, want: twoPrompts},
		{name: "a list for each column", content: `{'question':['a','b'],'answer':['x','y']}`, want: twoPrompts},
		{name: "lengths", content: `{'prompts':['a','b'],'max_tokens':[3,4]}`, want: "user:a →3 | user:b →4"},
		{name: "a column of conversations", content: `{'messages':[[` + askA + `],[` + askB + `]]}`, want: twoPrompts},
		{name: "lines of one entry", content: `{'id':1,'text':['a','b']}`, want: "user:a\n\nb →128"},
		{name: "passages", content: `{'input':['a','b'],'question':'c'}`, want: "user:a\n\nb\n\nc →128"},
	} {
		s.check(t, savings)
	}
}

func TestMessagesInACell(t *testing.T) {
	for cell, want := range map[string]string{
		`[{""role"": ""user"", ""content"": ""a""}]`:                              "user:a →128",
		`[{'role': 'user', 'content': ""It's\n\xe9 True"", 'name': None}]`:        "user:It's\né True →128",
		"[{'role': 'system', 'content': 'S'}\n {'role': 'user', 'content': 'a'}]": "system:S user:a →128",
		`[{'type': 'cat'}]`: "user:[{'type': 'cat'}] →128",
	} {
		if got := listing(open(t, "prompt,id\n\""+cell+"\",1\n", Options{Path: ".csv"})); got != want {
			t.Errorf("%s: got %q, want %q", cell, got, want)
		}
	}
}

func TestWhatMessagesAndAnswersHold(t *testing.T) {
	const textA = "{'role':'user','content':[{'text':'a','type':'text'}]} →128"
	reply := func(more string) string {
		return `{'messages':[` + askA + `,{'role':'assistant','content':'1234'` + more + `}]}`
	}
	for _, s := range []sample{
		{name: "parts", content: `{'messages':[{'role':'user','parts':[{'text':'a'}]}]}`, want: textA},
		{name: "parts inside", content: `{'messages':[{'role':'user','content':{'parts':['a']}}]}`, want: textA},
		{name: "message", content: `{'messages':[{'role':'USER','message':'a'}]}`, want: "user:a →128"},
		{
			name: "tools and images in ShareGPT's messages",
			content: `{'conversations':[{'from':'system','value':'','functions':[{'name':'sky','parameters':{}}]},
				{'from':'human','value':'a','images':['data:,'],'audio':'a.wav','country':'FR'}]}`,
			want: "{'role':'user','content':[{'text':'a','type':'text'}," +
				"{'image_url':{'url':'data:,'},'type':'image_url'}]} →128 {" + skyTool + "}",
			leftOut: "audio",
		},
		{name: "reasoning", content: reply(`,'reasoning':'12345678'`), want: "user:a →3"},
		{name: "thinking", content: reply(`,'thinking':'12345678'`), want: "user:a →3"},
		{name: "usage", content: `{'messages':[` + askA + `],'usage':{'completion_tokens':9}}`, want: "user:a →9"},
		{name: "usage beats text", content: `{'usage':{'output_tokens':9},` + reply("")[1:], want: "user:a →9"},
		{name: "a reference is no reply", content: `{'prompt':'a','output':'yes'}`, want: "user:a →128"},
	} {
		s.check(t, savings)
	}
}

func TestFilesThatTheFirstReleaseRan(t *testing.T) {
	for _, s := range []sample{
		{
			name: "rows of a session", want: twoPrompts,
			content: `{'prompt':'a','session_id':1,'input_length':4} {'text':'b','session_id':1}`,
		},
		{name: "a URL", content: `{'prompt':'a','url':'https://example.com/v1/embeddings'}`, want: "user:a →128"},
		{
			name: "another route", content: `{'url':'/v1/images/generations','body':{'prompt':'a'}}`,
			want: "user:a →128", leftOut: "the route /v1/images/generations",
		},
		{name: "Chinese", content: "你好,北京\n写诗,春天\n", want: "user:你好,北京 →128 | user:写诗,春天 →128"},
		{name: "JSON strings", content: `'a\n\u4f60'` + "\n'b'\n", want: "user:a\n你 →128 | user:b →128"},
	} {
		s.check(t, savings)
	}
}

func TestADoubtfulReadingIsNamed(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"", "\xc4\xe3\xba\xc3\xc7\xeb\xbd\xe9\xc9\xdc\xd2\xbb\n", "iconv"},
		{"", "\xcf\xf0\xe8\xe2\xe5\xf2 \xea\xe0\xea\n", "another script"},
		{"", "{'prompt':'é'}\n{'prompt':'\xff'}", "line 2 is the first that is not UTF-8"},
		{"", "Un caf\xe9 cr\xe9\xe9 \xe0 No\xebl\n", ""},
		{"", "prompts:\n  - prompt: hello\n    max_tokens: 5\n", "YAML"},
		{".yml", "- hello\n- there\n", "YAML"},
		{"", "<prompts>\n<prompt>a</prompt>\n</prompts>\n", "XML"},
		{"", "2026-01-01 INFO {'prompt':'a'}\n", "a log"},
		{"", "summarize: a\ntranslate: b\n", ""},
		{".txt", "Hello,world\nHi,Sam\n", "every row is sent whole"},
		{".txt", "你好,北京\n写诗,春天\n", ""},
		{".txt", "Question, please answer\nHello, what is 3?\n", "read as a table"},
		{".csv", "Question, please answer\nHello, what is 3?\n", ""},
		{"", `{'id':'set','data':['Why?','How?']}`, "questions and answers in turn"},
		{"", `{'id':'0','data':['Why?','Because it is so.']}`, ""},
		{"", `[['x1','a'],['x2','b']]`, "looks like an id"},
		{"", `{'messages':[{'role':'user','says':'a'}]}`, "but have says"},
	} {
		got := strings.Join(open(t, quoted(c.content), Options{Path: c.name}).Doubts, "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%q: got %q, want %q", c.content, got, c.want)
		}
	}
}

func TestAnEntryGivesWayToTheSettings(t *testing.T) {
	d := open(t, `{"prompt":"a","max_tokens":30,"min_tokens":30,"ignore_eos":true}`, Options{})
	target := verbatim()
	target.Output = []lengths.Distribution{lengths.Fixed(5), lengths.Fixed(10)}
	extra := d.Source(workload.Prompts{Output: workload.Fixed(5)}, target, Allowed{})(0)("").Request.Extra
	_, replaced := d.Overridden(target)
	if string(extra) != `{"min_tokens":5}` || replaced != 1 {
		t.Errorf("got %s and %d entries named, want only min_tokens of 5, and 1", extra, replaced)
	}
}

func TestAPromptThatTheServerIsToCutFits(t *testing.T) {
	d := open(t, `{"prompt":"`+strings.Repeat("a ", 3000)+`","truncate_prompt_tokens":500}`, Options{})
	_, over := d.Fitting(1000, verbatim(), nil)
	least := d.Source(workload.Prompts{}, verbatim(), Allowed{})(0)("").LeastPromptTokens
	if over.Count != 0 || least != 500 {
		t.Errorf("got %+v and %d tokens expected, want it to fit with 500", over, least)
	}
}

func TestPromptsWithoutSpacesAreMeasured(t *testing.T) {
	content := strings.Join([]string{
		strings.Repeat("京", 600), strings.Repeat("京", 1500), strings.Repeat("aGk9", 600), "A short one",
	}, "\n")
	d := open(t, content, Options{})
	for name, c := range map[string]struct {
		count func(string) (int, bool)
		want  int
	}{
		"a token a character": {func(text string) (int, bool) { return len([]rune(text)), true }, 2},
		"a token for two":     {func(text string) (int, bool) { return len([]rune(text)) / 2, true }, 1},
		"no tokenizer":        {func(string) (int, bool) { return 0, false }, 2},
	} {
		_, over := d.Fitting(1000, verbatim(), d.MeasureOverlong(1000, 3, verbatim(), c.count))
		if over.Count != c.want {
			t.Errorf("%s: got %+v, want %d entries too long", name, over, c.want)
		}
	}
}
