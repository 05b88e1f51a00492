package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"loadgen/internal/support/units"

	"github.com/sashabaranov/go-openai"
)

const (
	maxRequestBytes     = 256 << 20
	defaultOutputTokens = 16
)

// A body is a chat, completion or tokenize request. go-openai has a type for
// each of the first two, but neither has vLLM's continuous_usage_stats.
type body struct {
	Model               string                         `json:"model"`
	Messages            []openai.ChatCompletionMessage `json:"messages"`
	Prompt              string                         `json:"prompt"`
	MaxTokens           int                            `json:"max_tokens"`
	MaxCompletionTokens int                            `json:"max_completion_tokens"`
	Temperature         *float64                       `json:"temperature"`
	Logprobs            json.RawMessage                `json:"logprobs"`
	TopLogprobs         int                            `json:"top_logprobs"`
	CacheSalt           string                         `json:"cache_salt"`
	Priority            int                            `json:"priority"`
	Stream              bool                           `json:"stream"`
	StreamOptions       struct {
		Usage      bool `json:"include_usage"`
		Continuous bool `json:"continuous_usage_stats"`
	} `json:"stream_options"`
}

// readRequest decodes a request and tokenizes it into p. If the request is
// bad, it sends the refusal and returns false.
func (e *engine) readRequest(w http.ResponseWriter, req *http.Request, route route, p *prompt) (body, bool) {
	b, err := route.decode(json.NewDecoder(http.MaxBytesReader(w, req.Body, maxRequestBytes)))
	if err != nil {
		route.refuse(w, http.StatusBadRequest, "the body is not a request: %v", err)
		return b, false
	}
	if b.Model != "" && b.Model != e.Model && !slices.Contains(e.Adapters, b.Model) {
		route.refuse(w, http.StatusNotFound, "the model %q does not exist; this server has %q", b.Model, e.Model)
		return b, false
	}
	p.salt = hashOf(0, b.CacheSalt+e.pickWorker(w, req))
	if slices.Contains(e.Adapters, b.Model) {
		p.salt = hashOf(p.salt, b.Model)
	}
	if route != messagesRoute {
		p.priority = b.Priority
	}
	if priority, err := strconv.Atoi(req.Header.Get("X-Vllm-Priority")); err == nil {
		p.priority = priority
	}
	p.addText(b.Prompt)
	p.addChat(b.Messages)
	if p.tokens == 0 {
		route.refuse(w, http.StatusBadRequest, "the request has neither a prompt nor messages")
		return b, false
	}
	return b, true
}

func (e *engine) serveTokenize(w http.ResponseWriter, req *http.Request) {
	p := prompt{keepIDs: true}
	if _, ok := e.readRequest(w, req, chatRoute, &p); !ok {
		return
	}
	type tokenized struct {
		Count        int      `json:"count"`
		ContextLimit int      `json:"max_model_len"`
		Tokens       []uint32 `json:"tokens"`
	}
	writeJSON(w, http.StatusOK, tokenized{Count: p.tokens, ContextLimit: e.ContextLimit, Tokens: p.ids})
}

func (e *engine) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) { e.generate(w, req, route) }
}

// generate submits a request to the engine, and passes its tokens on as they come.
func (e *engine) generate(w http.ResponseWriter, req *http.Request, route route) {
	var p prompt
	b, ok := e.readRequest(w, req, route, &p)
	if !ok {
		return
	}
	if !e.Logprobs {
		b.Logprobs = nil
	}
	wanted := cmp.Or(b.MaxCompletionTokens, b.MaxTokens, defaultOutputTokens)
	limit := min(e.ContextLimit, e.kvCapacity())
	if wanted < 0 || wanted > limit-p.tokens {
		route.refuse(w, http.StatusBadRequest,
			"the model's context is %d tokens, but %d input and %d output tokens were asked for",
			limit, p.tokens, wanted)
		return
	}
	out := replyWriter{w: w, route: route, asked: b, promptTokens: p.tokens, outputTokens: wanted}
	writer := out.forRoute()
	writer.begin(cmp.Or(b.Model, e.Model), req.Header.Get("X-Request-Id"))
	r := e.submit(p, wanted)
	for sent := 0; sent < wanted; {
		select {
		case <-req.Context().Done():
			e.abort(r)
			return
		case <-r.more:
		}
		generated, cached := e.progress(r)
		out.cachedTokens = cached
		if sent == 0 && generated > 0 && (b.Logprobs != nil || b.Temperature != nil) {
			// The batch does not change once there is a token.
			out.model = e.newModel(&p, cached, r.batch, *cmp.Or(b.Temperature, new(0.0)))
		}
		for ; sent < generated; sent++ {
			writer.writeToken(sent)
		}
		// The last token is sent together with the end of the stream.
		if b.Stream && sent < wanted {
			out.flush()
		}
	}
	if e.RequestTimings {
		out.timings = &timings{Queue: units.ToMillis(r.queueTime()), Prefill: units.ToMillis(r.prefillTime())}
	}
	writer.end()
}
