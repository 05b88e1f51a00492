package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// Prompts returns the manner in which a target's requests are sent.
func Prompts(t *scenario.Target, model string) workload.Prompts {
	return workload.Prompts{
		Template:    stream.Request{Model: model, Extra: t.Extra(nil)},
		Completions: t.API == scenario.Completions, MaxCompletionTokens: t.MaxCompletionTokens,
	}
}

// Literal returns the turn that sends text as it is.
func Literal(text string, outputTokens int) workload.Turn {
	return workload.Turn{Messages: []stream.Message{{Role: "user", Content: stream.Text{text}}}, OutputTokens: outputTokens}
}

func (p Prober) send(ctx context.Context, prompts workload.Prompts, text string) (stream.Result, bool) {
	req := prompts.Script(workload.Step{}, Literal(text, 1))("").Request
	req.ID = "probe-" + strings.ToLower(rand.Text()[:12])
	result := p.Stream.Send(ctx, req)
	return result, result.Status == stream.OK || result.Status == stream.Empty
}

// generate asks for one token and returns the prompt's length, or 0 if the
// server does not say.
func (p Prober) generate(ctx context.Context, model, text string) (int, error) {
	result, ok := p.send(ctx, Prompts(p.Target, model), text)
	if ok {
		return result.Usage.PromptTokens, nil
	}
	words := safe.Line(safe.Clip(p.Console.Secrets.Hide(result.Error), 500))
	err := fmt.Errorf("a one-token request to %s failed (%s): %s", p.Endpoint, result.Status, words)
	switch code := result.HTTPStatus; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return 0, fmt.Errorf("%w\nput the right key in %s, or use --api-key-env or --header-env", err, p.Target.KeyVariable())
	case code == 0 || code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return 0, notReadyError{err}
	case code/100 == 3:
		return 0, fmt.Errorf("%w\nredirects are not followed; put the final address in --url", err)
	}
	if remedy := p.refusedField(ctx, model, result.Error); remedy != "" {
		return 0, exit.Errorf(exit.BadInput, "%w\n%s", err, remedy)
	}
	switch {
	case model == unnamedModel && p.Target.Model == "":
		return 0, fmt.Errorf("%w\nthe server lists no model; name one with --model, and check --url", err)
	case result.HTTPStatus == http.StatusOK:
		return 0, notReadyError{err}
	}
	return 0, fmt.Errorf("%w\ncheck --url, --api and --model", err)
}

// optionalFields are what a strict server may refuse, and the flag that drops each.
var optionalFields = []struct{ name, flag string }{
	{"ignore_eos", "add --ignore-eos=false (replies may then end early)"},
	{"continuous_usage_stats", "use --usage final"},
	{"stream_options", "add --usage off (token counts are then estimates)"},
	{"temperature", "leave out --temperature"},
}

// refusedField says how to drop the field that the server objects to: the one
// that it names, or else the one without which a request succeeds.
func (p Prober) refusedField(ctx context.Context, model, message string) string {
	prompts := Prompts(p.Target, model)
	var sent map[string]json.RawMessage
	_ = json.Unmarshal(prompts.Template.Extra, &sent) // it is an object
	var remedies []string
	for _, field := range optionalFields {
		if strings.Contains(message, field.name) && strings.Contains(string(prompts.Template.Extra), `"`+field.name+`"`) {
			remedies = append(remedies, "the server refuses "+field.name+"; "+field.flag)
		}
	}
	for name := range p.Target.ExtraBody {
		if sent[name] != nil && strings.Contains(message, name) {
			remedies = append(remedies, "the server refuses "+name+"; take it out of --extra-body")
		}
	}
	switch {
	case len(remedies) > 0:
		return strings.Join(remedies, "\n")
	case strings.Contains(message, "max_completion_tokens") && p.Target.MaxCompletionTokens:
		return "the server refuses max_completion_tokens; leave out --max-completion-tokens"
	case strings.Contains(message, "max_completion_tokens"):
		return "the server wants max_completion_tokens; add --max-completion-tokens"
	case strings.Contains(message, "chat template") && p.Target.API == scenario.Chat:
		return "the model has no chat template; add --api completions"
	}
	for _, field := range optionalFields {
		if sent[field.name] == nil {
			continue
		}
		delete(sent, field.name)
		prompts.Template.Extra, _ = json.Marshal(sent)
		if _, ok := p.send(ctx, prompts, uniqueText()); ok {
			return "the server refuses " + field.name + "; " + field.flag
		}
	}
	return ""
}
