// Package server talks to a target's servers. It connects to them, finds out
// before any load what they are and how they count tokens, and resets their
// caches. Each probe asks for as few tokens as the server allows, and starts with
// text that no other request has.
package server

import (
	"context"
	"net/http"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/exit"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// Servers are the instances of one target. A method's index is that of a URL.
type Servers struct {
	// Web makes the requests that are not load.
	Web *Web

	settings *scenario.Target
	probers  []*prober
}

// New reads the target's keys and certificates. It does not connect.
func New(t *scenario.Target, con *console.Console) (*Servers, error) {
	header, err := headerOf(t)
	if err != nil {
		return nil, err
	}
	config, err := tlsOf(t)
	if err != nil {
		return nil, err
	}
	s := &Servers{Web: newWeb(t.URLs, header, config, &con.Secrets), settings: t}
	for _, endpoint := range t.URLs {
		options := stream.Options{
			URL:         endpoint.Route(t.Route),
			Header:      header,
			TLS:         config,
			Timeout:     t.Timeout,
			IdleTimeout: t.IdleTimeout,
		}
		client, err := stream.NewClient(options)
		if err != nil {
			s.Close()
			return nil, exit.With(exit.BadInput, err)
		}
		p := &prober{settings: t, endpoint: endpoint, web: s.Web, stream: client, console: con, options: options}
		s.probers = append(s.probers, p)
	}
	return s, nil
}

// Prefer names the models that all requests will ask for. Without --model,
// a server that lists them is probed for the first.
func (s *Servers) Prefer(models []string) {
	for _, p := range s.probers {
		p.preferred = models
	}
}

// Senders returns what sends load to each server.
func (s *Servers) Senders() (senders []workload.Sender) {
	for _, p := range s.probers {
		senders = append(senders, p.stream)
	}
	return senders
}

// Connect leaves exactly so many idle connections open to a server.
func (s *Servers) Connect(ctx context.Context, index, connections int) error {
	return s.probers[index].stream.Connect(ctx, connections)
}

// Answers reports whether some server answers at a URL. A gateway that says it
// has no server behind it does not count.
func (s *Servers) Answers(ctx context.Context, index int) bool {
	reply, err := s.Web.Get(ctx, 3*time.Second, s.settings.URLs[index].Models())
	return err == nil && reply.Status < http.StatusBadGateway
}

// Describe reads a server's model list. It sends nothing that the server would generate for.
func (s *Servers) Describe(ctx context.Context, index int) (rundir.Server, error) {
	p := s.probers[index]
	d, err := p.describe(ctx)
	if d.isUnlisted {
		p.console.Printf("%s does not list the model %q, so a run would first test that it serves it; it lists %s",
			p.endpoint, d.Model, p.showNames(d.list))
	}
	return d.Server, err
}

// Ready waits, for up to the target's Wait, until a server has answered a
// request, and returns what it is.
func (s *Servers) Ready(ctx context.Context, index int) (rundir.Server, error) {
	return s.probers[index].ready(ctx)
}

// LearnVocabulary finds pieces of text that cost the first server one token
// each, and the tokens that it adds to a prompt.
func (s *Servers) LearnVocabulary(ctx context.Context, model string) (rundir.Vocabulary, rundir.Calibration, error) {
	return s.probers[0].learnVocabulary(ctx, model)
}

// CountTokens returns a text's length by the first server's /tokenize, or false if it has none.
func (s *Servers) CountTokens(ctx context.Context, model, text string) (int, bool) {
	p := s.probers[0]
	if p.tokenizeForm == nil {
		p.tokenizeForm = p.findTokenizeForm(ctx, model)
	}
	if p.tokenizeForm == nil {
		return 0, false
	}
	tokens, err := p.tokenize(ctx, p.tokenizeForm(text))
	return tokens, err == nil
}

// Close closes the idle connections for good.
func (s *Servers) Close() {
	for _, p := range s.probers {
		_ = p.stream.Close()
	}
}
