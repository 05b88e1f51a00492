package route

import (
	"encoding/json"
	"strconv"
	"strings"
)

var chat = &Route{
	Name:          "chat",
	Path:          "/chat/completions",
	TakesMessages: true,
	BenchBackend:  "openai-chat",
	AskForUsage:   streamOptions,
	AskForLogprobs: func(candidates int) map[string]json.RawMessage {
		return map[string]json.RawMessage{"logprobs": []byte("true"), "top_logprobs": []byte(strconv.Itoa(candidates))}
	},
	Remedy: needsTemplate,
}

// needsTemplate is the Remedy of the routes that take messages.
func needsTemplate(refusal string) string {
	if strings.Contains(refusal, "chat template") {
		return "the model has no chat template; add --api completions"
	}
	return ""
}
