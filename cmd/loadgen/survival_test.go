package main

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const twoLevels = short + "--concurrency 1,1 --requests 5 "

func complete(l *analysis.Level) bool { return l.Complete }

// awaitLines waits until a log has so many lines. The test's own timeout bounds it.
func awaitLines(path string, n int) {
	for {
		text, _ := os.ReadFile(path)
		if strings.Count(string(text), "\n") >= n {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func TestNoSignalLosesAFinishedRequest(t *testing.T) {
	exitCodes := map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGKILL: -1}
	for signal, code := range exitCodes {
		hold, reached := holdAt(8)
		s := serve(t, quick(), hold)
		dir := filepath.Join(t.TempDir(), "run")
		process, wait := spawn(t, dir, runArgs(dir, s.URL, twoLevels)...)
		<-reached
		awaitLines(filepath.Join(dir, rundir.RequestsFile), 7)
		loadgen(t, "run", "--resume", dir).Exits(1).Says("another process is writing")
		testkit.Must(t, process.Signal(signal))
		stopped := wait().Exits(code)

		saved, err := analysis.Load(dir, analysis.Options{})
		testkit.Must(t, err)
		equal(t, signal.String()+": successes", each(saved.Levels, succeeded), 5, 2)
		equal(t, signal.String()+": complete", each(saved.Levels, complete), true, false)

		loadgen(t, "run", "--resume", dir, "--requests", "6").Exits(2).Says("--requests cannot change")
		loadgen(t, "run", "--resume", dir).Exits(0)
		equal(t, "successes after resuming", each(stopped.Levels(), succeeded), 5, 5)
		loadgen(t, "run", "--resume", dir).Exits(0).Says("nothing is left")
		equal(t, "requests at the server", []int{len(s.seen())}, 13)
	}
}

func TestResumingLogsCutAnywhere(t *testing.T) {
	s := serve(t, quick(), nil)
	whole := measure(t, s.URL, short+"--concurrency 1,2 --repeats 2 --requests 2 --sessions 2 --hit-ratio 50%").Exits(0)
	random := rand.New(rand.NewPCG(3, 3))
	for range 12 {
		cut := testkit.Result{T: t, Dir: t.TempDir()}
		testkit.Must(t, os.CopyFS(cut.Dir, os.DirFS(whole.Dir)))
		var sizes []int64
		for _, name := range []string{rundir.RequestsFile, rundir.EventsFile} {
			size := random.Int64N(int64(len(testkit.Read(t, whole.Dir, name))))
			sizes = append(sizes, size)
			testkit.Must(t, os.Truncate(filepath.Join(cut.Dir, name), size))
		}
		populated := len(cut.Records(metrics.Populate))
		loadgen(t, "run", "--resume", cut.Dir).Exits(0)
		summary := cut.Summary()
		successes := each(summary.Levels, succeeded)
		repopulated := len(cut.Records(metrics.Populate)) - populated
		if !summary.Complete || len(summary.Warnings) > 0 || !slices.Equal(successes, []int{4, 4}) || repopulated != 2 {
			t.Errorf("cut at %v: complete %v, warnings %v, successes %v",
				sizes, summary.Complete, summary.Warnings, successes)
		}
		for _, r := range cut.Records(metrics.Measure) {
			if hit := *r.CachedTokens > 0; hit != (r.Session != nil) {
				t.Errorf("cut at %v: request %s had %d tokens cached", sizes, r.ID, *r.CachedTokens)
			}
		}
	}
}

// limited runs a command under a shell's ulimit.
func limited(t *testing.T, limit string, args ...string) testkit.Result {
	script := "ulimit " + limit + ` && exec loadgen "$@"`
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, "sh"}, args...)...)
	wait := testkit.Start(t, cmd)
	return wait()
}

func TestAFullDiskStopsTheRunAndKeepsEveryRequest(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	s := serve(t, quick(), nil)
	dir := filepath.Join(t.TempDir(), "run")
	args := runArgs(dir, s.URL, "--prompt hi --output-tokens 7 --warmup 0 --concurrency 4 --requests 200")
	limited(t, "-f 40", args...).Exits(1).Says("file too large", "loadgen-rescued-", "--resume")
	rescued, _ := filepath.Glob(filepath.Join(temp, "loadgen-rescued-*"))
	saved := testkit.Read(t, dir, rundir.RequestsFile) + testkit.Read(t, rescued[0])
	if lines := strings.Count(saved, "\n"); lines < len(s.seen()) || lines >= 200 {
		t.Errorf("%d lines for %d requests", lines, len(s.seen()))
	}
	loadgen(t, "run", "--resume", dir).Exits(0)
}

func TestTooFewOpenFilesAreExplained(t *testing.T) {
	// Not even root may have this many.
	args := runArgs(t.TempDir(), "127.0.0.1:1", "--rate 1 --max-concurrency 1024m")
	limited(t, "-n 100", args...).Exits(1).Says("open files, but the limit is 100", "ulimit -Hn")
}

func TestAStarvedClientMakesItsLevelInvalid(t *testing.T) {
	s := serve(t, sim.Default(), nil)
	dir := filepath.Join(t.TempDir(), "run")
	process, wait := spawn(t, dir, runArgs(dir, s.URL, short+"--concurrency 4 --duration 2s")...)
	awaitLines(filepath.Join(dir, rundir.RequestsFile), 1)
	for range 12 {
		_ = process.Signal(syscall.SIGSTOP)
		time.Sleep(100 * time.Millisecond)
		_ = process.Signal(syscall.SIGCONT)
		time.Sleep(40 * time.Millisecond)
	}
	result := wait().Exits(4).Says("the client was the bottleneck", "--shard")
	if l := result.Levels()[0]; *l.Client.DelayMax < 50 {
		t.Errorf("client = %+v", l.Client)
	}
}
