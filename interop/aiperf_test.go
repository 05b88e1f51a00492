package interop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/sim"
	"loadgen/internal/source/agents"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

// TestAgentsAreSentAsAIPerfSendsThem replays traces with both tools against a server that records what it gets.
// LOADGEN_PARITY_TRACE names a further file or folder in WEKA's format.
func TestAgentsAreSentAsAIPerfSendsThem(t *testing.T) {
	l := newLab(t, "aiperf")
	paths := map[string]string{
		"weka":     testkit.Write(t, "trace.json", parityConversation()),
		"mooncake": testkit.Write(t, "trace.jsonl", paritySessions),
	}
	if own := os.Getenv("LOADGEN_PARITY_TRACE"); own != "" {
		paths["own"] = own
	}
	for name, path := range paths {
		t.Run(name, func(t *testing.T) {
			trace, err := agents.Load(agents.Options{Path: path})
			testkit.Must(t, err)
			ours := record(t, trace, "loadgen", strings.Fields, func(url string) {
				// A busy machine can make the level invalid, which changes nothing in what is sent.
				result := l.loadgenRun(t, "--url", url, "--trace", path, "--max-think", "10ms")
				if result.Code != int(exit.Invalid) {
					result.Exits(0)
				}
			})
			theirs := record(t, trace, "AIPerf", characters, func(url string) { runAIPerf(t, url, trace) })
			compareReplays(t, trace, ours, theirs)
		})
	}
}

const paritySessions = `{"session_id": "a", "input_length": 1200, "output_length": 11, "hash_ids": [1, 2, 3]}
{"session_id": "b", "input_length": 1100, "output_length": 12, "hash_ids": [1, 2, 4]}
{"input_length": 700, "output_length": 13, "hash_ids": [1, 5]}
{"session_id": "a", "delay": 5, "input_length": 200, "output_length": 14, "extra": {"temperature": 0.5}}
{"session_id": "b", "delay": 5, "input_length": 600, "output_length": 15, "hash_ids": [6, 7]}
{"session_id": "a", "input_length": 90, "output_length": 16}
`

// parityConversation has a sub-agent that is waited for, one that is not, an untagged agent and a compaction.
func parityConversation() string {
	call := func(at, out int, ids string) string {
		return fmt.Sprintf(`{"t": %d, "type": "n", "model": "m", "api_time": 1, "in": %d, "out": %d, "hash_ids": [%s]}`,
			at, 64*(strings.Count(ids, ",")+1)+30, out, ids)
	}
	subAgent := func(id, durationMS string, calls ...string) string {
		return fmt.Sprintf(`{"t": 2, "type": "subagent", "agent_id": %q, "subagent_type": "x", "status": "completed", `+
			`"models": ["m"], "duration_ms": %s, "requests": [%s]}`, id, durationMS, strings.Join(calls, ","))
	}
	entries := []string{
		call(0, 11, "1,2,3"),
		subAgent("a", "null", call(0, 12, "1,10"), call(1, 13, "1,10,11")),
		subAgent("b", "99000", call(2, 14, "20,21"), call(4, 0, "20,21,22")),
		call(4, 15, "1,2,3,4,5"),
		call(5, 16, "1,2,30"),
		call(6, 17, "1,2,3,4,5,6"),
		call(7, 18, "1,2,30,31"),
		call(9, 19, "1,2,3,7"),
	}
	return `{"id": "c", "models": ["m"], "block_size": 64, "hash_id_scope": "local", "requests": [` +
		strings.Join(entries, ",") + "]}"
}

// characters splits a text as the tokenizer that AIPerf is given does, so no model has to be downloaded.
func characters(text string) []string { return strings.Split(text, "") }

