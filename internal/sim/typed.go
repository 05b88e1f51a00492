package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// This file has what the Responses and Messages routes share. Like vLLM, the simulator turns their
// requests into a chat's, so the same conversation has the same tokens and cache keys on each route.

// A typedBody has the fields in which a request to either route differs from a chat's.
type typedBody struct {
	body
	// These two hide the chat's fields, whose types differ.
	Messages json.RawMessage `json:"messages"`
	Prompt   json.RawMessage `json:"prompt"`

	System          json.RawMessage `json:"system"`
	Input           json.RawMessage `json:"input"`
	Instructions    json.RawMessage `json:"instructions"`
	MaxOutputTokens int             `json:"max_output_tokens"`
	Include         []string        `json:"include"`
}

// decode reads a request to the route as one to chat or completions.
func (route route) decode(decoder *json.Decoder) (b body, err error) {
	if route == chatRoute || route == completionRoute {
		err = decoder.Decode(&b)
		return b, err
	}
	var typed typedBody
	if err := decoder.Decode(&typed); err != nil {
		return b, err
	}
	b = typed.body
	b.Logprobs = nil
	b.MaxCompletionTokens = 0
	if route == messagesRoute {
		b.Messages = chatOf(typed.System, typed.Messages)
		if b.MaxTokens <= 0 {
			err = errors.New("max_tokens is required, and must be positive")
		}
		return b, err
	}
	b.Messages = chatOf(typed.Instructions, typed.Input)
	b.MaxTokens = typed.MaxOutputTokens
	if slices.Contains(typed.Include, "message.output_text.logprobs") {
		b.Logprobs = json.RawMessage("true")
	}
	return b, nil
}

// chatOf returns the chat messages for a system prompt and a conversation, which may be one text.
func chatOf(system, conversation json.RawMessage) (chat []openai.ChatCompletionMessage) {
	add := func(role string, content gjson.Result) {
		chat = append(chat, openai.ChatCompletionMessage{Role: role, MultiContent: textParts(content)})
	}
	items := gjson.ParseBytes(conversation).Array()
	if prompt := gjson.ParseBytes(system); prompt.Type != gjson.Null && len(items) > 0 {
		add(openai.ChatMessageRoleSystem, prompt)
	}
	for _, item := range items {
		content := item.Get("content")
		followsReply := len(chat) > 0 && chat[len(chat)-1].Role == openai.ChatMessageRoleAssistant
		switch kind := item.Get("type").Str; {
		case item.Type == gjson.String:
			add(openai.ChatMessageRoleUser, item)
		case kind == "function_call_output":
			add(openai.ChatMessageRoleTool, item.Get("output"))
		case kind == "function_call" && !followsReply:
			add(openai.ChatMessageRoleAssistant, gjson.Result{})
		case content.IsArray() && content.Get("0.type").Str == "tool_result":
			for _, block := range content.Array() {
				add(openai.ChatMessageRoleTool, block.Get("[content,text].0"))
			}
		case item.Get("role").Exists():
			add(item.Get("role").Str, content)
		}
	}
	return chat
}

func textParts(content gjson.Result) (parts []openai.ChatMessagePart) {
	// A string is a list of one part here.
	for _, part := range content.Array() {
		if part.IsObject() {
			part = part.Get("text")
		}
		parts = append(parts, openai.ChatMessagePart{Text: part.Str})
	}
	return parts
}

// An object is a part of an event. Its members are written in the order of their names.
type object map[string]any

// sendTyped writes an event under the name of its type.
func (r *replyWriter) sendTyped(kind string, e object) {
	e["type"] = kind
	if r.route == responsesRoute {
		e["sequence_number"] = r.events
	}
	r.events++
	data, _ := json.Marshal(e) // Strings, integers and a logprob always marshal.
	_, _ = fmt.Fprintf(r.w, "event: %s\ndata: %s\n\n", kind, data)
}

// refuse answers with an error in the route's format.
func (route route) refuse(w http.ResponseWriter, status int, format string, args ...any) {
	if route != messagesRoute {
		refuse(w, status, format, args...)
		return
	}
	reason := object{"type": "invalid_request_error", "message": fmt.Sprintf(format, args...)}
	writeJSON(w, status, object{"type": "error", "error": reason})
}
