package server

import (
	"crypto/rand"
	"maps"
	"net/http"

	"github.com/sashabaranov/go-openai"

	"loadgen/internal/route"
	"loadgen/internal/scenario"
	"loadgen/internal/support/corpus"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// protocols has the routes that do not speak chat's. Package route cannot say so itself, since
// the readers of saved runs import it.
var protocols = map[*route.Route]stream.Protocol{
	route.Responses: stream.ResponsesProtocol,
	route.Messages:  stream.MessagesProtocol,
}

// Manner returns what all of a target's requests have in common: the model, the
// route's form of a prompt, and the optional fields.
func Manner(t *scenario.Target, model string) workload.Prompts {
	return workload.Prompts{
		Template:            stream.Request{Model: model, Protocol: protocols[t.Route], Extra: t.Extra(nil)},
		Completions:         !t.Route.TakesMessages,
		MaxCompletionTokens: t.MaxCompletionTokens,
	}
}

// Affinity returns how a target's requests tell a router which of them belong together.
func Affinity(t *scenario.Target) workload.Affinity {
	return workload.Affinity{Header: t.SessionHeader, Echo: t.EchoesSessionHeader()}
}

// giveOwnSession labels a request that is no part of a level with an id that no other has.
func giveOwnSession(req *stream.Request, t *scenario.Target) {
	if t.SessionHeader == "" || t.EchoesSessionHeader() {
		return
	}
	// Other requests may share the earlier header.
	header := http.Header{}
	maps.Copy(header, req.Header)
	header.Set(t.SessionHeader, corpus.SessionID(rand.Text()))
	req.Header = header
}

// UserTurn returns the turn that sends text as it is.
func UserTurn(text string, outputTokens int) workload.Turn {
	message := stream.Message{Role: openai.ChatMessageRoleUser, Content: stream.Text{text}}
	return workload.Turn{Messages: []stream.Message{message}, OutputTokens: outputTokens}
}
