package cause

import (
	"strings"
	"testing"
)

func TestAdviceFitsTheRun(t *testing.T) {
	prompt := func(tokens float64) Signs {
		return Signs{
			Parts:        Parts{TTFT: 1, Source: PerRequest},
			fastestStart: 1,
			prefillSigns: prefillSigns{computed: tokens, ownPrefill: 1},
		}
	}
	alone := prompt(9000)
	alone.TTFT = 3
	alone.peakInFlight = 1
	const chunk = "the tokens in a step"
	for name, c := range map[string]struct {
		diagnosis
		code        Code
		says, omits string
	}{
		"a long prompt":    {diagnosis{prompt(9000), Context{}}, Prefill, "raise " + chunk, "ideal"},
		"a short prompt":   {diagnosis{prompt(64), Context{}}, Prefill, "add GPUs", chunk},
		"a short stall":    {diagnosis{prompt(64), Context{MissedPace: true}}, Prefill, "add GPUs", chunk},
		"a few lost hits":  {diagnosis{prompt(64), Context{Hits: 0.4, IdealHits: 0.5}}, Prefill, "add GPUs", "ideal"},
		"one at a time":    {diagnosis{alone, Context{}}, Prefill, "add GPUs", "other prompts"},
		"outside a matrix": {diagnosis{prompt(64), Context{}}, Unknown, "--matrix", "points"},
		"inside a matrix":  {diagnosis{prompt(64), Context{IsMatrix: true}}, Unknown, "other points", "--matrix"},
	} {
		if got := c.describe(c.code); !strings.Contains(got, c.says) || strings.Contains(got, c.omits) {
			t.Errorf("%s: want %q and no %q in: %s", name, c.says, c.omits, got)
		}
	}
}
