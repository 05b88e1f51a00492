package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"loadgen/internal/sim"
	"loadgen/pkg/metrics"
)

func TestProseHasItsLengthWhateverTheServerCountsWith(t *testing.T) {
	for name, answers := range map[string]int64{"a tokenizer": 1 << 30, "usage": 0, "a tokenizer that fails": 2} {
		var asked atomic.Int64
		s := serve(t, quick(func(c *sim.Config) { c.TimeScale = 40 }), func(w http.ResponseWriter, r seen) bool {
			return r.URL.Path == "/tokenize" && asked.Add(1) > answers && reply(w, http.StatusNotFound, "{}")
		})
		const flags = "--text prose --input-tokens 60,3000 --output-tokens 2 --concurrency 1 --requests 4 " +
			"--expect-cache miss"
		for _, r := range measure(t, s.URL, flags).Exits(0).Records(metrics.Measure) {
			if *r.PromptTokens != r.AskedPromptTokens {
				t.Errorf("with %s: %d tokens for %d", name, *r.PromptTokens, r.AskedPromptTokens)
			}
		}
	}
}

func TestCountsThatNeverChangeDoNotPriceProse(t *testing.T) {
	const events = `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"length"}],` +
		`"usage":{"prompt_tokens":25,"completion_tokens":1}}` + "\n\ndata: [DONE]\n\n"
	var mostWords atomic.Int64
	s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
		if r.URL.Path != "/v1/chat/completions" {
			return r.URL.Path != "/v1/models" && reply(w, http.StatusNotFound, "{}")
		}
		words := len(strings.Fields(r.body.Get("messages.0.content").Str))
		mostWords.Store(max(mostWords.Load(), int64(words)))
		return reply(w, http.StatusOK, events)
	})
	measure(t, s.URL, "--text prose --input-tokens 1000 --output-tokens 1 --concurrency 1 --requests 2").
		Exits(0).Says("do not follow the text")
	if words := mostWords.Load(); words < 700 || words > 1000 {
		t.Errorf("a prompt of 1000 tokens had %d words", words)
	}
}

func TestASessionHeaderKeepsConversationsOnTheirWorkers(t *testing.T) {
	s := serve(t, quick(func(c *sim.Config) { c.Workers = 8 }), nil)
	for header, wantMisses := range map[string]bool{"X-Session-ID": false, "x-session-token": false, "off": true} {
		const flags = "--turns 2 --requests 24 --concurrency 4 --warmup 0 --input-tokens 200 --output-tokens 2"
		misses := 0
		for _, r := range measure(t, s.URL, flags, "--session-header", header).Exits(0).Records(metrics.Measure) {
			if *r.Turn > 0 && *r.CachedTokens == 0 {
				misses++
			}
		}
		if (misses > 0) != wantMisses {
			t.Errorf("--session-header %s: %d later turns missed the cache", header, misses)
		}
	}
}
