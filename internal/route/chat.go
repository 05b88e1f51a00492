package route

import "strings"

var chat = &Route{
	Name:          "chat",
	Path:          "/chat/completions",
	TakesMessages: true,
	BenchBackend:  "openai-chat",
	AskForUsage:   streamOptions,
	Remedy: func(refusal string) string {
		if strings.Contains(refusal, "chat template") {
			return "the model has no chat template; add --api completions"
		}
		return ""
	},
}
