package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
)

const fewRequests = "--output-tokens 7 --warmup 0 --concurrency 1 --requests 2 "

func TestAMatrixIsShownAndExportedByPoint(t *testing.T) {
	s := serve(t, quick(), nil)
	const flags = fewRequests + "--matrix temperature=0,1 --matrix input-tokens=100,200,1k "
	measure(t, s.URL, flags+"--rounds 2 --serve true --dry-run").Exits(0).
		Shows("matrix: 6 points, 12 cells, 2 server starts")
	result := measure(t, s.URL, flags+"--gate ttft.p50{temperature=1.0,input_tokens=1024}<=1us").Exits(3).
		Shows("temperature input-tokens conc ok", "Gate checks: 1 failed.")
	equal(t, "temperatures", each(s.seen(), func(r seen) int64 { return r.body.Get("temperature").Int() }),
		0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1)
	last := result.Levels()[5]
	equal(t, "the last level", []string{fmt.Sprint(last.Target, last.Index, last.Params, *last.TotalPromptTokens)},
		"default5 map[input-tokens:1k temperature:1] 2048")
	for format, want := range map[string]string{
		"csv":          ",params.temperature,params.input-tokens",
		"requests-csv": ",1,1k",
		"openmetrics":  `param_temperature="1",param_input_tokens="1k"`,
		"junit":        `classname="temperature=1 input-tokens=1k, concurrency 1"`,
		"vllm":         `"loadgen_params":{"input-tokens":"1k","temperature":"1"}`,
		"hlog":         "Tag=default/5/temperature=1/input_tokens=1k/concurrency=1/ttft,",
		"html":         "Against input-tokens",
	} {
		loadgen(t, "report", result.Dir, "--format", format).Shows(want)
	}
}

func TestRunsPairByEqualPoints(t *testing.T) {
	s := serve(t, quick(), nil)
	base := measure(t, s.URL, fewRequests+"--matrix temperature=0,1,2 --matrix input_tokens=1k").Exits(0)
	pairsWith := func(flags string) (testkit.Result, []string) {
		result := measure(t, s.URL, fewRequests+flags, "--baseline", base.Dir).Exits(0)
		return result, each(result.Summary().Comparisons[0].Levels, func(p *compare.Pair) string {
			return p.Params["temperature"]
		})
	}
	result, pairs := pairsWith("--matrix input-tokens=1024 --matrix temperature=3,1.0,0")
	equal(t, "pairs", pairs, "1.0", "0")
	result.Shows("no equal point: input-tokens=1024 temperature=3.", "no equal level: temperature=2 input_tokens=1k.")
	_, pairs = pairsWith("--temperature 2")
	equal(t, "pairs of a run without a matrix", pairs, "2")

	other := measure(t, s.URL, fewRequests+"--matrix temperature=5,6").Exits(0)
	loadgen(t, "compare", base.Dir, other.Dir).Exits(2).Says("points pair only with equal ones")
}

func TestTargetsAreComparedAtEqualPoints(t *testing.T) {
	s := serve(t, quick(), nil)
	file := testkit.Write(t, "s.yaml", "targets: [{name: a}, {name: b}]\nmatrix: {temperature: [0, 1]}")
	found := measure(t, s.URL, fewRequests+"--gate ttft.p50{temperature=1}<=+10% "+file).Exits(5).Summary()
	equal(t, "pairs", each(found.Comparisons, func(c *compare.Comparison) string {
		return fmt.Sprintf("%s %s %d %d", c.Base, c.Candidate, len(c.Levels), len(c.Differences))
	}), "a b 2 0")
	equal(t, "gates", each(found.Gates, func(c compare.Check) string { return c.Level }),
		"b temperature=1, concurrency 1")
}

