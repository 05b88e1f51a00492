package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// shards starts a process for each set of flags. The i-th runs as shard i of three.
func shards(
	t *testing.T, url string, flags ...string,
) (dir string, processes []*os.Process, waits []func() testkit.Result) {
	dir = filepath.Join(t.TempDir(), "run")
	for i, own := range flags {
		process, wait := spawn(t, dir, runArgs(dir, url, own, "--shard", fmt.Sprint(i, "/3"))...)
		processes = append(processes, process)
		waits = append(waits, wait)
	}
	return dir, processes, waits
}

// merged runs three shards to the end and merges them. The merge must exit with the given code.
func merged(t *testing.T, url, flags string, code int) testkit.Result {
	dir, _, waits := shards(t, url, flags, flags, flags)
	for _, wait := range waits {
		wait().Exits(0)
	}
	loadgen(t, "report", dir).Exits(2).Says("loadgen merge")
	result := loadgen(t, "merge", dir).Exits(code)
	result.Dir = dir
	return result
}

func TestShardsAddUpToOneRun(t *testing.T) {
	hooks, lines := loggingHooks(t)
	// A level ends only if the server sees all of its concurrency at once.
	s := serve(t, quick(), together(func(n int) int { return []int{2, 5}[(n-1)/10%2] }))
	const flags = "--concurrency 2,5 --requests 10 --warmup 0 --input-tokens uniform(100,900) --output-tokens 7 " +
		"--timeout 30s --gate ttft.p50<=1us "
	one := measure(t, s.URL, flags).Exits(3)
	three := merged(t, s.URL, flags+testkit.Write(t, "hooks.yaml", hooks), 3).Shows("3 shards")
	describe := func(l *analysis.Level) string {
		return fmt.Sprint(l.Requests, *l.TotalPromptTokens, *l.CacheHitRatio, l.Complete, l.Cache.Server["requests"])
	}
	equal(t, "levels", each(three.Levels(), describe), each(one.Levels(), describe)...)
	equal(t, "hooks", []int{len(lines())}, 6)
	equal(t, "the rebuilt table", []string{loadgen(t, "report", three.Dir).Stdout}, three.Stdout)
	loadgen(t, "merge", three.Dir).Exits(3)
	loadgen(t, "merge", one.Dir).Exits(3)
}

func TestShardsShareArrivalsAndSessions(t *testing.T) {
	s := serve(t, quick(), nil)
	const flags = short + "--rate 30 --requests 12 --sessions 5 --expect-cache hit"
	plan := func(result testkit.Result) []string {
		records := result.Records(metrics.Measure)
		slices.SortFunc(records, func(a, b *metrics.Record) int { return int(a.Due - b.Due) })
		measured := each(records, func(r *metrics.Record) string {
			return fmt.Sprint(r.Due-records[0].Due, *r.Session)
		})
		populated := len(result.Records(metrics.Populate))
		return append(measured, fmt.Sprint(populated))
	}
	equal(t, "due times and sessions", plan(merged(t, s.URL, flags, 0)), plan(measure(t, s.URL, flags).Exits(0))...)
}

func TestADeadShardEndsTheOthers(t *testing.T) {
	for _, victim := range []int{0, 2} {
		hold, reached := holdAt(7)
		const flags = short + "--concurrency 3,3 --requests 6 --shard-timeout 3s --wait 1m"
		dir, processes, waits := shards(t, serve(t, quick(), hold).URL, flags, flags, flags)
		<-reached
		if victim == 0 {
			loadgen(t, "merge", dir).Exits(1).Says("still running")
		}
		testkit.Must(t, processes[victim].Kill())
		for i, wait := range waits {
			result := wait()
			if i != victim {
				result.Exits(1).Says(fmt.Sprintf("shard %d has been silent for 3s", victim))
			}
		}
		result := loadgen(t, "merge", dir).Exits(1).Says("did not finish")
		result.Dir = dir
		equal(t, "complete", each(result.Levels(), complete), true, false)
		testkit.Must(t, os.RemoveAll(rundir.ShardDir(dir, 1)))
		loadgen(t, "merge", dir).Exits(2).Says("shard 1 is missing")
	}
}

func TestShardsThatDoNotMatchSendNoLoad(t *testing.T) {
	s := serve(t, quick(), nil)
	const patient = short + "--wait 1m "
	_, _, waits := shards(t, s.URL, patient, patient+"--seed 4", patient)
	waits[1]().Exits(2).Says(`shard 1 has seed "4", but shard 0 has "0"`)
	waits[0]().Exits(1).Says("shard 1 stopped")
	waits[2]().Exits(1).Says("shard 0 stopped")
	measure(t, s.URL, short+"--shard 0/2 --shard-timeout 50ms").Exits(1).Says("shard 1 of 2 did not appear")
	measure(t, s.URL, short+"--shard 0/2 --search rate --slo ttft=1s --stop-saturated --max-concurrency 1").Exits(2).
		Says("--search cannot be sharded", "--stop-saturated cannot be sharded", "--max-concurrency is below")
	equal(t, "load", []int{len(s.seen())}, 0)
}

func TestMergeRefusesAShardOfAnotherRun(t *testing.T) {
	dir := merged(t, serve(t, quick(), nil).URL, short+"--concurrency 3 --duration 300ms", 0).Dir
	path := filepath.Join(rundir.ShardDir(dir, 2), rundir.ManifestFile)
	manifest := strings.Replace(testkit.Read(t, path), `"salt": "`, `"salt": "other`, 1)
	testkit.Must(t, os.WriteFile(path, []byte(manifest), 0o666))
	loadgen(t, "merge", dir).Exits(2).Says("is not shard 2 of the same run")
}
