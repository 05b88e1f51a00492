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

// A route is an API that generates text.
type route int

const (
	chatRoute route = iota
	completionRoute
	responsesRoute
	messagesRoute
)

// A routeWriter writes one reply. Call begin, writeToken for each token, and end.
type routeWriter interface {
	begin(model, requestID string)
	writeToken(index int)
	end()
}

func (r *replyWriter) forRoute() routeWriter {
	switch r.route {
	case responsesRoute:
		return responsesWriter{r}
	case messagesRoute:
		return messagesWriter{r}
	default:
		return r
	}
}

// An event is a chunk of a stream, or a whole reply. go-openai's response types
// would add fields that vLLM does not send, such as content_filter_results.
type event struct {
	ID      string        `json:"id"`
	Object  string        `json:"object"`
	Created int64         `json:"created"`
	Model   string        `json:"model"`
	Choices []choice      `json:"choices"`
	Usage   *openai.Usage `json:"usage,omitempty"`
	Metrics *timings      `json:"metrics,omitempty"`
	// CorruptChunks is the truth about the request's KV, which no real server tells. It comes with the usage.
	CorruptChunks int `json:"corrupt_chunks,omitempty"`
}

// timings are a request's times in milliseconds, under vLLM's names.
type timings struct {
	Queue   float64 `json:"queue_time_ms"`
	Prefill float64 `json:"time_to_first_token_ms"`
}

// A choice has a Delta in a streamed chat, a Message in a whole chat, and Text in a completion.
type choice struct {
	Index    int                                     `json:"index"`
	Delta    *openai.ChatCompletionStreamChoiceDelta `json:"delta,omitempty"`
	Message  *openai.ChatCompletionMessage           `json:"message,omitempty"`
	Text     *string                                 `json:"text,omitempty"`
	Logprobs *logprobs                               `json:"logprobs,omitempty"`
	Finish   openai.FinishReason                     `json:"finish_reason"`
}

var replyWords = strings.Fields("this is a made up reply from a model of one server")

// replyToken returns the text of any reply's token at an index.
func replyToken(index int) string { return " " + replyWords[index%len(replyWords)] }

// A replyWriter writes a chat or a completion as vLLM would, and holds what the other routes need.
type replyWriter struct {
	w     http.ResponseWriter
	route route
	asked body

	promptTokens, cachedTokens, outputTokens int
	// timings is nil until the last event.
	timings *timings

	// model is nil if the request asks for neither odds nor a temperature. Every such reply has the same text.
	model *model
	// odds holds those that have not been sent, or is nil.
	odds *logprobs

	// common holds the fields that all of the reply's events share.
	common event
	// text collects a reply that is sent whole.
	text strings.Builder
	// events counts those that sendTyped has written.
	events int
}

func (r *replyWriter) begin(model, requestID string) {
	r.common = event{ID: "cmpl-" + requestID, Object: r.objectName(), Created: time.Now().Unix(), Model: model}
	if r.asked.Stream {
		// As in vLLM, the headers are sent before the request is queued.
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.flush()
	}
}

func (r *replyWriter) objectName() string {
	switch {
	case r.route == completionRoute:
		return "text_completion"
	case r.asked.Stream:
		return "chat.completion.chunk"
	default:
		return "chat.completion"
	}
}

// nextToken returns a token's text, and keeps its odds if they were asked for.
func (r *replyWriter) nextToken(index int) string {
	if r.model == nil {
		return replyToken(index)
	}
	chosen, all := r.model.next()
	if candidates, isAsked := r.asked.candidates(); isAsked {
		r.odds = cmp.Or(r.odds, new(logprobs))
		r.odds.add(r.route, chosen, all[:min(candidates, len(all))])
	}
	return chosen.token
}

func (r *replyWriter) writeToken(index int) {
	text := r.nextToken(index)
	if !r.asked.Stream {
		r.text.WriteString(text)
		return
	}
	if r.route == chatRoute && index == 0 {
		role := &openai.ChatCompletionStreamChoiceDelta{Role: openai.ChatMessageRoleAssistant}
		r.sendChunk([]choice{{Delta: role}}, nil)
	}
	c := choice{Logprobs: r.odds}
	r.odds = nil
	if r.route == chatRoute {
		c.Delta = &openai.ChatCompletionStreamChoiceDelta{Content: text}
	} else {
		c.Text = &text
	}
	if index == r.outputTokens-1 {
		c.Finish = openai.FinishReasonLength
	}
	var usage *openai.Usage
	if r.asked.StreamOptions.Continuous {
		usage = r.usage(index + 1)
	}
	r.sendChunk([]choice{c}, usage)
}

func (r *replyWriter) end() {
	if !r.asked.Stream {
		r.sendWholeReply()
		return
	}
	if r.asked.StreamOptions.Usage {
		r.sendChunk([]choice{}, r.usage(r.outputTokens))
	}
	_, _ = fmt.Fprint(r.w, "data: [DONE]\n\n")
}

func (r *replyWriter) sendWholeReply() {
	text := r.text.String()
	c := choice{Finish: openai.FinishReasonLength, Logprobs: r.odds}
	if r.route == chatRoute {
		c.Message = &openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: text}
	} else {
		c.Text = &text
	}
	writeJSON(r.w, http.StatusOK, r.newEvent([]choice{c}, r.usage(r.outputTokens)))
}

func (r *replyWriter) sendChunk(choices []choice, usage *openai.Usage) {
	data, _ := json.Marshal(r.newEvent(choices, usage)) // Strings, integers and a logprob always marshal.
	_, _ = fmt.Fprintf(r.w, "data: %s\n\n", data)
}

func (r *replyWriter) flush() { _ = http.NewResponseController(r.w).Flush() }

func (r *replyWriter) newEvent(choices []choice, usage *openai.Usage) event {
	e := r.common
	e.Choices = choices
	e.Usage = usage
	e.Metrics = r.timings
	if usage != nil && r.model != nil {
		e.CorruptChunks = r.model.corruptChunks
	}
	return e
}

func (r *replyWriter) usage(generated int) *openai.Usage {
	return &openai.Usage{
		PromptTokens:        r.promptTokens,
		CompletionTokens:    generated,
		TotalTokens:         r.promptTokens + generated,
		PromptTokensDetails: &openai.PromptTokensDetails{CachedTokens: r.cachedTokens},
	}
}
