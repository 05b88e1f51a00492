// Package apierror reads the many shapes in which OpenAI-compatible servers
// report an error. go-openai's ErrorResponse covers only one of them.
package apierror

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Present reports whether the value of an "error" member is an error, and not a
// placeholder such as null, false, "" or {}.
func Present(value gjson.Result) bool {
	switch value.Type {
	case gjson.Null, gjson.False:
		return false
	case gjson.String:
		return value.Str != ""
	case gjson.JSON:
		return strings.Trim(value.Raw, "{}[] \t\r\n") != ""
	default:
		return value.Raw != "0"
	}
}

// messagePaths are where servers put their words. Beside a message, "error" is only the kind of error.
var messagePaths = []string{"error.message", "message", "error", "detail", "choices.0.error.message", "0.error.message"}

// Message returns the human part of an error body, or else the whole body. The
// result may share memory with body.
func Message(body string) string {
	// gjson.Valid would overflow the stack on a body that is nested deeply enough.
	if json.Valid([]byte(body)) {
		for _, path := range messagePaths {
			if text := words(gjson.Get(body, path)); text != "" {
				return text
			}
		}
	}
	return strings.TrimSpace(body)
}

// words returns a string, or the messages in a list. It returns "" if any item has none.
func words(value gjson.Result) string {
	if !value.IsArray() {
		return value.Str
	}
	var messages []string
	for _, item := range value.Array() {
		message := cmp.Or(item.Str, item.Get("message").Str, item.Get("msg").Str, item.Get("text").Str)
		if message == "" {
			return ""
		}
		messages = append(messages, location(item)+message)
	}
	return strings.Join(messages, "; ")
}

// location names the field that one of pydantic's complaints is about, which its message does not.
func location(item gjson.Result) string {
	var path []string
	for _, part := range item.Get("loc").Array() {
		path = append(path, part.String())
	}
	if len(path) == 0 {
		return ""
	}
	return strings.Join(path, ".") + ": "
}
