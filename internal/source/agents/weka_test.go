package agents

import (
	"bytes"
	"compress/gzip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestConversationBecomesATree(t *testing.T) {
	otherModel := func(request string) string { return strings.Replace(request, `"m"`, `"small"`, 1) }
	tests := map[string]struct{ entries, want []string }{
		"a pause counts from the recorded end": {
			[]string{call(5, 2, 1), call(10, 1, 1, 2), `{"t": 12, "model": "m", "in": 9, "out": 1}`, call(15, 1, 1, 2)},
			[]string{"c: #1 +3s #2 +1s #3 +3s #4"},
		},
		"the first turn at or after a child's end waits for it": {
			[]string{
				call(0, 1, 1),
				subAgent("a", 2, "4000", call(2, 1, 20)),
				subAgent("b", 2, "10500", call(3, 1, 30)),
				subAgent("c", 2, "22000", call(2, 1, 40)),
				call(6, 1, 1, 2), call(20, 1, 1, 2, 3),
			},
			[]string{
				"c: #1 start(a) start(b) start(c) +5s wait(a) #5 +13s wait(b) #6",
				"c/a: +1s #2", "c/b: +2s #3", "c/c: +1s #4",
			},
		},
		"a child with no duration ends with its last request": {
			[]string{call(0, 1, 1), subAgent("a", 1, "null", call(1, 7, 20)), call(5, 1, 1, 2), call(8, 1, 1, 2, 3)},
			[]string{"c: #1 start(a) +4s #3 +2s wait(a) #4", "c/a: #2"},
		},
		"a child's times may count from its start": {
			[]string{call(0, 1, 1), subAgent("a", 100, "null", call(0, 1, 20), call(5, 1, 20, 21)), call(106, 1, 1, 2)},
			[]string{"c: #1 start(a) +1m45s wait(a) #4", "c/a: +1m39s #2 +4s #3"},
		},
		"such times keep their order when they pass the start's": {
			[]string{call(0, 1, 1), subAgent("a", 10, "null", call(0, 1, 20), call(5, 1, 20), call(12, 1, 20))},
			[]string{"c: #1 start(a)", "c/a: +9s #2 +4s #3 +6s #4"},
		},
		"a child may begin during its parent's request": {
			[]string{call(0, 10, 1), subAgent("a", 4, "1000", call(4, 1, 20)), call(10, 1, 1, 2)},
			[]string{"c: #1 start(a) wait(a) #3", "c/a overlaps: +4s #2"},
		},
		"children nest": {
			[]string{
				call(0, 1, 1),
				subAgent("a", 50, "null", call(0, 1, 20), subAgent("a", 2, "null", call(1, 1, 30)), call(4, 1, 20, 21)),
				call(55, 1, 1, 2),
			},
			[]string{"c: #1 start(a) +54s wait(a) #5", "c/a: +49s #2 start(a.2) +3s wait(a.2) #4", "c/a.2: +2s #3"},
		},
		"a child with no request passes its place on": {
			[]string{call(0, 1, 1), subAgent("a", 1, "null", subAgent("b", 1, "null", call(1, 1, 30))), call(2, 1, 1)},
			[]string{"c: #1 start(b) +1s wait(b) #3", "c/b: #2"},
		},
		"a child above the first request is not lost": {
			[]string{subAgent("a", 0, "1000", call(0, 1, 20)), call(5, 1, 1)},
			[]string{"c: #2 start(a)", "c/a overlaps: #1"},
		},
		"a context that shrinks for good stays one stream": {
			[]string{call(0, 1, 1, 2, 3), call(1, 1, 1, 4), call(2, 1, 1, 4, 5), call(3, 1, 1)},
			[]string{"c: #1 #2 #3 #4"},
		},
		"a fork is another agent if the longer context goes on": {
			[]string{
				call(0, 1, 1, 2, 3), call(1, 1, 1, 4), call(2, 5, 1, 2, 3, 5), call(3, 1, 1, 4, 6), call(7, 1, 1, 2),
			},
			[]string{"c: #1 start(untagged) +1s #3 wait(untagged) #5", "c/untagged: #2 +1s #4"},
		},
		"so is one that keeps little, hours later": {
			[]string{call(0, 1, 1, 2, 3), call(7201, 1, 1, 4)},
			[]string{"c: #1 start(untagged)", "c/untagged: +2h0m0s #2"},
		},
		"so is another model's": {
			[]string{call(0, 1, 1), otherModel(call(1, 1, 1, 2))},
			[]string{"c: #1 start(untagged)", "c/untagged: #2"},
		},
		"a title that is written first does not become the main agent": {
			[]string{otherModel(call(0, 1, 90)), call(1, 1, 1), call(2, 1, 1, 2)},
			[]string{"c: #1 #2 #3"},
		},
		"requests go in order of time": {
			[]string{call(5, 1, 1, 2), call(0, 1, 1)},
			[]string{"c: #2 +4s #1"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			trace := loadText(t, weka("c", test.entries...))
			checkOutline(t, trace, test.want...)
			checkWarnings(t, trace)
		})
	}
}

