package dataset

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// readContent reads a message's text or its typed parts, in any route's form. It returns
// the tool results among the parts, which the chat route wants as messages of their own.
func (r *reader) readContent(m *message, content gjson.Result) (results []message) {
	// A tool's result may be a list or an object of its own data.
	isData := m.role == tool && !isPart(content.Get("0"))
	if parts := content.Get("[parts,content].0"); content.IsObject() && !isData && parts.Exists() {
		content = parts
	}
	if isData || !content.IsArray() && !isPart(content) {
		m.text = content.String()
		return nil
	}
	var texts []string
	for _, part := range content.Array() {
		text := part.Get("[text,value,thinking,content].0").Str
		switch kind := part.Get("type").Str; {
		case isText(part):
			texts = append(texts, part.Str)
			m.parts = append(m.parts, textPart(part.Str))
		case kind == "text" && part.Get("text").Exists():
			texts = append(texts, text)
			m.parts = append(m.parts, raw(part))
		case kind == "text", kind == "input_text", kind == "output_text", kind == "" && text != "":
			texts = append(texts, text)
			m.parts = append(m.parts, textPart(text))
		case kind == "thinking", kind == "reasoning":
			m.setReasoning(reasoningField, text)
		case kind == "tool_use":
			m.calls = append(m.calls, toolCalls(part)...)
		case kind == "tool_call" && toolCalls(part.Get("value")) != nil:
			m.calls = append(m.calls, toolCalls(part.Get("value"))...)
		case kind == "tool_result":
			results = append(results, r.readResult(part))
		default:
			r.addMedia(m, part)
		}
	}
	m.text = strings.Join(texts, "\n")
	return results
}

func isPart(value gjson.Result) bool {
	switch value.Get("type").Str {
	case "text", "input_text", "image", "image_url", "input_image":
		return value.IsObject()
	}
	return false
}

func (r *reader) readResult(item gjson.Result) message {
	result := message{role: tool, callID: item.Get("[tool_use_id,tool_call_id].0").Str}
	r.readContent(&result, item.Get("content"))
	return result
}

// addMedia adds a part that is not text, or names it as left out.
func (r *reader) addMedia(m *message, part gjson.Result) {
	name := "parts of type " + part.Get("[type,@keys.0].0").Str
	converted := chatMedia(part)
	switch {
	case converted == nil:
		r.LeftOut.add(name)
	case r.Flat || !r.canSendPart(m, converted):
		r.LeftOut.add(name + needsChat)
	default:
		m.parts = append(m.parts, converted)
	}
}

// chatMedia returns a part in the chat route's form, or nil if it has none.
func chatMedia(part gjson.Result) json.RawMessage {
	kind := part.Get("type").Str
	if kind == "image" || kind == "input_image" || kind == "image_url" && !part.Get(kind).IsObject() {
		url := part.Get("[image_url,image,url,value,source.url].0").Str
		if data := part.Get("source.data").Str; data != "" {
			url = "data:" + part.Get("source.media_type").Str + ";base64," + data
		}
		if !isURL(url) {
			return nil
		}
		return imagePart(url)
	}
	// A part of the chat route has its data under the name of its type.
	for name := range part.ForEach {
		if kind != "" && name.Str == kind {
			return raw(part)
		}
	}
	return nil
}

func isURL(text string) bool {
	scheme, _, found := strings.Cut(text, ":")
	return found && (scheme == "http" || scheme == "https" || scheme == "data")
}
