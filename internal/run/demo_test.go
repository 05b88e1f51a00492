package run

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/sim"
	"loadgen/internal/sim/demo"
	"loadgen/internal/testkit"
)

// TestTheDemoIsBriefAndClear runs it in virtual time, which is what an idle machine comes close to.
func TestTheDemoIsBriefAndClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		names := []string{"local", "array", "recompute"}
		all := machines{}
		text, err := demo.Stage(func(config sim.Config) (string, error) {
			all[names[len(all)]] = &machine{config: config}
			return fmt.Sprint("127.0.0.1:", len(all)), nil
		})
		testkit.Must(t, err)
		began := time.Now()
		findings := all.run(t, text)
		if took := time.Since(began); took > 45*time.Second {
			t.Errorf("it took %s, which leaves a real machine too little of a minute", took)
		}
		for _, doubt := range report.Doubts(findings) {
			t.Errorf("it has a doubt at %s: %s", doubt.Where, doubt.Text)
		}
		if len(findings.Comparisons) != 2 {
			t.Fatalf("it has %d comparisons, want 2", len(findings.Comparisons))
		}
		wantVerdicts(t, findings.Comparisons[0], compare.Better)
		wantVerdicts(t, findings.Comparisons[1], compare.Worse)
	})
}

// wantVerdicts checks the median TTFT and the throughput at the demo's three levels.
func wantVerdicts(t *testing.T, c *compare.Comparison, want compare.Verdict) {
	t.Helper()
	var got []compare.Verdict
	for _, pair := range c.Levels {
		for _, change := range pair.Changes {
			if change.Name == "ttft.p50" || change.Name == "output_tokens_per_s" {
				got = append(got, change.Verdict)
			}
		}
	}
	if !slices.Equal(got, slices.Repeat([]compare.Verdict{want}, 6)) {
		t.Errorf("%s against %s is %v, want %s six times", c.Candidate, c.Base, got, want)
	}
}
