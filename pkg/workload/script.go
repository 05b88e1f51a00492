package workload

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"loadgen/internal/support/corpus"
	"loadgen/pkg/stream"
)

// A Turn is what the user adds to a conversation, and how long a reply it asks for.
type Turn struct {
	// ToolResults answer the tool calls of the reply before, in order, and come before Messages.
	ToolResults  []stream.Text
	Messages     []stream.Message
	OutputTokens int
	// Think is added to the pause after its reply.
	Think time.Duration
	// Tokens is the length that Messages were built to have, or 0.
	Tokens int
}

// leastTokens returns 0 if the turn's length is not known. A guess from code can be above that length.
func (t Turn) leastTokens() (guess int) {
	if t.Tokens == 0 {
		return 0
	}
	for _, m := range t.Messages {
		guess += corpus.LeastTokens(m)
	}
	return min(guess, t.Tokens)
}

func userTurn(text stream.Text, outputTokens int) Turn {
	message := stream.Message{Role: openai.ChatMessageRoleUser, Content: text}
	return Turn{Messages: []stream.Message{message}, OutputTokens: outputTokens}
}

// Script returns a job that sends one or more given turns in p's manner, each
// after the real replies to the ones before. The first step is labelled like first.
func (p Prompts) Script(first Step, turns ...Turn) Job { return p.script(first, turns) }

// script is Script for a source, whose jobs share one copy of p.
func (p *Prompts) script(first Step, turns []Turn) Job {
	var h history
	next := 0
	return func(reply string) Step {
		turn := turns[next]
		step := first
		if next > 0 {
			step = Step{Session: first.Session, SessionKey: first.SessionKey}
			h.addReply(reply, turn.ToolResults, p.Completions)
		}
		tokens := step.PromptTokens
		if tokens == 0 {
			tokens = turn.leastTokens()
		}
		h.add(turn.Messages, tokens)
		next++
		if step.PromptTokens == 0 {
			step.LeastPromptTokens = h.leastTokens
		}
		step.More = next < len(turns)
		if step.More {
			step.OnReply = func(reply stream.Result) { h.lastReply = reply.Message }
		}
		step.Think = p.Think + turn.Think
		step.Conversation = p.Turns > 1 || len(turns) > 1
		step.Turns = len(turns)
		step.Request = p.Request(h.messages, turn.OutputTokens)
		return step
	}
}

// Request returns one request in p's manner.
func (p Prompts) Request(messages []stream.Message, outputTokens int) stream.Request {
	req := p.Template
	if p.MaxCompletionTokens {
		req.MaxCompletionTokens = outputTokens
	} else {
		req.MaxTokens = outputTokens
	}
	if !p.Completions {
		req.Messages = slices.Clip(messages)
		return req
	}
	req.Prompt = nil
	for _, m := range messages {
		req.Prompt = append(req.Prompt, m.Content...)
	}
	return req
}

// A history is a conversation so far.
type history struct {
	messages []stream.Message
	// leastTokens is a low guess at their length.
	leastTokens int
	// lastReply is the latest reply as a message, or nil if it was only text.
	lastReply json.RawMessage
}

// add is given the messages' length, or 0 if it is not known.
func (h *history) add(messages []stream.Message, tokens int) {
	h.messages = append(h.messages, messages...)
	h.leastTokens += tokens
	if tokens > 0 {
		return
	}
	for _, m := range messages {
		h.leastTokens += corpus.LeastTokens(m)
	}
}

// unrecordedResult answers a tool call that the script has no result for.
const unrecordedResult = "done"

// addReply adds what the server said, and a result for each tool that it called, since
// servers refuse a call without one. Results that no call asked for go in as the user's.
func (h *history) addReply(text string, results []stream.Text, asOneText bool) {
	reply := stream.Message{Role: openai.ChatMessageRoleAssistant, Content: stream.Text{text}}
	if !asOneText {
		reply.JSON = h.lastReply
	}
	// Replies are left out of leastTokens, since a template may drop their reasoning.
	h.messages = append(h.messages, reply)
	ids := gjson.GetBytes(reply.JSON, "tool_calls.#.id").Array()
	if len(ids) == 0 && len(results) > 0 {
		h.add([]stream.Message{{Role: openai.ChatMessageRoleUser, Content: joined(results)}}, 0)
	}
	for i, id := range ids {
		content := stream.Text{unrecordedResult}
		switch {
		case i >= len(results):
		case i == len(ids)-1:
			content = joined(results[i:])
		default:
			content = results[i]
		}
		h.add([]stream.Message{toolMessage(id.Str, content)}, 0)
	}
}

func joined(texts []stream.Text) (whole stream.Text) {
	for i, text := range texts {
		if i > 0 {
			whole = append(whole, "\n")
		}
		whole = append(whole, text...)
	}
	return whole
}

func toolMessage(callID string, content stream.Text) stream.Message {
	message := openai.ChatCompletionMessage{
		Role:       openai.ChatMessageRoleTool,
		ToolCallID: callID,
		Content:    cmp.Or(strings.Join(content, ""), unrecordedResult),
	}
	data, _ := json.Marshal(message) // strings always encode
	return stream.Message{Role: message.Role, JSON: data}
}
