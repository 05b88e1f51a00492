package playback

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"loadgen/internal/source/agents"
	"loadgen/internal/support/corpus"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

const (
	// markerTokens lead a prompt, and make it unlike that of any other replay from its first tokens on.
	markerTokens = 16
	// tagTokens do so for literal text, to which they are added.
	tagTokens = 6
	// pageBlocks is how many ids in a row take their text from one part of the corpus.
	pageBlocks = 256
)

func userMessage(text stream.Text) stream.Message {
	return stream.Message{Role: openai.ChatMessageRoleUser, Content: text}
}

// textTokens returns how much of a prompt is text. The chat template takes its tokens
// from the prompt's end, which leaves every block at the same place in every prompt.
func (p *player) textTokens(r *agents.Request) int {
	return max(r.Input-p.Prompts.Corpus.Overhead(), 1)
}

// whole returns a prompt that stands alone, and notes its lengths in the step.
func (p *player) whole(turn int, step *workload.Step) []stream.Message {
	r := &p.requests[turn]
	tokens := p.textTokens(r)
	held := 0
	if before := p.answered; before != nil && before.Kind == agents.Whole {
		held = min(r.Blocks.Shared(before.Blocks)*p.task.BlockSize, p.textTokens(before), tokens)
	}
	step.PromptTokens = tokens + p.Prompts.Corpus.Overhead()
	step.HeldTokens = &held
	// A request may overtake another stream's, which the trace has before it.
	step.ReusableTokens = new(max(p.plannedReuse(turn), held))
	return []stream.Message{userMessage(p.generate(turn, tokens))}
}

func (p *player) plannedReuse(turn int) int {
	if p.reusable != nil {
		return p.reusable[p.stream][turn]
	}
	return p.requests[turn].Reusable
}

// generate returns so many tokens for a request: the text of its blocks, and then text of its own.
func (p *player) generate(turn, tokens int) (text stream.Text) {
	texts := (*corpus.Corpus)(p.Prompts.Corpus)
	blockSize := p.task.BlockSize
	left := tokens
	for i, run := range p.requests[turn].Blocks {
		marked := 0
		if i == 0 {
			marked = min(markerTokens, blockSize, left)
			text = texts.Text(p.blockName+"/marker", int(run.First), marked)
			left -= marked
		}
		for id, blocks := run.First, run.Count; blocks > 0 && left > 0; marked = 0 {
			first := int(id % pageBlocks)
			inPage := min(blocks, pageBlocks-first)
			from := first*blockSize + marked
			length := min(inPage*blockSize-marked, left)
			text = append(text, texts.Part(p.blockName, id/pageBlocks, from, from+length)...)
			left -= length
			id += uint64(inPage)
			blocks -= inPage
		}
	}
	return append(text, p.ownText("tail", turn, left)...)
}

func (p *player) ownText(use string, turn, tokens int) stream.Text {
	return p.Prompts.Corpus.Text(p.ownName+"/"+use+strconv.Itoa(p.stream), turn, tokens)
}

// appended returns the history with one more message, and notes its lengths in the step.
func (p *player) appended(turn int, step *workload.Step) []stream.Message {
	r := &p.requests[turn]
	p.addMessage(turn)
	step.HeldTokens = new(0)
	if p.answered != nil && p.answered.Kind == agents.Appended {
		step.HeldTokens = new(p.answeredTokens)
	}
	if len(p.history) == 1 && r.Input > 0 {
		step.PromptTokens = p.textTokens(r) + p.Prompts.Corpus.Overhead()
	} else {
		step.LeastPromptTokens = p.leastTokens
	}
	isFirstSent := turn == max(p.skipped(p.stream)-1, 0)
	switch {
	case isFirstSent && p.requests[0].Input > 0:
		step.ReusableTokens = new(p.plannedReuse(turn))
	case isFirstSent:
		// Literal text may begin as another task's does.
	case p.answered == &p.requests[turn-1] && p.answeredTokens > 0:
		// Only the last prompt counts, since a template may render a reply differently from how it was generated.
		step.ReusableTokens = step.HeldTokens
	case r.Reusable > 0:
		step.ReusableTokens = new(r.Reusable)
	}
	return p.history
}

