package route

import (
	"encoding/json"
	"strconv"
)

var completions = &Route{
	Name:         "completions",
	Path:         "/completions",
	BenchBackend: "openai",
	AskForUsage:  streamOptions,
	AskForLogprobs: func(candidates int) map[string]json.RawMessage {
		return map[string]json.RawMessage{"logprobs": []byte(strconv.Itoa(candidates))}
	},
}
