package analysis_test

import (
	"math"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// oneASecond is a level of requests that take a second each, for 1,000 prompt tokens and 10 more.
func oneASecond(t *testing.T, yaml string, change func(i int, r *metrics.Record)) *analysis.Level {
	builder := testkit.NewRunBuilder(t, "concurrency: 1\n"+yaml)
	builder.Cell(metrics.Cell{}, testkit.Repeat(100, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i)*time.Second, 100*ms, 100*ms, 10)
		if change != nil {
			change(i, &r)
		}
		return r
	}))
	return builder.Results().Levels[0]
}

func TestRatesPerGPUAndCost(t *testing.T) {
	l := oneASecond(t, "url: [a, b]\ngpus: 4\ngpu_hour_cost: $1.80", nil)
	for figure, want := range map[*analysis.Figure]float64{
		analysis.InputRate:        1000,
		analysis.TotalRate:        1010,
		analysis.OutputRatePerGPU: 2.5,
		analysis.InputRatePerGPU:  250,
		analysis.TotalRatePerGPU:  252.5,
		analysis.GoodputPerGPU:    0.25,
		// Four GPUs cost a fifth of a cent a second.
		analysis.TokenCost:       0.002 / 1010 * 1e6,
		analysis.OutputTokenCost: 200,
	} {
		if got, _ := figure.Of(&l.Stats); math.Abs(got/want-1) > 1e-9 || l.Doubt(figure) != "" {
			t.Errorf("%s = %v with doubt %q, want %v", figure.Name, got, l.Doubt(figure), want)
		}
	}
}

func TestNoCostIsGuessed(t *testing.T) {
	if l := oneASecond(t, "gpu_hour_cost: 2", nil); l.Cost != (analysis.Cost{}) {
		t.Errorf("without GPUs: %+v", l.Cost)
	}
	l := oneASecond(t, "gpus: 1\ngpu_hour_cost: 2", func(_ int, r *metrics.Record) {
		r.PromptTokens = nil
		r.Estimated = true
	})
	if l.TotalTokensPerGPU != nil || l.PerMillionTokens != nil || !analysis.OutputTokenCost.IsEstimated(&l.Stats) {
		t.Errorf("without usage: %+v", l.Cost)
	}
}

func TestMiscountedPromptsTouchTheCost(t *testing.T) {
	for name, change := range map[string]func(int, *metrics.Record){
		"counted twice":       func(_ int, r *metrics.Record) { r.PromptTokens = new(2000) },
		"cached are left out": func(_ int, r *metrics.Record) { r.PromptTokens = new(200) },
		"one long one is cut": func(i int, r *metrics.Record) {
			if i == 0 {
				r.AskedPromptTokens = 100_000
			}
		},
	} {
		l := oneASecond(t, "gpus: 1\ngpu_hour_cost: 2", change)
		if l.DoubtOfVerdict(analysis.TokenCost, true) == "" || l.DoubtOfVerdict(analysis.InputRate, false) == "" {
			t.Errorf("%s: no doubt, with warnings %v", name, l.Warnings)
		}
	}
}