func (p *player) addMessage(turn int) {
	r := &p.requests[turn]
	isFirst := len(p.history) == 0
	if r.Input > 0 {
		tokens := r.Input
		if isFirst {
			tokens = p.textTokens(r)
		}
		p.history = append(p.history, userMessage(p.generate(turn, tokens)))
		p.leastTokens += tokens
		return
	}
	message := userMessage(stream.Text{r.Literal.Text})
	if isFirst {
		message = tagged(message, p.tag())
	}
	p.history = append(p.history, message)
	p.leastTokens += corpus.LeastTokens(message)
}

// addReply makes one up for a request that brought none, since servers refuse an empty message.
func (p *player) addReply(turn int, reply string) {
	if reply == "" {
		p.addMadeUpReply(turn)
		return
	}
	p.history = append(p.history, stream.Message{Role: openai.ChatMessageRoleAssistant, Content: stream.Text{reply}})
}

func (p *player) addMadeUpReply(turn int) {
	text := p.ownText("reply", turn, p.outputOf(turn))
	p.history = append(p.history, stream.Message{Role: openai.ChatMessageRoleAssistant, Content: text})
}

// verbatim returns a prompt that the trace spells out, and notes its lengths in the step.
// What it shares with other tasks is not known.
func (p *player) verbatim(turn int, step *workload.Step) (messages []stream.Message) {
	literal := p.requests[turn].Literal
	for _, message := range literal.Messages {
		messages = append(messages, stream.Message{Role: gjson.GetBytes(message, "role").Str, JSON: message})
	}
	if len(messages) == 0 {
		messages = append(messages, userMessage(stream.Text{literal.Prompt}))
	}
	if first := messages[0]; first.JSON == nil || takesTag(gjson.GetBytes(first.JSON, "content")) {
		messages[0] = tagged(first, p.tag())
	} else {
		messages = slices.Insert(messages, 0, userMessage(stream.Text{p.tag()}))
	}
	for _, message := range messages {
		step.LeastPromptTokens += corpus.LeastTokens(message)
	}
	step.HeldTokens = new(0)
	if before := p.answered; before != nil && before.Kind == agents.Verbatim && extends(literal, before.Literal) {
		step.HeldTokens = new(p.answeredTokens)
	}
	return messages
}

// extends reports whether a prompt begins with the whole of an earlier one.
func extends(now, before *agents.Literal) bool {
	isSame := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
	n := len(before.Messages)
	if n == 0 {
		return strings.HasPrefix(now.Prompt, before.Prompt)
	}
	return n <= len(now.Messages) && slices.EqualFunc(now.Messages[:n], before.Messages, isSame) &&
		isSame(now.Body["tools"], before.Body["tools"])
}

// tag is the same for all tasks of a pass, so that they still share any system prompt.
func (p *player) tag() string {
	words := (*corpus.Corpus)(p.Prompts.Corpus).Words().Text(p.sharedName+"/tag", 0, tagTokens)
	return strings.TrimSpace(strings.Join(words, "")) + "\n"
}

func takesTag(content gjson.Result) bool {
	return content.Type == gjson.String || content.IsArray() && content.Get("0").Exists()
}

// tagged puts a tag at the start of a message's content, which is a string or a list of parts.
func tagged(message stream.Message, tag string) stream.Message {
	if message.JSON == nil {
		message.Content = slices.Concat(stream.Text{tag}, message.Content)
		return message
	}
	content := gjson.GetBytes(message.JSON, "content")
	quoted, _ := json.Marshal(tag) // a string always encodes
	inserted := quoted[1 : len(quoted)-1]
	if content.IsArray() {
		inserted = slices.Concat([]byte(`{"type":"text","text":`), quoted, []byte("},"))
	}
	inside := content.Index + 1
	message.JSON = slices.Concat(message.JSON[:inside], inserted, message.JSON[inside:])
	return message
}
