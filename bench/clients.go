//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A client is a load generator, with its best settings for one core.
type client struct {
	name, program string
	// args is split at spaces, and then its $NAMES are filled in.
	args string
	// config, if set, is saved as config.yaml with the same $NAMES.
	config string
	// read returns what the client measured, from the folder that it ran in.
	read func(dir string) []observed
	// peer is set for another project's client, and python for one that is too slow to repeat.
	peer, python bool
	// secure is set if it gets a server with TLS, and samplesMetrics if it gets a large page at $METRICS.
	secure, samplesMetrics bool
	// writeFiles, if set, saves its input in the folder that it will run in.
	writeFiles func(dir string, w workload) error
}

const floorArgs = "-floor $PORT -streams $STREAMS -input $INPUT"

const loadgenArgs = `run --url $URL --out run --concurrency $STREAMS --requests $REQUESTS --warmup 0
	--input-tokens $INPUT --output-tokens $OUTPUT`

const vllmArgs = `--backend openai-chat --endpoint /v1/chat/completions --base-url $URL --model bench
	--tokenizer $TOKENIZER --dataset-name random --random-input-len $INPUT --random-output-len $OUTPUT
	--num-prompts $REQUESTS --max-concurrency $STREAMS --ignore-eos --ready-check-timeout-sec 0 --disable-tqdm
	--save-result --save-detailed --result-filename result.json`

const aiperfArgs = `profile --url $URL --model bench --tokenizer $TOKENIZER --endpoint-type chat --streaming
	--concurrency $STREAMS --request-count $REQUESTS --isl $INPUT --osl $OUTPUT --num-dataset-entries 32
	--workers-max 1 --record-processors 1 --use-server-token-count
	--ui none --no-gpu-telemetry --no-server-metrics --artifact-dir out`

const guideLLMArgs = `run --backend kind=openai_http,target=$URL,model=bench,http2=false
	--profile kind=concurrent,streams=$STREAMS --constraint kind=max_requests,count=$REQUESTS
	--tokenizer kind=hf_auto,model=$TOKENIZER --data kind=synthetic_text,prompt_tokens=$INPUT,output_tokens=$OUTPUT
	--data-loader kind=pytorch,samples=$REQUESTS --output kind=json,path=result.json --disable-console`

const inferencePerfConfig = `
load:
  type: concurrent
  num_workers: 1
  worker_max_concurrency: $STREAMS
  stages: [{num_requests: $REQUESTS, concurrency_level: $STREAMS}]
api: {type: completion, streaming: true}
server: {type: vllm, model_name: bench, base_url: "$URL", ignore_eos: true}
tokenizer: {pretrained_model_name_or_path: "$TOKENIZER"}
data:
  type: random
  input_distribution: {min: $INPUT, max: $INPUT, mean: $INPUT, std_dev: 0, total_count: $REQUESTS}
  output_distribution: {min: $OUTPUT, max: $OUTPUT, mean: $OUTPUT, std_dev: 0, total_count: $REQUESTS}
report:
  request_lifecycle:
    per_request: true
    use_server_output_tokens: true
    per_request_fields: {request: false, response: false}
storage: {local_storage: {path: out}}
`

// clients lists every client, given loadgen's binary and the folder in which the peers are installed.
func clients(loadgen, tools string) []client {
	// A program that is not found is reported as not installed.
	self, _ := os.Executable()
	rustClient, _ := exec.LookPath("vllm-bench")
	return []client{
		{name: "floor", program: self, args: floorArgs, read: readFloor},
		{name: "loadgen", program: loadgen, args: loadgenArgs, read: readLoadgen},
		{name: "vllm-bench (Rust)", program: rustClient, args: vllmArgs, read: readVLLM, peer: true},
		{
			name:    "vllm bench serve",
			program: filepath.Join(tools, "vllm-bench-serve/bin/vllm"),
			args:    "bench serve " + vllmArgs,
			read:    readVLLM,
			peer:    true,
			python:  true,
		},
		{
			name:    "AIPerf",
			program: filepath.Join(tools, "aiperf/bin/aiperf"),
			args:    aiperfArgs,
			read:    readAIPerf,
			peer:    true,
			python:  true,
		},
		{
			name:    "GuideLLM",
			program: filepath.Join(tools, "guidellm/bin/guidellm"),
			args:    guideLLMArgs,
			read:    readGuideLLM,
			peer:    true,
			python:  true,
		},
		{
			name:    "inference-perf",
			program: filepath.Join(tools, "inference-perf/bin/inference-perf"),
			args:    "--config_file config.yaml --log-level WARNING",
			config:  inferencePerfConfig,
			read:    readInferencePerf,
			peer:    true,
			python:  true,
		},
	}
}

func (c client) isInstalled() bool {
	_, err := os.Stat(c.program)
	return err == nil
}

// prepare saves the client's config in a trial's folder, and returns its command line.
func (c client) prepare(t *trial, w workload, tools string) []string {
	scheme := "http"
	if c.secure {
		scheme = "https"
	}
	fill := strings.NewReplacer(
		"$URL", fmt.Sprintf("%s://127.0.0.1:%d", scheme, t.server.port),
		"$METRICS", t.metricsURL,
		"$PORT", strconv.Itoa(t.server.port),
		"$TOKENIZER", filepath.Join(tools, "tokenizer"),
		"$STREAMS", strconv.Itoa(w.streams),
		"$REQUESTS", strconv.Itoa(w.requests()),
		"$INPUT", strconv.Itoa(w.input),
		"$OUTPUT", strconv.Itoa(w.output),
	)
	if c.config != "" {
		// If this fails, the client says that its config is missing.
		_ = os.WriteFile(filepath.Join(t.dir, "config.yaml"), []byte(fill.Replace(c.config)), 0o666)
	}
	command := []string{c.program}
	for arg := range strings.FieldsSeq(c.args) {
		command = append(command, fill.Replace(arg))
	}
	return command
}
