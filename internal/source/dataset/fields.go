package dataset

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
)

// A field is one member of an entry or of a message.
type field struct {
	// name is as the file has it, and key is its normalized form.
	name, key string
	value     gjson.Result
	// inBody is set if the field is inside a request's body, and so was meant for a server.
	inBody bool
	// taken is set once the field has been accounted for.
	taken bool
}

// fields are the members of an object that are not null. They remember which have been
// read, so that the rest can be named.
type fields []*field

func fieldsOf(object gjson.Result) (all fields) {
	if !object.IsObject() {
		return nil
	}
	for name, value := range object.ForEach {
		if value.Type != gjson.Null {
			all = append(all, &field{name: name.Str, key: traffic.Normalize(name.Str), value: value})
		}
	}
	return all
}

// entryFields gives a bare string or list the field that it stands for, which has no name.
func entryFields(value gjson.Result) fields {
	switch {
	case isText(value):
		return fields{{key: "prompt", value: value}}
	case isMessageList(value):
		return fields{{key: "messages", value: value}}
	case value.IsArray():
		return fields{{key: "turns", value: value}}
	}
	return fieldsOf(value)
}

// find returns the field with the earliest of the keys whose value passes the test, or nil.
func (all fields) find(test func(gjson.Result) bool, keys ...string) *field {
	for _, key := range keys {
		for _, f := range all {
			if f.key == key && !f.taken && test(f.value) {
				return f
			}
		}
	}
	return nil
}

func (all fields) has(keys ...string) bool { return all.find(isAny, keys...) != nil }

// take returns the value of the earliest of the keys that is not blank, and marks it as read.
func (all fields) take(keys ...string) gjson.Result {
	f := all.find(isFilled, keys...)
	if f == nil {
		return gjson.Result{}
	}
	f.taken = true
	return f.value
}

// rest returns the fields that have not been read, and are not blank.
func (all fields) rest() fields {
	return slices.DeleteFunc(slices.Clone(all), func(f *field) bool { return f.taken || !isFilled(f.value) })
}

// use returns a field's value, and notes that it is sent.
func (r *reader) use(f *field) gjson.Result {
	f.taken = true
	if f.name != "" {
		r.Sent.add(f.name)
	}
	return f.value
}

func isAny(gjson.Result) bool { return true }

func isText(value gjson.Result) bool { return value.Type == gjson.String }

// isFilled is false for white space, and for an empty list or object.
func isFilled(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) != ""
	}
	return value.Exists() && strings.TrimSpace(value.String()) != ""
}

func isList(value gjson.Result) bool { return decoded(value).IsArray() }

func isObject(value gjson.Result) bool { return decoded(value).IsObject() }

// isMessageList judges a list by its first item.
func isMessageList(value gjson.Result) bool {
	first := fieldsOf(value.Get("0"))
	return value.IsArray() && first.has("role", "from", "type")
}

// holdsMessages reports whether a value is a list of messages, or a string with nothing else in it.
func holdsMessages(value gjson.Result) bool {
	if !isText(value) {
		return isMessageList(value)
	}
	list := decoded(value)
	isOther := func(item gjson.Result) bool { return fieldsOf(item).find(isSpeaker, "role", "from") == nil }
	return isMessageList(list) && !slices.ContainsFunc(list.Array(), isOther)
}

// decoded returns the list or object that a string holds, as JSON or as Python prints it, or else the value itself.
func decoded(value gjson.Result) gjson.Result {
	text := strings.TrimSpace(value.Str)
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return value
	}
	if gjson.Valid(text) {
		return gjson.Parse(text)
	}
	if converted := pythonToJSON(text); gjson.Valid(converted) {
		return gjson.Parse(converted)
	}
	return value
}

// An object is JSON that is being put together.
type object map[string]any

// raw copies a value for use in an object.
func raw(value gjson.Result) json.RawMessage { return json.RawMessage(value.Raw) }

// encode is for strings, and for objects whose parts have been parsed as JSON, which cannot fail.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
