// Package lab runs the files in deploy/ on a real Slurm and a real kubelet.
// Each lives in private network and PID namespaces, where only loopback exists
// and every daemon ends with the test. The kubelet has no authentication, so
// the scripts here must never run outside them.
package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// inLab runs a shell command, in which $ISOLATE starts the namespaces, and returns the folder with its results.
func inLab(t *testing.T, command string) (work string) {
	if os.Getenv("LOADGEN_CLUSTER") == "" {
		t.Skip("skipped: it needs root, Slurm and Kubernetes; run make cluster-test")
	}
	// Sockets go here, and their paths must be short.
	work, err := os.MkdirTemp("", "lab")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(work) })
	testkit.Must(t, os.Chmod(work, 0o755)) // munge insists
	bin := filepath.Dir(testkit.Build(t))
	const withTools = `. ../../interop/tools.sh; PATH=$BIN:$LOADGEN_TOOLS/k8s/bin:$PATH; `
	const isolate = "timeout -s KILL 400 unshare --net --pid --fork --kill-child --mount-proc --cgroup --uts"
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "bash", "-ec", withTools+command)
	cmd.Env = append(os.Environ(), "WORK="+work, "BIN="+bin, "ISOLATE="+isolate)
	result := testkit.Start(t, cmd)()
	logs, _ := filepath.Glob(filepath.Join(work, "*.log"))
	for _, log := range logs {
		if result.Code != 0 || filepath.Base(log) != "pods.log" {
			t.Logf("%s:\n%s", filepath.Base(log), testkit.Read(t, log))
		}
	}
	result.Exits(0)
	return work
}

// checkLevels checks that each level of a run is valid, reached its concurrency and missed the cache.
// It returns a description of each level.
func checkLevels(t *testing.T, path ...string) (levels []string) {
	run := testkit.Result{T: t, Dir: filepath.Join(path...)}
	for _, l := range run.Levels() {
		running := l.Cache.Server[rundir.Running]
		description := fmt.Sprintf("%+v, %d prompt tokens, the server saw %g requests and %g at once",
			l.Requests, *l.TotalPromptTokens, l.Cache.Server[rundir.Requests], running)
		levels = append(levels, description)
		if running != float64(*l.Concurrency) || *l.CacheHitRatio != 0 || !l.Valid {
			t.Errorf("%s, concurrency %d: %s, hit ratio %g, valid %v",
				path, *l.Concurrency, description, *l.CacheHitRatio, l.Valid)
		}
	}
	return levels
}

func checkWhole(t *testing.T, work, name string) {
	one := checkLevels(t, work, "one")
	three := checkLevels(t, work, name, "run")
	t.Log(name, three)
	if !slices.Equal(one, three) || len(one) != 3 {
		t.Errorf("%s: three shards gave %q, and one process %q", name, three, one)
	}
	testkit.Contains(t, testkit.Read(t, work, name+".log"), "3 shards", "The most throughput")
}

func checkKilled(t *testing.T, work string) {
	log := testkit.Read(t, work, "killed.log")
	testkit.Contains(t, log, "shard 2 has been silent for 5s", "the shards did not finish")
	run, err := analysis.Load(filepath.Join(work, "killed", "run"), analysis.Options{})
	testkit.Must(t, err)
	first := run.Levels[0]
	if run.Complete || !first.Complete || first.Requests != (metrics.Counts{OK: 48}) || run.Levels[1].Complete {
		t.Errorf("after a kill, the first level has %+v and is complete: %v", first.Requests, first.Complete)
	}
}

func TestSlurm(t *testing.T) {
	work := inLab(t, `$ISOLATE bash slurm-up.sh "$WORK/cluster" "$PWD/slurm.sh"`)
	checkWhole(t, work, "whole")
	checkKilled(t, work)
}

func TestKubernetes(t *testing.T) {
	work := inLab(t, `trap 'bash cgroup-clean.sh' EXIT; export IMAGE=$WORK/image.tar; ./image.sh "$BIN" "$IMAGE"
		$ISOLATE bash kube-up.sh "$WORK/cluster" bash "$PWD/node.sh" "$PWD/kubernetes.sh"`)
	checkWhole(t, work, "whole")
	checkWhole(t, work, "nightly")
	testkit.Contains(t, testkit.Read(t, work, "nightly.log"), "the history is too short")
	checkKilled(t, work)
}
