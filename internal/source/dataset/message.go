package dataset

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"loadgen/pkg/stream"
)

const (
	system    = openai.ChatMessageRoleSystem
	user      = openai.ChatMessageRoleUser
	assistant = openai.ChatMessageRoleAssistant
	tool      = openai.ChatMessageRoleTool
)

const (
	paragraphBreak = "\n\n"
	// bytesPerToken is the usual ratio for English. It gives only guesses.
	bytesPerToken = 4
)

// A message is one of a recording's, in the chat route's terms. It is not go-openai's, which
// would drop the fields and the kinds of content that the library does not know.
type message struct {
	role string
	// text is all of the message's text. If there are parts, they hold it too, and are what is sent.
	text  string
	parts []json.RawMessage
	calls []openai.ToolCall
	// callID names the call that a tool's result answers.
	callID string
	// more holds the other fields that are sent, such as a name.
	more object

	// reasoningBytes measures the reasoning that went before a reply.
	reasoningBytes int

	// generated is the length of a prompt that has to be made up, or 0.
	generated int
	// output is the length of the reply that the message asks for, or 0.
	output int
	// isPlaceholder marks a reply of which at most the length is known.
	isPlaceholder bool
	// tokens is a reply's length as something beside it gives it, or 0.
	tokens int
	// order is the number that a row gives its place in the conversation, or 0.
	order int
	// joins counts the messages that have been added to this one.
	joins int
}

func (m *message) isSystem() bool {
	return m.role == system || m.role == openai.ChatMessageRoleDeveloper
}

func (m *message) isEmpty() bool {
	return strings.TrimSpace(m.text) == "" && len(m.parts) == 0 && len(m.calls) == 0
}

func textPart(text string) json.RawMessage { return encode(object{"type": "text", "text": text}) }

func imagePart(url string) json.RawMessage {
	return encode(object{"type": "image_url", "image_url": object{"url": url}})
}

// addPart makes the content a list of parts, if it was text.
func (m *message) addPart(part json.RawMessage) {
	if len(m.parts) == 0 && m.text != "" {
		m.parts = append(m.parts, textPart(m.text))
	}
	m.parts = append(m.parts, part)
}

func (m *message) setField(name string, value any) {
	if m.more == nil {
		m.more = object{}
	}
	m.more[name] = value
}

func (m *message) setReasoning(name, text string) {
	m.setField(name, text)
	m.reasoningBytes += len(text)
}

// join adds another message's content and calls.
func (m *message) join(next message) {
	if len(m.parts) > 0 && len(next.parts) == 0 && next.text != "" {
		m.addPart(textPart(next.text))
	}
	for _, part := range next.parts {
		m.addPart(part)
	}
	if m.text != "" && next.text != "" {
		m.text += paragraphBreak
	}
	m.text += next.text
	m.reasoningBytes += next.reasoningBytes
	m.joins++
	m.calls = append(m.calls, next.calls...)
}

// maxJoins bounds how many messages become one, since each join copies the text so far.
const maxJoins = 100

// appendJoined makes one of two messages in a row from the same role, because chat templates want roles to alternate.
func appendJoined(messages []message, m message) []message {
	last := len(messages) - 1
	if last < 0 || messages[last].role != m.role || m.role == tool || messages[last].joins >= maxJoins {
		return append(messages, m)
	}
	messages[last].join(m)
	return messages
}

// flatText returns the message as a route without roles can take it.
func (m *message) flatText() string {
	pieces := []string{m.text}
	for _, call := range m.calls {
		pieces = append(pieces, call.Function.Name+"("+call.Function.Arguments+")")
	}
	return strings.Join(slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" }), "\n")
}

// replyTokens guesses the length of a recorded reply. It is 0 if there is nothing to go by.
func (m *message) replyTokens() int {
	return cmp.Or(m.tokens, roughTokens(len(m.flatText())+m.reasoningBytes))
}

func roughTokens(bytes int) int {
	if bytes == 0 {
		return 0
	}
	return max(bytes/bytesPerToken, 1)
}

// contentKey comes before the content of a message that is sent as JSON.
const contentKey = `,"content":`

// forChat copies the message, so that it does not keep the whole of its entry in memory.
func (m *message) forChat() stream.Message {
	role := strings.Clone(m.role)
	if len(m.calls) > 0 {
		m.setField("tool_calls", m.calls)
	}
	if m.callID != "" {
		m.setField("tool_call_id", m.callID)
	}
	if len(m.parts) == 0 && len(m.more) == 0 {
		return stream.Message{Role: role, Content: stream.Text{strings.Clone(m.text)}}
	}
	content := encode(m.text)
	if len(m.parts) > 0 {
		content = encode(m.parts)
	}
	end := []byte("}")
	if len(m.more) > 0 {
		end = encode(m.more)
		end[0] = ','
	}
	whole := slices.Concat([]byte(`{"role":`), encode(role), []byte(contentKey), content, end)
	return stream.Message{Role: role, JSON: whole}
}
