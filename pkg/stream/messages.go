package stream

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

var messagesDialect = dialect{
	limitField:   "max_tokens",
	addPrompt:    addSystemAndMessages,
	read:         readMessagesEvent,
	closingEvent: "message_stop",
	sealedField:  "thinking_blocks",
}

func (t *chatTurn) isSystem() bool {
	return t.role == openai.ChatMessageRoleSystem || t.role == openai.ChatMessageRoleDeveloper
}

func addSystemAndMessages(m *message, turns []chatTurn) error {
	leading := 0
	for leading < len(turns) && turns[leading].isSystem() {
		leading++
	}
	if err := addSystem(m, turns[:leading]); err != nil {
		return err
	}
	m.add(`,"messages":`)
	messages := m.openList()
	for rest := turns[leading:]; len(rest) > 0; {
		messages.next()
		taken, err := addNextMessage(m, rest)
		if err != nil {
			return err
		}
		rest = rest[taken:]
	}
	messages.close()
	return nil
}

func addSystem(m *message, turns []chatTurn) error {
	if len(turns) == 0 {
		return nil
	}
	m.add(`,"system":`)
	if len(turns) == 1 {
		return m.addContent(&turns[0], addBlock)
	}
	blocks := m.openList()
	for i := range turns {
		if err := addContentBlocks(&blocks, &turns[i]); err != nil {
			return err
		}
	}
	blocks.close()
	return nil
}

// addNextMessage returns how many turns the message holds, since all results of a reply's calls go in one.
func addNextMessage(m *message, turns []chatTurn) (taken int, err error) {
	turn := &turns[0]
	role := turn.role
	switch {
	case role == openai.ChatMessageRoleTool:
		role = openai.ChatMessageRoleUser
	case turn.isSystem():
		role = openai.ChatMessageRoleSystem
	}
	m.add(`{"role":`)
	m.addText(Text{role})
	m.add(`,"content":`)
	taken = 1
	switch {
	case turn.role == openai.ChatMessageRoleTool:
		taken, err = addResults(m, turns)
	case turn.isPlain():
		err = m.addContent(turn, addBlock)
	default:
		err = addReplyBlocks(m, turn)
	}
	m.add("}")
	return taken, err
}

func addResults(m *message, turns []chatTurn) (taken int, err error) {
	blocks := m.openList()
	for ; err == nil && taken < len(turns) && turns[taken].role == openai.ChatMessageRoleTool; taken++ {
		blocks.next()
		m.add(`{"type":"tool_result","tool_use_id":`)
		m.addText(Text{turns[taken].callID})
		m.add(`,"content":`)
		err = m.addContent(&turns[taken], addBlock)
		m.add("}")
	}
	blocks.close()
	return taken, err
}

func addReplyBlocks(m *message, turn *chatTurn) error {
	blocks := m.openList()
	switch {
	case turn.sealed.IsArray():
		blocks.addAll(turn.sealed)
	case turn.reasoning.Exists():
		blocks.next()
		m.add(`{"type":"thinking","signature":""`)
		m.addMember("thinking", turn.reasoning)
		m.add("}")
	}
	if err := addContentBlocks(&blocks, turn); err != nil {
		return err
	}
	for _, call := range turn.calls {
		blocks.next()
		m.add(`{"type":"tool_use"`)
		m.addMember("id", call.Get("id"))
		m.addMember("name", call.Get("function.name"))
		m.add(`,"input":`)
		m.add(asObject(argumentsOf(call)))
		m.add("}")
	}
	blocks.close()
	return nil
}

// asObject wraps arguments that are not a JSON object, since a call's input has to be one.
func asObject(arguments string) string {
	if strings.HasPrefix(strings.TrimSpace(arguments), "{") && valid(arguments) {
		return arguments
	}
	return wrapArguments(arguments)
}

// addContentBlocks adds nothing for empty content, since an empty text block is refused.
func addContentBlocks(blocks *list, turn *chatTurn) error {
	m := blocks.message
	if turn.content.IsArray() {
		for _, part := range turn.content.Array() {
			blocks.next()
			if err := addBlock(m, part); err != nil {
				return err
			}
		}
	} else if turn.hasContent() {
		blocks.next()
		m.add(`{"type":"text","text":`)
		m.addString(turn)
		m.add("}")
	}
	return nil
}

// addBlock writes one of a chat message's parts. A text part is a block as it stands, with any cache_control.
func addBlock(m *message, part gjson.Result) error {
	switch part.Get("type").Str {
	case "text":
		m.add(part.Raw)
	case "image_url":
		m.add(`{"type":"image","source":`)
		addImageSource(m, part.Get("image_url.url").Str)
		m.add("}")
	default:
		return unsupportedPart(part, "Messages")
	}
	return nil
}

func addImageSource(m *message, url string) {
	inline, isInline := strings.CutPrefix(url, "data:")
	mediaType, data, isBase64 := strings.Cut(inline, ";base64,")
	if isInline && isBase64 {
		m.add(`{"type":"base64","media_type":`)
		m.addText(Text{mediaType})
		m.add(`,"data":`)
		m.addText(Text{data})
	} else {
		m.add(`{"type":"url","url":`)
		m.addText(Text{url})
	}
	m.add("}")
}

