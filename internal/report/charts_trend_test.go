package report_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/report"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// trendOfNights returns the HTML of eight nights, over a new year. The newest night's last level has the given records.
func trendOfNights(t *testing.T, levels int, last []metrics.Record) string {
	const nights = 8
	dir := t.TempDir()
	for night := range nights {
		yaml := fmt.Sprintf("name: nightly\nconcurrency: 1-%d:1", levels)
		b := testkit.NewRunBuilderIn(t, filepath.Join(dir, fmt.Sprint("n", night)), yaml)
		b.Manifest.Started = testkit.Epoch.AddDate(0, 0, night-2)
		for level := range levels {
			records := tenEach(level+1, 100*ms)
			if night == nights-1 && level == levels-1 {
				records = last
			}
			b.Cell(metrics.Cell{Level: level}, records)
		}
		b.Close()
	}
	return trendHTML(t, dir)
}

func trendHTML(t *testing.T, dir string) string {
	found, err := trend.Load(dir, trend.Options{})
	testkit.Must(t, err)
	return written(t, func(out *strings.Builder) error { return report.WriteTrend(out, found, report.HTML) })
}

func TestATrendOfManyLevelsDrawsTheOneThatRegressed(t *testing.T) {
	first, _, _ := strings.Cut(trendOfNights(t, 14, tenEach(14, 900*ms)), "</figure>")
	testkit.Contains(t, first, "concurrency 14: 900ms", "12 of 14 levels", "night: 2025-12-30")
}

func TestATrendDoesNotLookWellWithoutItsNewestRun(t *testing.T) {
	html := trendOfNights(t, 2, []metrics.Record{testkit.Failure(0, "down")})
	header, _, _ := strings.Cut(html, "</header>")
	testkit.Contains(t, header, `"status grave">The newest run cannot be gated`)
	testkit.Contains(t, figureOf(t, html, "TTFT p50"), "and is not drawn")
}

func TestATrendOpensWithTheScenarioThatFailed(t *testing.T) {
	dir := t.TempDir()
	for name, records := range map[string][]metrics.Record{"a": tenEach(1, 100*ms), "b": {testkit.Failure(0, "down")}} {
		b := testkit.NewRunBuilderIn(t, filepath.Join(dir, name), "concurrency: 1\nname: "+name)
		b.Cell(metrics.Cell{}, records)
		b.Close()
	}
	testkit.Contains(t, trendHTML(t, dir), `"headline">b: the newest run`)
}
