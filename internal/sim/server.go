package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/sashabaranov/go-openai"

	"loadgen/internal/rundir"
	"loadgen/internal/support/version"
)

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
	mux.HandleFunc("POST /v1/chat/completions", e.serve(chatRoute))
	mux.HandleFunc("POST /v1/completions", e.serve(completionRoute))
	mux.HandleFunc("POST /v1/responses", e.serve(responsesRoute))
	mux.HandleFunc("POST /v1/messages", e.serve(messagesRoute))
	mux.HandleFunc("POST /tokenize", e.serveTokenize)
	mux.HandleFunc("POST /reset_prefix_cache", e.serveResetPrefixCache)
	mux.HandleFunc("POST /cache/clear", e.serveClearMemory)
	mux.HandleFunc("GET /metrics", e.serveMetrics)
	mux.HandleFunc("GET /v1/models", e.serveModels)
	mux.HandleFunc("GET /server_info", e.serveInfo)
	mux.HandleFunc("GET /version", serveVersion)
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	return mux
}

func serveVersion(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, map[string]string{"version": version.String()})
}

// serveInfo gives the limits of a batch as vLLM does.
func (e *engine) serveInfo(w http.ResponseWriter, _ *http.Request) {
	type sections map[string]map[string]any
	policy := "fcfs"
	if e.ByPriority {
		policy = "priority"
	}
	writeJSON(w, http.StatusOK, map[string]sections{"vllm_config": {
		"scheduler_config": {"max_num_seqs": e.MaxBatch, "max_num_batched_tokens": e.ChunkTokens, "policy": policy},
		"parallel_config":  {"tensor_parallel_size": 1},
	}})
}

func (e *engine) serveModels(w http.ResponseWriter, _ *http.Request) {
	// go-openai's Model has none of the last three fields.
	type model struct {
		ID           string  `json:"id"`
		Object       string  `json:"object"`
		Owner        string  `json:"owned_by"`
		ContextLimit int     `json:"max_model_len"`
		TimeScale    float64 `json:"time_scale"`
		Parent       string  `json:"parent,omitempty"`
	}
	type modelList struct {
		Object string  `json:"object"`
		Data   []model `json:"data"`
	}
	served := model{
		ID:           e.Model,
		Object:       "model",
		Owner:        rundir.Simulator,
		ContextLimit: e.ContextLimit,
		TimeScale:    e.TimeScale,
	}
	list := modelList{Object: "list", Data: []model{served}}
	for _, name := range e.Adapters {
		adapter := served
		adapter.ID = name
		adapter.Parent = e.Model
		list.Data = append(list.Data, adapter)
	}
	writeJSON(w, http.StatusOK, list)
}

func (e *engine) serveResetPrefixCache(w http.ResponseWriter, req *http.Request) {
	external := req.URL.Query().Get("reset_external") == "true"
	success := e.resetPrefixCache(external)
	writeJSON(w, http.StatusOK, map[string]bool{"success": success})
}

func (e *engine) serveClearMemory(w http.ResponseWriter, _ *http.Request) {
	e.clearMemory()
	writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

// refuse answers with an error in OpenAI's format.
func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	reason := &openai.APIError{Code: status, Type: "invalid_request_error", Message: fmt.Sprintf(format, args...)}
	writeJSON(w, status, openai.ErrorResponse{Error: reason})
}
