package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

var newerRoutes = []string{"responses", "messages"}

// toolHistory is a recorded conversation with a system prompt, reasoning, a call and its result.
var toolHistory = strings.NewReplacer("'", `"`, "\n", "", "\t", "").Replace(`{'messages':[
	{'role':'system','content':'Be brief.'},{'role':'user','content':[{'type':'text','text':'What time is it?'}]},
	{'role':'assistant','content':'I will look.','reasoning_content':'A clock knows.',
		'tool_calls':[{'id':'call00001','type':'function','function':{'name':'clock','arguments':'{}'}}]},
	{'role':'tool','tool_call_id':'call00001','content':'noon'},
	{'role':'assistant','content':'It is noon.'},{'role':'user','content':'Tell me a long story about it.'}]}`)

// checkHistory checks that a conversation with tools is as long on every route as on chat.
func (l lab) checkHistory(t *testing.T, flags string) {
	flags += " --verbatim --concurrency 1 --requests 1 --warmup 0 --output-tokens 2 --temperature 0 --dataset " +
		testkit.Write(t, "history.jsonl", toolHistory)
	length := func(api string) int {
		return *l.run(t, flags+" --api "+api).Exits(0).Records(metrics.Measure)[0].PromptTokens
	}
	want := length("chat")
	for _, api := range newerRoutes {
		if got := length(api); got != want {
			t.Errorf("%s: the prompt had %d tokens, and %d on chat", api, got, want)
		}
	}
}

// checkTurns checks that a conversation's second turn finds the first in the cache.
func checkTurns(t *testing.T, result testkit.Result, input int) {
	t.Helper()
	records := result.Records(metrics.Measure)
	if len(records) != 2 {
		t.Fatalf("got %d requests, want 2", len(records))
	}
	first, second := records[0], records[1]
	if *first.PromptTokens != input || *first.CachedTokens > input/10 {
		t.Errorf("the first turn had %d tokens with %d cached, want a miss of %d",
			*first.PromptTokens, *first.CachedTokens, input)
	}
	prompt, cached := *second.PromptTokens, *second.CachedTokens
	if prompt <= input || cached < input*3/4 || cached >= prompt {
		t.Errorf("the second turn had %d tokens with %d cached, want a hit on the first", prompt, cached)
	}
}

const twoTurns = "--turns 2 --requests 2 --concurrency 1 --warmup 0 --input-tokens 600 --output-tokens 4 --api "

func TestNewerRoutesOnLlama(t *testing.T) {
	l := newLab(t, "llama")
	// The flag stands in for the field, which the Messages route lacks.
	l.start(t, "llama", "--ignore-eos")
	for _, api := range newerRoutes {
		t.Run(api, func(t *testing.T) {
			const sweep = "--concurrency 1,4 --requests 8 --input-tokens 1000 --output-tokens 16 --expect-cache miss"
			checkSweep(t, l.run(t, sweep+" --api "+api).Exits(0), 1000)
			checkTurns(t, l.run(t, twoTurns+api).Exits(0), 600)
		})
	}
	t.Run("history", func(t *testing.T) { l.checkHistory(t, "") })
}

func TestNewerRoutesOnVLLM(t *testing.T) {
	l := newLab(t, "vllm")
	l.start(t, "vllm")
	const sessions = "--sessions 2 --wave --concurrency 1 --repeats 2 --input-tokens 600 --output-tokens 4 " +
		"--settle 0s --expect-cache hit --verify-cache --api "
	var onChat []string
	for _, api := range append([]string{"chat"}, newerRoutes...) {
		t.Run(api, func(t *testing.T) {
			const misses = "--concurrency 1 --requests 4 --warmup 0 --input-tokens 600 --output-tokens 4 " +
				"--temperature 0 --expect-cache miss --api "
			result := l.run(t, misses+api).Exits(0)
			checkAgainstVLLM(t, result)
			checkTurns(t, l.run(t, twoTurns+api+" --temperature 0").Exits(0), 600)

			hits := l.run(t, sessions+api).Exits(0)
			checkAgainstVLLM(t, hits)
			in := hits.Levels()[0].Integrity
			isByText := in.Method == rundir.ByText
			if in.Mismatched > 0 || isByText != (api == "messages") || !isByText && in.Checked == 0 {
				t.Errorf("integrity = %+v, want checked hits that match, and text only on the Messages route", in)
			}
			var counts []string
			for _, r := range slices.Concat(result.Records(metrics.Measure), hits.Records(metrics.Measure)) {
				counts = append(counts, fmt.Sprintf("%d of %d", *r.CachedTokens, *r.PromptTokens))
			}
			if api == "chat" {
				onChat = counts
			} else if !slices.Equal(counts, onChat) {
				t.Errorf("the cached tokens are %v, and %v on chat", counts, onChat)
			}
		})
	}
	t.Run("history", func(t *testing.T) { l.checkHistory(t, "") })
}

// checkAgainstVLLM holds a level against the server's own counts and clock, which are the same for every route.
func checkAgainstVLLM(t *testing.T, result testkit.Result) {
	t.Helper()
	cache := result.Levels()[0].Cache
	server, sent := cache.Server, cache.Sent
	if int(server[rundir.PromptTokens]) != sent.PromptTokens || int(server[rundir.OutputTokens]) != sent.OutputTokens {
		t.Errorf("the server counted %v, and we %+v", server, sent)
	}
	requests := float64(sent.Requests)
	ours, theirs := sent.TTFTSeconds/requests, server[rundir.TTFTSeconds]/requests
	t.Logf("mean TTFT: %.1f ms here, %.1f ms at the server", 1000*ours, 1000*theirs)
	// vLLM's clock starts after ours and stops before it.
	if theirs > ours || theirs < 0.9*ours-0.05 {
		t.Errorf("the mean TTFT is %g s at the server, and %g s here", theirs, ours)
	}
}
