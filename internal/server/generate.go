package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// send asks for one token, and reports whether the server accepted the request.
func (p prober) send(ctx context.Context, prompts workload.Prompts, text string) (stream.Result, bool) {
	req := prompts.Script(workload.Step{}, UserTurn(text, 1))("").Request
	req.ID = "probe-" + strings.ToLower(rand.Text()[:12])
	result := p.stream.Send(ctx, req)
	return result, result.Status == stream.OK || result.Status == stream.Empty
}

// generate asks for one token and returns the prompt's length, or 0 if the
// server does not say.
func (p prober) generate(ctx context.Context, model, text string) (int, error) {
	result, ok := p.send(ctx, Manner(p.settings, model), text)
	if ok {
		return result.Usage.PromptTokens, nil
	}
	words := safe.Line(safe.Clip(p.console.Secrets.Hide(result.Error), 500))
	err := fmt.Errorf("a one-token request to %s failed (%s): %s", p.endpoint, result.Status, words)
	switch code := result.HTTPStatus; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return 0, fmt.Errorf("%w\nput the right key in %s, or use --api-key-env or --header-env",
			err, p.settings.KeyVariable())
	case code == 0 || code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return 0, notReadyError{err}
	case code/100 == 3:
		return 0, fmt.Errorf("%w\nredirects are not followed; put the final address in --url", err)
	}
	if remedy := p.refusedField(ctx, model, result.Error); remedy != "" {
		return 0, exit.Errorf(exit.BadInput, "%w\n%s", err, remedy)
	}
	switch {
	case model == unnamedModel && p.settings.Model == "":
		return 0, fmt.Errorf("%w\nthe server lists no model; name one with --model, and check --url", err)
	case result.HTTPStatus == http.StatusOK:
		return 0, notReadyError{err}
	}
	return 0, fmt.Errorf("%w\ncheck --url, --api and --model", err)
}

// optionalFields are what a strict server may refuse, and how to drop each.
var optionalFields = []struct{ name, remedy string }{
	{"ignore_eos", "add --ignore-eos=false (replies may then end early)"},
	{"continuous_usage_stats", "use --usage final"},
	{"stream_options", "add --usage off (token counts are then estimates)"},
	{"temperature", "leave out --temperature"},
}

// refusedField says how to drop the field that the server objects to: the one
// that it names, or else the one without which a request succeeds.
func (p prober) refusedField(ctx context.Context, model, refusal string) string {
	if remedy := p.namedField(refusal); remedy != "" {
		return remedy
	}
	prompts := Manner(p.settings, model)
	sent := p.sentFields()
	for _, field := range optionalFields {
		if sent[field.name] == nil {
			continue
		}
		delete(sent, field.name)
		prompts.Template.Extra, _ = json.Marshal(sent)
		if _, ok := p.send(ctx, prompts, uniqueText()); ok {
			return "the server refuses " + field.name + "; " + field.remedy
		}
	}
	return ""
}

func (p prober) sentFields() (fields map[string]json.RawMessage) {
	_ = json.Unmarshal(p.settings.Extra(nil), &fields) // it is an object
	return fields
}

// namedField says how to drop what the server's words name, or returns "".
func (p prober) namedField(refusal string) string {
	t := p.settings
	var remedies []string
	for _, field := range optionalFields {
		// A field may be nested inside another, so it is looked for in the text.
		if strings.Contains(refusal, field.name) && strings.Contains(string(t.Extra(nil)), `"`+field.name+`"`) {
			remedies = append(remedies, "the server refuses "+field.name+"; "+field.remedy)
		}
	}
	sent := p.sentFields()
	for name := range t.ExtraBody {
		if sent[name] != nil && strings.Contains(refusal, name) {
			remedies = append(remedies, "the server refuses "+name+"; take it out of --extra-body")
		}
	}
	switch {
	case len(remedies) > 0:
		return strings.Join(remedies, "\n")
	case strings.Contains(refusal, "max_completion_tokens") && t.MaxCompletionTokens:
		return "the server refuses max_completion_tokens; leave out --max-completion-tokens"
	case strings.Contains(refusal, "max_completion_tokens"):
		return "the server wants max_completion_tokens; add --max-completion-tokens"
	case t.Route.Remedy != nil:
		return t.Route.Remedy(refusal)
	}
	return ""
}
