package route

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// This file has what the routes share in converting the fields of a chat request.

// An object is a JSON object that is being put together.
type object map[string]any

// noParameters is the schema of a function that takes no arguments.
var noParameters = json.RawMessage(`{"type":"object","properties":{}}`)

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // it holds only strings, and values that have been parsed as JSON
	return data
}

func raw(value gjson.Result) json.RawMessage { return json.RawMessage(value.Raw) }

func membersOf(value gjson.Result) object {
	members := object{}
	for name, member := range value.Map() {
		members[name] = raw(member)
	}
	return members
}

func setOf(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// keptIf returns a field as it is if the set has its name, or else no value.
func keptIf(set map[string]bool, name string, value gjson.Result) (string, json.RawMessage) {
	if !set[name] {
		return name, nil
	}
	return name, raw(value)
}

// eachTool converts the tools that are in the chat route's form, and keeps the others.
func eachTool(tools gjson.Result, convert func(function gjson.Result) object) json.RawMessage {
	var converted []json.RawMessage
	for _, tool := range tools.Array() {
		if function := tool.Get("function"); function.IsObject() {
			converted = append(converted, encode(convert(function)))
		} else {
			converted = append(converted, raw(tool))
		}
	}
	return encode(converted)
}
