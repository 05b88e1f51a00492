package agents

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestFileWithNoLinksStaysFlat(t *testing.T) {
	const lengths = `"timestamp": 0, "input_length": 5, "output_length": 1`
	rows := func(first, second string) string { return fmt.Sprintf("{%s%s}\n{%[1]s%[3]s}", lengths, first, second) }
	for text, want := range map[string]bool{
		rows("", ""): false,
		rows(`, "session_id": "a"`, `, "session_id": "b"`):                          false,
		rows(`, "session_id": null`, `, "session_id": null`):                        false,
		rows(`, "session_id": ""`, `, "session_id": ""`):                            false,
		rows(`, "requests": [1]`, `, "text_input": "hi"`):                           false,
		rows(`, "chat_id": 1, "parent_chat_id": -1`, `, "parent_chat_id": 7`):       false,
		rows(`, "chat_id": 1, "parent_chat_id": 1`, `, "parent_chat_id": -1`):       true,
		rows(`, "session_id": 7`, `, "Session ID": 7.0`):                            true,
		rows(`, "chat_id": 1`, `, "chat_id": 2, "parent_chat_id": 1`):               true,
		rows(`, "chat_id": 2, "parent_chat_id": 1`, `, "chat_id": 1`):               true,
		`{"session_id": "a", "input_length": 5, "output_length": 1}`:                true,
		`{"timestamp": 0, "text_input": "hi"}`:                                      true,
		`{"messages": [{"role": "user", "content": "This is a dataset's entry."}]}`: false,
		"timestamp,input_length,output_length,session_id\n0,5,1,a\n1,5,1,a":         false,
		"": false,
	} {
		if got := Detect(write(t, "t.jsonl", text)); got != want {
			t.Errorf("Detect = %v, want %v for\n%s", got, want, text)
		}
	}
}

func TestSessionsAreSortedOut(t *testing.T) {
	trace := loadText(t,
		`{"session_id": "a", "input_length": 1000, "output_length": 10, "hash_ids": [1, 2]}`,
		`{"session_id": "b", "input_length": 600, "output_length": 20, "hash_ids": [1, 3]}`,
		`{"input_length": 30, "output_length": 0}`,
		`{"session_id": "a", "delay": 1500, "input_length": 50, "output_length": 10}`,
		`{"session_id": "b", "delay_seconds": 2, "input_length": 60}`,
		`{"session_id": "a", "input_length": 70, "output_length": 10}`,
		`{"input_length": 40, "output_length": 5}`)
	checkOutline(t, trace, "a: #1 +1.5s #4 #6", "b: #2 +2s #5", "row3: #3", "row7: #7")
	checkReusable(t, trace, 0, 1000, 1060, 512, 600, 0, 0)
	checkWarnings(t, trace)
	_, stats, err := trace.Select(Selection{})
	if want := 1000 + 1060 + 1140 + 600 + 680 + 30 + 40; err != nil || stats.InputTokens != want {
		t.Errorf("the prompts have %d tokens (%v), want %d with their history", stats.InputTokens, err, want)
	}
}

func TestTimestampsMakeASchedule(t *testing.T) {
	lines := []string{
		`{"session_id": "late", "timestamp": 9000, "input_length": 5}`,
		`{"session_id": "a", "timestamp": 1000, "input_length": 5}`,
		`{"session_id": "a", "delay": 200, "input_length": 5}`,
		`{"session_id": "a", "timestamp": 601000, "delay": 300, "input_length": 5}`,
		`{"session_id": "a", "timestamp": 1201000, "input_length": 5}`,
	}
	trace := loadText(t, lines...)
	checkOutline(t, trace, "a at 0s: #2 +200ms #3 +300ms #4 +10m0s #5", "late at 8s: #1")
	checkWarnings(t, trace)
	requests := trace.Tasks[0].Streams[0].Requests
	if requests[1].IsScheduled || !requests[2].IsScheduled || requests[2].At != 10*time.Minute {
		t.Errorf("requests = %+v; want the second to follow its delay, and the third due after 10m", requests)
	}
	inMicros := mustLoad(t, Options{Path: write(t, "t", strings.Join(lines, "\n")), Unit: time.Microsecond})
	checkOutline(t, inMicros, "a at 0s: #2 +200µs #3 +300µs #4 +600ms #5", "late at 8ms: #1")
}

func TestLiteralRowsKeepWhatTheySpellOut(t *testing.T) {
	const hello = `{"role":"user","content":"Hello there"}`
	messages := []json.RawMessage{json.RawMessage(hello)}
	body := func(key, value string) map[string]json.RawMessage {
		return map[string]json.RawMessage{key: json.RawMessage(value)}
	}
	for fields, want := range map[string]Request{
		`"input_length": 5, "extra": {"top_k": 3, "max_tokens": 9}`: {
			Kind: Appended, Input: 5, Output: 9, Literal: &Literal{Body: body("top_k", "3")},
		},
		`"text_input": "Hi", "output_length": 4`: {Kind: Appended, Output: 4, Literal: &Literal{Text: "Hi"}},
		`"messages": [` + hello + `], "tools": [ {"type": "function"} ]`: {
			Kind: Verbatim, Literal: &Literal{Messages: messages, Body: body("tools", `[{"type":"function"}]`)},
		},
		`"payload": {"model": "m", "messages": [` + hello + `], "stream": false, "max_completion_tokens": 7}`: {
			Kind: Verbatim, Output: 7, Model: "m", Literal: &Literal{Messages: messages},
		},
		`"payload": {"prompt": "Once", "seed": 1}, "extra": {"seed": 2}`: {
			Kind: Verbatim, Literal: &Literal{Prompt: "Once", Body: body("seed", "2")},
		},
	} {
		trace := loadText(t, `{"session_id": "s", `+fields+"}")
		checkWarnings(t, trace)
		want.Entry = 1
		if got := trace.Tasks[0].Streams[0].Requests[0]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ngave %+v with %s\nwant %+v with %s", fields, got, got.Literal, want, want.Literal)
		}
	}
}

