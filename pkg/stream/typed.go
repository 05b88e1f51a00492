package stream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/apierror"
)

// A typedStream is what a reply remembers between the events of a dialect.
type typedStream struct {
	*dialect
	// keepText and wantsOdds say what the request asked to have kept.
	keepText, wantsOdds bool
	// usage and timing are the server's latest. failure is its words if it has failed the reply.
	usage   Usage
	timing  ServerTiming
	failure string
	// isClosed is set once the closing event has come.
	isClosed bool
	// keptBytes counts what has been kept beside the transcript.
	keptBytes int
	// asked is the output length, or 0.
	asked int
	shape looseShape

	// call is the piece that the latest event points at.
	call callPiece
	// named holds, by index, the calls that have a name and no arguments yet. A name is
	// counted with the first arguments, since it comes in an event that only opens a block.
	named map[int]callPiece
	// latestCall is the index for a server that gives none.
	latestCall int

	// sealed holds the finished blocks of reasoning that must go back as they came.
	sealed []json.RawMessage
	// thinking is the open block of a Messages reply, and input that reply's counts so far.
	thinking thinkingBlock
	input    inputCounts
	// hasDelta is set once a message_delta has come, and hasReason once one has given a stop reason.
	hasDelta, hasReason bool
}

// mostNamedCalls bounds the calls that may wait for their arguments at once.
const mostNamedCalls = 1024

// addTyped is add for a dialect. An event's name plays no part, since its data repeats it.
func (r *reply) addTyped(kind eventKind, data []byte, when stamp) {
	if text, matches := r.typed.shape.match(data); matches {
		r.addChunk(when, sizeOfEscaped(asString(text)))
		return
	}
	switch text := asString(data); {
	case text == "[DONE]":
		// A gateway adds this even to a stream that broke off, so it does not finish a reply.
		r.settle(Truncated, r.missingEnd())
	case !strings.HasPrefix(text, "{"):
		if kind == messageEvent && text != "" {
			r.stray = clip(text)
		}
	case wellFormed(text):
		r.addTypedJSON(gjson.Parse(text), when)
	default:
		r.fail(StreamError, "an event is not valid JSON: "+clip(text))
	}
}

func (r *reply) addTypedJSON(whole gjson.Result, when stamp) {
	t := r.typed
	kind := whole.Get("type").Str
	if kind == "error" || kind == "response.error" || apierror.Present(whole.Get("error")) {
		r.fail(StreamError, apierror.Message(whole.Raw))
		return
	}
	e := t.read(t, kind, whole)
	r.Usage = t.usage
	r.ServerTiming = t.timing
	r.done = t.isClosed
	switch {
	case t.failure != "":
		r.fail(StreamError, t.failure)
	case t.keptBytes > maxTextBytes:
		r.fail(ClientError, textTooLarge)
	}
	if e.choices {
		r.active = when.at
	}
	if r.keepOpening > 0 {
		r.Opening.add(&e, r.keepOpening)
	}
	if e.output() {
		r.answered = r.answered || e.answer
		r.addChunk(when, e.size())
		r.keep(&e)
		if !r.keepText && r.Opening.isFull(r.keepOpening) {
			t.shape.learn(whole, e.token)
		}
	} else if e.choices {
		r.addBlank(&e, when, false)
	}
	if e.finish != "" {
		r.FinishReason = clip(e.finish)
		if abnormalFinish(e.finish) {
			r.fail(StreamError, fmt.Sprintf("the server ended the request with the reason %q", e.finish))
		}
	}
}

// textEvent is a piece of the answer. With no text it is a blank.
func textEvent(text gjson.Result) event {
	return event{choices: true, answer: text.Str != "", text: text.Str, token: text}
}

func thoughtEvent(text gjson.Result) event {
	return event{choices: true, thought: text.Str, token: text}
}

func finishEvent(reason string) event { return event{choices: true, finish: reason} }

// openCall remembers a call's name until its arguments come.
func (t *typedStream) openCall(index int, id, name string) {
	if t.named == nil {
		t.named = map[int]callPiece{}
	}
	t.latestCall = index
	if len(t.named) < mostNamedCalls {
		t.named[index] = callPiece{index: index, id: clip(id), name: clip(name)}
	}
}

// argumentsEvent is a piece of a call's arguments. With none it is a blank.
func (t *typedStream) argumentsEvent(index int, arguments string) event {
	if arguments == "" {
		return event{choices: true}
	}
	t.call = t.named[index]
	t.call.index = index
	t.call.arguments = arguments
	delete(t.named, index)
	return event{choices: true, answer: true, call: &t.call}
}

// closeCall is output only if none of the call's arguments were streamed.
func (t *typedStream) closeCall(index int, arguments string) event {
	if _, isUnsaid := t.named[index]; !isUnsaid {
		return event{}
	}
	return t.argumentsEvent(index, cmp.Or(arguments, "{}"))
}

// seal keeps a block of reasoning for the conversation's next request.
func (t *typedStream) seal(block string) {
	t.sealed = append(t.sealed, json.RawMessage(strings.Clone(block)))
	t.keptBytes += len(block)
}

// withSealed adds the sealed blocks to a reply's message, which is nil if the reply was only text.
func (t *typedStream) withSealed(message json.RawMessage, text string) json.RawMessage {
	if len(t.sealed) == 0 {
		return message
	}
	if message == nil {
		message = plainMessage(text)
	}
	blocks, err := json.Marshal(t.sealed)
	if err != nil {
		return message // a block held a number that JSON does not have
	}
	return fmt.Appendf(message[:len(message)-1], `,%q:%s}`, t.sealedField, blocks)
}
