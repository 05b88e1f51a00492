package trend_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// save writes a run on the given day, with a level for each record. Its files have today's date, as after a copy.
func save(t *testing.T, folder string, day int, yaml string, levels ...metrics.Record) string {
	f := testkit.NewRunBuilderIn(t, folder, yaml)
	f.Manifest.Started = testkit.Epoch.AddDate(0, 0, day)
	for i, record := range levels {
		// Level i has 2^i slots, and each slot has eight requests in a row.
		f.Cell(metrics.Cell{Level: i}, testkit.Repeat(8<<i, func(n int) metrics.Record {
			record.Sent = time.Duration(n>>i) * record.End
			record.Due = record.Sent
			return record
		}))
	}
	f.Close()
	return folder
}

var usual = testkit.Success(0, 100*time.Millisecond, 10*time.Millisecond, 40)

// saveDays writes a usual run for each day, in a folder whose name has the given form.
func saveDays(t *testing.T, dir, form, scenario string, days ...int) (last string) {
	for _, day := range days {
		last = save(t, filepath.Join(dir, fmt.Sprintf(form, day)), day, "concurrency: 1\nname: "+scenario, usual)
	}
	return last
}

func wantCode(t *testing.T, what, dir string, opts trend.Options, want exit.Code) *trend.Trend {
	t.Helper()
	found, err := trend.Load(dir, opts)
	testkit.Must(t, err)
	if exit.CodeOf(found.Err()) != want {
		t.Errorf("%s: got %v, want exit %d", what, found.Err(), want)
	}
	return found
}

// A damage changes a run's folder.
type damage func(t *testing.T, folder string)

func rewriting(name string, change func(string) string) damage {
	return func(t *testing.T, folder string) {
		text := change(testkit.Read(t, folder, name))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
}

func removing(names ...string) damage {
	return func(t *testing.T, folder string) {
		for _, name := range names {
			testkit.Must(t, os.Remove(filepath.Join(folder, name)))
		}
	}
}

var emptying = removing(rundir.ManifestFile, rundir.RequestsFile, rundir.EventsFile)

func allDamages() map[string]damage {
	replacing := func(old, with string) func(string) string {
		return func(s string) string { return strings.Replace(s, old, with, 1) }
	}
	all := map[string]damage{
		"an empty folder": emptying,
		"a newer format":  rewriting(rundir.ManifestFile, replacing(`"format": 1`, `"format": 99`)),
		"no date":         rewriting(rundir.ManifestFile, replacing(`"started"`, `"x"`)),
		"only the last event": rewriting(rundir.EventsFile, func(s string) string {
			return s[strings.LastIndex(s, `{"event"`):]
		}),
		"all but the last event": rewriting(rundir.EventsFile, func(s string) string {
			return s[:strings.LastIndex(s, `{"event"`)]
		}),
		"a dangling link": func(t *testing.T, folder string) {
			testkit.Must(t, os.RemoveAll(folder))
			testkit.Must(t, os.Symlink("gone", folder))
		},
		"doubled records": rewriting(rundir.RequestsFile, func(s string) string { return s + s }),
		"only the job's log": func(t *testing.T, folder string) {
			emptying(t, folder)
			testkit.Must(t, os.WriteFile(filepath.Join(folder, "job.log"), nil, 0o666))
		},
	}
	for _, name := range []string{rundir.ManifestFile, rundir.RequestsFile, rundir.EventsFile} {
		all[name+" missing"] = removing(name)
		all[name+" empty"] = rewriting(name, func(string) string { return "" })
		all[name+" cut short"] = rewriting(name, func(s string) string { return s[:len(s)/2] })
		all[name+" with a bad line"] = rewriting(name, func(s string) string { return "\x00\x00\n" + s })
	}
	return all
}

func TestADamagedNightFailsOnlyWhileItIsTheNewest(t *testing.T) {
	for what, spoil := range allDamages() {
		dir := t.TempDir()
		spoil(t, saveDays(t, dir, "night-%d", "n", 8, 9, 10))
		for _, name := range []string{"", "n"} {
			found := wantCode(t, what, dir, trend.Options{Name: name}, exit.Invalid)
			testkit.Contains(t, found.Histories[0].Message, "the newest run, night-10, cannot be gated")
		}
		saveDays(t, dir, "night-%d", "n", 11)
		wantCode(t, what+", a night later", dir, trend.Options{}, exit.Done)
	}
}

func TestWhereNamesHaveNoOrderTheFilesDateDecides(t *testing.T) {
	for _, names := range [][]string{
		{"mon", "tue", "fri"},
		{"n9", "n8", "n7"},
		{"29-11-2026", "30-11-2026", "01-12-2026"},
	} {
		dir := t.TempDir()
		var last string
		for day, name := range names {
			last = save(t, filepath.Join(dir, name), day, "concurrency: 1", usual)
		}
		emptying(t, last)
		wantCode(t, last, dir, trend.Options{}, exit.Invalid)
		testkit.Must(t, os.Chtimes(last, testkit.Epoch, testkit.Epoch))
		wantCode(t, last+", made long ago", dir, trend.Options{}, exit.Done)
	}
}

func TestOtherFoldersAreNoNights(t *testing.T) {
	dir := t.TempDir()
	saveDays(t, dir, "%d", "n", 1, 2)
	for _, name := range []string{"sessions", ".cache", "plots", "notes/old", "9", "10"} {
		testkit.Must(t, os.MkdirAll(filepath.Join(dir, name), 0o777))
	}
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "10", rundir.SummaryFile), []byte(`{"scenarios":[]}`), 0o666))
	wantCode(t, "other folders", dir, trend.Options{Out: filepath.Join(dir, "9")}, exit.Done)
}

