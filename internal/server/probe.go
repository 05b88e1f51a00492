package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/sched"
	"loadgen/pkg/stream"
)

// A prober asks one of a target's servers.
type prober struct {
	settings *scenario.Target
	endpoint scenario.Endpoint
	web      *Web
	stream   *stream.Client
	console  *console.Console
}

const (
	askTimeout   = 10 * time.Second
	replyTimeout = 3 * time.Minute
	retryEvery   = 250 * time.Millisecond
	// fewestTries holds even without --wait, so that a server that fails now and then can be measured.
	fewestTries = 3
)

// A notReadyError is a failure that a server which is starting would give.
type notReadyError struct{ error }

func isNotReady(err error) bool {
	_, notReady := errors.AsType[notReadyError](err)
	return notReady
}

func (p prober) ready(ctx context.Context) (rundir.Server, error) {
	wait := p.settings.Wait
	deadline := time.Now().Add(wait)
	var lastTold time.Time
	for try := 1; ; try++ {
		server, reachable, err := p.tryOnce(ctx, max(time.Until(deadline), replyTimeout))
		waiting := time.Now().Before(deadline)
		switch {
		case ctx.Err() != nil:
			return server, context.Cause(ctx)
		case !isNotReady(err):
			return server, err
		case !waiting && wait > 0:
			return server, fmt.Errorf("%w\nit was not ready after %v; see its log, or raise --wait", err, wait)
		case !waiting && (!reachable || try >= fewestTries):
			return server, fmt.Errorf("%w\ncheck --url, or add --wait 10m if the server is still starting", err)
		case waiting && time.Since(lastTold) > 30*time.Second:
			lastTold = time.Now()
			p.console.Printf("waiting for %s: %v", p.endpoint, err)
		}
		sched.Sleep(ctx, retryEvery)
	}
}

// tryOnce reads the model list, and then asks for one token within the limit.
func (p prober) tryOnce(ctx context.Context, limit time.Duration) (server rundir.Server, reachable bool, err error) {
	server, listed, err := p.describe(ctx)
	if err != nil {
		return server, false, err
	}
	if err := p.firstReply(ctx, server.Model, limit); err != nil {
		return server, true, err
	}
	if !listed {
		// It may have become ready in between.
		server, _, err = p.describe(ctx)
	}
	return server, true, err
}

// firstReply says what it is waiting for if that takes long, as a cold server's first request can.
func (p prober) firstReply(ctx context.Context, model string, limit time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	notice := time.AfterFunc(askTimeout, func() {
		p.console.Printf("waiting for %s to answer a one-token request", p.endpoint)
	})
	defer notice.Stop()
	_, err := p.generate(limited, model, uniqueText())
	if err != nil && limited.Err() != nil {
		return fmt.Errorf("%s did not answer a one-token request within %v; see its log, or raise --wait",
			p.endpoint, limit.Round(time.Second))
	}
	return err
}

func (p prober) unreachable(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("cannot trust %s: %w; name its authority with --ca-cert, or use --insecure",
			p.endpoint, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s does not speak TLS; write http:// in --url", p.endpoint)
	}
	return notReadyError{fmt.Errorf("cannot reach %s: %w", p.endpoint, err)}
}
