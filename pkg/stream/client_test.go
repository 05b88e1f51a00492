package stream

import (
	"strings"
	"testing"
	"time"
)

// A spyTurnstile notes each admission on its way to the real turnstile.
type spyTurnstile struct {
	turnstile
	server *server
	seen   []admission
}

type admission struct {
	cost     time.Duration
	received int32 // requests that the server had received by then
}

func (s *spyTurnstile) Admit(cost time.Duration) {
	s.seen = append(s.seen, admission{cost, s.server.requests.Load()})
	s.turnstile.Admit(cost)
}

func TestSendPassesATurnstileAtEachEnd(t *testing.T) {
	const manyTokens = 1000
	s := newServer(t, func(c call) {
		if c.number == 1 {
			c.send(twoTokens)
		} else {
			c.send(streamOf(strings.Repeat(token("a"), manyTokens), done))
		}
	})
	client := newTestClient(t, Options{URL: s.url})
	beginning := &spyTurnstile{turnstile: client.beginning, server: s}
	ending := &spyTurnstile{turnstile: client.ending, server: s}
	client.beginning = beginning
	client.ending = ending

	client.Send(t.Context(), Request{Prompt: Text{"short"}})
	client.Send(t.Context(), Request{Prompt: Text{strings.Repeat("long", 1000)}})

	for _, tt := range []struct {
		name     string
		seen     []admission
		received int32 // at the first admission
	}{
		{"beginning", beginning.seen, 0},
		{"ending", ending.seen, 1},
	} {
		if len(tt.seen) != 2 {
			t.Errorf("%s: got %d admissions for 2 requests", tt.name, len(tt.seen))
			continue
		}
		small, large := tt.seen[0], tt.seen[1]
		if small.received != tt.received || large.received != tt.received+1 {
			t.Errorf("%s: got %+v, want them after %d and %d requests", tt.name, tt.seen, tt.received, tt.received+1)
		}
		if small.cost <= 0 || large.cost <= small.cost {
			t.Errorf("%s: got %+v, want positive costs that grow with the request", tt.name, tt.seen)
		}
	}
}
