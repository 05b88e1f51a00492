package run

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"loadgen/internal/collect"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/sim"
	"loadgen/internal/support/console"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A simulated server is the simulator without a network, so that it runs in virtual time.
type simulated struct {
	*fakeServer
	settings *scenario.Target
	handler  http.Handler
	// limits are what it says of itself, and hidden holds parts of the names of series that its page lacks.
	limits rundir.Limits
	hidden []string
	// corrupt holds the ids of the requests that were given wrong KV.
	corrupt sync.Map
}

func simulatedWorld(t *testing.T, config sim.Config, limits rundir.Limits, hidden []string) world {
	fixSalts(t)
	f := &fake{t: t}
	w := f.world()
	handler := sim.NewHandler(t.Context(), config)
	w.servers = func(target *scenario.Target, _ *console.Console) (servers, error) {
		return &simulated{
			fakeServer: &fakeServer{f, target.Name}, settings: target, handler: handler, limits: limits, hidden: hidden,
		}, nil
	}
	return w
}

func (s *simulated) Senders() []workload.Sender { return []workload.Sender{inFixedOrder{s}} }

func (s *simulated) Ready(context.Context, int) (rundir.Server, error) {
	return rundir.Server{URL: "sim", Model: "sim", Software: rundir.Simulator, Limits: s.limits}, nil
}

func (s *simulated) LearnVocabulary(context.Context, string) (rundir.Vocabulary, rundir.Calibration, error) {
	vocabulary := rundir.Vocabulary{Overhead: 3}
	for i := range 26 * 26 {
		vocabulary.Pieces = append(vocabulary.Pieces, string([]rune{' ', rune('a' + i/26), rune('a' + i%26)}))
	}
	return vocabulary, rundir.ByTokenizer, nil
}

func (s *simulated) FindCollectors(ctx context.Context) (collectors, error) {
	return collect.Find(ctx, s.settings, server.WebOver(s))
}

// RoundTrip answers the requests that are not load.
func (s *simulated) RoundTrip(req *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	s.handler.ServeHTTP(recorder, req)
	lines := slices.DeleteFunc(strings.SplitAfter(recorder.Body.String(), "\n"), func(line string) bool {
		return slices.ContainsFunc(s.hidden, func(name string) bool { return strings.Contains(line, name) })
	})
	return &http.Response{StatusCode: recorder.Code, Body: io.NopCloser(strings.NewReader(strings.Join(lines, "")))}, nil
}

func (s *simulated) Send(ctx context.Context, req stream.Request) stream.Result {
	asked := openai.ChatCompletionRequest{
		Stream:        true,
		StreamOptions: &openai.StreamOptions{IncludeUsage: true},
		MaxTokens:     max(req.MaxTokens, req.MaxCompletionTokens),
	}
	for _, m := range req.Messages {
		message := openai.ChatCompletionMessage{Role: m.Role, Content: strings.Join(m.Content, "")}
		asked.Messages = append(asked.Messages, message)
	}
	body, err := json.Marshal(asked)
	if err != nil {
		s.t.Error(err)
	}
	if len(req.Extra) > 0 {
		body = server.WithFields(body, fieldsOf(s.t, req.Extra))
	}
	if req.Ready != nil {
		req.Ready()
	}
	reply := &simulatedReply{
		ResponseRecorder: httptest.NewRecorder(),
		result:           stream.Result{Status: stream.Cancelled, Sent: time.Now()},
		keepOpening:      req.KeepOpening,
	}
	const route = "/v1/chat/completions"
	s.handler.ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodPost, route, bytes.NewReader(body)))
	reply.result.HTTPStatus = reply.Code
	reply.result.End = time.Since(reply.result.Sent)
	if reply.Code != http.StatusOK {
		reply.result.Status = stream.HTTPError
	}
	if reply.isCorrupt {
		s.corrupt.Store(req.ID, true)
	}
	return reply.result
}

func fieldsOf(t *testing.T, object json.RawMessage) (fields map[string]json.RawMessage) {
	if err := json.Unmarshal(object, &fields); err != nil {
		t.Error(err)
	}
	return fields
}

// A simulatedReply times each event that the simulator writes.
type simulatedReply struct {
	*httptest.ResponseRecorder
	result      stream.Result
	keepOpening int
	isCorrupt   bool
}

func (r *simulatedReply) Write(event []byte) (int, error) {
	switch {
	case bytes.Contains(event, []byte(`"content"`)):
		r.result.Chunks = append(r.result.Chunks, time.Since(r.result.Sent))
		if r.keepOpening > 0 {
			r.addToOpening(strings.TrimPrefix(string(event), "data: "))
		}
	case bytes.Contains(event, []byte(`"usage"`)):
		r.finish(gjson.ParseBytes(bytes.TrimPrefix(event, []byte("data: "))))
	}
	return len(event), nil
}

func (r *simulatedReply) finish(last gjson.Result) {
	r.result.Status = stream.OK
	r.isCorrupt = last.Get("corrupt_chunks").Int() > 0
	r.result.FinishReason = "length"
	r.result.Usage = stream.Usage{
		PromptTokens: int(last.Get("usage.prompt_tokens").Int()),
		OutputTokens: int(last.Get("usage.completion_tokens").Int()),
		CachedTokens: new(int(last.Get("usage.prompt_tokens_details.cached_tokens").Int())),
	}
	if timings := last.Get("metrics"); timings.Exists() {
		millis := func(name string) *time.Duration { return new(time.Duration(timings.Get(name).Num * 1e6)) }
		r.result.ServerTiming.Queue = millis("queue_time_ms")
		r.result.ServerTiming.Prefill = millis("time_to_first_token_ms")
	}
}
