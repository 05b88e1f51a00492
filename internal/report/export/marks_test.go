package export_test

import (
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/export"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// oneLevel builds a run of one level from n records.
func oneLevel(t *testing.T, yaml string, n int, one func(i int) metrics.Record, events ...rundir.Event) *analysis.Run {
	f := testkit.NewRunBuilder(t, yaml)
	f.Cell(metrics.Cell{}, testkit.Repeat(n, one), events...)
	return f.Results()
}

func wantNumbers(t *testing.T, line string, want map[string]float64) {
	t.Helper()
	for key, number := range want {
		if got := gjson.Get(line, key); got.Type != gjson.Number || math.Abs(got.Num-number) > 0.02*number {
			t.Errorf("%s = %s, want %g", key, got.Raw, number)
		}
	}
}

func TestVLLMPeaksAreOfRequestsAtOnceAndOfTokens(t *testing.T) {
	// Ten requests a second follow one another. Each has 5 chunks of 4 tokens, and two seconds are idle.
	run := oneLevel(t, "concurrency: 1", 20, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i+i/10*20)*100*ms, 10*ms, 20*ms, 5)
		r.OutputTokens = 20
		return r
	})
	wantNumbers(t, exported(t, run, export.VLLM), map[string]float64{
		"max_concurrent_requests": 1,
		"max_output_tokens_per_s": 200,
	})
}

func TestVLLMGivesNoLimitThatLeavesOutAClass(t *testing.T) {
	const classes = "concurrency: 1\nclasses: [{name: a}, {name: b, concurrency: 2}]"
	run := oneLevel(t, classes, 30, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i/3)*100*ms, 20*ms, 20*ms, 5)
		r.Class = []string{"a", "b", "b"}[i%3]
		return r
	})
	lines := strings.Split(exported(t, run, export.VLLM), "\n")
	testkit.Contains(t, lines[0], `"max_concurrency":null`, `"max_concurrent_requests":3`)
	wantNumbers(t, lines[2], map[string]float64{"max_concurrency": 2})
}

func TestVLLMPeakGivesHeldBackTokensTheirTime(t *testing.T) {
	// Each reply takes four seconds, and comes as one chunk.
	run := oneLevel(t, "concurrency: 1", 2, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i)*4*time.Second, 3999*ms, 0, 1)
		r.OutputTokens = 400
		return r
	})
	wantNumbers(t, exported(t, run, export.VLLM), map[string]float64{"max_output_tokens_per_s": 100})
}

func TestVLLMTotalsFitTheRatesOfAnOverloadedWindow(t *testing.T) {
	// For ten seconds, 20 requests a second arrive at a server that answers 10.
	run := oneLevel(t, "rate: 20\nduration: 10s", 200, func(i int) metrics.Record {
		return testkit.Success(time.Duration(i)*50*ms, time.Duration(i+1)*50*ms, ms, 5)
	}, rundir.Event{Kind: rundir.Window, Window: &metrics.Window{End: 10 * time.Second}})
	wantNumbers(t, exported(t, run, export.VLLM), map[string]float64{
		"completed":           200,
		"total_output_tokens": 1000,
		"duration":            20,
		"request_throughput":  10,
		"output_throughput":   50,
		"loadgen_window_s":    10,
	})
}

// withoutUsage builds a short run whose server gave no token counts.
func withoutUsage(t *testing.T, askedPromptTokens int) *analysis.Run {
	return oneLevel(t, "concurrency: 1", 2, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i)*100*ms, 10*ms, 10*ms, 5)
		r.PromptTokens = nil
		r.CachedTokens = nil
		r.AskedPromptTokens = askedPromptTokens
		r.Estimated = true
		return r
	})
}

func TestThePeakOfALevelUnderASecondIsItsMeanRate(t *testing.T) {
	line := exported(t, withoutUsage(t, 0), export.VLLM)
	wantNumbers(t, line, map[string]float64{"max_output_tokens_per_s": 10 / 0.15, "output_throughput": 10 / 0.15})
}

func TestVLLMHasNullForWhatIsNotKnown(t *testing.T) {
	testkit.Contains(t, exported(t, withoutUsage(t, 0), export.VLLM),
		`"total_input_tokens":null`, `"total_token_throughput":null`)

	line := exported(t, withoutUsage(t, 50), export.VLLM)
	wantNumbers(t, line, map[string]float64{"total_input_tokens": 100})
	testkit.Contains(t, gjson.Get(line, "loadgen_doubtful").Str,
		"total_input_tokens", "total_output_tokens", "output_throughput", "median_tpot_ms")
}

func TestEveryExportCarriesTheMarks(t *testing.T) {
	run := withoutUsage(t, 50)
	run.Warnings = append(run.Warnings, analysis.Note{Code: analysis.AmbiguousInput, Message: "could be seconds"})
	const ofRun, ofLevel = "ambiguous_input", "estimated_tokens"
	for name, c := range map[string]struct {
		write func(io.Writer, *compare.Findings) error
		marks []string
	}{
		"csv":          {export.Levels, []string{ofRun, ofLevel}},
		"requests-csv": {export.Requests, []string{ofRun, ofLevel}},
		"hlog":         {export.HLog, []string{ofRun, ofLevel, "output_tokens_per_s"}},
		"junit":        {export.JUnit, []string{"could be seconds", "reported no usage", `errors="0"`}},
		"openmetrics":  {export.OpenMetrics, []string{ofRun, ofLevel, `figure="output_tokens_per_s"} 1`}},
		"vllm":         {export.VLLM, []string{ofRun, ofLevel}},
	} {
		t.Run(name, func(t *testing.T) { testkit.Contains(t, exported(t, run, c.write), c.marks...) })
	}
	doubtful := columns(t, exported(t, run, export.Levels), "doubtful_figures")
	if !strings.Contains(doubtful, "output_tokens_per_s") || strings.Contains(doubtful, "ttft") {
		t.Errorf("the doubtful figures are %q, want throughput and not TTFT", doubtful)
	}
}

func TestChangesCarryTheMarksOfBothSides(t *testing.T) {
	healthy := oneLevel(t, "concurrency: 1", 2, func(i int) metrics.Record {
		return testkit.Success(time.Duration(i)*100*ms, 10*ms, 10*ms, 5)
	})
	var out strings.Builder
	testkit.Must(t, export.Changes(&out, compare.Judge(healthy, compare.Options{Base: withoutUsage(t, 1000)})))
	testkit.Contains(t, columns(t, out.String(), "figure", "doubtful", "warnings"),
		"ttft.p50|false|estimated_tokens", "output_tokens_per_s|true|estimated_tokens")
}
