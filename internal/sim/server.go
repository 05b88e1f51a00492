package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"loadgen/internal/support/version"
)

// Device is the name under which the simulated disk's reads are published.
const Device = "sim0"

// Serve answers on a listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, c Config) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{Handler: NewHandler(ctx, c), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// NewHandler returns the routes of a server whose engine runs until ctx ends.
func NewHandler(ctx context.Context, c Config) http.Handler {
	e := newEngine(c)
	go e.run(ctx)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", e.generate)
	mux.HandleFunc("POST /v1/completions", e.generate)
	mux.HandleFunc("POST /tokenize", e.tokenize)
	mux.HandleFunc("GET /metrics", e.metrics)
	mux.HandleFunc("POST /reset_prefix_cache", e.resetPrefixCache)
	mux.HandleFunc("POST /cache/clear", e.clearMemory)
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, map[string]string{"version": version.String()})
	})
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		type model struct {
			ID        string  `json:"id"`
			Object    string  `json:"object"`
			Owner     string  `json:"owned_by"`
			Context   int     `json:"max_model_len"`
			TimeScale float64 `json:"time_scale"`
		}
		answer(w, http.StatusOK, struct {
			Object string  `json:"object"`
			Data   []model `json:"data"`
		}{"list", []model{{c.Model, "model", "loadgen-sim", c.ContextLimit, c.TimeScale}}})
	})
	return mux
}

func answer[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

// resetPrefixCache refuses while requests hold blocks, as vLLM does.
func (e *engine) resetPrefixCache(w http.ResponseWriter, req *http.Request) {
	e.mu.Lock()
	idle := len(e.running) == 0
	if idle {
		e.gpu.clear()
	}
	if idle && req.URL.Query().Get("reset_external") == "true" {
		e.memory.clear()
		e.ssd.clear()
		e.stores = nil
	}
	e.mu.Unlock()
	answer(w, http.StatusOK, map[string]bool{"success": idle})
}

func (e *engine) clearMemory(w http.ResponseWriter, _ *http.Request) {
	e.mu.Lock()
	e.memory.clear()
	e.mu.Unlock()
	answer(w, http.StatusOK, map[string]string{"status": "ok"})
}

// metrics publishes under vLLM's, LMCache's and node_exporter's names.
func (e *engine) metrics(w http.ResponseWriter, _ *http.Request) {
	e.mu.Lock()
	e.advance(time.Now())
	t, waiting, running, stores, read := e.totals, len(e.waiting), 0, len(e.stores), e.disk.readBytes
	for _, r := range e.running {
		if r.scheduled.IsZero() {
			waiting++
		} else {
			running++
		}
	}
	e.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	put := func(series string, v float64) { _, _ = fmt.Fprintln(w, series, v) }
	count := func(series string, n int) { put(series, float64(n)) }
	count(`vllm:request_success_total{finished_reason="length"}`, t.finished)
	count("vllm:prompt_tokens_total", t.promptTokens)
	count("vllm:generation_tokens_total", t.made)
	count(`vllm:prompt_tokens_by_source_total{source="local_compute"}`, t.promptTokens-t.local-t.external)
	count(`vllm:prompt_tokens_by_source_total{source="local_cache_hit"}`, t.local)
	count(`vllm:prompt_tokens_by_source_total{source="external_kv_transfer"}`, t.external)
	count("vllm:prefix_cache_queries_total", t.promptTokens)
	count("vllm:prefix_cache_hits_total", t.local)
	count("vllm:num_requests_running", running)
	count("vllm:num_requests_waiting", waiting)
	for i, name := range []string{"time_to_first_token", "request_queue_time", "request_prefill_time"} {
		put("vllm:"+name+"_seconds_sum", []time.Duration{t.ttft, t.queueTime, t.prefills}[i].Seconds())
		count("vllm:"+name+"_seconds_count", t.started)
	}
	count("lmcache_mp_num_inflight_l2_stores", stores)
	put(`node_disk_read_bytes_total{device="`+Device+`"}`, read)
}
