package dataset

import (
	"cmp"
	"slices"
	"strings"

	"loadgen/internal/support/corpus"
	"loadgen/pkg/stream"
)

// A turn is what one request adds to a conversation.
type turn struct {
	// results answer the tool calls of the reply before.
	results  []stream.Text
	messages []stream.Message
	// generated is the length of the text to make up for the last message, or 0.
	generated int
	// output is the length that the file asks for, and guess one estimated from
	// the reply that it holds. Either may be 0.
	output, guess int

	// textBytes measures the turn's text, and least is a low guess at its tokens.
	textBytes, least int
	// bytes estimates its memory, which includes images.
	bytes int
}

// An exchange is the messages that lead to one reply.
type exchange struct {
	messages    []message
	replyTokens int
}

const bytesPerMessage = 200

// cut returns the turns that are sent, and how many more were recorded.
func (r *reader) cut(rec *recording) (turns []turn, unsent int) {
	slices.SortStableFunc(rec.messages, func(a, b message) int { return cmp.Compare(a.order, b.order) })
	messages := pairToolCalls(rec.messages)
	exchanges := splitAtReplies(messages)
	// This field says that the last message is the start of the reply, and so belongs to the prompt.
	isPrefilled := string(rec.body["continue_final_message"]) == "true"
	if rec.isHistory && (r.Turns == 1 || isPrefilled || len(exchanges) == 0) {
		exchanges = wholeHistory(messages, isPrefilled)
	}
	kept := min(len(exchanges), r.Turns)
	for i, e := range exchanges[:kept] {
		t := r.turnOf(e, i == 0)
		t.output = cmp.Or(t.output, rec.output)
		turns = append(turns, t)
	}
	return turns, len(exchanges) - kept
}

// splitAtReplies drops the recorded replies, because the server's own will take their place.
func splitAtReplies(messages []message) (exchanges []exchange) {
	var pending []message
	asked := false
	for _, m := range messages {
		switch {
		case m.role != assistant:
			pending = append(pending, m)
			asked = asked || !m.isSystem()
		case asked:
			exchanges = append(exchanges, exchange{pending, m.replyTokens()})
			pending = nil
			asked = false
		case len(exchanges) == 0 && !m.isPlaceholder:
			// A greeting answers nothing, so it is part of the first prompt.
			pending = append(pending, m)
		}
	}
	if asked {
		exchanges = append(exchanges, exchange{messages: pending})
	}
	return exchanges
}

// wholeHistory makes one exchange of all but the recorded answer, or none if nothing else is there.
func wholeHistory(messages []message, isPrefilled bool) []exchange {
	var whole exchange
	for len(messages) > 0 {
		last := messages[len(messages)-1]
		if last.role != assistant || isPrefilled && !last.isPlaceholder {
			break
		}
		whole.replyTokens += last.replyTokens()
		messages = messages[:len(messages)-1]
	}
	if len(messages) == 0 {
		return nil
	}
	whole.messages = messages
	return []exchange{whole}
}

func (r *reader) turnOf(e exchange, isFirst bool) turn {
	t := turn{guess: e.replyTokens}
	for i, m := range e.messages {
		text := m.flatText()
		t.output = cmp.Or(m.output, t.output)
		t.generated += m.generated
		t.textBytes += len(text)
		t.least += corpus.LeastTokens(stream.Message{Content: stream.Text{text}})
		t.bytes += bytesPerMessage + len(text)
		switch {
		case r.Flat:
			// The route joins messages and replies with nothing between them.
			if i > 0 || !isFirst {
				text = paragraphBreak + text
			}
			t.messages = append(t.messages, stream.Message{Role: user, Content: stream.Text{strings.Clone(text)}})
		case m.role == tool && !isFirst:
			t.results = append(t.results, stream.Text{strings.Clone(text)})
		default:
			r.keepSendableFields(&m)
			sent := m.forChat()
			t.bytes += max(len(sent.JSON)-len(text), 0)
			t.messages = append(t.messages, sent)
		}
	}
	return t
}