func writeCharacterTokenizer(t *testing.T) (dir string) {
	vocabulary := map[string]int{"\n": 0}
	for c := ' '; c <= '~'; c++ {
		vocabulary[string(c)] = len(vocabulary)
	}
	encoded, err := json.Marshal(vocabulary)
	testkit.Must(t, err)
	dir = filepath.Dir(testkit.Write(t, "tokenizer.json", `{"version": "1.0", "added_tokens": [], `+
		`"decoder": {"type": "Fuse"}, "model": {"type": "BPE", "merges": [], "vocab": `+string(encoded)+"}}"))
	config := []byte(`{"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": false}`)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "tokenizer_config.json"), config, 0o600))
	return dir
}

func runAIPerf(t *testing.T, url string, trace *agents.Trace) {
	kind := "weka_trace"
	if trace.Format == agents.Mooncake {
		kind = "mooncake_trace"
	}
	const withTools = `. ./tools.sh && PATH=$LOADGEN_TOOLS/aiperf/bin:$PATH exec aiperf profile "$@"`
	args := slices.Concat([]string{
		"-c", withTools, "bash", "--url", url, "--model", sim.Default().Model, "--input-file", trace.Path,
		"--tokenizer", writeCharacterTokenizer(t), "--artifact-dir", t.TempDir(),
	}, strings.Fields(fmt.Sprintf(`--custom-dataset-type %s --concurrency %d --num-conversations %[2]d
		--endpoint-type chat --streaming --use-legacy-max-tokens --extra-inputs ignore_eos:true --no-fixed-schedule
		--inter-turn-delay-cap-seconds 0.01 --no-gpu-telemetry --no-server-metrics --ui none --workers-max 1
		--record-processors 1`, kind, len(trace.Tasks))))
	cmd := exec.CommandContext(t.Context(), "bash", args...)
	cmd.Env = append(os.Environ(), "AIPERF_DATASET_MMAP_CACHE_ENABLED=false")
	testkit.Start(t, cmd)().Exits(0)
}

// A sent is a request as the server got it.
type sent struct {
	// tokens leaves out the chat template, and in a session the live replies, which are only counted.
	tokens          []string
	replies, output int
	temperature     float64
	arrived, ended  time.Time
}

// record returns what a tool sends for each request of a trace.
func record(t *testing.T, trace *agents.Trace, tool string, split func(string) []string, replay func(url string),
) map[*agents.Request]*sent {
	config := sim.Default()
	config.TimeScale = 200
	server := sim.NewHandler(t.Context(), config)
	var mutex sync.Mutex
	var all []*sent
	recorder := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s := parseSent(gjson.ParseBytes(body), split, trace.Format == agents.Mooncake)
		server.ServeHTTP(&stampingWriter{w, &s.ended}, r)
		if r.URL.Path == "/v1/chat/completions" {
			mutex.Lock()
			defer mutex.Unlock()
			all = append(all, s)
		}
	}))
	defer recorder.Close()
	replay(recorder.URL)
	recorder.Close()
	return matchRequests(t, trace, tool, all)
}

// A stampingWriter notes the time before each write, so that the last is before the client can have seen the end.
type stampingWriter struct {
	http.ResponseWriter
	last *time.Time
}

func (w *stampingWriter) Write(p []byte) (int, error) {
	*w.last = time.Now()
	return w.ResponseWriter.Write(p)
}

