//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
)

// featureLoad is the one workload on which loadgen is also run with each feature on.
var featureLoad = workload{streams: 256, input: 30 << 10, output: outputTokens}

const classesConfig = `
classes:
  - {name: chat, share: 2, input_tokens: 1k, slo: ttft=1s}
  - {name: search, share: 1, prefix_tokens: 4k, slo: ttft=5s}
  - {name: batch, share: 1, header: ["X-Tier: batch"]}
`

// features returns loadgen as a client of its own for each feature that could disturb its timing.
func features(loadgen string) []client {
	all := []client{
		{name: "over TLS", args: loadgenArgs + " --insecure", secure: true},
		{name: "with three classes", args: loadgenArgs + " config.yaml", config: classesConfig},
		{name: "with 256 agents", args: "run --url $URL --out run --trace agents.jsonl", writeFiles: writeAgents},
		{name: "with --verify-cache", args: loadgenArgs + " --sessions $STREAMS --settle 0s --verify-cache"},
		{name: "sampling 1 MB of metrics", args: loadgenArgs + " --metrics-url $METRICS", samplesMetrics: true},
	}
	for i := range all {
		c := &all[i]
		c.name = "loadgen " + c.name
		c.program = loadgen
		c.read = readLoadgen
	}
	return all
}

// An agentTrace is a conversation in WEKA's format.
type agentTrace struct {
	ID        string         `json:"id"`
	BlockSize int            `json:"block_size"`
	Scope     string         `json:"hash_id_scope"`
	Requests  []agentRequest `json:"requests"`
}

type agentRequest struct {
	Time   float64 `json:"t"`
	Type   string  `json:"type"`
	Input  int     `json:"in"`
	Output int     `json:"out"`
	Blocks []int   `json:"hash_ids"`
}

// writeAgents saves an agent for each stream. Its context grows with each request, and it never pauses.
func writeAgents(dir string, w workload) error {
	const blockSize, growth = 64, 512
	var lines []byte
	for agent := range w.streams {
		trace := agentTrace{ID: fmt.Sprint("agent-", agent), BlockSize: blockSize, Scope: "local"}
		for turn := range w.requests() / w.streams {
			request := agentRequest{Type: "s", Input: w.input + turn*growth, Output: w.output}
			for block := range request.Input / blockSize {
				request.Blocks = append(request.Blocks, block+1)
			}
			trace.Requests = append(trace.Requests, request)
		}
		line, err := json.Marshal(trace)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	return os.WriteFile(filepath.Join(dir, "agents.jsonl"), lines, 0o666)
}

// serveMetrics serves a page of 1 MB. Like vLLM's with many engines, it is mostly buckets of histograms.
func serveMetrics() *httptest.Server {
	const size, buckets = 1e6, 25
	plain := []string{
		"num_requests_running", "num_requests_waiting", "kv_cache_usage_perc", "num_preemptions_total",
		"prompt_tokens_total", "generation_tokens_total", "prefix_cache_queries_total", "prefix_cache_hits_total",
	}
	histograms := []string{
		"time_to_first_token_seconds", "inter_token_latency_seconds", "e2e_request_latency_seconds",
		"request_queue_time_seconds", "request_prefill_time_seconds", "request_decode_time_seconds",
		"request_inference_time_seconds", "request_prompt_tokens", "request_generation_tokens",
		"iteration_tokens_total", "request_max_num_generation_tokens", "request_params_max_tokens",
	}
	var page strings.Builder
	for engine := 0; page.Len() < size; engine++ {
		labels := fmt.Sprintf(`engine="%d",model_name="bench"`, engine)
		for _, name := range plain {
			fmt.Fprintf(&page, "vllm:%s{%s} 0.0\n", name, labels)
		}
		for _, name := range histograms {
			for bound := range buckets {
				fmt.Fprintf(&page, "vllm:%s_bucket{%s,le=\"%d.0\"} 0.0\n", name, labels, bound)
			}
			fmt.Fprintf(&page, "vllm:%[1]s_count{%[2]s} 0.0\nvllm:%[1]s_sum{%[2]s} 0.0\n", name, labels)
		}
	}
	text := []byte(page.String())
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(text) }))
}
