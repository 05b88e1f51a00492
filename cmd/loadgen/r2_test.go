package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
)

// fakeLMCache notes which folder the LMCache at its port was given.
const fakeLMCache = `#!/bin/sh
while [ $# -gt 0 ]; do
  case $1 in --port) port=$2 ;; --l2-adapter) adapter=$2 ;; esac
  shift
done
echo "$adapter" > "$LOADGEN_OUT/new.$port" && mv "$LOADGEN_OUT/new.$port" "$LOADGEN_OUT/lmcache.$port"
exec sleep 600
`

// fakeVLLM is the simulator, with a disk as fast as the folder of the LMCache that it was told of.
const fakeVLLM = `#!/bin/sh
while [ $# -gt 0 ]; do
  case $1 in
    --port) port=$2 ;;
    --kv-transfer-config) lmcache=$LOADGEN_OUT/lmcache.$(echo "${2##*:}" | tr -cd 0-9) ;;
  esac
  shift
done
if [ -n "$lmcache" ]; then
  until [ -e "$lmcache" ]; do sleep 0.01; done
  case $(cat "$lmcache") in
    */nvme/loadgen-*) disk="--disk-cache 1TB --disk-bandwidth 2MB" ;;
    */array/loadgen-*) disk="--disk-cache 1TB --disk-bandwidth 200MB" ;;
  esac
  rm "$lmcache"
fi
exec loadgen sim --listen "127.0.0.1:$port" --gpu-cache 0 --kv-bytes-per-token 1000 --time-scale 4 $disk
`

// checkR2 edits an R2 scenario as a user would, and runs it with stand-ins for its servers.
func checkR2(t *testing.T, name string) {
	for program, text := range map[string]string{"vllm": fakeVLLM, "lmcache": fakeLMCache} {
		t.Setenv("PATH", filepath.Dir(testkit.Write(t, program, text))+":"+os.Getenv("PATH"))
	}
	mounts := t.TempDir()
	for _, mount := range []string{"nvme", "array"} {
		testkit.Must(t, os.Mkdir(filepath.Join(mounts, mount), 0o777))
	}
	text := testkit.Edit(t, loadgen(t, "scenarios", name).Exits(0).Stdout, map[string]string{
		"sessions": "4", "concurrency": "4", "input_tokens": "600", "output_tokens": "2",
		"repeats": "6", "kv_bytes_per_token": "1000", "device": "sim0",
	})
	// The simulator answers for its LMCache too.
	first, second := strconv.Itoa(testkit.FreePort(t)), strconv.Itoa(testkit.FreePort(t))
	text = strings.NewReplacer(
		"8000", first, "8080", first,
		"8001", second, "8081", second,
		"/mnt/", mounts+"/",
	).Replace(text)
	flags := "--rounds 1 --node-exporter 127.0.0.1:" + first
	hits := func(l *analysis.Level) int { return l.Cache.Hits }
	scenario := testkit.Write(t, "r2.yaml", text)
	switch name {
	case "r2-cold-recovery":
		result := measure(t, "", flags, scenario).Exits(0).
			Shows("Against local, array starts replies", "sooner", "Gate checks: 2 passed")
		equal(t, "hits", each(result.Levels(), hits), 24, 24, 0)
	case "r2-two-instances":
		// Each simulator counts only its own disk's reads.
		result := measure(t, "", flags+" --expect-cache external", scenario).Exits(0)
		equal(t, "hits", each(result.Levels(), hits), 24)
	default:
		// Two simulators share no disk, so what one stored is rightly missed by the other.
		measure(t, "", flags+" --repeats 1", scenario).Exits(4).Says("4 of 4 requests missed the cache")
	}
	if left, _ := filepath.Glob(filepath.Join(mounts, "*", "*")); len(left) > 0 {
		t.Errorf("KV folders were left behind: %v", left)
	}
}
