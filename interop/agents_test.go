package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

// agentComparison gives its servers a low priority, since they share their cores with loadgen.
const agentComparison = `
url: 127.0.0.1:8000
wait: 10m
concurrency: 2
requests: 8
repeats: 4
temperature: 0
gate: ttft.p50<=-30%
var:
  vllm: >-
    --host 127.0.0.1 --port 8000 --dtype float32 --enforce-eager --max-model-len 4096
    --no-enable-prefix-caching --enable-prompt-tokens-details
targets:
  - name: none
    serve: nice vllm serve "$LOADGEN_VAR_MODEL" $LOADGEN_VAR_VLLM
    expect_cache: miss
  - name: lmcache
    serve:
      - >-
        nice lmcache server --host 127.0.0.1 --port 5555 --http-port 8080 --l1-size-gb 1 --eviction-policy LRU
        --supported-transfer-mode engine_driven
      - >-
        nice vllm serve "$LOADGEN_VAR_MODEL" $LOADGEN_VAR_VLLM
        --kv-transfer-config '{"kv_connector": "LMCacheMPConnector", "kv_role": "kv_both",
        "kv_connector_module_path": "lmcache.integration.vllm.lmcache_mp_connector",
        "kv_connector_extra_config": {"lmcache.mp.host": "tcp://127.0.0.1", "lmcache.mp.port": 5555}}'
    metrics_url: 127.0.0.1:8080
    expect_cache: external
`

func TestAgentsWithLMCacheAgainstNoCache(t *testing.T) {
	l := newLab(t, "lmcache")
	model := output(t, "bash", "-c", `. ./tools.sh && printf %s "$LOADGEN_TOOLS/vllm/model"`)
	scenario := testkit.Write(t, "agents.yaml", agentComparison)
	result := l.loadgenRun(t, scenario, "--trace", agentTraces(t), "--var", "model="+model).Exits(0)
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
