package interop

import (
	"fmt"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
)

const twoClasses = `
concurrency: 6
requests: 24
classes:
  - {name: chat, share: 75%, input_tokens: 60, output_tokens: 6, slo: ttft=10m}
  - {name: batch, share: 25%, input_tokens: 300, output_tokens: 4, api: completions, priority: 10, slo: ttft=1ms}
`

// TestClassesOnVLLM sends a mix to a server with two places, under each scheduling policy.
func TestClassesOnVLLM(t *testing.T) {
	l := newLab(t, "vllm")
	serve := fmt.Sprintf(`VLLM_SERVER_DEV_MODE=1 vllm serve "$LOADGEN_TOOLS/vllm/model" --served-model-name smollm2 `+
		"--host 127.0.0.1 --port %d --dtype float32 --enforce-eager --max-model-len 640 --max-num-seqs 2 "+
		"--enable-prompt-tokens-details --scheduling-policy $LOADGEN_VAR_POLICY", l.port)
	result := l.loadgenRun(t, testkit.Write(t, "mix.yaml", twoClasses), "--url", l.url(), "--serve", serve,
		"--matrix", "var.policy=fcfs,priority").Exits(0).Says("priority has no effect")
	// lead is how many times longer than chat the batch class waited.
	lead := map[string]float64{}
	for _, level := range result.Levels() {
		chat, batch := level.Classes[0], level.Classes[1]
		checkClass(t, chat, 18, 60, 6)
		checkClass(t, batch, 6, 300, 4)
		if !chat.InsideSLO || batch.InsideSLO || *level.Attainment != 0.75 {
			t.Errorf("attainment is %v: %v of chat and %v of batch",
				*level.Attainment, *chat.Attainment, *batch.Attainment)
		}
		t.Logf("%v: mean TTFT %.0f ms for chat and %.0f ms for batch", level.Params, chat.TTFT.Mean, batch.TTFT.Mean)
		lead[level.Params["var.policy"]] = batch.TTFT.Mean / chat.TTFT.Mean
	}
	if lead["priority"] < 2*lead["fcfs"] {
		t.Errorf("batch waited %v times as long as chat, so its priority did not put it last", lead)
	}
}

func checkClass(t *testing.T, c analysis.Class, requests, input, output int) {
	t.Helper()
	if c.Requests.OK != requests || c.TotalOutputTokens != requests*output || *c.TotalPromptTokens != requests*input {
		t.Errorf("class %s had %d requests of %d tokens in and %d out, want %d of %d and %d each",
			c.Name, c.Requests.OK, *c.TotalPromptTokens, c.TotalOutputTokens, requests, input, output)
	}
}
