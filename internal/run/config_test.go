package run

import (
	"slices"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
)

func TestAServerThatChangesBetweenRounds(t *testing.T) {
	seqs := func(value string) map[string]string { return map[string]string{"vllm.max_num_seqs": value} }
	for _, c := range []struct {
		configs []map[string]string
		saved   string
		warning string
	}{
		{[]map[string]string{seqs("8"), seqs("8"), seqs("8")}, "8", ""},
		{[]map[string]string{seqs("8"), nil, nil}, "8", ""},
		{[]map[string]string{seqs("8"), nil, seqs("2")}, "2", "vllm.max_num_seqs (8 → 2)"},
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			f.configs = c.configs
			_, err := f.run(t.Context(), "concurrency: 1\nwave: true\nrounds: 3\nserve: engine")
			testkit.Must(t, err)
			run, err := analysis.Load(f.dir, analysis.Options{})
			testkit.Must(t, err)
			if got := run.Targets[0].Servers[0].Config["vllm.max_num_seqs"]; got != c.saved {
				t.Errorf("%v: saved %q, want %q", c.configs, got, c.saved)
			}
			at := slices.Index(testkit.Codes(run.Warnings), analysis.ServerChanged)
			if (at >= 0) != (c.warning != "") {
				t.Fatalf("%v: the warnings are %v, want %q", c.configs, run.Warnings, c.warning)
			}
			if at >= 0 {
				testkit.Contains(t, run.Warnings[at].Message, c.warning)
			}
		})
	}
}
