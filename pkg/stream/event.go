package stream

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/apierror"
)

// An event is what one JSON event says. Its strings point into the event's data.
type event struct {
	choices bool // it has at least one, so the server is at work
	answer  bool // it carries text, a refusal or a tool call
	thought bool // it carries reasoning
	// token is the JSON string that holds the event's text or reasoning.
	token  gjson.Result
	text   string
	finish string
	usage  gjson.Result
	failed bool
}

func (e *event) output() bool { return e.answer || e.thought }

func parseEvent(data string) (e event) {
	gjson.Parse(data).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "choices":
			value.ForEach(func(_, choice gjson.Result) bool {
				e.choices = e.choices || choice.IsObject()
				e.readChoice(choice)
				return true
			})
		case "usage":
			if value.IsObject() {
				e.usage = value
			}
		case "error":
			e.failed = e.failed || apierror.Present(value)
		case "object", "type":
			e.failed = e.failed || value.Str == "error"
		}
		return true
	})
	return e
}

// readChoice reads a choice or, one level down, its delta.
func (e *event) readChoice(choice gjson.Result) {
	choice.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "delta":
			e.readChoice(value)
		case "finish_reason":
			if value.Str != "" {
				e.finish = value.Str
			}
		case "content", "text", "refusal":
			if value.IsArray() { // content in typed parts
				value.ForEach(func(_, part gjson.Result) bool {
					e.readChoice(part)
					return true
				})
			} else if value.Str != "" {
				e.answer = true
				e.token = value
				e.text += value.Str
			}
		case "reasoning", "reasoning_content", "thinking":
			if value.Str != "" {
				e.thought = true
				e.token = value
			}
		case "tool_calls":
			e.answer = e.answer || value.Get("0").IsObject()
		case "function_call":
			e.answer = e.answer || value.IsObject()
		case "error":
			e.failed = e.failed || apierror.Present(value)
		}
		return true
	})
}

// wellFormed reports whether data is JSON, allowing the non-finite numbers that
// Python servers write in log probabilities.
func wellFormed(data string) bool {
	return valid(data) || valid(nonFinite.Replace(data))
}

// valid reports whether data is JSON. Only small events go to gjson, which is
// faster but recurses without a limit: megabytes of brackets would overflow the
// stack and end the process.
func valid(data string) bool {
	if len(data) > 16<<10 {
		return json.Valid(asBytes(data))
	}
	return gjson.Valid(data)
}

var nonFinite = strings.NewReplacer("NaN", "0", "Infinity", "0")

// A shape is a token event with its text cut out. Most events of a stream differ
// only there, and matching one against a shape costs a thirtieth of parsing it.
type shape struct {
	bytes []byte // empty if none has been learned
	cut   int    // where in bytes the text belongs
}

// maxShapeBytes keeps a stream from holding on to a copy of a huge event.
const maxShapeBytes = 2 << 10

// learn remembers data's shape. The event must say nothing but its token.
func (s *shape) learn(data []byte, token gjson.Result) {
	start, end := token.Index+1, token.Index+len(token.Raw)-1
	s.bytes = s.bytes[:0]
	located := token.Index > 0 && end < len(data) && string(data[start-1:end+1]) == token.Raw
	if located && len(data) <= maxShapeBytes {
		s.bytes = append(s.bytes, data[:start]...)
		s.bytes = append(s.bytes, data[end:]...)
		s.cut = start
	}
}

// matches reports whether data is the shape around a non-empty string.
func (s *shape) matches(data []byte) bool {
	if len(s.bytes) == 0 || len(data) <= len(s.bytes) ||
		!bytes.HasPrefix(data, s.bytes[:s.cut]) || !bytes.HasSuffix(data, s.bytes[s.cut:]) {
		return false
	}
	quoted := data[s.cut-1 : s.cut+len(data)-len(s.bytes)+1]
	return gjson.ValidBytes(quoted)
}
