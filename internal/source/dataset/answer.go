package dataset

import (
	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
)

// readAnswer ends a question with its reply, of which only the length is kept.
func (r *reader) readAnswer(rec *recording, f fields) {
	if rec.format == rowsFormat || len(rec.messages) == 0 || rec.messages[len(rec.messages)-1].isSystem() {
		return
	}
	if rec.messages[len(rec.messages)-1].role != assistant {
		reply := message{role: assistant, isPlaceholder: true, tokens: answerTokens(rec, f)}
		rec.messages = append(rec.messages, reply)
	}
	if usage := f.find(isObject, "usage"); usage != nil && countedTokens(decoded(usage.value)) > 0 {
		rec.messages[len(rec.messages)-1].tokens = countedTokens(decoded(r.use(usage)))
	}
}

// answerTokens guesses the length of the answer beside a prompt. Outside Alpaca, a bare text there is as
// likely a reference such as "yes" as a model's reply, and so says nothing of how long a reply is.
func answerTokens(rec *recording, f fields) int {
	answer := f.peek(answerKeys...)
	if items := answer.Array(); answer.IsArray() {
		answer = items[len(items)-1]
	}
	if logged := decoded(answer); logged.IsObject() && (!isText(answer) || logged.Get("choices").Exists()) {
		return responseTokens(logged)
	}
	if rec.format != alpacaFormat || !answer.Exists() {
		return 0
	}
	return roughTokens(len(answer.Str) + len(f.peek(reasoningKeys...).Str))
}

// responseTokens gives the length of a message, or of a logged response.
func responseTokens(response gjson.Result) int {
	if body := response.Get("body"); body.IsObject() {
		response = body
	}
	if tokens := countedTokens(response.Get("usage")); tokens > 0 {
		return tokens
	}
	if reply := response.Get("[choices.0.message,choices.0].0"); reply.IsObject() {
		response = reply
	}
	f := fieldsOf(response)
	return roughTokens(len(f.peek(contentKeys...).Str) + len(f.peek(reasoningKeys...).Str))
}

// countedTokens returns the output tokens in a response's usage, or 0.
func countedTokens(usage gjson.Result) int {
	tokens, _ := traffic.ParseTokens(usage.Get("[completion_tokens,output_tokens].0").Raw) // it gives 0 for no count
	return tokens
}