// chatReasons gives the finish reason for a stop reason. Others stay as they are.
var chatReasons = map[string]openai.FinishReason{
	"end_turn":                      openai.FinishReasonStop,
	"stop_sequence":                 openai.FinishReasonStop,
	"max_tokens":                    openai.FinishReasonLength,
	"model_context_window_exceeded": openai.FinishReasonLength,
	"tool_use":                      openai.FinishReasonToolCalls,
	"refusal":                       openai.FinishReasonContentFilter,
}

func readMessagesEvent(t *typedStream, kind string, data gjson.Result) (e event) {
	switch kind {
	case "message_start":
		// Its count of output tokens is a placeholder.
		t.input.add(data.Get("message.usage"), &t.usage)
	case "content_block_start":
		e = t.startBlock(blockIndex(data), data.Get("content_block"))
	case "content_block_delta":
		e = t.readDelta(data)
	case "content_block_stop":
		t.stopThinking()
		e = t.closeCall(blockIndex(data), "")
	case "message_delta":
		t.addMessagesUsage(data.Get("usage"))
		reason := data.Get("delta.stop_reason").Str
		t.hasDelta = true
		if reason != "" {
			t.hasReason = true
			e = finishEvent(cmp.Or(string(chatReasons[reason]), reason))
		}
	case "message_stop":
		t.isClosed = true
		// This is how vLLM ends a request that it has aborted.
		if t.hasDelta && !t.hasReason && t.usage.OutputTokens < max(t.asked, 1) {
			t.failure = "the server ended the request early, and gave no stop reason"
		}
	}
	return e
}

func blockIndex(data gjson.Result) int {
	index, _ := count(data.Get("index"))
	return index
}

// startBlock is output only if the block starts with some.
func (t *typedStream) startBlock(index int, block gjson.Result) (e event) {
	switch block.Get("type").Str {
	case "text":
		e = textEvent(block.Get("text"))
	case "thinking":
		e = t.think(block.Get("thinking"))
		t.sign(block.Get("signature"))
	case "redacted_thinking":
		if t.keepText {
			t.seal(block.Raw)
		}
	case "tool_use":
		t.openCall(index, block.Get("id").Str, block.Get("name").Str)
		if input := block.Get("input"); input.IsObject() && len(input.Map()) > 0 {
			e = t.argumentsEvent(index, input.Raw)
		}
	}
	if !e.output() {
		return event{}
	}
	return e
}

func (t *typedStream) readDelta(data gjson.Result) (e event) {
	switch delta := data.Get("delta"); delta.Get("type").Str {
	case "text_delta":
		e = textEvent(delta.Get("text"))
	case "thinking_delta":
		e = t.think(delta.Get("thinking"))
	case "input_json_delta":
		e = t.argumentsEvent(blockIndex(data), delta.Get("partial_json").Str)
	case "signature_delta":
		t.sign(delta.Get("signature"))
	}
	return e
}

// A thinkingBlock gathers one block of reasoning, if the reply's text is kept.
type thinkingBlock struct{ text, signature strings.Builder }

func (t *typedStream) think(text gjson.Result) event {
	if t.keepText {
		t.thinking.text.WriteString(text.Str)
	}
	return thoughtEvent(text)
}

func (t *typedStream) sign(signature gjson.Result) {
	if t.keepText {
		t.thinking.signature.WriteString(signature.Str)
		t.keptBytes += len(signature.Str)
	}
}

// stopThinking seals a block that has a signature. One without goes back as any other reasoning does.
func (t *typedStream) stopThinking() {
	if t.thinking.signature.Len() > 0 {
		block, _ := json.Marshal(map[string]string{ // strings always encode
			"type": "thinking", "thinking": t.thinking.text.String(), "signature": t.thinking.signature.String(),
		})
		t.seal(asString(block))
	}
	t.thinking = thinkingBlock{}
}

func (t *typedStream) addMessagesUsage(usage gjson.Result) {
	total := &t.usage
	t.input.add(usage, total)
	if output, _ := count(usage.Get("output_tokens")); output > 0 {
		total.OutputTokens = output
		total.ReasoningTokens, _ = count(usage.Get("output_tokens_details.thinking_tokens"))
	}
}

// inputCounts are the three parts of a prompt, which the Messages route reports apart.
type inputCounts struct{ plain, read, written int }

// add takes the counts that a usage has, keeps the others, and updates the total. A
// usage whose counts are all zero is a placeholder, as in LiteLLM's message_start.
func (c *inputCounts) add(usage gjson.Result, total *Usage) {
	plain, hasPlain := count(usage.Get("input_tokens"))
	read, hasRead := count(usage.Get("cache_read_input_tokens"))
	written, hasWritten := count(usage.Get("cache_creation_input_tokens"))
	if plain+read+written == 0 {
		return
	}
	if hasPlain {
		c.plain = plain
	}
	if hasWritten {
		c.written = written
	}
	if hasRead {
		c.read = read
		total.CachedTokens = new(read)
	}
	total.PromptTokens = c.plain + c.read + c.written
}
