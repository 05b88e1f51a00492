package stream

import (
	"cmp"
	"strconv"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"loadgen/internal/support/apierror"
)

var responsesDialect = dialect{
	limitField:   "max_output_tokens",
	addPrompt:    addResponsesInput,
	read:         readResponsesEvent,
	closingEvent: "response.completed",
	sealedField:  "reasoning_items",
}

// addResponsesInput writes an item for each message, and for each reply's reasoning and calls.
func addResponsesInput(m *message, turns []chatTurn) error {
	m.add(`,"input":`)
	items := m.openList()
	for i := range turns {
		turn := &turns[i]
		addReasoningItems(&items, turn, i)
		if turn.hasContent() || len(turn.calls) == 0 {
			items.next()
			if err := addMessageItem(m, turn); err != nil {
				return err
			}
		}
		for _, call := range turn.calls {
			items.next()
			m.add(`{"type":"function_call"`)
			m.addMember("call_id", call.Get("id"))
			m.addMember("name", call.Get("function.name"))
			m.add(`,"arguments":`)
			m.addText(Text{argumentsOf(call)})
			m.add("}")
		}
	}
	items.close()
	return nil
}

func addReasoningItems(items *list, turn *chatTurn, number int) {
	m := items.message
	switch {
	case turn.sealed.IsArray():
		items.addAll(turn.sealed)
	case turn.reasoning.Exists():
		items.next()
		m.add(`{"type":"reasoning","id":"rs_` + strconv.Itoa(number) + `","summary":[]`)
		m.add(`,"content":[{"type":"reasoning_text"`)
		m.addMember("text", turn.reasoning)
		m.add("}]}")
	}
}

func addMessageItem(m *message, turn *chatTurn) (err error) {
	switch turn.role {
	case openai.ChatMessageRoleTool:
		m.add(`{"type":"function_call_output","call_id":`)
		m.addText(Text{turn.callID})
		m.add(`,"output":`)
		err = m.addContent(turn, addInputPart)
	case openai.ChatMessageRoleAssistant:
		// llama.cpp knows a reply only by its type, and vLLM reads only the first of a reply's parts.
		m.add(`{"type":"message","role":"assistant","content":`)
		err = addAsOneString(m, turn)
	default:
		m.add(`{"role":`)
		m.addText(Text{turn.role})
		m.add(`,"content":`)
		err = m.addContent(turn, addInputPart)
	}
	m.add("}")
	return err
}

func addAsOneString(m *message, turn *chatTurn) error {
	if !turn.content.IsArray() {
		m.addString(turn)
		return nil
	}
	var text Text
	for i, part := range turn.content.Array() {
		words := part.Get("[text,refusal].0")
		if words.Type != gjson.String {
			return unsupportedPart(part, "Responses")
		}
		if i > 0 {
			text = append(text, "\n")
		}
		text = append(text, words.Str)
	}
	m.addText(text)
	return nil
}

func addInputPart(m *message, part gjson.Result) error {
	switch part.Get("type").Str {
	case "text":
		m.add(`{"type":"input_text"`)
		m.addMember("text", part.Get("text"))
	case "image_url":
		m.add(`{"type":"input_image","detail":`)
		m.addText(Text{cmp.Or(part.Get("image_url.detail").Str, "auto")})
		m.addMember("image_url", part.Get("image_url.url"))
	default:
		return unsupportedPart(part, "Responses")
	}
	m.add("}")
	return nil
}

func readResponsesEvent(t *typedStream, kind string, data gjson.Result) (e event) {
	switch kind {
	case "response.output_text.delta", "response.refusal.delta":
		e = textEvent(data.Get("delta"))
		if t.wantsOdds {
			e.logprobs = data.Get("logprobs")
		}
	case "response.reasoning_text.delta", "response.reasoning.delta":
		e = thoughtEvent(data.Get("delta"))
	case "response.reasoning_summary_text.delta":
		e = thoughtEvent(data.Get("delta"))
		e.isSummary = true
	case "response.function_call_arguments.delta", "response.custom_tool_call_input.delta",
		"response.mcp_call_arguments.delta", "response.code_interpreter_call_code.delta",
		"response.shell_call_command.delta":
		e = t.argumentsEvent(outputIndex(data, t.latestCall), data.Get("delta").Str)
	case "response.output_item.added":
		if item := data.Get("item"); isCallItem(item) {
			id := cmp.Or(item.Get("call_id").Str, item.Get("id").Str)
			t.openCall(outputIndex(data, t.latestCall+1), id, item.Get("name").Str)
		}
	case "response.output_item.done":
		e = t.closeItem(data)
	case "response.completed", "response.incomplete", "response.failed", "response.cancelled":
		e = t.closeResponse(kind[len("response."):], data.Get("response"))
	}
	return e
}

// outputIndex returns which item an event is about. llama.cpp does not say.
func outputIndex(data gjson.Result, otherwise int) int {
	if index, isGiven := count(data.Get("output_index")); isGiven {
		return index
	}
	return otherwise
}

// isCallItem reports whether an item is a call that the client has to answer.
func isCallItem(item gjson.Result) bool {
	kind := item.Get("type").Str
	return kind == "function_call" || kind == "custom_tool_call"
}

func (t *typedStream) closeItem(data gjson.Result) event {
	item := data.Get("item")
	if isCallItem(item) {
		return t.closeCall(outputIndex(data, t.latestCall), item.Get("[arguments,input].0").String())
	}
	if t.keepText && item.Get("type").Str == "reasoning" && item.Get("encrypted_content").Str != "" {
		// Its id is left out, since that would name a stored item.
		t.seal(item.Get("{type,summary,encrypted_content}").Raw)
	}
	return event{}
}

// closeResponse reads the last event, whose type ends in the given word.
func (t *typedStream) closeResponse(ending string, response gjson.Result) event {
	t.isClosed = true
	if usage := response.Get("usage"); usage.Get("input_tokens").Exists() {
		t.usage.addNamed(usage, &responsesCounts)
	} else {
		t.usage.add(usage)
	}
	if metrics := response.Get("metrics"); metrics.IsObject() {
		t.timing.add("metrics", metrics)
	}
	// vLLM sends response.completed whatever the status is.
	if status := response.Get("status").Str; ending == "completed" && status != "" {
		ending = status
	}
	ranToLimit := t.asked > 0 && t.usage.OutputTokens >= t.asked
	switch reason := response.Get("incomplete_details.reason").Str; {
	case apierror.Present(response.Get("error")):
		t.failure = apierror.Message(response.Get("{error}").Raw)
		return event{}
	case abnormalFinish(ending):
		return finishEvent(ending)
	case reason == "max_output_tokens", reason == "max_tokens":
		return finishEvent(string(openai.FinishReasonLength))
	case reason != "":
		return finishEvent(reason)
	case ranToLimit:
		// llama.cpp and Ollama call such a reply completed.
		return finishEvent(string(openai.FinishReasonLength))
	case ending == "incomplete":
		return finishEvent(ending)
	case t.named != nil:
		return finishEvent(string(openai.FinishReasonToolCalls))
	}
	return finishEvent(string(openai.FinishReasonStop))
}

var responsesCounts = countNames{
	prompt:    "input_tokens",
	output:    "output_tokens",
	cached:    "input_tokens_details.cached_tokens",
	reasoning: "output_tokens_details.reasoning_tokens",
}
