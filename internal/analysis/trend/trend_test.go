package trend_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/report"
	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// night saves a run whose TTFT is about the given milliseconds, or which fails if that is 0.
func night(t *testing.T, dir string, n, ttft int, more string) {
	// The names sort the other way from the dates.
	runDir := filepath.Join(dir, fmt.Sprint("n", 99-n))
	f := testkit.NewRunBuilderIn(t, runDir, fmt.Sprintf("concurrency: 1\nlabel: commit=c%d\n%s", n, more))
	f.Manifest.Started = testkit.Epoch.AddDate(0, 0, n)
	record := testkit.Success(0, time.Duration(ttft+n%3)*time.Millisecond, 10*time.Millisecond, 5)
	if ttft == 0 {
		record = testkit.Failure(0, "down")
	}
	f.Cell(metrics.Cell{}, []metrics.Record{record})
	f.Close()
}

func check(t *testing.T, dir string, code exit.Code, phrases ...string) {
	t.Helper()
	found, err := trend.Load(dir, trend.Options{})
	testkit.Must(t, err)
	var out strings.Builder
	testkit.Must(t, report.WriteTrend(&out, found, report.Markdown))
	testkit.Contains(t, out.String(), phrases...)
	if exit.CodeOf(found.Err()) != code {
		t.Errorf("got %v, want exit %d", found.Err(), code)
	}
}

func TestNights(t *testing.T) {
	dir := t.TempDir()
	for n := range 5 {
		night(t, dir, n, 100, "")
	}
	check(t, dir, exit.Done, "too short to gate n95, so it passes", "has 4 nights")

	night(t, dir, 5, 900, "input_tokens: 9k")
	night(t, dir, 6, 0, "")
	check(t, dir, exit.Invalid, "the newest run, n93, cannot be gated: concurrency 1 is invalid")

	night(t, dir, 7, 100, "")
	night(t, dir, 8, 5000, "name: other")
	testkit.Must(t, os.Symlink("n92", filepath.Join(dir, "latest")))
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "broken"), 0o777))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "broken", "run.json"), []byte("{"), 0o666))
	testkit.Must(t, os.Chtimes(filepath.Join(dir, "broken"), testkit.Epoch, testkit.Epoch))
	check(t, dir, exit.Done,
		"built: n92 is no worse than the spread of the 5 nights",
		`n94: left out: its input\_tokens is "9216"`,
		"n93: left out", "broken: left out", "other: the history is too short")

	night(t, dir, 9, 50, "")
	check(t, dir, exit.Done, "n90 is no worse")
	testkit.Must(t, os.RemoveAll(filepath.Join(dir, "n90")))

	for n := 9; n < 12; n++ {
		night(t, dir, n, 130, "")
		check(t, dir, exit.GateFailed, "is worse than the nights before it: TTFT p50 at all levels by +")
	}
	check(t, dir, exit.GateFailed,
		"a lasting change for the worse began with n90 (2026-01-10, commit=c9): TTFT p50 at all levels, +29.9%")
}

func TestShardsThatWereNotMergedAreAnUnfinishedNight(t *testing.T) {
	dir := t.TempDir()
	night(t, dir, 0, 100, "")
	f := testkit.NewRunBuilderIn(t, rundir.ShardDir(filepath.Join(dir, "sharded"), 0), "concurrency: 1")
	f.Manifest.Started = testkit.Epoch.AddDate(0, 0, 1)
	f.Manifest.Shards = 2
	f.Close()
	check(t, dir, exit.Invalid, "the newest run, sharded, cannot be gated", "have not been merged")
}

func TestAFolderWithNoRuns(t *testing.T) {
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		if _, err := trend.Load(dir, trend.Options{}); exit.CodeOf(err) != exit.BadInput {
			t.Errorf("%s: %v, want bad input", dir, err)
		}
	}
}

func TestTheNewestNightsFailuresAreNamed(t *testing.T) {
	dir := t.TempDir()
	night(t, dir, 0, 100, "max_error_rate: 50%")
	b := testkit.NewRunBuilderIn(t, filepath.Join(dir, "n98"), "concurrency: 1\nmax_error_rate: 50%")
	b.Manifest.Started = testkit.Epoch.AddDate(0, 0, 1)
	b.Cell(metrics.Cell{}, []metrics.Record{
		testkit.Success(0, 100*time.Millisecond, 10*time.Millisecond, 5), testkit.Failure(time.Second, "down"),
	})
	b.Close()
	check(t, dir, exit.Done, "1 of its 2 requests failed", "0 of 1 did")
}
