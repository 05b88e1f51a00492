package dataset

import (
	"encoding/json"
	"maps"
	"slices"

	"loadgen/internal/route"

	"github.com/tidwall/gjson"
)

// Entries are read into the chat route's terms, and package stream converts their messages as it
// sends them. This file converts their other fields, and leaves out what a route has no form for.

// converts reports whether the route's requests are not those of chat or completions.
func (o *Options) converts() bool { return o.Route != nil && o.Route.FromChat != nil }

// forRoute returns a chat request's field as the route has it. The value is nil if it has no such field.
func (r *reader) forRoute(name string, value json.RawMessage) (string, json.RawMessage) {
	if !r.converts() {
		return name, value
	}
	return r.Route.FromChat(name, gjson.ParseBytes(value))
}

// joined returns one object with the members of two, since a route may nest several of
// chat's fields in one of its own. It returns nil unless both are objects with no name in common.
func joined(first, second json.RawMessage) json.RawMessage {
	var a, b map[string]json.RawMessage
	if json.Unmarshal(first, &a) != nil || json.Unmarshal(second, &b) != nil || a == nil {
		return nil
	}
	members := len(a) + len(b)
	maps.Copy(a, b)
	if len(a) < members {
		return nil
	}
	return encode(a)
}

// isRoutesOwn reports whether a field belongs to the route alone. It goes by the
// value too, since a dataset's column may have the same name.
func (r *reader) isRoutesOwn(f *field) bool {
	has := func(members ...string) bool {
		return slices.ContainsFunc(members, func(member string) bool { return f.value.Get(member).Exists() })
	}
	switch f.name {
	case "reasoning":
		return r.Route == route.Responses && has("effort", "summary")
	case "text":
		return r.Route == route.Responses && has("format", "verbosity")
	case "include":
		return r.Route == route.Responses && f.value.IsArray()
	case "truncation":
		return r.Route == route.Responses && (f.value.Str == "auto" || f.value.Str == "disabled")
	case "max_tool_calls":
		return r.Route == route.Responses && f.value.Type == gjson.Number
	case "thinking", "cache_control":
		return r.Route == route.Messages && has("type")
	case "output_config":
		return r.Route == route.Messages && has("effort", "format")
	}
	return false
}

// isRoutesTool reports whether a function is already in the route's form, and so keeps all of its members.
func (r *reader) isRoutesTool(tool gjson.Result) bool {
	isFlat := tool.Get("type").Str == "function" && tool.Get("name").Exists()
	return r.Route == route.Responses && isFlat ||
		r.Route == route.Messages && tool.Get("input_schema").IsObject()
}

// canSendPart reports whether the route has a form for one of a chat message's parts that is not text.
func (r *reader) canSendPart(m *message, part json.RawMessage) bool {
	isImage := gjson.GetBytes(part, "type").Str == "image_url"
	return !r.converts() || isImage && (m.role == user || m.role == tool)
}

// keepSendableFields leaves a message only its reasoning, since no other field of it is converted.
func (r *reader) keepSendableFields(m *message) {
	if !r.converts() {
		return
	}
	fields := m.more
	m.more = nil
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if text, isReasoning := fields[name].(string); isReasoning && m.role == assistant {
			m.setField(reasoningField, text)
		} else {
			r.LeftOut.add("a message's " + name + needsChat)
		}
	}
}

// needsChat follows the name of something that only the chat route takes.
const needsChat = " (needs --api chat)"