func (w *stampingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func parseSent(body gjson.Result, split func(string) []string, hasLiveReplies bool) *sent {
	s := &sent{arrived: time.Now(), output: int(body.Get("max_tokens").Int()), temperature: body.Get("temperature").Num}
	for _, message := range body.Get("messages").Array() {
		if hasLiveReplies && message.Get("role").Str == "assistant" {
			s.replies++
			continue
		}
		s.tokens = append(s.tokens, split(message.Get("content").Str)...)
	}
	return s
}

// templateTokens is the most that a turn of ours may lack, since the trace's lengths include the chat template.
const templateTokens = 8

// matchRequests finds each request of the trace among those sent, by its lengths.
func matchRequests(t *testing.T, trace *agents.Trace, tool string, all []*sent) map[*agents.Request]*sent {
	slices.SortFunc(all, func(a, b *sent) int { return a.arrived.Compare(b.arrived) })
	matched := map[*agents.Request]*sent{}
	for _, task := range trace.Tasks {
		for _, stream := range task.Streams {
			input := 0
			for i := range stream.Requests {
				r := &stream.Requests[i]
				if r.Kind == agents.Whole {
					input = 0
				}
				input += r.Input
				at := slices.IndexFunc(all, func(s *sent) bool {
					lack := input - len(s.tokens)
					return s.output == r.Output && lack >= 0 && lack <= templateTokens*(s.replies+1)
				})
				if at < 0 {
					t.Fatalf("%s did not send entry %d of %s, with %d and %d tokens",
						tool, r.Entry, task.ID, input, r.Output)
				}
				matched[r] = all[at]
				all = slices.Delete(all, at, at+1)
			}
		}
	}
	// Only our probes of the server may be left, and they come first.
	first := matched[&trace.Tasks[0].Streams[0].Requests[0]]
	for _, s := range all {
		if tool != "loadgen" || s.arrived.After(first.arrived) {
			t.Errorf("%s also sent a request with %d and %d tokens", tool, len(s.tokens), s.output)
		}
	}
	return matched
}

func compareReplays(t *testing.T, trace *agents.Trace, ours, theirs map[*agents.Request]*sent) {
	var links, pairs, fewest, most, sharedBlocks int
	for _, task := range trace.Tasks {
		links += checkOrder(t, task, "loadgen", ours)
		checkOrder(t, task, "AIPerf", theirs)
	}
	blockSize := cmp.Or(trace.Tasks[0].BlockSize, 1)
	fewest = templateTokens
	for a := range ours {
		lack := len(theirs[a].tokens) - len(ours[a].tokens)
		fewest = min(fewest, lack)
		most = max(most, lack)
		if ours[a].replies != theirs[a].replies || ours[a].temperature != theirs[a].temperature {
			t.Errorf("entry %d: we sent %d replies at temperature %g, and AIPerf %d at %g",
				a.Entry, ours[a].replies, ours[a].temperature, theirs[a].replies, theirs[a].temperature)
		}
		for b := range ours {
			if !ours[a].arrived.Before(ours[b].arrived) {
				continue
			}
			pairs++
			got, want := shared(ours[a], ours[b]), shared(theirs[a], theirs[b])
			sharedBlocks += want / blockSize
			// Two random texts can begin alike by chance, which matters where a token is one character.
			if max(got-want, want-got) > 2*templateTokens {
				t.Errorf("entries %d and %d share %d tokens, and in AIPerf %d", a.Entry, b.Entry, got, want)
			}
		}
	}
	t.Logf("%d requests, with %d to %d tokens less text than AIPerf's; %d links; %d pairs that share %d blocks",
		len(ours), fewest, most, links, pairs, sharedBlocks)
}

func shared(a, b *sent) (n int) {
	for n < min(len(a.tokens), len(b.tokens)) && a.tokens[n] == b.tokens[n] {
		n++
	}
	return n
}

// checkOrder fails if a request went before one that it depends on had ended. It returns how many links there are.
func checkOrder(t *testing.T, task *agents.Task, tool string, replay map[*agents.Request]*sent) (links int) {
	check := func(before, after *agents.Request) {
		links++
		if replay[after].arrived.Before(replay[before].ended) {
			t.Errorf("%s sent entry %d of %s before entry %d had ended", tool, after.Entry, task.ID, before.Entry)
		}
	}
	for _, stream := range task.Streams {
		for i := range stream.Requests {
			r := &stream.Requests[i]
			if i > 0 {
				check(&stream.Requests[i-1], r)
			}
			for _, child := range r.Starts {
				if !task.Streams[child].Overlaps {
					check(r, &task.Streams[child].Requests[0])
				}
			}
			for _, child := range r.WaitsFor {
				requests := task.Streams[child].Requests
				check(&requests[len(requests)-1], r)
			}
		}
	}
	return links
}
