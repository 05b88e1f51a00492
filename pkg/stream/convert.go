package stream

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// A chatTurn is a chat message that has been taken apart for another protocol. It points into the message.
type chatTurn struct {
	role string
	// text is the content, unless the message was given as JSON.
	text Text
	// content is a string or a list of parts.
	content gjson.Result
	// reasoning is a string. sealed is a list of blocks that go back as the server sent them.
	reasoning, sealed gjson.Result
	calls             []gjson.Result
	callID            string
}

// converted returns a message with the rest of a body that is not in chat's protocol.
// It takes a copy, so that a chat's message need not move to the heap.
func converted(m message, d *dialect, r *Request) (message, error) {
	if limit := r.askedTokens(); limit > 0 {
		m.add(`,"` + d.limitField + `":` + strconv.Itoa(limit))
	}
	if err := m.addExtra(r.Extra); err != nil {
		return m, err
	}
	turns := make([]chatTurn, 0, max(len(r.Messages), 1))
	for _, each := range r.Messages {
		turns = append(turns, takeApart(each, d.sealedField))
	}
	if len(turns) == 0 {
		turns = append(turns, chatTurn{role: openai.ChatMessageRoleUser, text: r.Prompt})
	}
	err := d.addPrompt(&m, turns)
	return m, err
}

func takeApart(m Message, sealedField string) (turn chatTurn) {
	if len(m.JSON) == 0 {
		return chatTurn{role: m.Role, text: m.Content}
	}
	gjson.Parse(asString(m.JSON)).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "role":
			turn.role = value.Str
		case "content":
			turn.content = value
		case "reasoning", "reasoning_content":
			if value.Str != "" {
				turn.reasoning = value
			}
		case sealedField:
			turn.sealed = value
		case "tool_calls":
			turn.calls = value.Array()
		case "tool_call_id":
			turn.callID = value.Str
		}
		return true
	})
	return turn
}

func (t *chatTurn) hasContent() bool {
	return t.text.size() > 0 || t.content.Str != "" || t.content.IsArray() && t.content.Get("0").Exists()
}

func (t *chatTurn) hasReasoning() bool { return t.reasoning.Exists() || t.sealed.IsArray() }

// isPlain reports whether the turn has nothing but its content.
func (t *chatTurn) isPlain() bool { return len(t.calls) == 0 && !t.hasReasoning() }

// addString writes the content of a turn that has no parts.
func (m *message) addString(t *chatTurn) {
	if t.content.Type == gjson.String {
		m.add(t.content.Raw)
	} else {
		m.addText(t.text)
	}
}

// addContent writes a turn's content as a string or, with addPart, as a list.
func (m *message) addContent(t *chatTurn, addPart func(m *message, part gjson.Result) error) error {
	if !t.content.IsArray() {
		m.addString(t)
		return nil
	}
	parts := m.openList()
	for _, part := range t.content.Array() {
		parts.next()
		if err := addPart(m, part); err != nil {
			return err
		}
	}
	parts.close()
	return nil
}

// addMember writes a name and a string, which is empty if the value is not one.
func (m *message) addMember(name string, value gjson.Result) {
	m.add(`,"` + name + `":`)
	if value.Type == gjson.String {
		m.add(value.Raw)
	} else {
		m.add(`""`)
	}
}

// A list is a JSON array that is being written.
type list struct {
	message  *message
	hasItems bool
}

func (m *message) openList() list {
	m.add("[")
	return list{message: m}
}

// next is called before each item.
func (l *list) next() {
	if l.hasItems {
		l.message.add(",")
	}
	l.hasItems = true
}

// addAll adds the items of another list as they are.
func (l *list) addAll(items gjson.Result) {
	for _, item := range items.Array() {
		l.next()
		l.message.add(item.Raw)
	}
}

func (l *list) close() { l.message.add("]") }

// argumentsOf returns the text of a call's arguments, which a message may also hold as an object.
func argumentsOf(call gjson.Result) string {
	return cmp.Or(call.Get("function.arguments").String(), "{}")
}

func unsupportedPart(part gjson.Result, route string) error {
	return fmt.Errorf("a message has a part of type %q, which the %s route has no form for",
		part.Get("type").Str, route)
}
