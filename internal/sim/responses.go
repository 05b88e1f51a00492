package sim

import "net/http"

// A responsesWriter writes a reply on the Responses route, as vLLM would.
type responsesWriter struct{ *replyWriter }

func (r responsesWriter) begin(model, requestID string) {
	r.replyWriter.begin(model, requestID)
	r.common.ID = "resp_" + requestID
	if r.asked.Stream {
		// Both come before the request is queued.
		r.sendTyped("response.created", object{"response": r.response("in_progress")})
		r.sendTyped("response.in_progress", object{"response": r.response("in_progress")})
		r.flush()
	}
}

func (r responsesWriter) writeToken(index int) {
	text := r.nextToken(index)
	r.text.WriteString(text)
	if !r.asked.Stream {
		return
	}
	if index == 0 {
		r.sendTyped("response.output_item.added", object{"output_index": 0, "item": r.item("in_progress")})
		r.sendTyped("response.content_part.added", r.inPart(object{"part": outputText("")}))
	}
	odds := []tokenLogprobs{}
	if r.odds != nil {
		odds = r.odds.Content
		r.odds = nil
	}
	r.sendTyped("response.output_text.delta", r.inPart(object{"delta": text, "logprobs": odds}))
}

func (r responsesWriter) end() {
	part := outputText(r.text.String())
	item := r.item("incomplete", part)
	whole := r.response("incomplete", item)
	whole["incomplete_details"] = object{"reason": "max_output_tokens"}
	whole["usage"] = object{
		"input_tokens":          r.promptTokens,
		"input_tokens_details":  object{"cached_tokens": r.cachedTokens},
		"output_tokens":         r.outputTokens,
		"output_tokens_details": object{"reasoning_tokens": 0},
		"total_tokens":          r.promptTokens + r.outputTokens,
	}
	if r.timings != nil {
		whole["metrics"] = r.timings
	}
	if !r.asked.Stream {
		writeJSON(r.w, http.StatusOK, whole)
		return
	}
	r.sendTyped("response.output_text.done", r.inPart(object{"text": part["text"]}))
	r.sendTyped("response.content_part.done", r.inPart(object{"part": part}))
	r.sendTyped("response.output_item.done", object{"output_index": 0, "item": item})
	r.sendTyped("response.completed", object{"response": whole})
}

func (r responsesWriter) response(status string, output ...object) object {
	return object{
		"id":         r.common.ID,
		"object":     "response",
		"created_at": r.common.Created,
		"model":      r.common.Model,
		"status":     status,
		"output":     append([]object{}, output...),
	}
}

func (r responsesWriter) item(status string, content ...object) object {
	return object{
		"id":      "msg_" + r.common.ID,
		"type":    "message",
		"role":    "assistant",
		"status":  status,
		"content": append([]object{}, content...),
	}
}

// inPart adds the members that say which part of the reply an event is about.
func (r responsesWriter) inPart(e object) object {
	e["item_id"] = "msg_" + r.common.ID
	e["output_index"] = 0
	e["content_index"] = 0
	return e
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}
