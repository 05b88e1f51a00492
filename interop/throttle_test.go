package interop

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/cause"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/testkit"
)

// A throttle is a cgroup whose processes read some disks at known speeds.
type throttle struct{ cgroup string }

func newThrottle(t *testing.T) throttle {
	cgroup, err := os.MkdirTemp("/sys/fs/cgroup/blkio", "loadgen-")
	if err != nil {
		t.Skipf("skipped: it needs root and cgroup v1's blkio controller (%v)", err)
	}
	t.Cleanup(func() { testkit.Must(t, os.Remove(cgroup)) })
	if _, err := os.Stat(filepath.Join(cgroup, "blkio.throttle.read_bps_device")); err != nil {
		t.Skipf("skipped: this kernel cannot throttle a device (%v)", err)
	}
	return throttle{cgroup}
}

// undo runs a command when the test ends.
func undo(t *testing.T, name string, args ...string) {
	t.Cleanup(func() {
		if said, err := exec.CommandContext(context.Background(), name, args...).CombinedOutput(); err != nil {
			t.Errorf("%s %s: %v: %s", name, strings.Join(args, " "), err, said)
		}
	})
}

// mount returns a folder on a new loop device, which the cgroup reads at the given speed.
func (th throttle) mount(t *testing.T, bytesPerSecond float64) (folder string) {
	parent, err := os.MkdirTemp("/var/tmp", "loadgen-disk-")
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, os.RemoveAll(parent)) })
	image := filepath.Join(parent, "image")
	folder = filepath.Join(parent, "kv cache")
	output(t, "truncate", "--size", "1G", image)
	// Otherwise the kernel would write the tables in the background, while the sessions are stored.
	output(t, "mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", image)
	said, err := exec.CommandContext(t.Context(), "losetup", "--find", "--show", "--direct-io=on", image).Output()
	if err != nil {
		t.Skipf("skipped: it needs a loop device (%v)", err)
	}
	device := strings.TrimSpace(string(said))
	undo(t, "losetup", "--detach", device)
	output(t, "mount", "--mkdir", device, folder)
	undo(t, "umount", folder)

	number := strings.TrimSpace(testkit.Read(t, "/sys/class/block", filepath.Base(device), "dev"))
	limit := fmt.Appendf(nil, "%s %.0f", number, bytesPerSecond)
	testkit.Must(t, os.WriteFile(filepath.Join(th.cgroup, "blkio.throttle.read_bps_device"), limit, 0))
	return folder
}

// wrap returns a program that runs another inside the cgroup, with all that it starts.
func (th throttle) wrap(t *testing.T, program string) string {
	const script = "#!/bin/sh\necho $$ > '%s/cgroup.procs' && exec '%s' \"$@\"\n"
	return testkit.Write(t, "throttled", fmt.Sprintf(script, th.cgroup, program))
}

func TestDisksOfKnownSpeeds(t *testing.T) {
	const trueKVSize = 46080
	l := newLab(t, "lmcache")
	th := newThrottle(t)
	l.binary = th.wrap(t, l.binary)
	speeds := map[string]float64{"slow": 8e6, "twin": 8e6, "fast": 20e6}
	targets := "targets:\n"
	for _, name := range []string{"slow", "twin", "fast"} {
		targets += fmt.Sprintf("  - {name: %s, var: {folder: %q}}\n", name, th.mount(t, speeds[name]))
	}
	// The shipped scenario gets these targets for its own, and has to find the KV size by itself.
	text := testkit.Read(t, onCPU(t, "r2-cold-recovery", map[string]string{
		"rounds": "1", "repeats": "4", "sessions": "2", "concurrency": "2", "input_tokens": "1100",
		"kv_bytes_per_token": "null",
	}))
	beforeTargets, _, _ := strings.Cut(text, "\ntargets:")
	_, afterTargets, _ := strings.Cut(text, "\nurl:")
	scenario := testkit.Write(t, "disks.yaml", beforeTargets+"\n"+targets+"url:"+afterTargets)
	result := l.loadgenRun(t, scenario, "--gate", "").Exits(0)

	for _, level := range result.Levels() {
		device, size := level.Cache.Device, level.Cache.KVSize
		if math.Abs(*device.Bandwidth/speeds[level.Target]-1) > 0.1 || device.Proof.Strength != analysis.Strong {
			t.Errorf("%s read at %.0f B/s, want %.0f; its proof is %+v",
				level.Target, *device.Bandwidth, speeds[level.Target], device.Proof)
		}
		if size.Source != analysis.KVWritten || math.Abs(size.BytesPerToken/trueKVSize-1) > 0.02 {
			t.Errorf("%s: the KV size is %s, want %d B as written", level.Target, size, trueKVSize)
		}
		if level.Bottleneck.Code != cause.Storage {
			t.Errorf("%s: the cause is %+v, want storage", level.Target, level.Bottleneck)
		}
	}
	comparisons := result.Summary().Comparisons
	for _, change := range comparisons[0].Levels[0].Changes {
		isOfStorage := change.Name == analysis.TTFTMedian.Name || change.Name == "read_bytes_per_s"
		if isOfStorage && (change.Verdict == compare.Better || change.Verdict == compare.Worse) {
			t.Errorf("between equal disks: %+v", change)
		}
	}
	if change := comparisons[1].Levels[0].Changes[0]; change.Verdict != compare.Better {
		t.Errorf("on the faster disk: %+v, want better", change)
	}
}
