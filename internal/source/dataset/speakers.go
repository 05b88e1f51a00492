package dataset

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
)

// caller is the speaker whose text is a tool call in JSON. It is the assistant.
const caller = "functioncall"

// roles gives the role of each speaker that files name, by its key.
var roles = map[string]string{
	"system": system, "developer": "developer",
	"user": user, "human": user, "prompter": user,
	"assistant": assistant, "gpt": assistant, "chatgpt": assistant, "bard": assistant, "bing": assistant,
	"model": assistant, "bot": assistant, "ai": assistant, caller: assistant, "toolcall": assistant,
	"tool": tool, "observation": tool, "function": tool, "functionresponse": tool, "toolresponse": tool,
	"ipython": tool,
}

// roleOf returns "" for a speaker that is not known.
func roleOf(speaker gjson.Result) string { return roles[traffic.Normalize(speaker.Str)] }

func isSpeaker(value gjson.Result) bool { return roleOf(value) != "" }

// trainingKeys are fields of a message that only a trainer reads.
var trainingKeys = strings.Fields("weight lossweight loss mask train")

// reasoningField is the name under which a part that holds reasoning is sent.
const reasoningField = "reasoning_content"

// readHistory reads the messages of a request, and keeps as much of their form as the chat route allows.
func (r *reader) readHistory(rec *recording, list gjson.Result) error {
	rec.format = messagesFormat
	rec.isHistory = true
	for _, item := range list.Array() {
		messages, err := r.readItem(item)
		if err != nil {
			return err
		}
		for _, m := range messages {
			// The Responses route has an item for each of a reply's calls.
			if len(m.calls) > 0 && len(m.more) == 0 {
				rec.messages = appendJoined(rec.messages, m)
			} else {
				rec.messages = append(rec.messages, m)
			}
		}
	}
	if len(rec.messages) == 0 {
		return skipEmpty
	}
	return nil
}

// readItem reads a message, or another item of the Responses route's input.
func (r *reader) readItem(item gjson.Result) ([]message, error) {
	f := fieldsOf(item)
	kind := f.take("type")
	switch {
	case f.find(isFilled, "role", "from") != nil:
		messages := r.readMessage(f)
		for _, other := range f.rest() {
			// The Responses route gives its messages an id and a status, which the chat route does not know.
			if kind.Exists() || slices.Contains(trainingKeys, other.key) {
				r.Labels.add(other.name)
			} else {
				messages[len(messages)-1].setField(other.name, raw(other.value))
			}
		}
		return messages, nil
	case kind.Str == "function_call":
		return []message{{role: assistant, calls: toolCalls(item)}}, nil
	case kind.Str == "function_call_output":
		result := message{role: tool, callID: f.take("callid").Str}
		r.readContent(&result, f.take("output"))
		return []message{result}, nil
	case kind.Exists() && kind.Str != "message":
		r.LeftOut.add("items of type " + kind.Str)
		return nil, nil
	}
	return nil, errors.New(`a message has no "role"`)
}

// readMessage returns one or more messages: any tool results that the message holds, and then itself.
func (r *reader) readMessage(f fields) []message {
	speaker := f.take("role", "from")
	m := message{role: cmp.Or(roleOf(speaker), strings.ToLower(strings.TrimSpace(speaker.String())))}
	m.callID = f.take("toolcallid").Str
	content := f.take(contentKeys...)
	if key := traffic.Normalize(speaker.Str); key == caller || key == "toolcall" {
		m.calls = toolCalls(content)
	}
	var results []message
	if len(m.calls) == 0 {
		results = r.readContent(&m, content)
	}
	isCalls := func(value gjson.Result) bool { return toolCalls(value) != nil }
	if calls := f.find(isCalls, "toolcalls", "functioncall"); calls != nil && m.role == assistant {
		calls.taken = true
		m.calls = append(m.calls, toolCalls(calls.value)...)
	}
	if reasoning := f.find(isText, reasoningKeys...); reasoning != nil && isFilled(reasoning.value) {
		reasoning.taken = true
		m.setReasoning(reasoning.name, reasoning.value.Str)
	}
	for _, item := range decoded(f.take("toolresults")).Array() {
		results = append(results, r.readResult(item))
	}
	if len(results) > 0 && m.isEmpty() {
		return results
	}
	if m.isEmpty() && m.role == user {
		r.noteWordless(f)
	}
	return append(results, m)
}

