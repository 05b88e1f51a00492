package export_test

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/tidwall/gjson"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/export"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const ms = time.Millisecond

// written exports a run whose first level has TTFTs of 100 to 400 ms, a second
// apart, and whose second level failed.
func written(t *testing.T, write func(io.Writer, *compare.Findings) error) string {
	f := testkit.NewRunBuilder(t, `
concurrency: 1,2
slo: ttft=250ms
label: ["commit=a\"b\\c", "a b=1", "a-b=2", "completed=never"]
gate: ["ttft.p50<=150ms", "ttft.p50{concurrency=1}<=1s", "tbt.p50{concurrency=2}<=1s"]`)
	f.Cell(metrics.Cell{}, testkit.Repeat(4, func(i int) metrics.Record {
		return testkit.Success(time.Duration(i)*time.Second, time.Duration(i+1)*100*ms, 50*ms, 3)
	}))
	f.Cell(metrics.Cell{Level: 1}, []metrics.Record{testkit.Failure(0, "@SUM(1)\n")})
	return exported(t, f.Results(), write)
}

func exported(t *testing.T, run *analysis.Run, write func(io.Writer, *compare.Findings) error) string {
	judging, err := compare.Saved(run, analysis.Options{})
	testkit.Must(t, err)
	var out strings.Builder
	testkit.Must(t, write(&out, compare.Judge(run, judging)))
	return out.String()
}

func columns(t *testing.T, text string, names ...string) (picked string) {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	testkit.Must(t, err)
	for _, row := range rows[1:] {
		for _, name := range names {
			for i, header := range rows[0] {
				if header == name {
					picked += row[i] + "|"
				}
			}
		}
		picked += "\n"
	}
	return picked
}

func TestCSV(t *testing.T) {
	got := columns(t, written(t, export.Levels),
		"concurrency", "rate", "valid", "ttft_n", "ttft_p50_ms", "slo_attainment", "invalid_reasons")
	want := "1||true|4|200|0.5||\n2||false|0||0|too_many_failures|\n"
	if got != want {
		t.Errorf("levels:\n%swant\n%s", got, want)
	}
	got = columns(t, written(t, export.Requests), "met_slo", "ttft_ms", "tpot_ms", "error")
	want = "true|100|50||\ntrue|200|50||\nfalse|300|50||\nfalse|400|50||\nfalse|||'@SUM(1) |\n"
	if got != want {
		t.Errorf("requests:\n%swant\n%s", got, want)
	}
}

func TestJUnit(t *testing.T) {
	var got struct {
		Suite struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Errors   int `xml:"errors,attr"`
			Skipped  int `xml:"skipped,attr"`
			Cases    []struct {
				Name    string    `xml:"name,attr"`
				Failure *struct{} `xml:"failure"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	testkit.Must(t, xml.Unmarshal([]byte(written(t, export.JUnit)), &got))
	s := got.Suite
	counts := fmt.Sprint(s.Tests, s.Failures, s.Errors, s.Skipped, len(s.Cases))
	if counts != "6 2 1 1 6" || s.Cases[0].Name != "ttft.p50<=150ms" || s.Cases[0].Failure == nil {
		t.Errorf("got %+v", s)
	}
}

func TestATextfileCollectorReadsOpenMetrics(t *testing.T) {
	text := written(t, export.OpenMetrics)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	testkit.Must(t, err)
	testkit.Contains(t, text,
		`label_commit="a\"b\\c"`,
		`load="1",input_tokens="1024",output_tokens="128",stat="p50"} 0.2`+"\n")
	// The failed level has no TTFT at all, rather than a zero.
	if n := len(families["loadgen_ttft_seconds"].GetMetric()); n != 6 || !strings.HasSuffix(text, "# EOF\n") {
		t.Errorf("%d TTFT samples in:\n%s", n, text)
	}
}

func TestTheLibraryReadsTheHistogramLog(t *testing.T) {
	reader := hdrhistogram.NewHistogramLogReader(strings.NewReader(written(t, export.HLog)))
	got := ""
	for h, err := reader.NextIntervalHistogram(); h != nil || err != nil; h, err = reader.NextIntervalHistogram() {
		testkit.Must(t, err)
		maxMillis := math.Round(float64(h.Max()) / 1e6)
		start := h.StartTimeMs() - testkit.Epoch.UnixMilli()
		length := h.EndTimeMs() - h.StartTimeMs()
		got += fmt.Sprintln(h.Tag(), h.TotalCount(), maxMillis, start, length)
	}
	const prefix = "default/0/concurrency=1/"
	want := prefix + "ttft 4 400 0 3500\n" +
		prefix + "tbt 8 50 0 3500\n" +
		prefix + "tpot 4 50 0 3500\n" +
		prefix + "e2e 4 500 0 3500\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestVLLMResultFile(t *testing.T) {
	lines := strings.Split(written(t, export.VLLM), "\n")
	// The fixture was saved by vllm bench serve 0.32.0.
	gjson.Parse(testkit.Read(t, "testdata", "vllm-bench-serve.json")).ForEach(func(key, theirs gjson.Result) bool {
		ours := gjson.Get(lines[0], key.Str)
		if !ours.Exists() || theirs.Type != gjson.Null && ours.Type != theirs.Type {
			t.Errorf("%s is %s in their file, and %q in ours", key, theirs.Raw, ours.Raw)
		}
		return true
	})
	for key, want := range map[string]float64{
		"completed":               4,
		"duration":                3.5,
		"total_input_tokens":      4000,
		"median_ttft_ms":          250,
		"p99_ttft_ms":             397,
		"std_ttft_ms":             math.Sqrt(12500),
		"median_itl_ms":           50,
		"request_goodput":         2 / 3.5,
		"total_token_throughput":  4012 / 3.5,
		"max_output_tokens_per_s": 12 / 3.5,
		"max_concurrent_requests": 1,
	} {
		if got := gjson.Get(lines[0], key).Num; math.Abs(got-want) > 1e-9 {
			t.Errorf("%s = %g, want %g", key, got, want)
		}
	}
	testkit.Contains(t, lines[0], `"date":"20260101-020000"`, `"request_rate":"inf"`, `"commit":"a\"b\\c"`)
	testkit.Contains(t, lines[1], `"median_ttft_ms":null`, `"loadgen_valid":false`)
}
