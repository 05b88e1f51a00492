package scenario

import (
	"strings"
	"testing"
)

func TestALimitOnAStatisticPointsToAttainmentAndGates(t *testing.T) {
	for text, want := range map[string]string{
		"ttft.p99=1s":              "use --slo ttft=1s --attainment 99%, or fail the run with --gate 'ttft.p99<=1s'",
		"tbt.p95=1s, E2E_p90 <=9s": "--slo e2e=9s --attainment 90%",
		"tpot.mean=50ms":           "use --slo tpot=50ms, or fail the run with --gate 'tpot.mean<=50ms'",
		"lag=1s":                   "not a per-request limit",
	} {
		if _, err := ParseSLO(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSLO(%q) = %v, want an error with %q", text, err, want)
		}
	}
}