func TestScopeDecidesWhatIsReusable(t *testing.T) {
	entries := []string{call(0, 1, 1, 2), subAgent("a", 1, "null", call(1, 1, 1, 2, 3)), call(2, 1, 1, 2, 3, 4)}
	for scope, want := range map[scope][]int{
		localScope:   {0, 30, 20, 0, 30, 20},
		globalScope:  {0, 30, 20, 20, 40, 30},
		contextScope: {0, 20, 0, 0, 20, 0},
	} {
		text := strings.ReplaceAll(weka("x", entries...)+weka("y", entries...), "local", string(scope))
		checkReusable(t, loadText(t, text), want...)
	}
}

func TestConversationsAreReadInAnyLayout(t *testing.T) {
	x := weka("x", call(0, 1, 1), call(3, 1, 1, 2))
	y := weka("y", call(0, 1, 7))
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(y))
	_ = zipper.Close()
	exported := `{"id": "y", "block_size": 10.0, "totals": null, "requests": "[{\"t\": \"0\", \"in\": 15.0, ` +
		`\"out\": \"100\", \"requests\": null, \"hash_ids\": [\"9f3c\"]}]"}`
	folder := write(t, "a.json", x, "b.JSON.gz", zipped.String(), "README.md", "# x", "LICENSE", "", "._a.json", "\x00")
	for name, path := range map[string]string{
		"lines":    write(t, "t.jsonl", x+"\r\n\r\n"+y),
		"array":    write(t, "t.json", "\ufeff["+strings.ReplaceAll(x, ",", ",\n\t")+","+y+"]"),
		"exported": write(t, "t.jsonl", x+"\n"+exported),
		"folder":   filepath.Dir(folder),
	} {
		t.Run(name, func(t *testing.T) {
			trace := mustLoad(t, Options{Path: path})
			checkOutline(t, trace, "x: #1 +2s #2", "y: #1")
			checkReusable(t, trace, 0, 10, 0)
			checkWarnings(t, trace)
		})
	}
}

func TestFolderNamesWhatMayBeAPartOfTheTrace(t *testing.T) {
	x := weka("x", call(0, 1, 1))
	dir := filepath.Dir(write(t, "a.json", x, "info.json", `{"rows": 1}`, "b.json.zst", "", "more/c.json", x))
	trace := mustLoad(t, Options{Path: dir})
	checkWarnings(t, trace, `passed over "b.json.zst", "more"`, `no conversation in WEKA's format: "info.json"`)

	_, err := Load(Options{Path: filepath.Dir(write(t, "a.json", x, "b.json", x))})
	checkBadInput(t, err, `b.json:1: the id "x" is also that of the conversation at`)
	_, err = Load(Options{Path: filepath.Dir(write(t, "a.json", x, "b.json", x[:40]))})
	checkBadInput(t, err, "b.json:1: the entry is not closed")
	_, err = Load(Options{Path: t.TempDir()})
	checkBadInput(t, err, "no .json or .jsonl file here starts with a conversation")
}

func TestDigestFollowsContent(t *testing.T) {
	digest := func(namesAndTexts ...string) string {
		return string(mustLoad(t, Options{Path: filepath.Dir(write(t, namesAndTexts...))}).Digest)
	}
	x, y := weka("x", call(0, 1, 1)), weka("y", call(0, 1, 1))
	first := digest("a.json", x, "b.json", y)
	if renamed := digest("c.json", x, "d.json", y, "README", ""); renamed != first {
		t.Errorf("other names changed the digest from %s to %s", first, renamed)
	}
	if edited := digest("a.json", x, "b.json", weka("y", call(0, 2, 1))); edited == first {
		t.Error("an edit left the digest as it was")
	}
}

