package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/sim"
	"loadgen/internal/testkit"
)

func TestEachClassHasItsOwnRequestsAndKeepsItsSecrets(t *testing.T) {
	const key, header = "sk-of-the-batch-class", "tenant-secret-of-batch"
	t.Setenv("BATCH_KEY", key)
	s := serve(t, quick(func(c *sim.Config) { c.Adapters = []string{"lora"} }), nil)
	file := testkit.Write(t, "mix.yaml", fmt.Sprintf(`
model: sim
header: {X-Team: all}
concurrency: 1
requests: 4
warmup: 0
input_tokens: 40
output_tokens: %d
classes:
  - {name: chat, slo: ttft=1m}
  - name: batch
    model: lora
    api: completions
    priority: 3
    api_key_env: BATCH_KEY
    header: {X-Token: %s}
    extra_body: {top_k: 2}
targets: [{name: one}, {name: two}]
`, marked, header))
	result := measure(t, s.URL, "", file).Says("priority has no effect").Shows(" batch ", "In class batch it")
	sent := each(s.seen(), func(r seen) string {
		h := r.Header
		return strings.Join([]string{r.URL.Path, r.body.Get("model").Str, r.body.Get("priority").Raw,
			r.body.Get("top_k").Raw, h.Get("X-Team"), h.Get("X-Token"), h.Get("Authorization")}, "|")
	})
	equal(t, "the kinds of request", slices.Compact(slices.Sorted(slices.Values(sent))),
		"/v1/chat/completions|sim|||all||", "/v1/completions|lora|3|2|all|"+header+"|Bearer "+key)

	outputs := result.Stdout + result.Stderr + loadgen(t, "run", file, "--url", s.URL, "--dry-run").Exits(0).
		Shows("class batch: 50% of each level's requests", `"priority":3`).Stdout
	files, err := os.ReadDir(result.Dir)
	testkit.Must(t, err)
	for _, file := range files {
		outputs += testkit.Read(t, filepath.Join(result.Dir, file.Name()))
	}
	if strings.Contains(outputs, key) || strings.Contains(outputs, header) {
		t.Error("a class's secret is in the output")
	}
	for format, phrase := range map[string]string{
		"csv": ",batch,", "requests-csv": ",batch", "openmetrics": `class="batch"`, "hlog": "/class=batch/",
		"vllm": `"loadgen_class":"batch"`,
	} {
		loadgen(t, "report", result.Dir, "--format", format).Shows(phrase)
	}
	loadgen(t, "run", "--resume", result.Dir).Exits(2).Says("class batch: --header held a secret")
	loadgen(t, "run", file, "--url", s.URL, "--resume", result.Dir).Says("nothing is left")
}
