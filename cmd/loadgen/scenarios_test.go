package main

import (
	"strings"
	"testing"

	"loadgen/internal/scenario"
	"loadgen/internal/sim"
)

// smaller holds the flags that make each built-in scenario quick, and a phrase of its report.
var smaller = map[string]struct{ flags, phrase string }{
	"long-context": {"--input-tokens 1k,2k --concurrency 1,2 --requests 4", "2048 in, 64 out"},
	"rate":         {"--rate 20,40 --duration 300ms --warmup 100ms --input-tokens 100 --output-tokens 4", "attain req/s"},
	"spike":        {"--stages 20@400ms,80@200ms,20@600ms --input-tokens 100 --output-tokens 4", "2: 80@200ms"},
	"mix":          {"--concurrency 2 --requests 5 --warmup 0", "documents"},
	"trace":        {"--speed 20 --output-tokens 4", "ideal is what an endless cache would hit"},
	"dataset":      {"--concurrency 2 --requests 5", "The most throughput"},
	"conversation": {"--concurrency 2 --requests 8 --think-time 5ms --output-tokens 4", "turn"},
	"agents": {
		"--concurrency 4 --duration 1s --think-time lognormal(5ms,5ms) --input-tokens 200 --output-tokens 4",
		"Tasks at concurrency 4",
	},
	"search": {
		"--rate 20-40 --duration 300ms --warmup 100ms --input-tokens 100 --output-tokens 4 --slo ttft=1m",
		"per GPU",
	},
	"utilization": {"--concurrency 2 --requests 4 --output-tokens 4", "MFU est. MBU est."},
	"nightly":     {"--concurrency 2 --requests 4 --output-tokens 4 --slo ttft=1m", "Gate checks: 2 passed"},
}

func TestExampleScenariosAllRun(t *testing.T) {
	skipIfShort(t)
	for _, name := range scenario.BuiltIns() {
		t.Run(name, func(t *testing.T) {
			s := serve(t, quick(func(c *sim.Config) { c.TimeScale = 8 }), nil)
			loadgen(t, "run", name, "--dry-run", "--url", s.URL, "--url", s.URL).Exits(0).Shows("plan")
			if strings.HasPrefix(name, "r2-") {
				checkR2(t, name)
				return
			}
			small := smaller[name]
			if small.flags == "" {
				t.Fatal("the scenario has no entry in smaller")
			}
			measure(t, s.URL, small.flags, name).Exits(0).Shows(small.phrase)
		})
	}
}
