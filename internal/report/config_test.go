package report_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/trend"
	"loadgen/internal/report"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// configured returns a server with the given capacity, and settings written as KEY=VALUE.
func configured(kvTokens int, settings ...string) rundir.Server {
	s := rundir.Server{Model: "m", Config: map[string]string{}, Limits: rundir.Limits{KVTokens: kvTokens}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		s.Config[key] = value
	}
	return s
}

// saveNight writes the run of one night, and returns its folder.
func saveNight(t *testing.T, dir string, n int, ttft time.Duration, s rundir.Server) string {
	b := testkit.NewRunBuilderIn(t, filepath.Join(dir, fmt.Sprint("n", n)), "concurrency: 1")
	b.Manifest.Started = testkit.Epoch.AddDate(0, 0, n)
	b.Manifest.Targets["default"].Servers[0] = s
	b.Cell(metrics.Cell{}, []metrics.Record{testkit.Success(0, ttft, 10*ms, 5)})
	b.Close()
	return b.Dir
}

func comparedAs(t *testing.T, format report.Format, base, candidate rundir.Server) string {
	dir := t.TempDir()
	runs := []string{saveNight(t, dir, 0, 100*ms, base), saveNight(t, dir, 1, 100*ms, candidate)}
	findings, err := compare.Dirs(runs, "", nil, analysis.Options{})
	testkit.Must(t, err)
	var out strings.Builder
	testkit.Must(t, report.WriteComparison(&out, findings, format))
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestComparedConfigurations(t *testing.T) {
	base := configured(1000, "vllm.seqs=8", "vllm.old=1")
	hundred := []string{"vllm.seqs=2"}
	for i := range 100 {
		hundred = append(hundred, fmt.Sprintf("vllm.new%02d=1", i))
	}
	for want, candidate := range map[string]rundir.Server{
		"The servers report the same configuration.":          configured(1010, "vllm.seqs=8", "vllm.old=1"),
		"differ in: kv_tokens (1000 → 500).":                  configured(500, "vllm.seqs=8", "vllm.old=1"),
		"differ in: vllm.seqs (8 → 2), vllm.old (1 → unset).": configured(0, "vllm.seqs=2"),
		"configuration is unknown for n1":                     configured(0),
		"so not compared: cache_config, vllm.":                configured(0, "cache_config.size=1"),
		"vllm.new03 (unset → 1), and 97 more.":                configured(0, hundred...),
	} {
		testkit.Contains(t, comparedAs(t, report.Table, base, candidate), want)
	}
	testkit.Contains(t, comparedAs(t, report.HTML, base, configured(0, hundred...)), "62 more are in the JSON")
	testkit.Contains(t, comparedAs(t, report.JSON, base, configured(0)), `"server_config": null`)
	for _, format := range []report.Format{report.HTML, report.Markdown} {
		page := comparedAs(t, format, base, configured(0, "vllm.seqs=<img src>"))
		if !strings.Contains(page, "img src") || strings.Contains(strings.ReplaceAll(page, `\<`, ""), "<img src>") {
			t.Errorf("a server's text is not shown as text in %s", format)
		}
	}
}

func TestATrendSaysWhatChangedInTheServer(t *testing.T) {
	dir := t.TempDir()
	says := func(format report.Format, phrases ...string) {
		t.Helper()
		found, err := trend.Load(dir, trend.Options{})
		testkit.Must(t, err)
		var out strings.Builder
		testkit.Must(t, report.WriteTrend(&out, found, format))
		testkit.Contains(t, strings.Join(strings.Fields(out.String()), " "), phrases...)
	}
	for n := range 10 {
		saveNight(t, dir, n, 100*ms, configured(0))
	}
	saveNight(t, dir, 10, 300*ms, configured(1000, "vllm.seqs=8"))
	says(report.Table, "n10 is worse", "configuration is unknown for the nights before n10.")

	dir = t.TempDir()
	for n := range 9 {
		saveNight(t, dir, n, 100*ms, configured(1000+n, "vllm.seqs=8"))
	}
	saveNight(t, dir, 9, 100*ms, configured(0))
	saveNight(t, dir, 10, 300*ms, configured(1000, "vllm.seqs=2"))
	says(report.Table, "n10 is worse", "configuration changed between n8 and n10: vllm.seqs (8 → 2).")
	says(report.HTML, "changed between n8 and n10", "changes in the server")
	says(report.JSON, `"since": "n8", "changes": [ { "key": "vllm.seqs", "base": "8", "candidate": "2" } ]`)

	saveNight(t, dir, 11, 9000*ms, configured(1000, "vllm.seqs=2"))
	says(report.Table, "is the same as in n10. It last changed with n10: vllm.seqs (8 → 2).")
}
