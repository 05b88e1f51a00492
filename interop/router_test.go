package interop

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// newRouterLab starts vllm-router in front of two vLLM workers. It picks a worker by the
// hash of a request's X-Session-ID, or of something else that differs if there is none.
func newRouterLab(t *testing.T) lab {
	router := newLab(t, "router")
	flags := []string{
		"--policy", "consistent_hash", "--prometheus-port", strconv.Itoa(testkit.FreePort(t)),
		"--worker-startup-check-interval", "1", "--worker-urls",
	}
	workers := []lab{newLab(t, "router"), newLab(t, "router")}
	for _, worker := range workers {
		worker.start(t, "vllm")
		flags = append(flags, "http://"+worker.url())
	}
	// The router would begin as soon as one of them answers.
	for _, worker := range workers {
		worker.run(t, "--prompt hi --output-tokens 1 --concurrency 1 --requests 1 --warmup 0").Exits(0)
	}
	router.start(t, "router", flags...)
	return router
}

// checkAffinity sends the same traffic with the header and without. Each stream's second request
// reaches the first one's worker by a chance of a half, so flags must make twenty streams.
func (l lab) checkAffinity(t *testing.T, flags string) {
	for _, header := range []string{"X-Session-ID", "off"} {
		result := l.run(t, flags+" --metrics-url off --session-header "+header).Exits(0)
		if result.Levels()[0].Warned(analysis.PromptLength) {
			t.Errorf("--session-header %s: the prompts were not the asked length", header)
		}
		later, missed := 0, 0
		for _, r := range result.Records(metrics.Measure) {
			if *r.Turn == 0 {
				continue
			}
			later++
			if r.CachedTokens == nil || *r.CachedTokens < *r.ReusableTokens/2 {
				missed++
			}
		}
		t.Logf("--session-header %s: a hit ratio of %.1f%%; %d of %d later turns missed",
			header, 100**result.Levels()[0].CacheHitRatio, missed, later)
		if later < 20 || (missed > 0) != (header == "off") {
			t.Errorf("--session-header %s: %d of %d later turns missed", header, missed, later)
		}
	}
}

// shortTasks writes ten tasks. Each agent has two requests, and between them a sub-agent has two of its own.
func shortTasks(t *testing.T) string {
	request := func(at int, ids string) string {
		return fmt.Sprintf(`{"type":"s","t":%d,"api_time":1,"in":%d,"out":2,"hash_ids":[%s]}`,
			at, 64*len(strings.Split(ids, ","))+40, ids)
	}
	var file strings.Builder
	for task := range 10 {
		helper := `{"type":"subagent","t":1,"agent_id":"helper","duration_ms":2000,"requests":[` +
			request(1, "11,12,13,14") + "," + request(2, "11,12,13,14,15") + "]}"
		fmt.Fprintf(&file, `{"id":"task%d","block_size":64,"hash_id_scope":"local","requests":[%s,%s,%s]}`+"\n",
			task, request(0, "1,2,3,4"), helper, request(3, "1,2,3,4,5"))
	}
	return testkit.Write(t, "tasks.jsonl", file.String())
}

func TestRouter(t *testing.T) {
	l := newRouterLab(t)
	t.Run("conversations", func(t *testing.T) {
		l.checkAffinity(t, "--turns 2 --requests 40 --concurrency 1 --warmup 0 "+
			"--input-tokens 300 --turn-tokens 16 --output-tokens 2")
	})
	t.Run("agents", func(t *testing.T) { l.checkAffinity(t, "--text prose --trace "+shortTasks(t)) })
}
