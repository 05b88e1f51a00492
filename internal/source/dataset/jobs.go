package dataset

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/corpus"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// TagTokens is the length of the words that make a prompt new.
const TagTokens = 6

// Allowed is what the server takes of an entry's own wishes.
type Allowed struct {
	// Models are those that an entry may ask for in place of the target's.
	Models Names
	// LeastOutput is what shorter output lengths from the file are raised to.
	LeastOutput int
}

// Source returns the entries in file order, over and over.
func (d *Dataset) Source(prompts workload.Prompts, target *scenario.Target, allowed Allowed) workload.Source {
	return func(index int) workload.Job {
		e := d.entries[index%len(d.entries)]
		own := prompts
		if allowed.Models[e.model] {
			own.Template.Model = e.model
		}
		random := rand.New(rand.NewPCG(prompts.Seed, uint64(index)))
		turns := make([]workload.Turn, len(e.turns))
		for i, t := range e.turns {
			given := prompts.Output.Draw(random)
			output := t.outputTokens(given, target.SweepsOutput())
			if output != given {
				output = max(output, allowed.LeastOutput)
			}
			turns[i] = workload.Turn{ToolResults: t.results, Messages: t.messages, OutputTokens: output}
			if t.generated > 0 {
				turns[i].Messages = withText(t.messages, generate(prompts, index, i, t.generated))
			}
			if t.generated > 0 && len(t.messages) == 1 {
				turns[i].Tokens = t.generated
			}
		}
		if target.TurnCounts.Varies() {
			turns = turns[:min(len(turns), prompts.DrawnTurns(index))]
		}
		turns = prompts.WithPauses(index, turns)
		if e.body != nil {
			own.Template.Extra = target.Extra(e.bodyFor(target, turns))
		}
		first := workload.Step{}
		switch opening := e.turns[0]; {
		case opening.generated > 0 && len(opening.messages) == 1 && e.body["tools"] == nil:
			first.PromptTokens = opening.generated
		case target.Verbatim:
			return truncated(own.Script(first, turns...), e.promptLimit(target))
		default:
			words := (*corpus.Corpus)(prompts.Corpus).Words().Text(prompts.Name, index, TagTokens)
			turns[0].Messages = tagged(turns[0].Messages, strings.TrimSpace(strings.Join(words, ""))+"\n")
		}
		// A template may put the tools before the first message, where nothing makes them new. Conversations
		// still count as new, or the hits of their later turns would be taken for repeats.
		if e.body["tools"] == nil || d.Turns > 1 {
			first.ReusableTokens = new(0)
		}
		return truncated(own.Script(first, turns...), e.promptLimit(target))
	}
}

// TurnsOf returns how many requests a job of Source has, unless fewer turns are drawn for it.
func (d *Dataset) TurnsOf(index int) int { return len(d.entries[index%len(d.entries)].turns) }

// outputTokens returns the length to ask for. Given is the target's, or 0.
func (t *turn) outputTokens(given int, isSweep bool) int {
	if isSweep {
		return given
	}
	return cmp.Or(t.output, given, t.guess, scenario.DefaultOutputTokens)
}

// generate makes the text of a turn. A first turn's length includes what the server's template adds.
func generate(prompts workload.Prompts, index, turn, tokens int) stream.Text {
	if turn == 0 {
		tokens = max(tokens-prompts.Corpus.Overhead(), 1)
	}
	return prompts.Corpus.Text(prompts.Name+"/turn"+strconv.Itoa(turn), index, tokens)
}

// withText adds text to the last message.
func withText(messages []stream.Message, text stream.Text) []stream.Message {
	messages = slices.Clone(messages)
	last := &messages[len(messages)-1]
	last.Content = slices.Concat(last.Content, text)
	return messages
}

// tagged puts a tag at the start of the first message's content, so that the roles stay as they are.
func tagged(messages []stream.Message, tag string) []stream.Message {
	messages = slices.Clone(messages)
	first := &messages[0]
	if first.JSON == nil {
		first.Content = append(stream.Text{tag}, first.Content...)
		return messages
	}
	// The content is a string or a list of parts, and the tag goes after its first character.
	start := bytes.Index(first.JSON, []byte(contentKey)) + len(contentKey)
	inserted := append(textPart(tag), ',')
	if first.JSON[start] == '"' {
		quoted := encode(tag)
		inserted = quoted[1 : len(quoted)-1]
	}
	first.JSON = slices.Concat(first.JSON[:start+1], inserted, first.JSON[start+1:])
	return messages
}
