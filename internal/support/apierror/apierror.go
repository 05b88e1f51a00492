// Package apierror reads the many shapes in which OpenAI-compatible servers
// report an error. go-openai's ErrorResponse covers only one of them.
package apierror

import (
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

// Message returns the human part of an error body, or else the whole body. The
// result may share memory with body.
func Message(body string) string {
	// gjson.Valid would overflow the stack on a body that is nested deeply enough.
	if json.Valid([]byte(body)) {
		for _, path := range []string{"error.message", "error", "message", "detail", "choices.0.error.message"} {
			if value := gjson.Get(body, path); value.Str != "" {
				return value.Str
			}
		}
	}
	return strings.TrimSpace(body)
}
