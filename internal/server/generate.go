package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A form is all of a probe but its text.
type form struct {
	// settings is a copy, so that other settings can be tried.
	settings scenario.Target
	model    string
	output   int
}

// formFor returns the form that the settings ask for, with the shortest reply that the server is known to give.
func (p *prober) formFor(d description) form {
	return form{settings: *p.settings, model: d.Model, output: max(d.LeastOutput, 1)}
}

func (f form) withOutput(tokens int) form {
	f.output = tokens
	return f
}

func (p *prober) send(ctx context.Context, f form, text string) stream.Result {
	req := Manner(&f.settings, f.model).Script(workload.Step{}, UserTurn(text, f.output))("").Request
	req.ID = "probe-" + randomName()
	giveOwnSession(&req, &f.settings)
	if f.settings.Route == p.settings.Route {
		return p.stream.Send(ctx, req)
	}
	options := p.options
	options.URL = p.endpoint.Route(f.settings.Route)
	options.Header, _ = headerOf(&f.settings) // the same variables have been read before
	client, err := stream.NewClient(options)
	if err != nil {
		return stream.Result{Status: stream.ClientError, Error: err.Error()}
	}
	defer func() { _ = client.Close() }()
	return client.Send(ctx, req)
}

func randomName() string { return strings.ToLower(rand.Text()[:12]) }

// promptTokens returns the length that a ready server reports for a prompt, or 0 if it does not say.
func (p *prober) promptTokens(ctx context.Context, model, text string) (int, error) {
	d := p.found
	d.Model = model
	result := p.send(ctx, p.formFor(d), text)
	if !isAccepted(result) {
		return 0, p.explain(d, result)
	}
	return corrected(result.Usage, d.CacheCounts).PromptTokens, nil
}

// isAccepted allows an empty reply, since the few tokens that a probe asks for need not be text.
func isAccepted(r stream.Result) bool { return r.Status == stream.OK || r.Status == stream.Empty }

// isFirmRefusal reports whether the same request would surely fail again.
func isFirmRefusal(r stream.Result) bool { return r.HTTPStatus/100 == 4 && !isBesideThePoint(r) }

// statusOverloaded is Anthropic's, and means what 429 does.
const statusOverloaded = 529

// isBesideThePoint reports whether a failure says nothing about what was in the request.
func isBesideThePoint(r stream.Result) bool {
	switch r.HTTPStatus {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusGatewayTimeout, statusOverloaded:
		return true
	}
	switch r.Status {
	case stream.ConnectError, stream.Timeout, stream.Cancelled, stream.ClientError:
		return true
	default:
		return false
	}
}

// isUnavailable reports whether a server, or the gateway in front of it, says that it is not up.
func isUnavailable(r stream.Result) bool {
	return r.HTTPStatus == http.StatusBadGateway || r.HTTPStatus == http.StatusServiceUnavailable
}

func (p *prober) failure(r stream.Result) error {
	words := safe.Line(safe.Clip(p.console.Secrets.Hide(r.Error), 500))
	return fmt.Errorf("a short request to %s failed (%s): %s", p.endpoint, r.Status, words)
}

// explain returns the error for a probe whose failure no other setting is known to mend.
func (p *prober) explain(d description, r stream.Result) error {
	err := p.failure(r)
	if d.isUnlisted {
		err = fmt.Errorf("%w\n%s", err, p.noSuchModel(d))
	}
	routeRemedy := ""
	if remedy := p.settings.Route.Remedy; remedy != nil {
		routeRemedy = remedy(r.Error)
	}
	switch code := r.HTTPStatus; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%w\nput the right key in %s, or use --api-key-env or --header-env",
			err, p.settings.KeyVariable())
	case wantsOtherProtocol(code):
		return fmt.Errorf("%w\n%s", err, http2Remedy)
	case code == http.StatusUnsupportedMediaType:
		return fmt.Errorf("%w\nit takes no JSON, so it may be a gRPC port; %s", err, http2Remedy)
	case code/100 == 3:
		return fmt.Errorf("%w\nredirects are not followed; put the final address in --url", err)
	case code == 0 || isBesideThePoint(r) || isUnavailable(r):
		return notReadyError{err}
	case d.isUnlisted:
		return exit.With(exit.BadInput, err)
	case code >= http.StatusInternalServerError:
		return notReadyError{err}
	case routeRemedy != "":
		return exit.Errorf(exit.BadInput, "%w\n%s", err, routeRemedy)
	case d.Model == unnamedModel && p.settings.Model == "" && len(d.list) > 0:
		return fmt.Errorf("%w\npick a model with --model: %s", err, p.showNames(d.list))
	case d.Model == unnamedModel && p.settings.Model == "":
		return fmt.Errorf("%w\nthe server lists no model; name one with --model, and check --url", err)
	case code == http.StatusOK:
		return notReadyError{err}
	case len(d.list) > 0:
		return fmt.Errorf("%w\ncheck --url, --api and --model; the server lists %s", err, p.showNames(d.list))
	}
	return fmt.Errorf("%w\ncheck --url, --api and --model", err)
}

func (p *prober) noSuchModel(d description) string {
	return fmt.Sprintf("--model: %s has no model %q; it lists %s", p.endpoint, d.Model, p.showNames(d.list))
}
