// Package server finds out, before any load, what a server is and how it counts
// tokens. Each probe asks for one token and starts with text that no other
// request has.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/sched"
	"loadgen/pkg/stream"
)

// A Server is what one server said of itself.
type Server struct {
	URL   string `json:"url"`
	Model string `json:"model"`
	// ContextLimit is 0 if it is not known.
	ContextLimit int    `json:"context_limit,omitempty"`
	Software     string `json:"software,omitempty"`
	Version      string `json:"version,omitempty"`
	// TimeScale is set only by the simulator: how much faster than life it runs.
	TimeScale float64 `json:"time_scale,omitempty"`

	listed bool // it gave a model list
}

// A Prober asks one of a target's servers.
type Prober struct {
	Target   *scenario.Target
	Endpoint scenario.Endpoint
	Web      *Client
	Stream   *stream.Client
	Console  *console.Console
}

const (
	askTimeout   = 10 * time.Second
	replyTimeout = 3 * time.Minute
	retryEvery   = 250 * time.Millisecond
)

// A notReadyError is a failure that a server which is starting would give.
type notReadyError struct{ error }

// Ready waits, for up to the target's Wait, until the server has answered a
// request, and returns what it is.
func (p Prober) Ready(ctx context.Context) (Server, error) {
	// A few tries even without waiting, so that a server that fails now and then can be measured.
	const tries = 3
	began, told := time.Now(), time.Time{}
	for try := 1; ; try++ {
		server, err := p.Describe(ctx)
		reachable := err == nil
		if reachable {
			err = p.firstReply(ctx, server.Model, max(p.Target.Wait-time.Since(began), replyTimeout))
		}
		if err == nil && !server.listed {
			server, err = p.Describe(ctx) // it may have become ready in between
		}
		_, notReady := errors.AsType[notReadyError](err)
		switch waiting := time.Since(began) < p.Target.Wait; {
		case ctx.Err() != nil:
			return server, context.Cause(ctx)
		case !notReady:
			return server, err
		case !waiting && p.Target.Wait > 0:
			return server, fmt.Errorf("%w\nit was not ready after %v; see its log, or raise --wait", err, p.Target.Wait)
		case !waiting && (!reachable || try >= tries):
			return server, fmt.Errorf("%w\ncheck --url, or add --wait 10m if the server is still starting", err)
		case waiting && time.Since(told) > 30*time.Second:
			told = time.Now()
			p.Console.Printf("waiting for %s: %v", p.Endpoint, err)
		}
		sched.Sleep(ctx, retryEvery)
	}
}

// firstReply says what it is waiting for if that takes long, as a cold server's first request can.
func (p Prober) firstReply(ctx context.Context, model string, limit time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer time.AfterFunc(askTimeout, func() { p.Console.Printf("waiting for %s to answer a one-token request", p.Endpoint) }).Stop()
	_, err := p.generate(limited, model, uniqueText())
	if err != nil && limited.Err() != nil {
		return fmt.Errorf("%s did not answer a one-token request within %v; see its log, or raise --wait", p.Endpoint, limit.Round(time.Second))
	}
	return err
}

// Describe reads the model list. It sends nothing that the server would generate for.
func (p Prober) Describe(ctx context.Context) (Server, error) {
	s := Server{URL: p.Endpoint.String(), Model: p.Target.Model, ContextLimit: p.Target.ContextLimit}
	reply, err := p.Web.Get(ctx, askTimeout, p.Endpoint.Models())
	if err != nil {
		return s, p.unreachable(err)
	}
	models := gjson.Get(reply.Body, "data").Array()
	if starting := reply.Status >= http.StatusBadGateway || reply.Status == http.StatusTooManyRequests; starting && s.Model == "" {
		return s, notReadyError{fmt.Errorf("%s is not ready: %s", p.Endpoint, reply.Summary)}
	}
	if s.listed = reply.OK() && len(models) > 0; !s.listed {
		// Only the generation route may be there, and it will say what is wrong.
		s.Model = cmp.Or(s.Model, unnamedModel)
		return s, nil
	}
	model, err := p.choose(models)
	if err != nil {
		return s, err
	}
	s.Model, s.Software = cmp.Or(s.Model, model.Get("id").Str), p.text(model.Get("owned_by"))
	for _, path := range []string{"max_model_len", "meta.n_ctx", "context_length"} {
		s.ContextLimit = cmp.Or(s.ContextLimit, max(int(model.Get(path).Int()), 0))
	}
	if s.Software == Simulator {
		s.TimeScale = cmp.Or(model.Get("time_scale").Num, 1)
	}
	if reply, err := p.Web.Get(ctx, time.Second, p.Endpoint.At("/version")); err == nil && reply.OK() {
		s.Version = p.text(gjson.Get(reply.Body, "version"))
	}
	return s, nil
}

// Simulator is the owner that the built-in simulator gives its model.
const Simulator = "loadgen-sim"

// unnamedModel is sent when neither the user nor the server names one.
const unnamedModel = "default"

func (p Prober) text(value gjson.Result) string {
	return safe.Clip(p.Console.Secrets.Hide(value.Str), 100)
}

// choose refuses a name that is not listed, because some servers would answer
// anyway, with another model.
func (p Prober) choose(models []gjson.Result) (gjson.Result, error) {
	var names []string
	for _, model := range models {
		id := model.Get("id").Str
		known := []string{id, strings.TrimSuffix(id, ":latest")}
		for _, alias := range model.Get("aliases").Array() {
			known = append(known, alias.Str)
		}
		if p.Target.Model == "" && len(models) == 1 || p.Target.Model != "" && slices.Contains(known, p.Target.Model) {
			return model, nil
		}
		names = append(names, id)
	}
	list := safe.Line(safe.Clip(p.Console.Secrets.Hide(strings.Join(names, ", ")), 600))
	if p.Target.Model == "" {
		return gjson.Result{}, exit.Errorf(exit.BadInput, "%s has %d models; pick one with --model: %s", p.Endpoint, len(names), list)
	}
	return gjson.Result{}, exit.Errorf(exit.BadInput, "--model: %s has no model %q; it lists %s", p.Endpoint, p.Target.Model, list)
}

func (p Prober) unreachable(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("cannot trust %s: %w; name its authority with --ca-cert, or use --insecure", p.Endpoint, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s does not speak TLS; write http:// in --url", p.Endpoint)
	}
	return notReadyError{fmt.Errorf("cannot reach %s: %w", p.Endpoint, err)}
}
