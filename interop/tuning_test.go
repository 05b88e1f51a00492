package interop

import (
	"fmt"
	"math"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/cause"
)

// TestVLLMTuning gives vLLM one limit at a time, and ranks a matrix of two of its flags.
func TestVLLMTuning(t *testing.T) {
	l := newLab(t, "vllm")
	serve := fmt.Sprintf(`VLLM_SERVER_DEV_MODE=1 vllm serve "$LOADGEN_TOOLS/vllm/model" --served-model-name smollm2 `+
		"--host 127.0.0.1 --port %d --dtype float32 --enforce-eager --max-model-len 640 "+
		"--enable-prompt-tokens-details", l.port)

	t.Run("prefill", func(t *testing.T) {
		level := l.loadgenRun(t, "--url", l.url(), "--serve", serve+" --enable-per-request-metrics",
			"--concurrency", "8", "--requests", "16", "--input-tokens", "600", "--output-tokens", "2").Exits(0).Levels()[0]
		checkCause(t, level, cause.Prefill, cause.PerRequest)
	})
	t.Run("matrix", func(t *testing.T) {
		// A block holds 128 tokens, so a request grows to two.
		result := l.loadgenRun(t, "--url", l.url(),
			"--serve", serve+" --max-num-seqs $LOADGEN_VAR_SEQS --num-gpu-blocks-override $LOADGEN_VAR_BLOCKS",
			"--matrix", "var.seqs=2,16", "--matrix", "var.blocks=7,256",
			"--concurrency", "2,8", "--requests", "32", "--input-tokens", "100", "--output-tokens", "40",
			"--slo", "ttft=8s").Exits(0)
		limits := map[string]cause.Code{"2 256": cause.Slots, "16 7": cause.KVCapacity}
		for _, level := range result.Levels() {
			point := level.Params["var.seqs"] + " " + level.Params["var.blocks"]
			if limit, isPlanted := limits[point]; isPlanted && *level.Concurrency == 8 {
				checkCause(t, level, limit, cause.Counters)
			}
		}
		ranking := result.Summary().Ranking
		if len(ranking) != 4 || ranking[0].Params["var.seqs"] != "16" || ranking[0].Params["var.blocks"] != "256" {
			t.Errorf("ranking = %+v; want four entries, led by the one with neither limit", ranking)
		}
	})
}

func checkCause(t *testing.T, l *analysis.Level, want cause.Code, source cause.Source) {
	t.Helper()
	t.Logf("%v: %s", l.Params, l.Bottleneck.Message)
	if l.Bottleneck.Code != want {
		t.Errorf("the cause is %s, want %s", l.Bottleneck.Code, want)
	}
	parts := l.Breakdown
	if parts == nil || l.BreakdownSource != source {
		t.Fatalf("the parts of TTFT are %+v from %q, want some from %q", parts, l.BreakdownSource, source)
	}
	if math.Abs(*parts.Queue+*parts.Prefill+*parts.Other-l.TTFT.Mean) > 1 {
		t.Errorf("%g + %g + %g ms is not the mean TTFT, %g ms", *parts.Queue, *parts.Prefill, *parts.Other, l.TTFT.Mean)
	}
}
