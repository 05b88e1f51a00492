package sim

import "net/http"

// A messagesWriter writes a reply on the Messages route, as vLLM would.
type messagesWriter struct{ *replyWriter }

func (r messagesWriter) writeToken(index int) {
	text := r.nextToken(index)
	if !r.asked.Stream {
		r.text.WriteString(text)
		return
	}
	if index == 0 {
		// The start comes after prefill, and counts the whole prompt as input.
		usage := object{"input_tokens": r.promptTokens, "output_tokens": 0}
		r.sendTyped("message_start", object{"message": r.message(usage)})
		r.sendTyped("content_block_start", object{"index": 0, "content_block": object{"type": "text", "text": ""}})
	}
	r.sendTyped("content_block_delta", object{"index": 0, "delta": object{"type": "text_delta", "text": text}})
}

func (r messagesWriter) end() {
	written := max(r.promptTokens/blockTokens*blockTokens-r.cachedTokens, 0)
	usage := object{
		"input_tokens":                r.promptTokens - r.cachedTokens - written,
		"cache_read_input_tokens":     r.cachedTokens,
		"cache_creation_input_tokens": written,
		"output_tokens":               r.outputTokens,
	}
	if !r.asked.Stream {
		whole := r.message(usage, object{"type": "text", "text": r.text.String()})
		whole["stop_reason"] = "max_tokens"
		writeJSON(r.w, http.StatusOK, whole)
		return
	}
	r.sendTyped("content_block_stop", object{"index": 0})
	r.sendTyped("message_delta", object{"delta": object{"stop_reason": "max_tokens"}, "usage": usage})
	r.sendTyped("message_stop", object{})
}

func (r messagesWriter) message(usage object, content ...object) object {
	return object{
		"id":          r.common.ID,
		"type":        "message",
		"role":        "assistant",
		"model":       r.common.Model,
		"content":     append([]object{}, content...),
		"stop_reason": nil,
		"usage":       usage,
	}
}