func TestOddRequestsAreMendedAndNamed(t *testing.T) {
	trace := loadText(t,
		weka("x", `{"t": 0, "in": 25, "out": 0, "hash_ids": [1, 2, 3], "stop": "end_turn", "priority": 1}`,
			`{"t": 1, "in": 0, "out": 5, "priority": 2}`,
			`{"t": 2, "in": 20, "out": 5, "hash_ids": [1, 2, 3, 4], "api_time": -1}`,
			`{"t": 3, "in": 90, "out": 5, "hash_ids": [1, 2, 3, 4]}`),
		weka("empty"))
	checkOutline(t, trace, "x: #1 +2s #3 +1s #4")
	checkWarnings(t, trace, `left out "priority", which`, "(first at line 2) had no request", "negative api_time",
		"more hash_ids than", "only a part of the input", "skipped 1 request (no input tokens)")
	first := trace.Tasks[0].Streams[0].Requests[0]
	if ids := slices.Collect(first.Blocks.All()); first.Output != 1 || !slices.Equal(ids, []uint64{1, 2}) {
		t.Errorf("the first request has %d output tokens and the ids %v, want 1 and [1 2]", first.Output, ids)
	}
}

func TestUnitAppliesToAConversation(t *testing.T) {
	path := write(t, "t.json", weka("c", call(0, 500, 1), call(2000, 500, 1, 2)))
	checkOutline(t, mustLoad(t, Options{Path: path, Unit: time.Millisecond}), "c: #1 +1.5s #2")
}

func TestBrokenConversationNamesItsEntry(t *testing.T) {
	good := call(0, 1, 1)
	deep := good
	for range MaxDepth + 1 {
		deep = subAgent("a", 0, "null", deep)
	}
	for text, want := range map[string]string{
		weka("c", good, `{"t": 1, "out": 1}`):                    `"c": requests[1]: the request has no "in"`,
		weka("c", subAgent("a", 0, "1", good, `{"in": 1}`)):      "requests[0].requests[1] has no t",
		weka("c", `{"t": 0, "in": -5, "out": 1}`):                `requests[0]: the "in" "-5" is not a whole number`,
		weka("c", `{"t": 0, "in": 5, "out": 1.5}`):               `the "out" 1.5 is not a whole number`,
		weka("c", `{"t": "soon", "in": 5, "out": 1}`):            `the t "soon" is not a number`,
		weka("c", `{"t": -1, "in": 5, "out": 1}`):                "the t -1 is negative",
		weka("c", `{"t": 1e300, "in": 5, "out": 1}`):             "a century or more",
		weka("c", `{"t": 0, "type": "tool"}`):                    `the type "tool" is not known`,
		weka("c", `{"t": 0, "in": 5, "out": 1, "hash_ids": 3}`):  "hash_ids must be a list",
		weka("c", `{"t":0, "in":5, "out":1, "hash_ids": [[1]]}`): "hash_ids must be a list",
		weka("c", "7"):  "requests[0] must be an object",
		weka("c", deep): "nested deeper than the limit",
		weka("c", slices.Repeat([]string{`{"t":0}`}, MaxEntries+1)...): "more than the limit of 20000",
		`{"hash_id_scope": "local"}`:                                   "requests must be a list",
		`{"hash_id_scope": "team", "requests": []}`:                    `the hash_id_scope "team" is not known`,
		`{"block_size": 0, "requests": []}`:                            "the block_size is 0",
		`{"timestamp": 0, "input_length": 5}`:                          "not a conversation like those above",
	} {
		_, err := Load(Options{Path: write(t, "t.jsonl", weka("first", good)+"\n"+text)})
		checkBadInput(t, err, "t.jsonl:2: ")
		checkBadInput(t, err, want)
	}
}

func TestTraceBeyondTheMemoryLimitIsRefused(t *testing.T) {
	const limit = 1 << 20
	for _, text := range []string{
		weka("c", slices.Repeat([]string{call(0, 1, 1)}, 2000)...),
		strings.Repeat(`{"session_id": "s", "input_length": 5}`+"\n", 2000),
		`{"session_id": "s", "text_input": "` + strings.Repeat("a", limit) + `"}`,
	} {
		_, err := load(Options{Path: write(t, "t.jsonl", text)}, limit)
		checkBadInput(t, err, "more than the limit of 1 MiB of memory")
	}
}
