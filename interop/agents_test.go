package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// agentTraces writes a folder of two tasks. Each context is little more than three cache chunks, and
// grows by a block a turn. Half-way, a sub-agent forks from it, and the agent waits for that.
func agentTraces(t *testing.T) string {
	const blockTokens, firstBlocks, turns = 4, 200, 12
	type object = map[string]any
	request := func(at float64, ids []int) object {
		return object{"type": "s", "t": at, "api_time": 0.5, "in": len(ids)*blockTokens + 3, "out": 4, "hash_ids": ids}
	}
	folder := t.TempDir()
	for task := range 2 {
		var ids []int
		for id := range firstBlocks {
			ids = append(ids, id+1)
		}
		var requests []object
		for turn := range turns {
			at := 2 * float64(turn)
			ids = slices.Concat(ids, []int{len(ids) + 1})
			requests = append(requests, request(at, ids))
			if turn == turns/2 {
				requests = append(requests, object{
					"type": "subagent", "t": at + 1, "agent_id": "helper", "status": "completed", "duration_ms": 500,
					"requests": []object{request(at+1, slices.Concat(ids, []int{1000}))},
				})
			}
		}
		name := fmt.Sprint("task", task)
		data, err := json.Marshal(object{
			"id": name, "block_size": blockTokens, "hash_id_scope": "local", "requests": requests,
		})
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name+".json"), data, 0o666))
	}
	return folder
}

// agentComparison has one agent, since a second would add the luck of a queue to so few requests.
const agentComparison = `
wait: 10m
concurrency: 1
requests: 6
repeats: 5
temperature: 0
gate: ttft.p50<=-30%%
targets:
  - {name: none, url: "%s", expect_cache: miss}
  - {name: lmcache, url: "%s", expect_cache: external, metrics_url: "127.0.0.1:%s"}
`

// TestAgentsWithLMCacheAgainstNoCache has both servers up together, so that their
// repeats take turns and a change in the machine's speed meets both alike.
func TestAgentsWithLMCacheAgainstNoCache(t *testing.T) {
	plain, l := newLab(t, "lmcache"), newLab(t, "lmcache")
	port, httpPort := strconv.Itoa(testkit.FreePort(t)), strconv.Itoa(testkit.FreePort(t))
	plain.start(t, "vllm", "--no-enable-prefix-caching")
	l.server(t, "lmcache", port, "--http-port", httpPort, "--l1-size-gb", "2", "--eviction-policy", "LRU")
	l.start(t, "vllm", "--no-enable-prefix-caching", "--kv-transfer-config", lmcacheConnector(port))

	scenario := testkit.Write(t, "agents.yaml", fmt.Sprintf(agentComparison, plain.url(), l.url(), httpPort))
	result := l.loadgenRun(t, scenario, "--trace", agentTraces(t)).Exits(0)
	if change := result.Summary().Comparisons[0].Levels[0].Changes[0]; change.Verdict != compare.Better {
		t.Errorf("LMCache against no cache: %+v, want better", change)
	}
	for _, r := range result.Records(metrics.Measure) {
		if r.Status != metrics.OK || max(*r.PromptTokens-r.AskedPromptTokens, r.AskedPromptTokens-*r.PromptTokens) > 2 {
			t.Errorf("request %s is not a success of the asked length: %+v", r.ID, r)
		}
	}
	cached := result.Levels()[1]
	if cached.Cache.Hits == 0 || *cached.CacheHitRatio > *cached.Cache.IdealRatio {
		t.Errorf("%d hits, and a ratio of %g against an ideal of %g",
			cached.Cache.Hits, *cached.CacheHitRatio, *cached.Cache.IdealRatio)
	}
}

// lmcacheConnector returns the --kv-transfer-config for an LMCache server on a local port.
func lmcacheConnector(port string) string {
	return `{"kv_connector": "LMCacheMPConnector", "kv_role": "kv_both",
		"kv_connector_module_path": "lmcache.integration.vllm.lmcache_mp_connector",
		"kv_connector_extra_config": {"lmcache.mp.host": "tcp://127.0.0.1", "lmcache.mp.port": ` + port + "}}"
}
