package dataset

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"loadgen/internal/scenario"
	"loadgen/internal/source/traffic"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
	"loadgen/pkg/workload"
)

func tagging() *scenario.Target {
	target := verbatim()
	target.Verbatim = false
	return target
}

func TestSkippedEntriesAreCountedButBlankLinesAreNot(t *testing.T) {
	for content, want := range map[string]traffic.Skips{
		`{"prompt":"a"}{"conversations":[]}`:            {"no message from a human": 1},
		`{"prompt":"a"}{"prompt":" ","text":"b"}`:       {"an empty prompt": 1},
		"input_tokens,output_tokens\n5,5\n0,5\n5,0\n\n": {"a length of 0": 2},
		"a\n\n\nb\n": {},
	} {
		if got := open(t, content, Options{}).Skipped; !maps.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", content, got, want)
		}
	}
}

func TestWhereTheOutputLengthComesFrom(t *testing.T) {
	d := open(t, `{"prompt":"a","output_len":3} {"instruction":"b","output":"long enough"} {"prompt":"c"}`, Options{})
	for given, want := range [][]int{0: {3, 2, 128}, 1: {3, 9, 9}, 2: {9, 9, 9}} {
		target := verbatim()
		target.Output = slices.Repeat([]lengths.Distribution{lengths.Fixed(9)}, given)
		source := d.Source(workload.Prompts{Output: workload.Fixed(min(given, 1) * 9)}, target, Allowed{})
		var got []int
		for i := range d.Len() {
			got = append(got, source(i)("").Request.MaxTokens)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %d given: got %v, want %v", given, got, want)
		}
	}
}

func TestAGuessIsNoShorterThanTheServerAllows(t *testing.T) {
	source := open(t, `{"instruction":"a","output":"B"}`, Options{}).
		Source(workload.Prompts{}, verbatim(), Allowed{LeastOutput: 16})
	if got := source(0)("").Request.MaxTokens; got != 16 {
		t.Errorf("got %d output tokens, want 16", got)
	}
}

func TestNewWordsGoInsideTheFirstMessage(t *testing.T) {
	for first, textPath := range map[string]string{
		`{"role":"system","content":"same"}`:                          "",
		`{"role":"system","content":"same","name":"content"}`:         "content",
		`{"role":"system","content":[{"type":"text","text":"same"}]}`: "content.#.text",
	} {
		d := open(t, `{"messages":[`+first+`,{"role":"user","content":"b"}]}`, Options{})
		source := d.Source(wordPrompts(t), tagging(), Allowed{})
		var tags []string
		for i := range 2 {
			step := source(i)("")
			messages := step.Request.Messages
			text := strings.Join(messages[0].Content, "")
			for _, piece := range gjson.GetBytes(messages[0].JSON, textPath).Array() {
				text += piece.Str
			}
			tag, rest, _ := strings.Cut(text, "\n")
			isTagged := len(strings.Fields(tag)) == TagTokens && rest == "same"
			if len(messages) != 2 || !isTagged || *step.ReusableTokens != 0 {
				t.Errorf("%s: got %d messages and %q, want 2 and the text after new words", first, len(messages), text)
			}
			tags = append(tags, tag)
		}
		if tags[0] == tags[1] {
			t.Errorf("%s: got %q twice, want new words each time", first, tags[0])
		}
	}
}

func TestToolsMayBeCached(t *testing.T) {
	step := open(t, quoted(toolUse), Options{}).Source(wordPrompts(t), tagging(), Allowed{})(0)("")
	if step.ReusableTokens != nil {
		t.Errorf("got %d reusable tokens, want them unknown", *step.ReusableTokens)
	}
}

func TestLengthsGiveNewPromptsOfThatLength(t *testing.T) {
	source := open(t, "input_tokens\n50\n", Options{}).Source(wordPrompts(t), tagging(), Allowed{})
	first, second := source(0)(""), source(1)("")
	text := show(first.Request.Messages[0])
	if words := strings.Count(text, " "); words != 47 || first.PromptTokens != 50 {
		t.Errorf("got %d words for %d tokens, want 47 and the template's 3 for 50", words, first.PromptTokens)
	}
	if text == show(second.Request.Messages[0]) {
		t.Errorf("got %q twice, want a new prompt each time", text)
	}
}