func TestATrendHasASeriesForEachPoint(t *testing.T) {
	s := serve(t, quick(), nil)
	nights := t.TempDir()
	for i, matrix := range []string{
		"--matrix temperature=5 --matrix input_tokens=100",
		"--matrix temperature=0 --matrix input_tokens=100",
		"--matrix input-tokens=100 --matrix temperature=1,0.0",
	} {
		loadgen(t, runArgs(filepath.Join(nights, fmt.Sprint(i)), s.URL, fewRequests+matrix)...).Exits(0)
	}
	result := loadgen(t, "trend", nights, "--format", "json").Exits(0).Says("no point of the matrix in common")
	var got []string
	for _, series := range gjson.Get(result.Stdout, `scenarios.0.series.#(figure=="ttft.p50")#`).Array() {
		got = append(got, fmt.Sprint(series.Get("level"), " ", series.Get("values.0").Num > 0))
	}
	equal(t, "series, and whether they have the earlier night", got, "all levels true",
		"input-tokens=100 temperature=1, concurrency 1 false", "input-tokens=100 temperature=0.0, concurrency 1 true")
}

func TestAMatrixOverFilesAndOutputLengths(t *testing.T) {
	s := serve(t, quick(), nil)
	file := testkit.Write(t, "data.jsonl", `{"prompt":"a","max_tokens":3}`)
	t.Chdir(filepath.Dir(file))
	result := measure(t, s.URL, "--concurrency 1 --requests 1 --matrix dataset=data.jsonl --matrix output_tokens=5,9").
		Exits(0)
	equal(t, "levels", each(result.Levels(), func(l *analysis.Level) string {
		return fmt.Sprint(l.Params["dataset"], " ", l.TotalOutputTokens)
	}), "data.jsonl 5", "data.jsonl 9")
	t.Chdir(t.TempDir())
	loadgen(t, "run", "--resume", result.Dir).Exits(0).Shows("data.jsonl")
}

func TestAPointThatAServerCannotTakeIsRefusedBeforeAnyLoad(t *testing.T) {
	s := serve(t, quick(func(c *sim.Config) { c.ContextLimit = 1000 }), nil)
	measure(t, s.URL, fewRequests+"--matrix input_tokens=100,2k").Exits(2).Says("input_tokens=2k: 2048 input")
	equal(t, "requests", []int{len(s.seen())}, 0)
}

func TestAURLOfAMatrixThatIsDownFailsOnlyItsPoint(t *testing.T) {
	s := serve(t, quick(), nil)
	down := freeAddress(t)
	result := measure(t, "", fewRequests+"--matrix url="+down+","+s.URL).Exits(1).
		Shows("Could not measure 1 of 2 points: url=" + down)
	equal(t, "requests", []int{len(s.seen())}, 2)
	loadgen(t, "report", result.Dir, "--format", "junit").Shows(`name="server"`, `errors="1"`)
}

func TestAMatrixWhoseEveryPointFailsStillSaysWhy(t *testing.T) {
	result := measure(t, freeAddress(t), fewRequests+"--matrix var.n=1,2", "--serve", "echo no room for $LOADGEN_VAR_N").
		Exits(1).Shows("Could not measure 2 of 2 points").Says("no room for 1", "loadgen run --resume ")
	for _, format := range []string{"table", "markdown", "html", "json", "csv", "junit", "openmetrics"} {
		if again := loadgen(t, "report", result.Dir, "--format", format); again.Stdout == "" {
			t.Errorf("--format %s shows nothing: %s", format, again.Stderr)
		}
	}
}

func TestShardsGoOnPastAFailedPoint(t *testing.T) {
	s := serve(t, quick(), nil)
	file := testkit.Write(t, "s.yaml", "before_target: test $LOADGEN_VAR_N != 2\nmatrix: {var.n: [1, 2, 3]}")
	result := merged(t, s.URL, short+"--concurrency 3 --requests 6 "+file, 1).
		Says("could not measure 1 of 3 points: var.n=2")
	equal(t, "levels", each(result.Levels(), func(l *analysis.Level) string {
		return strings.Join([]string{l.Params["var.n"], fmt.Sprint(l.Requests.OK)}, ": ")
	}), "1: 6", "3: 6")
}
