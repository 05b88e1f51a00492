package analysis_test

import (
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func TestDrawsThatAreNoFairSampleAreMarked(t *testing.T) {
	// Each record has 1,000 prompt tokens and 10 output tokens.
	for scenario, says := range map[string]string{
		"input_tokens: uniform(500,1500)\noutput_tokens: uniform(5,15)": "",
		"input_tokens: uniform(900,3100)":                               "mean prompt length 1000 against 2000",
		"input_tokens: uniform(900,3100)\nturns: 2":                     "",
		"output_tokens: uniform(10,30)":                                 "mean output length 10.0 against 20.0",
	} {
		f := testkit.NewRunBuilder(t, "concurrency: 1\n"+scenario)
		f.Cell(metrics.Cell{}, serial(20, nil))
		l := f.Results().Levels[0]
		if isMarked := l.Warned(analysis.SkewedSample) && l.Doubt(analysis.TTFTMedian) != ""; isMarked != (says != "") {
			t.Fatalf("%s: got the warnings %v", scenario, l.Warnings)
		}
		if says == "" {
			continue
		}
		testkit.Contains(t, l.Warnings[0].Message, says)
		if doubt := l.AsCompared().Doubt(analysis.TTFTMedian); doubt != "" {
			t.Errorf("%s: a comparison is in doubt: %s", scenario, doubt)
		}
	}
}

func TestAClosedLoopThatChangesPaceIsMarked(t *testing.T) {
	window := []rundir.Event{{Kind: rundir.Window, Window: &metrics.Window{End: 20 * time.Second}}}
	slowing := serial(50, nil)
	for i := range 10 {
		slowing = append(slowing, testkit.Success(time.Duration(10+i)*time.Second, 910*ms, 10*ms, 10))
	}
	const scenario = "concurrency: 1\nduration: 20s"
	judgement{name: "steady", scenario: scenario, records: serial(100, nil), events: window}.check(t)
	wandering := testkit.Repeat(500, func(i int) metrics.Record {
		if i < 320 {
			return testkit.Success(time.Duration(i)*31250*time.Microsecond, 22*ms, ms, 10)
		}
		return testkit.Success(10*time.Second+time.Duration(i-320)*55*ms, 46*ms, ms, 10)
	})
	judgement{name: "wandering", scenario: scenario, records: wandering, events: window}.check(t)
	judgement{
		name: "slowing", scenario: scenario, records: slowing, events: window,
		warnings: codes(analysis.UnbalancedFlow), says: "first half and 10 in its second",
	}.check(t)
}
