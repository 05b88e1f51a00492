package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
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
	// options are those of stream.
	options stream.Options

	// preferred holds the models that requests name themselves.
	preferred []string
	// tokenizeForm makes a request that the server's /tokenize is known to take, or is nil.
	tokenizeForm func(text string) tokenizeRequest

	// found is set once the server is ready.
	found description
	// failures counts the first probes that have failed.
	failures int
	// lastInquiry is when an inquiry last found nothing that the server accepts.
	lastInquiry time.Time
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

func (p *prober) ready(ctx context.Context) (rundir.Server, error) {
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
			p.console.Printf("%s", p.waitingLine(err, lastTold.IsZero()))
			lastTold = time.Now()
		}
		sched.Sleep(ctx, retryEvery)
	}
}

// waitingLine says why the wait goes on. A closed port is what every start begins with, so at first it is
// not shown as an error. If it stays closed, the server may be listening on another.
func (p *prober) waitingLine(err error, isFirst bool) string {
	notReady, _ := errors.AsType[notReadyError](err)
	switch {
	case !errors.Is(notReady.error, syscall.ECONNREFUSED):
		return fmt.Sprintf("waiting for %s: %v", p.endpoint, err)
	case isFirst:
		return fmt.Sprintf("waiting for %s to start", p.endpoint)
	}
	return fmt.Sprintf("still waiting for %s, where nothing listens yet; if the server uses another port, "+
		"give that in --url", p.endpoint)
}

// tryOnce reads the model list, and then asks for a reply within the limit.
func (p *prober) tryOnce(ctx context.Context, limit time.Duration) (server rundir.Server, reachable bool, err error) {
	d, err := p.describe(ctx)
	if err != nil {
		return d.Server, false, err
	}
	if err := p.firstReply(ctx, &d, limit); err != nil {
		return d.Server, true, err
	}
	if len(d.list) == 0 {
		// It may have become ready in between.
		later, err := p.describe(ctx)
		if err == nil && len(later.list) > 0 {
			err = p.firstReply(ctx, &later, limit)
			d = later
		}
		if err != nil {
			return d.Server, true, err
		}
	}
	p.found = d
	return d.Server, true, nil
}

func (p *prober) unreachable(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("cannot trust %s: %w; name its authority with --ca-cert, or use --insecure",
			p.endpoint, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s does not speak TLS; write http:// in --url", p.endpoint)
	}
	netErr, isNetErr := errors.AsType[*net.OpError](err)
	hasConnected := !isNetErr || netErr.Op != "dial"
	if hasConnected && p.speaksOnlyHTTP2(ctx) {
		return fmt.Errorf("%s speaks only HTTP/2, as a gRPC port does\n%s", p.endpoint, http2Remedy)
	}
	return notReadyError{fmt.Errorf("cannot reach %s: %w", p.endpoint, err)}
}
