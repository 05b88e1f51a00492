package traffic

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/pkg/stream"
)

var outputNames = []string{"outputtokens", "outputlength", "outputlen", "maxtokens", "maxcompletiontokens"}

// batchOwn are the fields of a batch line's body that loadgen sets itself.
var batchOwn = append([]string{"model", "messages", "prompt", "stream", "streamoptions", "n"}, outputNames...)

// parseEntry reads one object of a dataset, and names the format that it is in.
func parseEntry(object gjson.Result, turns int) (e entry, format string, err error) {
	format = "JSON prompts"
	if body := member(object, "body"); body.IsObject() {
		object, format, e.body = body, "OpenAI batch", map[string]json.RawMessage{}
		body.ForEach(func(key, value gjson.Result) bool {
			if !slices.Contains(batchOwn, normalize(key.Str)) {
				e.body[strings.Clone(key.Str)] = json.RawMessage(value.Raw)
			}
			return true
		})
	}
	var t turn
	conversation, messages, prompt := member(object, "conversations", "conversation"), member(object, "messages"), member(object, "prompt", "text")
	switch {
	case conversation.IsArray():
		e.turns, err = parseShareGPT(conversation, turns)
		return e, "ShareGPT", err
	case messages.IsArray():
		t.messages, err = parseMessages(messages)
	case prompt.Type == gjson.String && strings.TrimSpace(prompt.Str) != "":
		t.messages = []stream.Message{userMessage(prompt.Str)}
	case prompt.Type == gjson.String, object.Get("conversations").Exists():
		err = skipError("empty")
	default:
		err = errors.New(`the entry has no "prompt" text, "messages" list or "conversations" list (a trace goes to --trace)`)
	}
	if length := member(object, outputNames...); err == nil && length.Exists() {
		if t.output, err = parseTokens(length.String()); err != nil || t.output == 0 {
			err = fmt.Errorf("the output length %s is not a whole number of at least 1", length.Raw)
		}
	}
	if err != nil {
		return e, format, err
	}
	e.turns = splitTurns(t, turns)
	return e, format, nil
}

func userMessage(text string) stream.Message {
	return stream.Message{Role: "user", Content: stream.Text{strings.Clone(text)}}
}

func parseMessages(list gjson.Result) (messages []stream.Message, err error) {
	for _, m := range list.Array() {
		role, content := strings.Clone(strings.ToLower(strings.TrimSpace(member(m, "role").Str))), member(m, "content")
		switch {
		case role == "":
			return nil, errors.New(`a message has no "role"`)
		case content.Type == gjson.String && len(m.Map()) == 2:
			messages = append(messages, stream.Message{Role: role, Content: stream.Text{strings.Clone(content.Str)}})
		default: // images, tool calls and names go as they are
			messages = append(messages, stream.Message{Role: role, JSON: json.RawMessage(m.Raw)})
		}
	}
	if len(messages) == 0 {
		return nil, skipError("empty")
	}
	return messages, nil
}

// splitTurns makes a conversation of a list of messages, if turns are wanted.
// The file's own replies then give way to the server's.
func splitTurns(whole turn, turns int) (split []turn) {
	if turns <= 1 {
		return []turn{whole}
	}
	current := turn{output: whole.output}
	for _, m := range whole.messages {
		if m.Role != "assistant" {
			current.messages = append(current.messages, m)
		} else if len(current.messages) > 0 {
			split, current = append(split, current), turn{output: whole.output}
		}
	}
	if len(current.messages) > 0 {
		split = append(split, current)
	}
	if len(split) == 0 {
		return []turn{whole}
	}
	return split[:min(len(split), turns)]
}

// bytesPerToken is the usual ratio for English, used only to guess how long a
// recorded reply was.
const bytesPerToken = 4

func parseShareGPT(conversation gjson.Result, turns int) (all []turn, err error) {
	var current turn
	asked := false
	conversation.ForEach(func(_, m gjson.Result) bool {
		text := member(m, "value", "content").Str
		switch from := normalize(member(m, "from", "role").Str); {
		case strings.TrimSpace(text) == "":
		case from == "system" && len(all) == 0 && len(current.messages) == 0:
			current.messages = []stream.Message{{Role: "system", Content: stream.Text{strings.Clone(text)}}}
		case (from == "human" || from == "user") && asked:
			// Chat templates want roles to alternate, so two questions become one.
			last := &current.messages[len(current.messages)-1]
			last.Content = append(last.Content, "\n\n", strings.Clone(text))
		case from == "human" || from == "user":
			current.messages, asked = append(current.messages, userMessage(text)), true
		case asked && slices.Contains([]string{"gpt", "chatgpt", "assistant", "bing", "bard", "model"}, from):
			current.guess = max(len(text)/bytesPerToken, 1)
			all, current, asked = append(all, current), turn{}, false
		}
		return len(all) < turns
	})
	if asked {
		all = append(all, current)
	}
	if len(all) == 0 {
		return nil, skipError("no message from a human")
	}
	return all, nil
}
