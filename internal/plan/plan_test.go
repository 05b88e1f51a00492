package plan_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/plan"
	"loadgen/internal/rundir"
	"loadgen/internal/source"
	"loadgen/internal/testkit"
)

// planOf resolves flags, split at spaces, over a scenario's text.
func planOf(t *testing.T, yaml, args string) (*plan.Plan, error) {
	t.Helper()
	s, err := testkit.Input(t, yaml, strings.Fields(args)...).Resolve(plan.Check)
	if err != nil {
		return nil, err
	}
	opener := source.Opener{
		Warnf:  func(_ analysis.Code, format string, args ...any) { t.Logf(format, args...) },
		Printf: t.Logf,
	}
	var sources []source.Source
	for _, target := range s.Targets {
		prompts, err := opener.Open(target, rundir.System{})
		testkit.Must(t, err)
		sources = append(sources, prompts)
	}
	return plan.New(s, sources, s.Shard != "")
}

func mustPlan(t *testing.T, yaml, args string) *plan.Plan {
	t.Helper()
	p, err := planOf(t, yaml, args)
	testkit.Must(t, err)
	return p
}

func TestLevelsSweepLoadInsideLengths(t *testing.T) {
	var got []string
	for _, p := range mustPlan(t, "", "--rate 0.5,2 --input-tokens 1k,2k").Targets[0].Points {
		got = append(got, p.Level.String()+": "+p.Level.Lengths())
	}
	want := []string{
		"rate 0.5/s: 1024 in, 128 out", "rate 2/s: 1024 in, 128 out",
		"rate 0.5/s: 2048 in, 128 out", "rate 2/s: 2048 in, 128 out",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMeasureAndWarmup(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Must(t, os.WriteFile("t", []byte(`{"timestamp": 0, "input_length": 9, "output_length": 1}`), 0o600))
	for args, want := range map[string]string{
		"--concurrency 1":                                "{20 0s} after {1 0s} false",
		"--concurrency 16":                               "{128 0s} after {16 0s} false",
		"--concurrency 4 --duration 5s --warmup 0":       "{0 5s} after {0 0s} false",
		"--concurrency 4 --wave":                         "{4 0s} after {0 0s} false",
		"--concurrency 4 --sessions 10":                  "{10 0s} after {0 0s} false",
		"--rate 2":                                       "{0 30s} after {0 1s} true",
		"--rate 2 --shard 0/2":                           "{0 30s} after {0 5s} false",
		"--trace t":                                      "{0 0s} after {0 0s} false",
		"--search concurrency --slo e2e=1s --requests 1": "{2 0s} after {1 0s} false",
	} {
		p := mustPlan(t, "", args).Targets[0].Points[0]
		if got := fmt.Sprintf("%v after %v %v", p.Measure, p.Warmup.Limit, p.Warmup.UntilReply); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}
