//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// A client is a load generator, with its best settings for one core.
type client struct {
	name, program string
	// args is split at spaces after its $NAMES are filled in.
	args string
	// config, if set, is saved as config.yaml with the same $NAMES.
	config string
	// read returns what the client measured, from the folder that it ran in.
	read func(dir string) []observed
	peer bool
}

const vllmArgs = "--backend openai-chat --endpoint /v1/chat/completions --base-url $URL --model bench --tokenizer $TOKENIZER " +
	"--dataset-name random --random-input-len $INPUT --random-output-len $OUTPUT --num-prompts $REQUESTS --max-concurrency $STREAMS " +
	"--ignore-eos --ready-check-timeout-sec 0 --disable-tqdm --save-result --save-detailed --result-filename result.json"

const inferencePerfConfig = `
load: {type: concurrent, num_workers: 1, worker_max_concurrency: $STREAMS, stages: [{num_requests: $REQUESTS, concurrency_level: $STREAMS}]}
api: {type: completion, streaming: true}
server: {type: vllm, model_name: bench, base_url: "$URL", ignore_eos: true}
tokenizer: {pretrained_model_name_or_path: "$TOKENIZER"}
data:
  type: random
  input_distribution: {min: $INPUT, max: $INPUT, mean: $INPUT, std_dev: 0, total_count: $REQUESTS}
  output_distribution: {min: $OUTPUT, max: $OUTPUT, mean: $OUTPUT, std_dev: 0, total_count: $REQUESTS}
report: {request_lifecycle: {per_request: true, use_server_output_tokens: true, per_request_fields: {request: false, response: false}}}
storage: {local_storage: {path: out}}
`

func clients(loadgen, tools string) []client {
	self, _ := os.Executable()
	rust, _ := exec.LookPath("vllm-bench")
	return []client{
		{name: "floor", program: self, args: "-floor $PORT -streams $STREAMS -input $INPUT", read: readFloor},
		{
			name: "loadgen", program: loadgen, read: readLoadgen,
			args: "run --url $URL --out run --concurrency $STREAMS --requests $REQUESTS --warmup 0 --input-tokens $INPUT --output-tokens $OUTPUT",
		},
		{name: "vllm-bench (Rust)", peer: true, program: rust, args: vllmArgs, read: readVLLM},
		{name: "vllm bench serve", peer: true, program: filepath.Join(tools, "vllm-bench-serve/bin/vllm"), args: "bench serve " + vllmArgs, read: readVLLM},
		{
			name: "AIPerf", peer: true, program: filepath.Join(tools, "aiperf/bin/aiperf"), read: readAIPerf,
			args: "profile --url $URL --model bench --tokenizer $TOKENIZER --endpoint-type chat --streaming --concurrency $STREAMS --request-count $REQUESTS " +
				"--isl $INPUT --osl $OUTPUT --num-dataset-entries 32 --workers-max 1 --record-processors 1 --use-server-token-count " +
				"--ui none --no-gpu-telemetry --no-server-metrics --artifact-dir out",
		},
		{
			name: "GuideLLM", peer: true, program: filepath.Join(tools, "guidellm/bin/guidellm"), read: readGuideLLM,
			args: "run --backend kind=openai_http,target=$URL,model=bench,http2=false --profile kind=concurrent,streams=$STREAMS " +
				"--constraint kind=max_requests,count=$REQUESTS --tokenizer kind=hf_auto,model=$TOKENIZER " +
				"--data kind=synthetic_text,prompt_tokens=$INPUT,output_tokens=$OUTPUT --data-loader kind=pytorch,samples=$REQUESTS " +
				"--output kind=json,path=result.json --disable-console",
		},
		{
			name: "inference-perf", peer: true, program: filepath.Join(tools, "inference-perf/bin/inference-perf"), read: readInferencePerf,
			args: "--config_file config.yaml --log-level WARNING", config: inferencePerfConfig,
		},
	}
}