func TestFoldersBesideTheNewestNightAreNoNights(t *testing.T) {
	const summaryOfDay17 = `{"started":"2026-01-18T02:00:00Z"}`
	for _, c := range []struct {
		runs, folder, file, text string
		want                     exit.Code
	}{
		{"2026-12-%d", "2026-12-17-logs", "server.log", "", exit.Done},
		{"2026-12-%d", "2026-12-18-logs", "server.log", "", exit.Done},
		{"2026-12-%d-chat", "2026-12-17-logs", "", "", exit.Done},
		{"2026-12-%d", "2026-12-17-vs-16", rundir.SummaryFile, `{"comparisons":[]}`, exit.Done},
		{"2026-12-%d", "latest-results", rundir.SummaryFile, summaryOfDay17, exit.Done},
		{"2026-12-%d-3f2a1c", "2026-12-18-ab09ee", "job.log", "", exit.Invalid},
	} {
		dir := t.TempDir()
		saveDays(t, dir, c.runs, "n", 16, 17)
		testkit.Must(t, os.Symlink("gone", filepath.Join(dir, "latest")))
		testkit.Must(t, os.Mkdir(filepath.Join(dir, c.folder), 0o777))
		if c.file != "" {
			testkit.Must(t, os.WriteFile(filepath.Join(dir, c.folder, c.file), []byte(c.text), 0o666))
		}
		wantCode(t, c.folder+" beside "+c.runs, dir, trend.Options{}, c.want)
	}
}

func TestWhichScenarioADamagedNightCountsFor(t *testing.T) {
	dir := t.TempDir()
	saveDays(t, dir, "%d-b", "b", 1)
	emptying(t, saveDays(t, dir, "%d-a", "a", 2, 3))
	saveDays(t, dir, "%d-b", "b", 4)
	wantCode(t, "named like a's", dir, trend.Options{Name: "a"}, exit.Invalid)
	wantCode(t, "not named like b's", dir, trend.Options{Name: "b"}, exit.Done)
	wantCode(t, "only b has run since", dir, trend.Options{}, exit.Invalid)
	saveDays(t, dir, "%d-b", "b", 5)
	wantCode(t, "a is retired", dir, trend.Options{}, exit.Done)
	emptying(t, saveDays(t, dir, "%d", "a", 6))
	wantCode(t, "it could be any", dir, trend.Options{Name: "b"}, exit.Invalid)
}

func TestWhatWasNotGatedIsNamed(t *testing.T) {
	const sweep = "concurrency: 1,2"
	oneChunk := testkit.Success(0, 490*time.Millisecond, 0, 1)
	bursty := testkit.Success(0, 490*time.Millisecond, time.Microsecond, 40)
	for _, c := range []struct {
		yaml   string
		levels []metrics.Record
		want   string
	}{
		{"concurrency: 1", []metrics.Record{usual}, "at concurrency 2 (earlier nights have the level"},
		{sweep, []metrics.Record{usual, oneChunk}, "TBT p99 at concurrency 2 (earlier nights have it"},
		{sweep, []metrics.Record{bursty, usual}, "TBT p99 at concurrency 1 (the stream arrived in bursts"},
		{sweep + ",4", []metrics.Record{usual, usual, usual}, "at concurrency 4 (fewer than 5 earlier nights"},
	} {
		dir := t.TempDir()
		for day := range trend.FewestNights {
			save(t, filepath.Join(dir, fmt.Sprint(day)), day, sweep, usual, usual)
		}
		save(t, filepath.Join(dir, "9"), 9, c.yaml, c.levels...)
		found, err := trend.Load(dir, trend.Options{})
		testkit.Must(t, err)
		h := found.Histories[0]
		claimsAPass := strings.Contains(h.Message, "no worse")
		if !strings.Contains(h.Message, c.want) || claimsAPass {
			t.Errorf("got %s: %s\nwant it to name %s", h.Outcome, h.Message, c.want)
		}
	}
}

func TestANightThatTipsIntoOverloadRegresses(t *testing.T) {
	dir := t.TempDir()
	for day := range trend.FewestNights + 1 {
		b := testkit.NewRunBuilderIn(t, filepath.Join(dir, fmt.Sprint(day)), "rate: 1\narrival: constant")
		b.Manifest.Started = testkit.Epoch.AddDate(0, 0, day)
		b.Cell(metrics.Cell{}, testkit.Repeat(30, func(i int) metrics.Record {
			due := time.Duration(i) * time.Second
			ttft := 100 * time.Millisecond
			if day == trend.FewestNights {
				ttft += due / 20
			}
			return testkit.Success(due, ttft, time.Millisecond, 5)
		}))
		b.Close()
	}
	wantCode(t, "a growing backlog", dir, trend.Options{}, exit.GateFailed)
}