func TestTurnsAreThoseOfEachEntry(t *testing.T) {
	d := open(t, quoted(shareGPT), Options{Turns: 2})
	got := []int{d.TurnsOf(0), d.TurnsOf(1), d.TurnsOf(2), d.Summarize().MostTurns, d.Summarize().Unsent}
	if want := []int{2, 1, 2, 2, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v for three jobs, the most and the unsent, want %v", got, want)
	}
}

func TestEntriesThatCannotFitAreFound(t *testing.T) {
	d := open(t, "prompt,max_tokens\na b,8\na b c,8\na,10\n", Options{})
	fitting, over := d.Fitting(10, verbatim(), nil)
	if want := (Overlong{Count: 2, Line: 3, Tokens: 11}); over != want || listing(fitting) != "user:a b →8" {
		t.Errorf("got %+v and %q, want %+v and the first entry", over, listing(fitting), want)
	}
}

func TestBrokenDatasets(t *testing.T) {
	for _, c := range []struct{ content, want string }{
		{"", ": the file holds no prompt"},
		{"[]", ": the file holds no prompt"},
		{chat + "\n{'ask':'a','id':1}", `:3: none of the fields "ask", "id" is known to hold the prompt`},
		{"topic,ask\nfood,Name a fruit\n", `:2: none of the columns "ask", "topic" is known to hold the prompt`},
		{"512,128\n256,64\n", ":1: this is a table of 2 columns with no header"},
		{"input,output\n512,128\n", ": every prompt in the column input is a number"},
		{"id,prompt\n1,Hello, world\n", ":2: the row has 3 cells but the header has 2"},
		{"id,prompt\n1,'Hello\n2,b\n", ":2: a quoted cell is not closed"},
		{"id,prompt\n1,'Hello\n2,'b\n", ":2: a cell has a stray quote"},
		{"prompt,Prompt\na,b\n", `:2: two columns are named "prompt"`},
		{"id,messages\n1,[{role: user}]\n", `:2: "messages" is not a list in JSON`},
		{`{'prompt':[1,2]}`, `:1: "prompt" is neither text nor a list of messages`},
		{`{'messages':[{'content':'a'}]}`, `:1: a message has no "role"`},
		{`{'role':'user','content':'a'}`, ":1: this is one message"},
		{`{'prompt':'a','output_tokens':0}`, ":1: the output length 0 is not a whole number of at least 1"},
		{`{'input_length':'many'}`, `:1: the input length "many" is not a whole number`},
		{`{'url':'/v1/embeddings','body':{'input':'a'}}`, ":1: this is a request to /v1/embeddings"},
		{`{'url':'https://example.com/v1/rerank','body':{'query':'a'}}`, ":1: this is a request to https://"},
		{`{'prompt':''}`, ": the file holds no prompt; every entry has an empty prompt"},
		{`{'input':'a','encoding_format':'float'}`, ":1: this is a request for embeddings"},
		{strings.Repeat(`{'data':[`, 101), ":1: the entry is nested deeper than the limit of 200 levels"},
		{`{'prompt':a}`, ":1: this is not valid JSON"},
		{strings.TrimSuffix(shareGPT, "]"), ":6: the array is not closed"},
		{"My prompts\n{'prompt':'a'}", ":2: this is a JSON entry, but the file starts as plain text"},
		{"TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46,374,44\n", ":2: this is a trace"},
		{"PAR1\x15\x04\x00", ": this is a Parquet or Arrow file; convert it"},
		{"version https://git-lfs.github.com/spec/v1\n", ": this is a Git LFS pointer"},
	} {
		path := writeAs(t, "data", quoted(c.content))
		_, err := Open(Options{Path: path})
		if exit.CodeOf(err) != exit.BadInput || !strings.HasPrefix(err.Error(), path+c.want) {
			t.Errorf("%q:\n got %v\nwant %s", c.content, err, c.want)
		}
	}
}