func (c client) command(t *trial, w workload, tools string) []string {
	fill := strings.NewReplacer(
		"$URL", fmt.Sprint("http://127.0.0.1:", t.server.port), "$PORT", fmt.Sprint(t.server.port), "$TOKENIZER", filepath.Join(tools, "tokenizer"),
		"$STREAMS", fmt.Sprint(w.streams), "$REQUESTS", fmt.Sprint(w.requests()), "$INPUT", fmt.Sprint(w.input), "$OUTPUT", fmt.Sprint(w.output),
	)
	if c.config != "" {
		_ = os.WriteFile(filepath.Join(t.dir, "config.yaml"), []byte(fill.Replace(c.config)), 0o666) // the client will say if it is missing
	}
	command := []string{c.program}
	for arg := range strings.FieldsSeq(c.args) {
		command = append(command, fill.Replace(arg))
	}
	return command
}

func parse(path ...string) gjson.Result {
	text, _ := os.ReadFile(filepath.Join(path...)) // a missing file shows as no requests
	return gjson.ParseBytes(text)
}

func times(list gjson.Result, unit time.Duration) (all []time.Duration) {
	for _, v := range list.Array() {
		all = append(all, time.Duration(v.Num*float64(unit)))
	}
	return all
}

func seconds(v float64) time.Duration { return time.Duration(v * 1e9) }

func differences(moments []time.Duration) (gaps []time.Duration) {
	for i := 1; i < len(moments); i++ {
		gaps = append(gaps, moments[i]-moments[i-1])
	}
	return gaps
}

func readFloor(dir string) (all []observed) {
	for _, r := range parse(dir, "result.json").Array() {
		all = append(all, observed{ID: r.Get("ID").Str, TTFT: time.Duration(r.Get("TTFT").Int()), Gaps: times(r.Get("Gaps"), 1)})
	}
	return all
}

func readLoadgen(dir string) (all []observed) {
	log := rundir.Tail[metrics.Record]{Path: filepath.Join(dir, "run", rundir.RequestsFile)}
	_ = log.Read(func(r *metrics.Record) {
		if ttft, _ := r.TTFT(); r.Status == metrics.OK {
			all = append(all, observed{ID: r.ID, TTFT: ttft, Lag: r.Lag(), Gaps: differences(r.Chunks)})
		}
	})
	return all
}

func readVLLM(dir string) (all []observed) {
	file := parse(dir, "result.json")
	ttfts, gaps := times(file.Get("ttfts"), time.Second), file.Get("itls").Array()
	for i, text := range file.Get("generated_texts").Array() {
		all = append(all, observed{Text: text.Str, TTFT: ttfts[i], Gaps: times(gaps[i], time.Second)})
	}
	return all
}

func readAIPerf(dir string) (all []observed) {
	gjson.ForEachLine(parse(dir, "out", "profile_export.jsonl").Raw, func(r gjson.Result) bool {
		all = append(all, observed{
			ID: r.Get("metadata.x_request_id").Str, TTFT: seconds(r.Get("metrics.time_to_first_token.value").Num / 1000),
			Gaps: times(r.Get("metrics.inter_chunk_latency.value"), time.Millisecond),
		})
		return true
	})
	return all
}

// readGuideLLM finds no gaps: GuideLLM keeps only their mean.
func readGuideLLM(dir string) (all []observed) {
	for _, r := range parse(dir, "result.json").Get("benchmarks.0.requests.successful").Array() {
		all = append(all, observed{Text: r.Get("output").Str, TTFT: seconds(r.Get("time_to_first_token_ms").Num / 1000)})
	}
	return all
}

func readInferencePerf(dir string) (all []observed) {
	for _, r := range parse(dir, "out", "per_request_lifecycle_metrics.json").Array() {
		reply := r.Get("info.response_metrics")
		if moments := times(reply.Get("chunk_times"), time.Second); len(moments) > 0 {
			text := gjson.Get(reply.Get("response_chunks.0").Str, "choices.0.text").Str
			all = append(all, observed{Text: text, TTFT: moments[0] - seconds(r.Get("start_time").Num), Gaps: differences(moments)})
		}
	}
	return all
}
