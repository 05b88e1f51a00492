package interop

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func output(t *testing.T, name string, args ...string) string {
	t.Helper()
	return testkit.Start(t, exec.CommandContext(t.Context(), name, args...))().Exits(0).Stdout
}

// onCPU writes a shipped R2 scenario with the values at its top changed to suit
// a small model on a CPU, and returns its path. The KV goes to a real disk.
func onCPU(t *testing.T, name string, more map[string]string) string {
	folder, err := os.MkdirTemp("/var/tmp", "loadgen-kv-")
	testkit.Must(t, err)
	t.Cleanup(func() {
		if err := os.Remove(folder); err != nil {
			t.Errorf("the scenario left its KV behind: %v", err)
			_ = os.RemoveAll(folder)
		}
	})
	values := map[string]string{
		"model":              output(t, "bash", "-c", `. ./tools.sh && printf %s "$LOADGEN_TOOLS/vllm/model"`),
		"vllm_flags":         "--dtype float32 --enforce-eager --max-model-len 4096",
		"lmcache_flags":      "--l1-size-gb 1 --supported-transfer-mode engine_driven",
		"kv_bytes_per_token": "46080", // 30 layers, 3 KV heads of 64, 32-bit values
		"folder":             folder,
		"sessions":           "4",
		"input_tokens":       "2112",
		"output_tokens":      "8",
		"concurrency":        "[2, 4]",
		"repeats":            "3",
	}
	maps.Copy(values, more)
	shipped := testkit.Read(t, testkit.Root(), "scenarios", name+".yaml")
	return testkit.Write(t, name+".yaml", testkit.Edit(t, shipped, values))
}

// checkReadFromDisk checks that every level is valid and complete, and that the given number of them read a device.
// Each of those must hit the cache on every request and read at least the expected bytes.
func checkReadFromDisk(t *testing.T, result testkit.Result, levels int) {
	t.Helper()
	result.Says("LMCache's metrics show the stores done")
	for _, level := range result.Levels() {
		read := level.Cache.Device
		if !level.Valid || !level.Complete {
			t.Errorf("%s, level %d is not valid and complete: %v", level.Target, level.Index, level.Invalid)
		}
		if read == nil {
			continue
		}
		levels--
		if in := level.Integrity; in.Checked != level.Requests.OK {
			t.Errorf("%s, level %d: not every hit was verified: %+v", level.Target, level.Index, in)
		}
		if level.Cache.Hits != level.Requests.OK || read.ReadBytes < *read.ExpectedBytes {
			t.Errorf("%s, level %d: %d hits of %d, and %+v",
				level.Target, level.Index, level.Cache.Hits, level.Requests.OK, read)
		}
	}
	if levels != 0 {
		t.Errorf("%d more levels should have read a device", levels)
	}
}

func TestR2ColdRecovery(t *testing.T) {
	l := newLab(t, "lmcache")
	result := l.loadgenRun(t, onCPU(t, "r2-cold-recovery", map[string]string{"rounds": "1"}))
	// Both folders are on one disk, so the gates, which want a faster array, should not pass.
	if !slices.Contains([]int{0, 3, 5}, result.Code) {
		t.Fatalf("exit %d", result.Code)
	}
	checkReadFromDisk(t, result, 4)
	for _, pair := range result.Summary().Comparisons[1].Levels {
		if change := pair.Changes[0]; change.Verdict != compare.Worse {
			t.Errorf("recomputing at %s: %+v, want worse", pair.Level, change)
		}
	}
}

func TestR2OnTwoInstances(t *testing.T) {
	for name, shift := range map[string]int{"r2-two-instances": 0, "r2-shared-pool": 1} {
		t.Run(name, func(t *testing.T) {
			result := newLab(t, "lmcache").loadgenRun(t, onCPU(t, name, nil)).Exits(0)
			checkReadFromDisk(t, result, 2)
			for phase, want := range map[metrics.Phase]int{metrics.Populate: 0, metrics.Measure: shift} {
				for _, r := range result.Records(phase) {
					if r.Endpoint != (*r.Session+want)%2 {
						t.Errorf("%s: session %d went to instance %d", phase, *r.Session, r.Endpoint)
					}
				}
			}
		})
	}
}

// A memory tier that keeps what it stores, and is never cleared, must not pass for the disk.
func TestR2WithAWarmMemoryTier(t *testing.T) {
	l := newLab(t, "lmcache")
	scenario := onCPU(t, "r2-cold-recovery", map[string]string{
		"lmcache_flags": "--l1-size-gb 1 --supported-transfer-mode engine_driven --l2-store-policy default",
		"rounds":        "1",
		"repeats":       "1",
		"sessions":      "2",
		"concurrency":   "2",
		"input_tokens":  "1100",
	})
	text := testkit.Read(t, scenario)
	beforeArray, _, _ := strings.Cut(text, "  - name: array")
	_, afterTargets, _ := strings.Cut(text, "\nurl:")
	localOnly := testkit.Write(t, filepath.Base(scenario), beforeArray+"\nurl:"+afterTargets)
	result := l.loadgenRun(t, localOnly, "--reset", "", "--gate", "").Exits(4).
		Says("served from memory, not from this device")
	level := result.Levels()[0]
	if !slices.Equal(testkit.Codes(level.Invalid), []analysis.Code{analysis.ServedFromMemory}) {
		t.Errorf("the reasons are %v", level.Invalid)
	}
}