func TestDoubtfulSessionsAreWarnedOf(t *testing.T) {
	for want, fields := range map[string][2]string{
		"no timestamp on the first row":      {`"id": 1`, `"timestamp": 0`},
		"a delay on the first row":           {`"delay": 500`, `"delay": 500`},
		"an earlier timestamp than":          {`"timestamp": 900`, `"timestamp": 0`},
		"they could be seconds":              {`"delay": 0`, `"delay": 2.5`},
		`left out "extra.n", "priority", wh`: {`"priority": 1`, `"priority": 2, "extra": {"n": 2}`},
		"as if input_length were the whole":  {`"hash_ids": [1, 2]`, `"hash_ids": [1, 3, 4]`},
	} {
		const row = `{"session_id": "s", "input_length": %d, %s}`
		checkWarnings(t, loadText(t, fmt.Sprintf(row, 1000, fields[0]), fmt.Sprintf(row, 1500, fields[1])), want)
	}
}

func TestBrokenRowNamesItsLine(t *testing.T) {
	for fields, want := range map[string]string{
		`"output_length": 5`:                           "the row has no prompt",
		`"text_input": "a", "payload": {}`:             `has both "text_input" and "payload"`,
		`"text_input": "a", "hash_ids": [1]`:           "hash_ids go with input_length",
		`"text_input": 5`:                              "text_input must be a string",
		`"messages": [{"content": "a"}]`:               "messages[0] has no role",
		`"messages": [{"role": "user"}]`:               `the session "s" mixes rows`,
		`"payload": {"input": "a"}`:                    "the payload must be a chat request",
		`"input_length": 5, "delay": -1`:               "the delay is negative",
		`"input_length": 5, "delay": "long"`:           `the delay "long" is not a number`,
		`"input_length": 5, "timestamp": "noon"`:       `the time "noon"`,
		`"input_length": 5, "extra": 3`:                "extra must be an object",
		`"input_length": "many"`:                       `the input_length "many" is not a whole number`,
		`"input_length": 5, "hash_ids": [1, 2, 3, 4]`:  "fit no block size",
		`"input_length": 5, "hash_ids": [1, 2, 3, 4],`: "not valid JSON",
	} {
		const first = `{"session_id": "s", "input_length": 1024, "hash_ids": [1, 2]}`
		text := first + "\n" + `{"session_id": "s", ` + fields + "}"
		_, err := Load(Options{Path: write(t, "t.jsonl", text)})
		checkBadInput(t, err, "t.jsonl:2: ")
		checkBadInput(t, err, want)
	}
}

// chat returns a row of Bailian's whose last block is half full.
func chat(id, parent int, at float64, ids ...uint64) string {
	list := strings.ReplaceAll(fmt.Sprint(ids), " ", ",")
	return fmt.Sprintf(`{"chat_id": %d, "parent_chat_id": %d, "timestamp": %g, "input_length": %d, `+
		`"output_length": 9, "type": "text", "turn": 1, "hash_ids": %s}`, id, parent, at, 16*len(ids)-8, list)
}

func TestChatsFollowTheirParents(t *testing.T) {
	const a, b, c, d = 1<<63 + 5, 1<<64 - 1, 3, 77
	trace := loadText(t,
		chat(2, 1, 14, a, b, c),
		chat(1, -1, 10, a, b),
		chat(3, 1, 15.5, a, b, d),
		chat(4, 99, 16, d, b, c),
		chat(5, 2, 20, a, b, c, d),
		chat(6, 3, 21, a, c, d))
	checkOutline(t, trace, "1 at 0s: #2 start(branch1) +4s #1 +6s #5", "1/branch1: +5.5s #3 +5.5s #6", "4 at 6s: #4")
	// An id that has been seen is no hit after another prefix.
	checkReusable(t, trace, 0, 24, 40, 32, 16, 0)
	checkWarnings(t, trace)
	if size := trace.Tasks[0].BlockSize; trace.Format != Bailian || size != 16 {
		t.Errorf("read as %s with blocks of %d, want Bailian with 16", trace.Format, size)
	}
}

func TestDamagedChats(t *testing.T) {
	trace := loadText(t, chat(1, -1, 5, 1), chat(2, 1, 3, 1), chat(1, -1, 7, 1))
	checkOutline(t, trace, "1 at 0s: #1 #2", "1.2 at 2s: #3")
	checkWarnings(t, trace, "the chat_id of an earlier row", "an earlier timestamp than the parent")

	_, err := Load(Options{Path: write(t, "t", chat(1, 2, 0, 1)+"\n"+chat(2, 1, 1, 1))})
	checkBadInput(t, err, `t:1: the parent_chat_id "2" leads into a circle`)
}