// noteWordless names the fields of an empty message that may hold its text.
func (r *reader) noteWordless(f fields) {
	for _, other := range f.rest() {
		if !other.isLabel() && (isText(other.value) || other.value.Type == gjson.JSON) {
			r.wordless.add(other.name)
		}
	}
}

// readShareGPT reads a conversation that was recorded for people or for training, and makes its roles alternate.
func (r *reader) readShareGPT(rec *recording, list gjson.Result) (messages []message) {
	for _, item := range list.Array() {
		for _, m := range r.readExchange(rec, item) {
			hasQuestion := len(messages) > 1 || len(messages) == 1 && !messages[0].isSystem()
			switch {
			case m.isEmpty() && m.role != tool:
			case roles[m.role] == "":
				r.LeftOut.add("messages from " + cmp.Or(m.role, "no speaker"))
			case m.isSystem() && hasQuestion:
				r.LeftOut.add("system messages inside a conversation")
			case m.role == assistant && !hasQuestion:
				r.Labels.add("replies before the first question")
			default:
				messages = appendJoined(messages, m)
			}
		}
	}
	return messages
}

// readExchange reads a message, or a question and its answer as a pair.
func (r *reader) readExchange(rec *recording, item gjson.Result) []message {
	if item.IsArray() {
		return []message{{role: user, text: item.Get("0").Str}, {role: assistant, text: item.Get("1").Str}}
	}
	if isText(item) {
		return []message{{text: item.Str}}
	}
	f := fieldsOf(item)
	var messages []message
	if !f.has("role", "from") && f.has("human", "user") {
		messages = []message{
			{role: user, text: f.take("human", "user").Str},
			{role: assistant, text: f.take("assistant", "gpt", "bot").Str},
		}
	} else {
		messages = r.readMessage(f)
	}
	r.readTools(rec, f)
	if asking := slices.IndexFunc(messages, func(m message) bool { return m.role == user }); asking >= 0 {
		r.attachImages(&messages[asking], f)
	}
	for _, other := range f.rest() {
		if slices.Contains(attachmentKeys, other.key) {
			r.LeftOut.add(other.name)
		} else {
			r.Labels.add(other.name)
		}
	}
	return messages
}

// isMessageRow tells a message from a prompt that is labelled with a role, such as "teacher".
func (r *reader) isMessageRow(f fields, list int) bool {
	isRole := isSpeaker
	if r.open[conversationID{list: list}] != nil {
		isRole = isFilled
	}
	hasContent := f.has("content", "value", "parts", "toolcalls", "toolresults")
	return hasContent && f.find(isRole, "role", "from") != nil && !f.has(wholeTextKeys...)
}

// readMessageRow reads one message of a conversation that has a row for each, or is a bare JSON array.
func (r *reader) readMessageRow(rec *recording, f fields, list int) error {
	rec.format = rowsFormat
	if id := f.find(isFilled, conversationKeys...); id != nil {
		rec.partOf.name = r.use(id).String()
	} else {
		rec.partOf.list = list
		rec.isHistory = true
	}
	if rec.partOf == (conversationID{}) {
		return errors.New(`this is one message, and nothing says of which conversation; ` +
			`give it a "conversation_id", or put each conversation in a "messages" list`)
	}
	unread := f.rest()
	rec.messages = r.readMessage(f)
	if name := f.take("name"); isText(name) {
		rec.messages[len(rec.messages)-1].setField("name", name.Str)
	}
	for _, each := range unread {
		if each.taken {
			r.use(each)
		}
	}
	return nil
}
