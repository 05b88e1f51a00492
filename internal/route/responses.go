package route

import (
	"encoding/json"
	"strconv"

	"github.com/tidwall/gjson"
)

// Responses is OpenAI's newer route.
var Responses = &Route{
	Name:          "responses",
	Path:          "/responses",
	TakesMessages: true,
	BenchBackend:  "openai-responses",
	LengthField:   "max_output_tokens",
	PromptField:   "input",
	// Each request carries its whole history, so storing replies would only cost the server work.
	Fields: map[string]json.RawMessage{"store": []byte("false")},
	AskForLogprobs: func(candidates int) map[string]json.RawMessage {
		return map[string]json.RawMessage{
			"include":      []byte(`["message.output_text.logprobs"]`),
			"top_logprobs": []byte(strconv.Itoa(candidates)),
		}
	},
	Remedy:   needsTemplate,
	FromChat: responsesField,
}

// responsesFields have the same name and form as on the chat route, or belong to this route alone. Some are vLLM's.
var responsesFields = setOf(`temperature top_p top_k min_p seed stop stop_token_ids presence_penalty frequency_penalty
	repetition_penalty logit_bias ignore_eos skip_special_tokens include_stop_str_in_output structured_outputs
	parallel_tool_calls top_logprobs service_tier prompt_cache_key prompt_cache_retention cache_salt priority user
	safety_identifier metadata chat_template_kwargs mm_processor_kwargs
	reasoning text include truncation max_tool_calls`)

func responsesField(name string, value gjson.Result) (string, json.RawMessage) {
	switch name {
	case "tools":
		return name, eachTool(value, responsesTool)
	case "tool_choice":
		if function := value.Get("function.name"); function.Exists() {
			return name, encode(object{"type": "function", "name": raw(function)})
		}
		return name, raw(value)
	case "reasoning_effort":
		return "reasoning", encode(object{"effort": raw(value)})
	case "verbosity":
		return "text", encode(object{name: raw(value)})
	case "response_format":
		format := membersOf(value.Get("json_schema"))
		format["type"] = value.Get("type").Str
		return "text", encode(object{"format": format})
	}
	return keptIf(responsesFields, name, value)
}

func responsesTool(function gjson.Result) object {
	// A tool is strict by default here, and not on the chat route.
	tool := object{"type": "function", "strict": false, "parameters": noParameters}
	for name, value := range membersOf(function) {
		tool[name] = value
	}
	return tool
}
