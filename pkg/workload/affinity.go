package workload

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"sync"

	"loadgen/internal/support/corpus"
	"loadgen/pkg/stream"
)

// Affinity tells a router which requests belong together. The zero Affinity tells it nothing.
//
// All steps of a job have one id, which no other job of any level has. Each stream of a [Task] has
// its own. A step with a [Step.SessionKey] has the id that follows from that key instead.
type Affinity struct {
	// Header is the name under which the id is sent.
	Header string
	// Echo is for a router that hands out the values itself. A job's first step then
	// has no such header, and each later one has the latest that a response had.
	Echo bool
}

// setHeader leaves the request's earlier Header as it is, since other requests may share it.
func setHeader(req *stream.Request, name, value string) {
	header := make(http.Header, len(req.Header)+1)
	maps.Copy(header, req.Header)
	header.Set(name, value)
	req.Header = header
}

// A labeller applies an Affinity to the requests of one level.
type labeller struct {
	Affinity
	// nonce keeps the level's ids apart from those of all other levels, shards and runs.
	nonce string
	// echoes holds, by key, the router's value for each conversation that goes on.
	echoes sync.Map
}

func newLabeller(a Affinity) *labeller { return &labeller{Affinity: a, nonce: rand.Text()} }

// of returns the Affinity of a task's class, or else that of the level.
func (l *labeller) of(t *task) Affinity {
	if class := t.origin().class; class != nil {
		return class.Affinity
	}
	return l.Affinity
}

// keyOf is equal for the requests that belong together.
func (l *labeller) keyOf(t *task) string {
	if t.step.SessionKey != "" && !l.of(t).Echo {
		return t.step.SessionKey
	}
	return fmt.Sprint(l.nonce, t.warmup, t.index, t.stream)
}

// label adds the header to the request of a task's present step.
func (l *labeller) label(req *stream.Request, t *task) {
	switch a := l.of(t); {
	case a.Header == "":
	case a.Echo:
		req.KeepHeader = a.Header
		if value, found := l.echoes.Load(l.keyOf(t)); found {
			setHeader(req, a.Header, fmt.Sprint(value))
		}
	default:
		setHeader(req, a.Header, corpus.SessionID(l.keyOf(t)))
	}
}

// remember keeps what the task's next step has to echo.
func (l *labeller) remember(t *task, result *stream.Result) {
	switch a := l.of(t); {
	case !a.Echo:
	case !t.step.More:
		l.echoes.Delete(l.keyOf(t))
	case result.KeptHeader != "":
		l.echoes.Store(l.keyOf(t), result.KeptHeader)
	}
}
