package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"
)

const maxRequestBytes = 256 << 20

// A body is a chat, completion or tokenize request.
type body struct {
	Model               string                         `json:"model"`
	Messages            []openai.ChatCompletionMessage `json:"messages"`
	Prompt              string                         `json:"prompt"`
	MaxTokens           int                            `json:"max_tokens"`
	MaxCompletionTokens int                            `json:"max_completion_tokens"`
	Stream              bool                           `json:"stream"`
	StreamOptions       struct {
		Usage      bool `json:"include_usage"`
		Continuous bool `json:"continuous_usage_stats"`
	} `json:"stream_options"`
}

func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	answer(w, status, openai.ErrorResponse{Error: &openai.APIError{Code: status, Type: "invalid_request_error", Message: fmt.Sprintf(format, args...)}})
}

// read tokenizes a request into p, or refuses it.
func (e *engine) read(w http.ResponseWriter, req *http.Request, p *prompt) (b body, ok bool) {
	if err := json.NewDecoder(http.MaxBytesReader(w, req.Body, maxRequestBytes)).Decode(&b); err != nil {
		refuse(w, http.StatusBadRequest, "the body is not a request: %v", err)
		return b, false
	}
	if b.Model != "" && b.Model != e.Model {
		refuse(w, http.StatusNotFound, "the model %q does not exist; this server has %q", b.Model, e.Model)
		return b, false
	}
	p.write(b.Prompt)
	for _, m := range b.Messages {
		p.token("<|" + m.Role + "|>")
		p.write(m.Content)
		for _, part := range m.MultiContent {
			p.write(part.Text)
		}
		p.token("<|end|>")
	}
	if len(b.Messages) > 0 {
		p.token("<|assistant|>")
	}
	if p.tokens == 0 {
		refuse(w, http.StatusBadRequest, "the request has neither a prompt nor messages")
	}
	return b, p.tokens > 0
}

func (e *engine) tokenize(w http.ResponseWriter, req *http.Request) {
	p := prompt{ids: []uint32{}}
	if _, ok := e.read(w, req, &p); ok {
		answer(w, http.StatusOK, struct {
			Count   int      `json:"count"`
			Context int      `json:"max_model_len"`
			Tokens  []uint32 `json:"tokens"`
		}{p.tokens, e.ContextLimit, p.ids})
	}
}

// An event is a chunk of a stream, or a whole reply.
type event struct {
	ID      string        `json:"id"`
	Object  string        `json:"object"`
	Created int64         `json:"created"`
	Model   string        `json:"model"`
	Choices []choice      `json:"choices"`
	Usage   *openai.Usage `json:"usage,omitempty"`
}

type choice struct {
	Index   int                                     `json:"index"`
	Delta   *openai.ChatCompletionStreamChoiceDelta `json:"delta,omitempty"`
	Message *openai.ChatCompletionMessage           `json:"message,omitempty"`
	Text    *string                                 `json:"text,omitempty"`
	Finish  openai.FinishReason                     `json:"finish_reason"`
}

var replyWords = strings.Fields("this is a made up reply from a model of one server")

func word(n int) string { return " " + replyWords[n%len(replyWords)] }

func (e *engine) generate(w http.ResponseWriter, req *http.Request) {
	var p prompt
	b, ok := e.read(w, req, &p)
	if !ok {
		return
	}
	want := cmp.Or(b.MaxCompletionTokens, b.MaxTokens, 16)
	if want < 0 || want > e.ContextLimit-p.tokens {
		refuse(w, http.StatusBadRequest, "the model's context is %d tokens, but %d input and %d output tokens were asked for", e.ContextLimit, p.tokens, want)
		return
	}
	out := responder{w: w, body: b, want: want, chat: strings.Contains(req.URL.Path, "chat"), prompt: p.tokens}
	out.begin(e.Model, req.Header.Get("X-Request-Id"))
	r := e.submit(p, want)
	for sent := 0; sent < want; {
		select {
		case <-req.Context().Done():
			e.abort(r)
			return
		case <-r.more:
		}
		var made int
		for made, out.cached = e.progress(r); sent < made; sent++ {
			out.token(sent)
		}
		if b.Stream && sent < want {
			out.flush()
		}
	}
	out.end()
}

// A responder writes a reply in vLLM's manner.
type responder struct {
	w http.ResponseWriter
	body
	chat                 bool
	want, prompt, cached int
	event                event
	text                 strings.Builder
}

func (r *responder) begin(model, id string) {
	r.event = event{ID: "cmpl-" + id, Object: "text_completion", Created: time.Now().Unix(), Model: model}
	if r.chat {
		r.event.Object = "chat.completion" + map[bool]string{true: ".chunk"}[r.Stream]
	}
	if r.Stream { // the headers come before any queueing
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.flush()
	}
}

func (r *responder) flush() { _ = http.NewResponseController(r.w).Flush() }

func (r *responder) usage(made int) *openai.Usage {
	return &openai.Usage{
		PromptTokens: r.prompt, CompletionTokens: made, TotalTokens: r.prompt + made,
		PromptTokensDetails: &openai.PromptTokensDetails{CachedTokens: r.cached},
	}
}

func (r *responder) send(usage *openai.Usage, choices ...choice) {
	r.event.Choices, r.event.Usage = append([]choice{}, choices...), usage
	data, _ := json.Marshal(r.event) // it holds only strings and numbers
	_, _ = fmt.Fprintf(r.w, "data: %s\n\n", data)
}

func (r *responder) token(n int) {
	if !r.Stream {
		r.text.WriteString(word(n))
		return
	}
	c := choice{Text: new(word(n))}
	if r.chat {
		c = choice{Delta: &openai.ChatCompletionStreamChoiceDelta{Content: word(n)}}
	}
	if r.chat && n == 0 {
		r.send(nil, choice{Delta: &openai.ChatCompletionStreamChoiceDelta{Role: "assistant"}})
	}
	if n == r.want-1 {
		c.Finish = openai.FinishReasonLength
	}
	var usage *openai.Usage
	if r.StreamOptions.Continuous {
		usage = r.usage(n + 1)
	}
	r.send(usage, c)
}

func (r *responder) end() {
	if r.Stream {
		if r.StreamOptions.Usage {
			r.send(r.usage(r.want))
		}
		_, _ = fmt.Fprint(r.w, "data: [DONE]\n\n")
		return
	}
	c := choice{Text: new(r.text.String()), Finish: openai.FinishReasonLength}
	if r.chat {
		c.Text, c.Message = nil, &openai.ChatCompletionMessage{Role: "assistant", Content: r.text.String()}
	}
	r.event.Choices, r.event.Usage = []choice{c}, r.usage(r.want)
	answer(r.w, http.StatusOK, r.event)
}
