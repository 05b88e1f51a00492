package stream

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// A Protocol is the form of a request's body and of its reply's events. It has to be
// the one that the Client's URL speaks.
//
// Callers see only chat's terms. Messages are converted as they are sent, and a
// [Result] has chat's finish reasons, counts and assistant's message. [Request.Extra]
// is not converted, and no protocol adds a header.
type Protocol int

// The protocols that a request can be sent in.
const (
	ChatProtocol      Protocol = iota // OpenAI's /chat/completions and /completions
	ResponsesProtocol                 // OpenAI's /responses
	MessagesProtocol                  // Anthropic's /messages
)

// A dialect is one of the protocols other than chat, all of whose events say their type.
type dialect struct {
	// limitField is the body's member for the output length.
	limitField string
	// addPrompt writes the members that hold the conversation, each after a comma.
	addPrompt func(m *message, turns []chatTurn) error
	// read turns an event of the given type into chat's terms.
	read func(t *typedStream, kind string, data gjson.Result) event
	// closingEvent is the type of the event without which a reply is not whole.
	closingEvent string
	// sealedField is the member of an assistant's message that holds reasoning which the server has sealed.
	sealedField string
}

var dialects = map[Protocol]*dialect{ResponsesProtocol: &responsesDialect, MessagesProtocol: &messagesDialect}

// dialect returns nil for chat.
func (p Protocol) dialect() (*dialect, error) {
	if p == ChatProtocol {
		return nil, nil
	}
	if d := dialects[p]; d != nil {
		return d, nil
	}
	return nil, fmt.Errorf("there is no protocol %d", p)
}
