package route

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Messages is Anthropic's route.
var Messages = &Route{
	Name:          "messages",
	Path:          "/messages",
	TakesMessages: true,
	// vllm bench serve has no backend for this route, so the name only follows the pattern of the others.
	BenchBackend: "anthropic-messages",
	LengthField:  "max_tokens",
	SystemField:  "system",
	// Anthropic refuses the field, and vLLM, SGLang, llama.cpp and Ollama drop it.
	LacksIgnoreEOS: true,
	Headers:        map[string]string{"Anthropic-Version": "2023-06-01"},
	KeyHeader:      "X-Api-Key",
	PriorityHeader: "X-Vllm-Priority",
	Remedy:         needsTemplate,
	FromChat:       messagesField,
}

// messagesFields have the same name and form as on the chat route, or belong to this route alone. Some are vLLM's.
var messagesFields = setOf(`temperature top_p top_k cache_salt chat_template_kwargs
	thinking output_config cache_control stop_sequences metadata`)

func messagesField(name string, value gjson.Result) (string, json.RawMessage) {
	switch name {
	case "tools":
		return name, eachTool(value, messagesTool)
	case "tool_choice":
		return name, messagesToolChoice(value)
	case "stop":
		if value.Type == gjson.String {
			return "stop_sequences", encode([]string{value.Str})
		}
		return "stop_sequences", raw(value)
	case "reasoning_effort":
		return "output_config", encode(object{"effort": raw(value)})
	case "response_format":
		if schema := value.Get("json_schema.schema"); schema.IsObject() {
			return "output_config", encode(object{"format": object{"type": "json_schema", "schema": raw(schema)}})
		}
	}
	return keptIf(messagesFields, name, value)
}

func messagesTool(function gjson.Result) object {
	tool := membersOf(function.Get("{name,description,strict}"))
	tool["input_schema"] = noParameters
	if schema := function.Get("parameters"); schema.IsObject() {
		tool["input_schema"] = raw(schema)
	}
	return tool
}

func messagesToolChoice(choice gjson.Result) json.RawMessage {
	switch function := choice.Get("function.name"); {
	case function.Exists():
		return encode(object{"type": "tool", "name": raw(function)})
	case choice.Str == "required":
		return encode(object{"type": "any"})
	case choice.Str == "auto" || choice.Str == "none":
		return encode(object{"type": choice.Str})
	}
	return nil
}
