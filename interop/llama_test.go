package interop

import (
	"slices"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
)

func TestLlama(t *testing.T) {
	l := newLab(t, "llama")
	l.start(t, "llama")
	for _, api := range []string{"chat", "completions"} {
		t.Run(api, func(t *testing.T) {
			const sweep = "--concurrency 1-8 --requests 16 --input-tokens 2000 --output-tokens 16 --expect-cache miss"
			checkSweep(t, l.run(t, sweep+" --api "+api).Exits(0), 2000)
		})
	}
	t.Run("configuration", func(t *testing.T) {
		const flags = "--concurrency 1 --requests 2 --input-tokens 100 --output-tokens 4"
		before := l.run(t, flags).Exits(0)
		found := before.Summary().Targets[0].Servers[0]
		if found.MaxRunning != 4 || found.Config["llamacpp.default_generation_settings.n_ctx"] != "8192" {
			t.Errorf("got %+v, want 4 slots of 8192 tokens", found)
		}
		// Only the flag may differ after a restart.
		other := newLab(t, "llama")
		other.start(t, "llama", "--top-k", "7")
		after := other.run(t, flags).Exits(0).Summary().Targets[0]
		changes := compare.DiffServers([]rundir.Server{found}, after.Servers).Changes
		if got, want := changes.String(), "llamacpp.default_generation_settings.params.top_k (40 → 7)"; got != want {
			t.Errorf("the changes are %s, want %s", got, want)
		}
	})
	t.Run("refusals", func(t *testing.T) {
		l.run(t, "--input-tokens 40000").Exits(2).Says("context of 8192")
		l.run(t, "--model other").Exits(2).Says(`no model "other"`, "tiny")
	})
	t.Run("sessions", func(t *testing.T) {
		const waves = "--sessions 2 --wave --concurrency 1 --repeats 2 " +
			"--input-tokens 2000 --output-tokens 8 --settle 0s"
		l.run(t, waves+" --expect-cache hit").Exits(0)
		level := l.run(t, waves+` --expect-cache hit --extra-body {"cache_prompt":false}`).Exits(4).Levels()[0]
		if !slices.Contains(testkit.Codes(level.Invalid), analysis.CacheMismatch) {
			t.Errorf("with the cache off, the reasons are %v", level.Invalid)
		}
	})
	l.checkTexts(t, 2000)
	l.checkTraffic(t,
		"--rate 2,5 --duration 4s --input-tokens 200 --output-tokens 16",
		"--input-tokens 1000 --output-tokens 16",
		"--requests 12 --input-tokens 2000 --output-tokens 8")
}
