package stream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// A transcript gathers all that a reply said, so that it can be sent back as history.
type transcript struct {
	text, thought strings.Builder
	// isOlderField is set if the reasoning came as reasoning_content, and so goes back under that name.
	isOlderField bool
	calls        []*toolCall
	byIndex      map[int]*toolCall
	// size is about how many bytes all of it takes.
	size int
}

type toolCall struct {
	id, name  string
	arguments strings.Builder
}

// A callPiece is what one event adds to one tool call.
type callPiece struct {
	index               int
	id, name, arguments string
}

func (e *event) callPieces() (pieces []callPiece) {
	if e.call != nil {
		return []callPiece{*e.call}
	}
	for _, value := range e.calls.Array() {
		function := value
		if nested := value.Get("function"); nested.Exists() {
			function = nested
		}
		piece := callPiece{index: int(value.Get("index").Int()), id: value.Get("id").Str, name: function.Get("name").Str}
		// Some servers send the arguments as an object, and not as its text.
		if arguments := function.Get("arguments"); arguments.Type != gjson.Null {
			piece.arguments = arguments.String()
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

func (t *transcript) add(e *event) {
	t.text.WriteString(e.text)
	if !e.isSummary {
		t.thought.WriteString(e.thought)
	}
	t.isOlderField = t.isOlderField || e.thoughtField == "reasoning_content"
	t.size += len(e.text) + len(e.thought)
	for _, piece := range e.callPieces() {
		// A call that the server makes for itself has no name here, and needs no answer.
		isServersOwn := e.call != nil && piece.name == "" && t.byIndex[piece.index] == nil
		if !isServersOwn {
			t.addCall(piece)
		}
	}
}

func (t *transcript) addCall(piece callPiece) {
	const bytesPerCall = 200
	c := t.byIndex[piece.index]
	// A server that gives no index tells its calls apart by their ids.
	if c == nil || piece.id != "" && c.id != "" && piece.id != c.id {
		if t.byIndex == nil {
			t.byIndex = map[int]*toolCall{}
		}
		c = new(toolCall)
		t.byIndex[piece.index] = c
		t.calls = append(t.calls, c)
		t.size += bytesPerCall + len(piece.id) + len(piece.name)
	}
	c.id = cmp.Or(c.id, clip(piece.id))
	c.name = cmp.Or(c.name, clip(piece.name))
	c.arguments.WriteString(piece.arguments)
	t.size += len(piece.arguments)
}

// An assistantMessage has the two names for reasoning. go-openai's message has only the older.
type assistantMessage struct {
	Role             string            `json:"role"`
	Content          string            `json:"content"`
	Reasoning        string            `json:"reasoning,omitempty"`
	ReasoningContent string            `json:"reasoning_content,omitempty"`
	ToolCalls        []openai.ToolCall `json:"tool_calls,omitempty"`
}

// message returns nil for a reply that is only text.
func (t *transcript) message() json.RawMessage {
	if t.thought.Len() == 0 && len(t.calls) == 0 {
		return nil
	}
	m := assistantMessage{Role: openai.ChatMessageRoleAssistant, Content: t.text.String()}
	if t.isOlderField {
		m.ReasoningContent = t.thought.String()
	} else {
		m.Reasoning = t.thought.String()
	}
	for i, c := range t.calls {
		m.ToolCalls = append(m.ToolCalls, openai.ToolCall{
			ID:       cmp.Or(c.id, fmt.Sprintf("call%05d", i)),
			Type:     openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: c.name, Arguments: asJSON(c.arguments.String())},
		})
	}
	data, _ := json.Marshal(m) // strings always encode
	return data
}

func plainMessage(text string) json.RawMessage {
	data, _ := json.Marshal(assistantMessage{Role: openai.ChatMessageRoleAssistant, Content: text}) // as above
	return data
}

// asJSON wraps arguments that the output limit has cut short, since servers parse those in a history.
func asJSON(arguments string) string {
	switch {
	case arguments == "":
		return "{}"
	case json.Valid([]byte(arguments)):
		return arguments
	}
	return wrapArguments(arguments)
}

func wrapArguments(arguments string) string {
	wrapped, _ := json.Marshal(map[string]string{"arguments": arguments}) // strings always encode
	return string(wrapped)
}
