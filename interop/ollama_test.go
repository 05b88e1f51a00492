package interop

import (
	"fmt"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// ollamaContext is what server.sh gives Ollama, which does not list it.
const ollamaContext = 2048

func TestOllama(t *testing.T) {
	l := newLab(t, "ollama")
	l.start(t, "ollama")
	for _, api := range []string{"chat", "completions", "responses", "messages"} {
		t.Run(api, func(t *testing.T) {
			const sweep = "--model endless --concurrency 1-4 --requests 8 --input-tokens 1000 --output-tokens 32"
			checkOllamaSweep(t, l.run(t, sweep+" --api "+api).Exits(0))
		})
	}
	t.Run("history", func(t *testing.T) { l.checkHistory(t, "--model endless") })
	t.Run("refusals", func(t *testing.T) {
		l.run(t, "").Exits(2).Says("pick one with --model", "tiny:latest")
		l.run(t, "--model other").Exits(2).Says(`no model "other"`, "tiny:latest")
		l.run(t, "--model tiny --input-tokens 3000 --context-limit 2048").Exits(2).Says("context of 2048")
	})
	t.Run("early ends", func(t *testing.T) {
		const flags = "--model tiny:latest --concurrency 1 --requests 24 --input-tokens 200 --output-tokens 256"
		wantWarning(t, l.run(t, flags+" --max-error-rate 100%").Exits(0), analysis.ShortOutput)
	})
	t.Run("no proof of a hit", func(t *testing.T) {
		const flags = "--model endless --sessions 2 --concurrency 1 --input-tokens 500 --output-tokens 8 --settle 0s"
		l.run(t, flags+" --expect-cache hit").Exits(4).Says("nothing confirms --expect-cache hit")
	})

	var entries strings.Builder
	for i := range 4 {
		fmt.Fprintf(&entries, "{\"prompt\": %q}\n", strings.Repeat("the tide came in again ", 600+100*i))
	}
	for name, prompts := range map[string]string{
		"generated": "--input-tokens 3000",
		"dataset":   "--dataset " + testkit.Write(t, "long.jsonl", entries.String()),
	} {
		t.Run("cut "+name, func(t *testing.T) {
			result := l.run(t, "--model endless --concurrency 1 --requests 4 --output-tokens 8 "+prompts).Exits(0)
			for _, r := range result.Records(metrics.Measure) {
				if *r.PromptTokens != ollamaContext {
					t.Errorf("request %s had %d prompt tokens, want %d", r.ID, *r.PromptTokens, ollamaContext)
				}
			}
			wantWarning(t, result, analysis.PromptLength)
		})
	}
}

// checkOllamaSweep has only usage to go by, since Ollama has no /metrics.
func checkOllamaSweep(t *testing.T, result testkit.Result) {
	t.Helper()
	records := result.Records(metrics.Measure)
	if len(records) != 3*8 {
		t.Errorf("got %d requests, want 8 at each of 3 levels", len(records))
	}
	for _, r := range records {
		if r.Status != metrics.OK || r.PromptTokens == nil {
			t.Fatalf("request %s: %s with no usage: %s", r.ID, r.Status, r.Error)
		}
		if *r.PromptTokens != 1000 || r.OutputTokens != 32 || r.CachedTokens != nil {
			t.Errorf("request %s: %d tokens in, %d out, %v cached; want 1000, 32 and no count",
				r.ID, *r.PromptTokens, r.OutputTokens, r.CachedTokens)
		}
	}
	for _, level := range result.Levels() {
		for _, code := range []analysis.Code{analysis.PromptLength, analysis.ShortOutput, analysis.EstimatedTokens} {
			if level.Warned(code) {
				t.Errorf("level %d has the warning %s", level.Index, code)
			}
		}
	}
}

func wantWarning(t *testing.T, result testkit.Result, code analysis.Code) {
	t.Helper()
	if level := result.Levels()[0]; !level.Warned(code) {
		t.Errorf("the warnings are %v, want %s", testkit.Codes(level.Warnings), code)
	}
}
