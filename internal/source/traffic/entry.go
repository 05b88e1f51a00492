package traffic

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"loadgen/pkg/stream"
)

// outputLengthKeys are the normalized names under which an entry may give its output length.
var outputLengthKeys = []string{"outputtokens", "outputlength", "outputlen", "maxtokens", "maxcompletiontokens"}

// keysSetByLoadgen are the fields of a batch line's body that are not passed on as they are.
var keysSetByLoadgen = slices.Concat(
	[]string{"model", "messages", "prompt", "stream", "streamoptions", "n"},
	outputLengthKeys,
)

// parseEntry reads one object of a dataset, and keeps at most maxTurns of a conversation.
// It returns the object's format even with an error.
func parseEntry(object gjson.Result, maxTurns int) (e entry, format fileFormat, err error) {
	format = jsonPromptsFormat
	if body := member(object, "body"); body.IsObject() {
		format = batchFormat
		e.body = extraFields(body)
		object = body
	}
	if conversation := member(object, "conversations", "conversation"); conversation.IsArray() {
		e.turns, err = parseShareGPT(conversation, maxTurns)
		return e, shareGPTFormat, err
	}
	messages, err := parsePrompt(object)
	if err != nil {
		return entry{}, format, err
	}
	output, err := parseOutputLength(object)
	if err != nil {
		return entry{}, format, err
	}
	e.turns = splitTurns(turn{messages: messages, output: output}, maxTurns)
	return e, format, nil
}

// extraFields returns the fields of a batch line's body that are sent as they are.
func extraFields(body gjson.Result) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	for key, value := range body.ForEach {
		if !slices.Contains(keysSetByLoadgen, normalize(key.Str)) {
			fields[strings.Clone(key.Str)] = json.RawMessage(value.Raw)
		}
	}
	return fields
}

// parsePrompt reads an object's list of messages, or else its text.
func parsePrompt(object gjson.Result) ([]stream.Message, error) {
	if messages := member(object, "messages"); messages.IsArray() {
		return parseMessages(messages)
	}
	prompt := member(object, "prompt", "text")
	switch {
	case prompt.Type == gjson.String && strings.TrimSpace(prompt.Str) != "":
		return []stream.Message{userMessage(prompt.Str)}, nil
	case prompt.Type == gjson.String, object.Get("conversations").Exists():
		return nil, skipEmpty
	default:
		return nil, errors.New(`the entry has no "prompt" text, "messages" list or "conversations" list ` +
			"(a trace goes to --trace)")
	}
}

// parseOutputLength returns 0 if the object gives no length.
func parseOutputLength(object gjson.Result) (int, error) {
	length := member(object, outputLengthKeys...)
	if !length.Exists() {
		return 0, nil
	}
	tokens, err := parseTokens(length.String())
	if err != nil || tokens == 0 {
		return 0, fmt.Errorf("the output length %s is not a whole number of at least 1", length.Raw)
	}
	return tokens, nil
}

// parseMessages does not decode into go-openai's messages, which would drop
// the fields and the kinds of content that the library does not know.
func parseMessages(list gjson.Result) ([]stream.Message, error) {
	var messages []stream.Message
	for _, m := range list.Array() {
		role := strings.Clone(strings.ToLower(strings.TrimSpace(member(m, "role").Str)))
		if role == "" {
			return nil, errors.New(`a message has no "role"`)
		}
		content := member(m, "content")
		hasOnlyRoleAndText := content.Type == gjson.String && len(m.Map()) == 2
		if hasOnlyRoleAndText {
			messages = append(messages, textMessage(role, content.Str))
		} else {
			// A message with images, tool calls or a name is sent as it is.
			messages = append(messages, stream.Message{Role: role, JSON: json.RawMessage(m.Raw)})
		}
	}
	if len(messages) == 0 {
		return nil, skipEmpty
	}
	return messages, nil
}

// textMessage copies the text, so that the message does not keep the whole of its entry in memory.
func textMessage(role, text string) stream.Message {
	return stream.Message{Role: role, Content: stream.Text{strings.Clone(text)}}
}

func userMessage(text string) stream.Message {
	return textMessage(openai.ChatMessageRoleUser, text)
}

// splitTurns cuts a list of messages at the assistant's replies, if more than one turn is wanted.
// It drops those replies, because the server's own will take their place.
func splitTurns(whole turn, maxTurns int) []turn {
	if maxTurns <= 1 {
		return []turn{whole}
	}
	var turns []turn
	var pending []stream.Message
	for _, m := range whole.messages {
		if m.Role != openai.ChatMessageRoleAssistant {
			pending = append(pending, m)
		} else if len(pending) > 0 {
			turns = append(turns, turn{messages: pending, output: whole.output})
			pending = nil
		}
	}
	if len(pending) > 0 {
		turns = append(turns, turn{messages: pending, output: whole.output})
	}
	if len(turns) == 0 {
		return []turn{whole}
	}
	return turns[:min(len(turns), maxTurns)]
}
