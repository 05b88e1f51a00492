//go:build linux

package main

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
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
	chat bool
	// index is the request's position in the load.
	index                      int
	promptTokens, outputTokens int
	tokensLeft                 int
	truth                      *truth
}

// The events in the middle of a reply are made once. They differ in their text, as a model's do.
var (
	middleWords      = []string{" the", " server", " is", " fast", " and", " cheap", " to", " run"}
	chatEvents       = middleEvents(true)
	completionEvents = middleEvents(false)
)

func middleEvents(chat bool) (events [][]byte) {
	for _, word := range middleWords {
		events = append(events, tokenEvent(chat, word, notFinished))
	}
	return events
}

// nextEvent returns the bytes of the next token. The last token comes with the usage and the end of the stream.
func (r *reply) nextEvent() []byte {
	switch {
	case r.tokensLeft == 1:
		lastToken := tokenEvent(r.chat, " end", finishedLength)
		return slices.Concat(lastToken, r.usageEvent(), frame("[DONE]"), []byte(lastChunk))
	case r.tokensLeft == r.outputTokens:
		return tokenEvent(r.chat, fmt.Sprintf(indexToken, r.index), notFinished)
	case r.chat:
		return chatEvents[r.tokensLeft%len(chatEvents)]
	default:
		return completionEvents[r.tokensLeft%len(completionEvents)]
	}
}

func (r *reply) usageEvent() []byte {
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`,
		r.promptTokens, r.outputTokens, r.promptTokens+r.outputTokens)
	return frame(eventStart + `[],"usage":` + usage + `}`)
}

func tokenEvent(chat bool, text, finishReason string) []byte {
	content := `"text":"` + text + `"`
	if chat {
		content = `"delta":{"content":"` + text + `"}`
	}
	choice := `{"index":0,` + content + `,"logprobs":null,"finish_reason":` + finishReason + `,"token_ids":null}`
	return frame(eventStart + `[` + choice + `]}`)
}

// frame wraps data as a server-sent event within an HTTP chunk.
func frame(data string) []byte {
	return fmt.Appendf(nil, "%x\r\ndata: %s\n\n\r\n", len(data)+len("data: \n\n"), data)
}

// writeJSON writes a whole response that is not a stream.
func writeJSON(fd int, status, body string) {
	const response = "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
	_, _ = unix.Write(fd, fmt.Appendf(nil, response, status, len(body), body))
}
