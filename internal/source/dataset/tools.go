package dataset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// readTools reads the tools and the choice among them, in any route's form.
func (r *reader) readTools(rec *recording, f fields) {
	if found := f.find(isFilled, toolsKeys...); found != nil {
		var tools []json.RawMessage
		listed := decoded(found.value).Array()
		for _, tool := range listed {
			if r.isRoutesTool(decoded(tool)) {
				tools = append(tools, raw(decoded(tool)))
			} else if converted := chatTool(decoded(tool), found.inBody); converted != nil {
				tools = append(tools, converted)
			}
		}
		found.taken = true
		if len(tools) < len(listed) {
			r.LeftOut.add(found.name + " that are not function definitions")
		}
		if len(tools) > 0 {
			r.send(rec, found, "tools", encode(tools))
		}
	}
	choice := f.find(isFilled, "toolchoice", "functioncall")
	switch {
	case choice == nil:
	case rec.body["tools"] != nil || r.Flat:
		r.send(rec, choice, "tool_choice", chatToolChoice(decoded(choice.value)))
	default:
		// Servers refuse a choice among no tools.
		choice.taken = true
		r.LeftOut.add(choice.name + " without tools")
	}
}

// chatTool returns a tool in the chat route's form, or nil if it has none.
func chatTool(tool gjson.Result, inBody bool) json.RawMessage {
	kind := tool.Get("type").Str
	isBare := tool.Get("name").Exists() && (kind == "" || kind == "function" || tool.Get("input_schema").Exists())
	switch {
	case tool.Get("function").IsObject() && kind == "":
		return encode(object{"type": "function", "function": raw(tool.Get("function"))})
	case tool.Get("function").IsObject(), inBody && !isBare && tool.IsObject():
		return raw(tool)
	case !isBare:
		return nil
	}
	function := object{}
	for name, value := range tool.Get("{name,description,strict,parameters}").ForEach {
		function[name.Str] = raw(value)
	}
	if schema := decoded(tool.Get("[parameters,input_schema].0")); schema.IsObject() {
		function["parameters"] = raw(schema)
	}
	return encode(object{"type": "function", "function": function})
}

func chatToolChoice(choice gjson.Result) json.RawMessage {
	switch kind := choice.Get("type").Str; {
	case !choice.IsObject():
	case choice.Get("name").Exists():
		return encode(object{"type": "function", "function": raw(choice.Get("{name}"))})
	case kind == "any":
		return encode("required")
	case kind == "auto" || kind == "none":
		return encode(kind)
	}
	return raw(choice)
}

// toolCalls reads one call or a list of them, in any route's form. It returns nil if one has no name.
func toolCalls(value gjson.Result) (calls []openai.ToolCall) {
	for _, item := range decoded(value).Array() {
		function := item
		if nested := item.Get("function"); nested.IsObject() {
			function = nested
		}
		name := function.Get("name").Str
		if name == "" {
			return nil
		}
		// The chat route wants the arguments as text, and an object's text is its JSON.
		arguments := cmp.Or(function.Get("[arguments,input,parameters].0").String(), "{}")
		calls = append(calls, openai.ToolCall{
			ID:       cmp.Or(item.Get("call_id").Str, item.Get("id").Str),
			Type:     openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: name, Arguments: arguments},
		})
	}
	return calls
}

// pairToolCalls gives each call an id and one result, in the order of the calls, as servers
// demand. A result that answers no call becomes a user's message.
func pairToolCalls(messages []message) (paired []message) {
	made := 0
	for len(messages) > 0 {
		m := messages[0]
		messages = messages[1:]
		if m.role == tool {
			m = message{role: user, text: m.text, parts: m.parts, output: m.output}
			paired = appendJoined(paired, m)
			continue
		}
		for i := range m.calls {
			// Mistral's templates take only ids of nine letters and digits.
			made++
			m.calls[i].ID = cmp.Or(m.calls[i].ID, fmt.Sprintf("call%05d", made))
		}
		paired = append(paired, m)
		if len(m.calls) == 0 || len(messages) == 0 || messages[0].isPlaceholder {
			continue
		}
		count := 0
		for count < len(messages) && messages[count].role == tool {
			count++
		}
		paired = append(paired, resultsOf(m.calls, messages[:count])...)
		messages = messages[count:]
	}
	return paired
}

// resultsOf matches results to calls by id, and then by order. Results to spare join the last one.
func resultsOf(calls []openai.ToolCall, recorded []message) []message {
	recorded = splitResult(recorded, len(calls))
	places := make(map[string]int, len(calls))
	for i, call := range slices.Backward(calls) {
		places[call.ID] = i
	}
	results := make([]message, len(calls))
	var unmatched []message
	for _, m := range recorded {
		if i, found := places[m.callID]; found && results[i].role == "" {
			results[i] = m
		} else {
			unmatched = append(unmatched, m)
		}
	}
	for i, call := range calls {
		if results[i].role == "" && len(unmatched) > 0 {
			results[i] = unmatched[0]
			unmatched = unmatched[1:]
		}
		results[i].role = tool
		results[i].callID = call.ID
	}
	for _, m := range unmatched {
		results[len(results)-1].join(m)
	}
	return results
}

// splitResult takes apart one observation that lists the results of several calls.
func splitResult(recorded []message, calls int) []message {
	if len(recorded) != 1 || calls == 1 || !gjson.Valid(recorded[0].text) {
		return recorded
	}
	items := gjson.Parse(recorded[0].text).Array()
	if len(items) != calls {
		return recorded
	}
	results := make([]message, calls)
	for i, item := range items {
		results[i] = message{role: tool, text: item.String(), output: recorded[0].output}
	}
	return results
}
