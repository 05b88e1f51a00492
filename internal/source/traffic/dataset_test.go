package traffic

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"loadgen/internal/route"
	"loadgen/internal/scenario"
	"loadgen/pkg/workload"
)

const (
	shareGPT = `[
{"conversations":[{"from":"system","value":"Be brief"},{"from":"human","value":"Café?"},` +
		`{"from":" GPT ","value":"Round the corner"},
  {"from":"human","value":"Thanks"},{"from":"gpt","value":"Welcome!"},{"from":"human","value":"Bye"}]},
{"conversations":[]},
{"conversations":[{"from":"gpt","value":"Hello"},{"from":"human","value":"a"},` +
		`{"from":"tool","value":"x"},{"from":"user","value":"b"}]}
]
`
	ownPrompts = `{"prompt":"Say \"hi\" {","output_tokens":12}
{"prompt":" "}
{"Messages":[{"role":"User","content":"Why?"},{"role":"assistant","content":"So"},` +
		`{"role":"user","content":"And?"}],"max_tokens":"5"}
`
	batch = `{"custom_id":"1","body":{"model":"m","stream":false,` +
		`"messages":[{"role":"user","content":[{"type":"text","text":"Hi"}]}],"max_tokens":20,"top_p":0.5}}
`
)

func openDataset(t *testing.T, content string, turns int) *Dataset {
	t.Helper()
	d, err := OpenDataset(write(t, content), turns)
	if err != nil {
		t.Fatalf("%q: %v", content, err)
	}
	return d
}

// sent lists each job's last request, after the server has said R to the others.
func sent(d *Dataset, prompts workload.Prompts) string {
	source := d.Source(prompts, &scenario.Target{
		Server:  scenario.Server{Route: route.All[0], Usage: scenario.UsageOff},
		Prompts: scenario.Prompts{Verbatim: true},
	})
	var jobs []string
	for i := range d.Len() {
		job := source(i)
		step := job("")
		for step.More {
			step = job("R")
		}
		var text string
		for _, m := range step.Request.Messages {
			text += fmt.Sprintf("%s:%s%s ", m.Role, strings.Join(m.Content, ""), m.JSON)
		}
		jobs = append(jobs, fmt.Sprintf("%s→%d%s", text, step.Request.MaxTokens, step.Request.Extra))
	}
	return strings.Join(jobs, " | ")
}

func TestDatasetFormatsHoweverSaved(t *testing.T) {
	for _, c := range []struct {
		format, content string
		turns           int
		want            string
	}{
		{"ShareGPT", shareGPT, 1, "system:Be brief user:Café? →4 | user:a\n\nb →128"},
		{"ShareGPT", shareGPT, 2, "system:Be brief user:Café? assistant:R user:Thanks →2 | user:a\n\nb →128"},
		{"JSON prompts", ownPrompts, 1, `user:Say "hi" { →12 | user:Why? assistant:So user:And? →5`},
		{"JSON prompts", ownPrompts, 3, `user:Say "hi" { →12 | user:Why? assistant:R user:And? →5`},
		{"OpenAI batch", batch, 1, `user:{"role":"user","content":[{"type":"text","text":"Hi"}]} →20{"top_p":0.5}`},
		{"plain text", "[INST] Café?\n{name}, hello\n", 1, "user:[INST] Café? →128 | user:{name}, hello →128"},
		{"plain text", "# A heading\nBody\n", 1, "user:# A heading →128 | user:Body →128"},
	} {
		ways := maps.Clone(savings)
		if c.format != "plain text" {
			ways["fenced"] = fenced
			ways["comment"] = func(s string) string { return "// from Monday\n" + s }
		}
		for way, save := range ways {
			d := openDataset(t, save(c.content), c.turns)
			if got := sent(d, workload.Prompts{}); d.Format != c.format || got != c.want {
				t.Errorf("%s, %s:\n got %s %q\nwant %q", c.format, way, d.Format, got, c.want)
			}
		}
	}
}

func TestSkippedEntriesAreCounted(t *testing.T) {
	for content, want := range map[string]Skips{
		shareGPT:     {"no message from a human": 1},
		ownPrompts:   {"empty": 1},
		"a\n\n\nb\n": {"empty": 2},
	} {
		if got := openDataset(t, content, 1).Skipped; !maps.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", content, got, want)
		}
	}
}

func TestAskedLengthBeatsAGuessButNotTheFile(t *testing.T) {
	const content = `{"prompt":"a","output_len":3}` +
		`{"conversations":[{"from":"human","value":"b"},{"from":"gpt","value":"long enough"}]}`
	d := openDataset(t, content, 1)
	if got, want := sent(d, workload.Prompts{Output: workload.Fixed(9)}), "user:a →3 | user:b →9"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRepeatedPromptsMissTheCache(t *testing.T) {
	source := openDataset(t, "same\n", 1).Source(wordPrompts(t, 0), new(scenario.Target))
	first := source(0)("")
	second := source(1)("")
	a, b := words(first), words(second)
	taggedPrompt := len(a) == tagTokens+1 && len(b) == len(a) && b[tagTokens] == "same"
	if !taggedPrompt || sharedWords(a, b) != 0 || *second.ReusableTokens != 0 {
		t.Errorf("got %q and %q, want the prompt after %d words that differ from the first", a, b, tagTokens)
	}
}

func TestBrokenDatasets(t *testing.T) {
	for _, c := range []struct{ content, want string }{
		{"", ": the file holds no prompt"},
		{"[]", ": the file holds no prompt"},
		{
			content: ownPrompts + `{"question":"a"}`,
			want: `:4: the entry has no "prompt" text, "messages" list or "conversations" list ` +
				`(a trace goes to --trace)`,
		},
		{`{"messages":[{"content":"a"}]}`, `:1: a message has no "role"`},
		{`{"prompt":"a","output_tokens":0}`, ":1: the output length 0 is not a whole number of at least 1"},
		{
			content: `{'prompt':'a'}`,
			want:    `:1: this is not valid JSON: invalid character '\'' looking for beginning of object key string`,
		},
		{strings.TrimSuffix(shareGPT, "]\n"), ":6: the array is not closed, so the file is cut short; copy it again"},
		{
			content: "My prompts\n" + ownPrompts,
			want: ":2: this is a JSON entry, but the file starts as plain text; " +
				"remove the lines above the JSON, or start them with #",
		},
		{azure, ":1: this is the header of a trace, which holds no prompts; use --trace"},
	} {
		path := write(t, c.content)
		_, err := OpenDataset(path, 1)
		wantRefusal(t, c.content, err, path, c.want)
	}
}
