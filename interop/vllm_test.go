package interop

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"testing"

	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
)

func TestVLLM(t *testing.T) {
	l := newLab(t, "vllm")
	l.start(t, "vllm")
	t.Run("sweep", func(t *testing.T) {
		const flags = "--concurrency 1-16 --requests 16 --warmup 0 --input-tokens 500 --output-tokens 8 " +
			"--slo ttft=30s --expect-cache miss"
		result := l.run(t, flags).Exits(0)
		checkSweep(t, result, 500)
		for _, level := range result.Levels() {
			server, sent := level.Cache.Server, level.Cache.Sent
			requests, promptTokens := int(server[rundir.Requests]), int(server[rundir.PromptTokens])
			if requests != sent.Requests || promptTokens != sent.PromptTokens {
				t.Errorf("level %d: the server counted %v, and we %+v", level.Index, server, sent)
			}
			// vLLM's clock starts after ours and stops before it.
			if theirs := server[rundir.TTFTSeconds]; theirs > sent.TTFTSeconds || theirs < 0.9*sent.TTFTSeconds {
				t.Errorf("level %d: TTFTs sum to %g s at the server, and to %g s here",
					level.Index, theirs, sent.TTFTSeconds)
			}
		}
	})
	t.Run("configuration", func(t *testing.T) {
		result := l.run(t, "--concurrency 1 --requests 2 --input-tokens 64 --output-tokens 4").Exits(0)
		found := result.Summary().Targets[0].Servers[0]
		if found.Config["vllm.model_config.max_model_len"] != "4096" || found.Config["cache_config.block_size"] == "" {
			t.Errorf("the configuration is %v, want a context of 4096 and a block size", found.Config)
		}
		// 30 layers have 3 KV heads of 64 values, for keys and for values, at 4 bytes.
		const bytesPerToken = 30 * 3 * 64 * 2 * 4
		isRight := math.Abs(found.KVBytesPerToken/bytesPerToken-1) < 0.01
		if !isRight || min(found.KVTokens, found.MaxRunning, found.MaxBatchTokens) == 0 {
			t.Errorf("the limits are %+v, want all of them, with %d bytes a token", found.Limits, bytesPerToken)
		}
	})
	t.Run("steady rate", func(t *testing.T) { checkSteadyRate(t, l) })
	t.Run("reset", func(t *testing.T) {
		const waves = "--sessions 2 --wave --concurrency 2 --input-tokens 600 --output-tokens 4 " +
			"--settle 0s --api completions"
		l.run(t, waves+" --expect-cache hit").Exits(0)
		l.run(t, waves+" --expect-cache miss --reset vllm").Exits(0)
		l.run(t, waves+" --expect-cache external").Exits(4).Says("from the GPU's")
	})
	t.Run("result file", func(t *testing.T) { checkResultFile(t, l) })
	l.checkTraffic(t,
		"--rate 0.25,0.5 --duration 24s --input-tokens 128 --output-tokens 8",
		"--input-tokens 900 --output-tokens 8 --usage continuous",
		"--requests 8 --input-tokens 128 --output-tokens 4")
}

// checkResultFile compares our export with a file from the installed vllm bench serve.
func checkResultFile(t *testing.T, l lab) {
	dir := t.TempDir()
	bench := fmt.Sprintf(`. interop/tools.sh && "$LOADGEN_TOOLS/vllm/bin/vllm" bench serve \
		--base-url http://%s --model smollm2 --tokenizer "$LOADGEN_TOOLS/vllm/model" \
		--dataset-name random --random-input-len 64 --random-output-len 4 --num-prompts 2 \
		--max-concurrency 1 --percentile-metrics ttft,tpot,itl,e2el \
		--save-result --result-dir %s --result-filename theirs.json`, l.url(), dir)
	ours := l.run(t, "--concurrency 1 --requests 2 --input-tokens 64 --output-tokens 4").Exits(0)
	cmd := exec.CommandContext(t.Context(), "bash", "-c", bench)
	cmd.Dir = testkit.Root()
	testkit.Start(t, cmd)().Exits(0)
	export := exec.CommandContext(t.Context(), l.binary, "report", ours.Dir, "--format", "vllm")
	exported := testkit.Start(t, export)().Exits(0)
	theirs := testkit.Read(t, dir, "theirs.json")
	var want, got map[string]json.RawMessage
	testkit.Must(t, json.Unmarshal([]byte(theirs), &want))
	testkit.Must(t, json.Unmarshal([]byte(exported.Stdout), &got))
	t.Logf("theirs: %s\nours: %s", theirs, exported.Stdout)
	isString := func(value json.RawMessage) bool { return value[0] == '"' }
	for key, value := range want {
		if got[key] == nil || (isString(value) != isString(got[key]) && string(value) != "null") {
			t.Errorf("%s is %s in their file, and %s in ours", key, value, got[key])
		}
	}
}
