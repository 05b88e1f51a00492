// Package route lists the generation routes that requests can go to, a file for
// each. A route is a description: package server does the sending.
package route

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// All lists the routes. The first is the default.
var All = []*Route{chat, completions, Responses, Messages}

// A Route is one way to ask a server for a streamed reply.
type Route struct {
	// Name is the value of --api.
	Name string
	// Path follows the API's base, which usually ends in /v1.
	Path string
	// TakesMessages is set if the prompt is sent as chat messages, and not as one text.
	TakesMessages bool
	// BenchBackend is what vllm bench serve calls the route.
	BenchBackend string
	// LengthField is the body's field for the output length, or "" if --max-completion-tokens chooses it.
	LengthField string `json:"-"`
	// PromptField and SystemField are the fields, if any, that the route has for a prompt beside chat's.
	PromptField, SystemField string `json:"-"`
	// LacksIgnoreEOS is set if a reply's length cannot be fixed, so that ignore_eos is not sent.
	LacksIgnoreEOS bool `json:"-"`
	// Fields and Headers go in every request, unless the user says otherwise.
	Fields  map[string]json.RawMessage `json:"-"`
	Headers map[string]string          `json:"-"`
	// KeyHeader, if set, carries the API key as well as Authorization does.
	KeyHeader string `json:"-"`
	// PriorityHeader, if set, carries a priority in place of the body's field. Only vLLM reads it.
	PriorityHeader string `json:"-"`
	// FromChat, if set, turns an optional field of a chat request into the route's own.
	// It returns no value if the route has none like it.
	FromChat func(name string, value gjson.Result) (string, json.RawMessage) `json:"-"`
	// AskForUsage, if set, returns the body fields that make the server report token
	// counts: at the end of the stream and, if running is set, with every chunk.
	AskForUsage func(running bool) map[string]json.RawMessage `json:"-"`
	// AskForLogprobs, if set, returns the body fields that ask for so many candidates at each token.
	AskForLogprobs func(candidates int) map[string]json.RawMessage `json:"-"`
	// Remedy, if set, is given the words with which a server refused a request.
	// It says what to change if the route is the cause, or else returns "".
	Remedy func(refusal string) string `json:"-"`
}

func (r *Route) String() string { return r.Name }

// Names lists the values of --api.
func Names() []string {
	names := make([]string, len(All))
	for i, r := range All {
		names[i] = r.Name
	}
	return names
}

// Named returns the route with the given name, or nil.
func Named(name string) *Route {
	for _, r := range All {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// AtEndOf returns the route that a URL's path ends with, or nil. If several fit, the longest wins.
func AtEndOf(path string) *Route {
	var found *Route
	for _, r := range All {
		if strings.HasSuffix(path, r.Path) && (found == nil || len(r.Path) > len(found.Path)) {
			found = r
		}
	}
	return found
}

// streamOptions is the AskForUsage of the routes that take OpenAI's stream_options.
func streamOptions(running bool) map[string]json.RawMessage {
	options := `{"include_usage":true}`
	if running {
		options = `{"include_usage":true,"continuous_usage_stats":true}`
	}
	return map[string]json.RawMessage{"stream_options": json.RawMessage(options)}
}
