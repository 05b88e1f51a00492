//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
)

const (
	modelList  = `{"object":"list","data":[{"id":"bench","object":"model","max_model_len":262144}]}`
	streamHead = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
	// lastChunk ends a chunked body.
	lastChunk = "0\r\n\r\n"

	// eventStart has the fields and the size that vLLM's events have, up to their list of choices.
	eventStart = `{"id":"chatcmpl-81bad632749194f1","object":"chat.completion.chunk",` +
		`"created":1798189482,"model":"bench","choices":`

	// indexToken is the format of a reply's first token. It lets a client's record be matched with the truth.
	indexToken = "#%d#"
	// probeIndex is the index of every request that is not part of the load.
	probeIndex = -1
)

// These are the values of finish_reason, as JSON.
const (
	notFinished    = "null"
	finishedLength = `"length"`
)

// A reply is a stream of tokens that the server is writing.
type reply struct {
	// logprobs is set for a chat that asked for them. Its prompt is then reported as cached if it is load.
	chat, logprobs bool
	// index is the request's position in the load.
	index                      int
	promptTokens, outputTokens int
	tokensLeft                 int
	truth                      *truth
}

// The events in the middle of a reply are made once. They differ in their text, as a model's do.
var (
	middleWords      = []string{" the", " server", " is", " fast", " and", " cheap", " to", " run"}
	chatEvents       = middleEvents(&reply{chat: true})
	logprobEvents    = middleEvents(&reply{chat: true, logprobs: true})
	completionEvents = middleEvents(&reply{})
)

func middleEvents(kind *reply) (events [][]byte) {
	for _, word := range middleWords {
		events = append(events, kind.tokenEvent(word, notFinished))
	}
	return events
}

// nextEvent returns the bytes of the next token. The last token comes with the usage and the end of the stream.
func (r *reply) nextEvent() []byte {
	switch {
	case r.tokensLeft == 1:
		lastToken := r.tokenEvent(" end", finishedLength)
		return slices.Concat(lastToken, r.usageEvent(), frame("[DONE]"), []byte(lastChunk))
	case r.tokensLeft == r.outputTokens:
		return r.tokenEvent(fmt.Sprintf(indexToken, r.index), notFinished)
	case r.logprobs:
		return logprobEvents[(r.outputTokens-r.tokensLeft)%len(logprobEvents)]
	case r.chat:
		return chatEvents[r.tokensLeft%len(chatEvents)]
	default:
		return completionEvents[r.tokensLeft%len(completionEvents)]
	}
}

func (r *reply) usageEvent() []byte {
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d`,
		r.promptTokens, r.outputTokens, r.promptTokens+r.outputTokens)
	if r.logprobs && r.index != probeIndex {
		usage += fmt.Sprintf(`,"prompt_tokens_details":{"cached_tokens":%d}`, r.promptTokens)
	} else if r.logprobs {
		usage += `,"prompt_tokens_details":{"cached_tokens":0}`
	}
	return frame(eventStart + `[],"usage":` + usage + `}}`)
}

func (r *reply) tokenEvent(text, finishReason string) []byte {
	content := `"text":"` + text + `"`
	if r.chat {
		content = `"delta":{"content":"` + text + `"}`
	}
	odds := "null"
	if r.logprobs {
		odds = oddsAfter(len(text))
	}
	choice := `{"index":0,` + content + `,"logprobs":` + odds + `,"finish_reason":` + finishReason + `,"token_ids":null}`
	return frame(eventStart + `[` + choice + `]}`)
}

// oddsAfter returns log-probabilities of the size that vLLM's have. They say the same of every token,
// but their last digits differ by n, so that no event is the one before with another text.
func oddsAfter(n int) string {
	const entry = `{"token":"%s","logprob":-%d.50000000000%04d,"bytes":[32,116,104,101]`
	var top []string
	for rank, word := range middleWords[:5] {
		top = append(top, fmt.Sprintf(entry+"}", word, rank, n))
	}
	chosen := fmt.Sprintf(entry, middleWords[0], 0, n)
	return `{"content":[` + chosen + `,"top_logprobs":[` + strings.Join(top, ",") + `]}]}`
}

// frame wraps data as a server-sent event within an HTTP chunk.
func frame(data string) []byte {
	return fmt.Appendf(nil, "%x\r\ndata: %s\n\n\r\n", len(data)+len("data: \n\n"), data)
}

// jsonResponse returns a whole response that is not a stream.
func jsonResponse(status, body string) []byte {
	const response = "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
	return fmt.Appendf(nil, response, status, len(body), body)
}
