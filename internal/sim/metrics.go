package sim

import (
	"fmt"
	"net/http"
	"time"
)

// Device is the name under which the simulated disk's reads and writes are published.
const Device = "sim0"

// A snapshot is the engine's counters and gauges at one moment.
type snapshot struct {
	totals
	// A request is waiting until its prefill begins, even while its KV is being read.
	waiting, running int
	// loading counts those that wait for the disk.
	loading                         int
	kvUsage                         float64
	pendingStores                   int
	diskReadBytes, diskWrittenBytes float64
}

func (e *engine) snapshot() snapshot {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.advance(time.Now())
	s := snapshot{
		totals:           e.totals,
		waiting:          len(e.waiting),
		loading:          len(e.disk.reading),
		kvUsage:          float64(e.kvInUse()) / float64(e.kvCapacity()),
		pendingStores:    len(e.stores),
		diskReadBytes:    e.disk.readBytes,
		diskWrittenBytes: e.disk.writtenBytes,
	}
	for _, r := range e.running {
		if r.scheduled.IsZero() {
			s.waiting++
		} else {
			s.running++
		}
	}
	return s
}

// serveMetrics publishes a snapshot under vLLM's, LMCache's and node_exporter's names.
func (e *engine) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	s := e.snapshot()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	value := func(series string, v float64) { _, _ = fmt.Fprintln(w, series, v) }
	count := func(series string, n int) { value(series, float64(n)) }
	latency := func(name string, sum time.Duration, requests int) {
		value(name+"_sum", sum.Seconds())
		count(name+"_count", requests)
	}
	count(`vllm:request_success_total{finished_reason="length"}`, s.finished)
	count("vllm:prompt_tokens_total", s.promptTokens)
	count("vllm:generation_tokens_total", s.generatedTokens)
	count(`vllm:prompt_tokens_by_source_total{source="local_compute"}`, s.promptTokens-s.localHits-s.externalHits)
	count(`vllm:prompt_tokens_by_source_total{source="local_cache_hit"}`, s.localHits)
	count(`vllm:prompt_tokens_by_source_total{source="external_kv_transfer"}`, s.externalHits)
	count("vllm:prefix_cache_queries_total", s.promptTokens)
	count("vllm:prefix_cache_hits_total", s.localHits)
	count("vllm:num_requests_running", s.running)
	count("vllm:num_requests_waiting", s.waiting)
	count(`vllm:num_requests_waiting_by_reason{reason="capacity"}`, s.waiting-s.loading)
	count(`vllm:num_requests_waiting_by_reason{reason="deferred"}`, s.loading)
	value("vllm:kv_cache_usage_perc", s.kvUsage)
	count("vllm:num_preemptions_total", s.preemptions)
	latency("vllm:time_to_first_token_seconds", s.ttft, s.started)
	latency("vllm:request_queue_time_seconds", s.queueTime, s.finished)
	latency("vllm:request_prefill_time_seconds", s.prefillTime, s.finished)
	value("vllm:kv_offload_load_time_total", s.loadTime.Seconds())
	count("lmcache_mp_num_inflight_l2_stores", s.pendingStores)
	value(`node_disk_read_bytes_total{device="`+Device+`"}`, s.diskReadBytes)
	value(`node_disk_written_bytes_total{device="`+Device+`"}`, s.diskWrittenBytes)
}
