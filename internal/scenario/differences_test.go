package scenario

import (
	"fmt"
	"testing"
)

func TestDifferences(t *testing.T) {
	inTempDir(t)
	for _, c := range []struct{ base, candidate, want string }{
		{"--url a --label a=1 --model x --out o", "--url b --label a=2 --model y --gate e2e.p50<1s", "[]"},
		{"", "--input-tokens 1024 --concurrency 1-8 --api chat --timeout 600s --ignore-eos=on --attainment 0.95", "[]"},
		{
			base:      `--requests 1k --temperature 0 --extra-body {"a":1,"b":2}`,
			candidate: `--requests 1024 --temperature 0.0 --extra-body {"b":2,"a":1}`,
			want:      "[]",
		},
		{"--dataset monday/d.txt", "--dataset tuesday/d.txt", "[]"},
		{"--input-tokens 1k,2k", "--input-tokens 4k", "[{input_tokens 1024,2048 4096 true}]"},
		{"--slo ttft=1000ms", "--repeats 3 --slo ttft=2s", "[{repeats 1 3 false} {slo ttft=1s ttft=2s true}]"},
		{"", "--temperature 0", "[{temperature  0 true}]"},
		{"", `--extra-body {"key":"abc"}`, `[{extra_body  {"key":"REDACTED"} true}]`},
	} {
		base := mustResolve(t, "", split(c.base)...)
		candidate := mustResolve(t, "", split(c.candidate)...)
		if got := fmt.Sprint(Differences(base.Targets[0], candidate.Targets[0])); got != c.want {
			t.Errorf("%q against %q: got %s, want %s", c.base, c.candidate, got, c.want)
		}
	}
}
