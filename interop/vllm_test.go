package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/evidence"
	"loadgen/internal/results"
	"loadgen/internal/testkit"
	"loadgen/internal/verdict"
)

func TestVLLM(t *testing.T) {
	l := newLab(t, "vllm")
	l.start(t, "vllm")
	t.Run("sweep", func(t *testing.T) {
		result := l.run(t, "--concurrency 1-16 --requests 16 --warmup 0 --input-tokens 2000 --output-tokens 16 --slo ttft=30s --expect-cache miss").Exits(0)
		checkSweep(t, result, 2000)
		for _, level := range result.Levels() {
			server, sent := level.Cache.Server, level.Cache.Sent
			if int(server[evidence.Requests]) != sent.Requests || int(server[evidence.PromptTokens]) != sent.PromptTokens {
				t.Errorf("level %d: the server counted %v, and we %+v", level.Index, server, sent)
			}
			// vLLM's clock starts after ours and stops before it.
			if theirs := server[evidence.TTFTSeconds]; theirs > sent.TTFTSeconds || theirs < 0.9*sent.TTFTSeconds {
				t.Errorf("level %d: TTFTs sum to %g s at the server, and to %g s here", level.Index, theirs, sent.TTFTSeconds)
			}
		}
	})
	t.Run("reset", func(t *testing.T) {
		const waves = "--sessions 2 --wave --concurrency 2 --input-tokens 600 --output-tokens 4 --settle 0s --api completions"
		l.run(t, waves+" --expect-cache hit").Exits(0)
		l.run(t, waves+" --expect-cache miss --reset vllm").Exits(0)
		l.run(t, waves+" --expect-cache external").Exits(4).Says("from the GPU's")
	})
	t.Run("result file", func(t *testing.T) { checkResultFile(t, l) })
	l.checkTraffic(t, "--rate 0.25,0.5 --duration 24s --input-tokens 128 --output-tokens 8", "--input-tokens 900 --output-tokens 8 --usage continuous",
		"--requests 8 --input-tokens 128 --output-tokens 4")
}

// checkResultFile sets our export beside a file from the installed vllm bench serve.
func checkResultFile(t *testing.T, l lab) {
	dir := t.TempDir()
	bench := fmt.Sprintf(`. interop/tools.sh && "$LOADGEN_TOOLS/vllm/bin/vllm" bench serve --base-url http://%s --model smollm2 \
		--tokenizer "$LOADGEN_TOOLS/vllm/model" --dataset-name random --random-input-len 64 --random-output-len 4 --num-prompts 2 \
		--max-concurrency 1 --percentile-metrics ttft,tpot,itl,e2el --save-result --result-dir %s --result-filename theirs.json`, l.url(), dir)
	ours := l.run(t, "--concurrency 1 --requests 2 --input-tokens 64 --output-tokens 4").Exits(0)
	cmd := exec.CommandContext(t.Context(), "bash", "-c", bench)
	cmd.Dir = testkit.Root()
	testkit.Start(t, cmd)().Exits(0)
	exported := testkit.Start(t, exec.CommandContext(t.Context(), l.binary, "report", ours.Dir, "--format", "vllm"))().Exits(0)
	var want, got map[string]json.RawMessage
	testkit.Must(t, json.Unmarshal([]byte(testkit.Read(t, dir, "theirs.json")), &want))
	testkit.Must(t, json.Unmarshal([]byte(exported.Stdout), &got))
	t.Logf("theirs: %s\nours: %s", testkit.Read(t, dir, "theirs.json"), exported.Stdout)
	for key, value := range want {
		if got[key] == nil || (value[0] == '"') != (got[key][0] == '"') && string(value) != "null" {
			t.Errorf("%s is %s in their file, and %s in ours", key, value, got[key])
		}
	}
}

// TestLMCache compares LMCache's file system tier on a disk, the same in RAM, and recomputing.
func TestLMCache(t *testing.T) {
	l := newLab(t, "lmcache")
	folder := func(parent string) string {
		dir, err := os.MkdirTemp(parent, "loadgen-kv-")
		testkit.Must(t, err)
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		return dir
	}
	disk, ram := folder("/var/tmp"), folder("/dev/shm")
	source := testkit.Start(t, exec.CommandContext(t.Context(), "df", "--output=source", disk))().Exits(0).Stdout
	device := strings.Fields(source)[1]
	start := func(server, dir string) string {
		return fmt.Sprint(script(), " ", l.state, " ", server, " ", l.port, " ", dir)
	}
	lmcache := fmt.Sprint("127.0.0.1:", l.port+1)
	text := strings.NewReplacer(
		"$START_DISK", start("lmcache", disk), "$START_RAM", start("lmcache", ram), "$START_PLAIN", start("vllm", "--no-enable-prefix-caching"),
		"$STOP", script()+" "+l.state+" stop", "$LMCACHE", lmcache, "$DEVICE", device, "$KV", disk,
	).Replace(testkit.Read(t, "testdata", "lmcache.yaml"))

	result := l.run(t, testkit.Write(t, "lmcache.yaml", text)).Exits(0)
	for _, level := range result.Levels() {
		read := level.Cache.Device
		if level.Target == "disk" && (level.Cache.Hits != level.Requests.OK || read.ReadBytes < *read.ExpectedBytes) {
			t.Errorf("disk, level %d: %d hits of %d, and %+v", level.Index, level.Cache.Hits, level.Requests.OK, read)
		}
	}
	for _, pair := range result.Summary().Comparisons[1].Levels {
		if change := pair.Changes[0]; change.Verdict != verdict.Worse {
			t.Errorf("recomputing at %s: %+v, want worse", pair.Level, change)
		}
	}

	t.Run("without the reset", func(t *testing.T) {
		l.start(t, "lmcache", filepath.Join(disk, "again"))
		level := l.run(t, "--sessions 2 --wave --concurrency 2 --input-tokens 1100 --output-tokens 4 --kv-bytes-per-token 46080 --expect-cache disk",
			"--device", device, "--metrics-url", lmcache).Exits(4).Says("served from memory, not from this device").Levels()[0]
		if !slices.Equal(testkit.Codes(level.Invalid), []results.Code{results.ServedFromMemory}) {
			t.Errorf("the reasons are %v", level.Invalid)
		}
	})
}
