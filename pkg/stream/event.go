package stream

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/apierror"
)

// An event is what one JSON event says. Its strings point into the event's data.
type event struct {
	choices bool // it has at least one, so the server is at work
	role    bool // it names the speaker, as the opening event does
	answer  bool // it carries text, a refusal or a tool call
	// isSummary is set if its reasoning only sums up what the model thought.
	isSummary bool
	// token is the JSON string that holds the event's text or reasoning.
	token gjson.Result
	text  string
	// thought is its reasoning, and thoughtField the member that held it.
	thought, thoughtField string
	// calls is a list of pieces of tool calls, or one piece in the older form.
	calls gjson.Result
	// call is the piece of a protocol that has one an event.
	call   *callPiece
	finish string
	usage  gjson.Result
	// logprobs is not looked into unless the reply's opening is wanted.
	logprobs gjson.Result
	// timing is the server's account of the request, and timingField the member that held it.
	timing      gjson.Result
	timingField string
	failed      bool
}

func (e *event) output() bool { return e.answer || e.thought != "" }

// deepestPart bounds how far down typed parts are looked into.
const deepestPart = 6

// spareEvents keeps what is being parsed off the stacks of the streams, which would double in size.
var spareEvents = sync.Pool{New: func() any { return new(event) }}

func newEvent() *event {
	e, _ := spareEvents.Get().(*event)
	return e
}

func (e *event) release() {
	*e = event{}
	spareEvents.Put(e)
}

// parse fills in an event that is empty.
func (e *event) parse(data string) {
	choices := e.readMembers(data)
	choices.ForEach(func(_, choice gjson.Result) bool {
		e.choices = e.choices || choice.IsObject()
		e.readChoice(choice, 0)
		return true
	})
}

// readMembers leaves the choices to its caller, which keeps the stack shallow.
func (e *event) readMembers(data string) (choices gjson.Result) {
	gjson.Parse(data).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "choices":
			choices = value
		case "usage":
			if value.IsObject() {
				e.usage = value
			}
		case "metrics", "timings", "nvext":
			if value.IsObject() {
				e.timing = value
				e.timingField = key.Str
			}
		case "error":
			e.failed = e.failed || apierror.Present(value)
		case "object", "type":
			e.failed = e.failed || value.Str == "error"
		}
		return true
	})
	return choices
}

// readChoice reads a choice or, further down, its delta or a typed part of its content.
func (e *event) readChoice(choice gjson.Result, depth int) {
	if depth > deepestPart {
		return
	}
	choice.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "delta":
			e.readChoice(value, depth+1)
		case "role":
			e.role = value.Str != ""
		case "finish_reason":
			if value.Str != "" {
				e.finish = value.Str
			}
		case "content", "text", "refusal":
			e.readContent(value, depth)
		case "reasoning", "reasoning_content", "reasoning_text", "reasoning_details", "thinking", "thinking_blocks":
			e.readThought(key.Str, value)
		case "logprobs":
			e.logprobs = value
		case "tool_calls":
			e.readCalls(value, value.Get("0"))
		case "function_call":
			e.readCalls(value, value)
		case "error":
			e.failed = e.failed || apierror.Present(value)
		}
		return true
	})
}

// readContent reads text, a typed part or a list of them.
func (e *event) readContent(value gjson.Result, depth int) {
	if value.Str != "" {
		e.answer = true
		e.token = value
		e.text += value.Str
	}
	if value.Type != gjson.JSON {
		return
	}
	for _, part := range value.Array() {
		if kind := part.Get("type").Str; kind == "thinking" || strings.HasPrefix(kind, "reasoning") {
			e.readThought("reasoning", part)
		} else {
			e.readChoice(part, depth+1)
		}
	}
}

// readThought takes the first member that has reasoning, since some servers send it under two names.
func (e *event) readThought(field string, value gjson.Result) {
	if e.thought != "" && field != e.thoughtField {
		return
	}
	if text := textIn(value, 0); text != "" {
		e.thought += text
		e.thoughtField = field
		e.token = value
	}
}

// textIn returns a string, or the text of the typed parts in a value.
func textIn(value gjson.Result, depth int) string {
	if value.Type != gjson.JSON || depth > deepestPart {
		return value.Str
	}
	var text strings.Builder
	isList := value.IsArray()
	value.ForEach(func(key, member gjson.Result) bool {
		if isList || slices.Contains(textMembers, key.Str) {
			text.WriteString(textIn(member, depth+1))
		}
		return true
	})
	return text.String()
}

var textMembers = []string{"text", "content", "thinking", "reasoning", "summary"}

func (e *event) readCalls(calls, first gjson.Result) {
	if first.IsObject() {
		e.answer = true
		e.calls = calls
	}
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
	located := token.Type == gjson.String && token.Index > 0 &&
		end < len(data) && string(data[start-1:end+1]) == token.Raw
	if located && len(data) <= maxShapeBytes {
		s.bytes = append(s.bytes, data[:start]...)
		s.bytes = append(s.bytes, data[end:]...)
		s.cut = start
	}
}

// match returns the text, still escaped, if data is the shape around a non-empty string.
func (s *shape) match(data []byte) (text []byte, matches bool) {
	if len(s.bytes) == 0 || len(data) <= len(s.bytes) ||
		!bytes.HasPrefix(data, s.bytes[:s.cut]) || !bytes.HasSuffix(data, s.bytes[s.cut:]) {
		return nil, false
	}
	quoted := data[s.cut-1 : s.cut+len(data)-len(s.bytes)+1]
	return quoted[1 : len(quoted)-1], gjson.ValidBytes(quoted)
}
