package stream

import (
	"slices"
	"testing"
	"time"
)

// readEvents folds events that come one in each read, at times 1, 2, 3 and so on.
func readEvents(keepText bool, events ...string) Result {
	r := newReply(&Request{KeepText: keepText})
	var parser sseParser
	for i, event := range events {
		fold(&r, &parser, []byte(event), stamp{at: time.Duration(i + 1), read: i})
	}
	return r.result()
}

func TestReasoningInAnyFormIsOutputAndNotText(t *testing.T) {
	for _, members := range []string{
		`"reasoning":"hm"`,
		`"reasoning":"hm","reasoning_content":"hm"`,
		`"reasoning":{"content":"hm"}`,
		`"reasoning_details":[{"type":"reasoning.text","text":"hm"}]`,
		`"thinking_blocks":[{"type":"thinking","thinking":"hm","signature":"x"}]`,
		`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]`,
		`"content":[{"type":"reasoning","text":"hm"}]`,
	} {
		for _, keepText := range []bool{false, true} {
			r := readEvents(keepText, delta(members), delta(members), token("a"))
			if len(r.Chunks) != 3 || r.ReasoningChunks != 2 {
				t.Errorf("%s: %d chunks, %d of them reasoning; want 3 and 2", members, len(r.Chunks), r.ReasoningChunks)
			}
			if want := `{"role":"assistant","content":"a","reasoning":"hmhm"}`; keepText && string(r.Message) != want {
				t.Errorf("%s: the message is %s, want %s", members, r.Message, want)
			}
		}
	}
}

func TestTheMessageHasWhatTheServerSaid(t *testing.T) {
	calls := func(pieces string) string { return delta(`"tool_calls":[` + pieces + `]`) }
	const opening = `{"role":"assistant","content":""`
	for _, tt := range []struct {
		name   string
		events []string
		want   string
	}{
		{"only text", []string{token("a")}, ""},
		{"the older name", []string{delta(`"reasoning_content":"hm"`)}, opening + `,"reasoning_content":"hm"}`},
		{
			"two calls in pieces",
			[]string{
				calls(`{"index":0,"id":"x","function":{"name":"f","arguments":"{"}}`),
				calls(`{"index":1,"id":"y","function":{"name":"g","arguments":{"n":1}}}`),
				calls(`{"index":0,"function":{"arguments":"}"}}`),
			},
			opening + `,"tool_calls":[{"id":"x","type":"function","function":{"name":"f","arguments":"{}"}},` +
				`{"id":"y","type":"function","function":{"name":"g","arguments":"{\"n\":1}"}}]}`,
		},
		{
			"a call without an id that the limit has cut",
			[]string{delta(`"function_call":{"name":"f","arguments":"{a"}`)},
			opening + `,"tool_calls":[{"id":"call00000","type":"function",` +
				`"function":{"name":"f","arguments":"{\"arguments\":\"{a\"}"}}]}`,
		},
	} {
		if got := string(readEvents(true, tt.events...).Message); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", tt.name, got, tt.want)
		}
	}
}

func TestEventsWithoutOutputAreNoted(t *testing.T) {
	role := delta(`"role":"assistant","content":""`)
	r := readEvents(false, role, role, token(" one"), token(""), token(" 12"), finish("stop"), token(""), done)
	if !slices.Equal(r.Blanks, []time.Duration{2, 4}) || r.Finished != 6 {
		t.Errorf("blanks at %v and the finish at %v, want [2ns 4ns] and 6ns", r.Blanks, r.Finished)
	}
	if r.FirstTextTokens != 1 || r.TextTokens != 4 {
		t.Errorf("the text holds %d tokens, and the first chunk %d; want 4 and 1", r.TextTokens, r.FirstTextTokens)
	}
}

func TestReasoningIsCountedWhereverUsageHasIt(t *testing.T) {
	const details = `"completion_tokens_details":{"reasoning_tokens":90}`
	for _, tt := range []struct {
		members           string
		output, reasoning int
	}{
		{`"completion_tokens":100,"total_tokens":150,` + details, 100, 90},
		{`"completion_tokens":100,"reasoning_tokens":90`, 100, 90},
		{`"completion_tokens":10,"total_tokens":150,` + details, 100, 90},
		{`"completion_tokens":10,"total_tokens":150`, 100, 90},
		{`"completion_tokens":10,"total_tokens":150,"prompt_tokens_details":{"cached_tokens":90}`, 10, 0},
	} {
		got := readEvents(false, data(`{"usage":{"prompt_tokens":50,`+tt.members+`}}`)).Usage
		if got.OutputTokens != tt.output || got.ReasoningTokens != tt.reasoning {
			t.Errorf("%s: got %+v, want %d with %d of reasoning", tt.members, got, tt.output, tt.reasoning)
		}
	}
}

func TestARunningCountShowsWhichBlanksAreTokens(t *testing.T) {
	counted := func(text, count string) string {
		return data(`{"choices":[{"delta":{"content":"` + text + `"}}],"usage":{"completion_tokens":` + count + `}}`)
	}
	r := readEvents(false, counted("a", "1"), counted("", "1"), counted("", "2"), token(""), counted("b", "3"), done)
	if !slices.Equal(r.Blanks, []time.Duration{3}) {
		t.Errorf("blanks at %v, want only the one at 3ns that raised the count", r.Blanks)
	}
}

func TestLikelyTokensOfAChunk(t *testing.T) {
	for text, want := range map[string]int{
		" infrastructure": 1, ".append": 1, "        ": 1, `]\n`: 1, "我们": 2, `\u6211\u4eec`: 2, "龘": 3,
		" of the": 2, "2024": 4,
	} {
		if got := sizeOfEscaped(text).likely; got != want {
			t.Errorf("%q is likely %d tokens, want %d", text, got, want)
		}
	}
}
