package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"loadgen/internal/results"
	"loadgen/internal/scenario"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
)

// smaller holds the flags that make each built-in scenario quick, and a phrase of its report.
var smaller = map[string][2]string{
	"long-context":     {"--input-tokens 1k,2k --concurrency 1,2 --requests 4", "2048 in, 64 out"},
	"rate":             {"--rate 20,40 --duration 300ms --warmup 100ms --input-tokens 100 --output-tokens 4", "offered/s"},
	"trace":            {"--speed 20 --output-tokens 4", "ideal hits"},
	"dataset":          {"--concurrency 2 --requests 5", "The most throughput"},
	"conversation":     {"--concurrency 2 --requests 8 --think-time 5ms --output-tokens 4", "turn"},
	"search":           {"--rate 20-40 --duration 300ms --warmup 100ms --input-tokens 100 --output-tokens 4 --slo ttft=1m", "per GPU"},
	"utilization":      {"--concurrency 2 --requests 4 --output-tokens 4", "MFU MBU"},
	"nightly":          {"--concurrency 2 --requests 4 --output-tokens 4 --slo ttft=1m", "Gate checks: 2 passed"},
	"r2-two-instances": {storage, "Cache evidence"},
	"r2-shared-pool":   {storage, "Cache evidence"},
}

const storage = "--sessions 4 --concurrency 4 --input-tokens 600 --output-tokens 4 --repeats 1 --kv-bytes-per-token 1000 --device sim0 " +
	"--url $URL --url $URL --node-exporter $URL --reset lmcache=$URL"

func TestEveryBuiltInScenarioRuns(t *testing.T) {
	for _, name := range scenario.BuiltIns() {
		t.Run(name, func(t *testing.T) {
			s := serve(t, tiered(1e8), nil)
			loadgen(t, "run", name, "--dry-run", "--url", s.URL, "--url", s.URL).Exits(0).Shows("plan")
			if name == "r2-cold-recovery" {
				checkR2(t)
				return
			}
			flags, phrase := smaller[name][0], smaller[name][1]
			if flags == "" {
				t.Fatal("the scenario has no entry in smaller")
			}
			if flags != storage {
				s = serve(t, quick(func(c *sim.Config) { c.TimeScale = 8 }), nil)
				flags += " --url $URL"
			}
			run(t, "", strings.ReplaceAll(flags, "$URL", s.URL), name).Exits(0).Shows(phrase)
		})
	}
}

// fakeVLLM stands in for the real command in R2's hooks: the simulator, with
// the disk that the KV folder is on.
const fakeVLLM = `#!/bin/sh
case $LMCACHE_LOCAL_DISK$* in
  */nvme/*LMCacheConnectorV1*) disk="--disk-cache 1TB --disk-bandwidth 2MB" ;;
  */array/*LMCacheConnectorV1*) disk="--disk-cache 1TB --disk-bandwidth 200MB" ;;
esac
exec loadgen sim --listen "$ADDRESS" --gpu-cache 0 --kv-bytes-per-token 1000 --time-scale 4 $disk
`

// checkR2 edits the scenario as a user would, and runs its hooks.
func checkR2(t *testing.T) {
	mounts, address := t.TempDir(), "127.0.0.1:"+strconv.Itoa(testkit.FreePort(t))
	t.Setenv("ADDRESS", address)
	t.Setenv("PATH", filepath.Dir(testkit.Write(t, "vllm", fakeVLLM))+":"+os.Getenv("PATH"))
	for _, name := range []string{"nvme", "array"} {
		testkit.Must(t, os.Mkdir(filepath.Join(mounts, name), 0o777))
	}
	text := strings.NewReplacer("/mnt/", mounts+"/", "nvme0n1", "sim0", "nvme1n1", "sim0", "reset: page-cache", "", "sleep 1;", "sleep 0.05;").
		Replace(loadgen(t, "scenarios", "r2-cold-recovery").Exits(0).Stdout)
	result := run(t, address, "--sessions 4 --concurrency 4 --input-tokens 600 --output-tokens 2 --rounds 1 --repeats 6 --kv-bytes-per-token 1000 --node-exporter "+address,
		testkit.Write(t, "r2.yaml", text)).Exits(0).Shows("array against local. TTFT p50: better", "Gate checks: 2 passed")
	equal(t, "hits", each(result.Levels(), func(l *results.Level) int { return l.Cache.Hits }), 24, 24, 0)
	if left, _ := filepath.Glob(filepath.Join(mounts, "*", "*")); len(left) > 0 {
		t.Errorf("KV folders were left behind: %v", left)
	}
}
