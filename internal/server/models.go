package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
)

// unnamedModel is sent when neither the user nor the server names one.
const unnamedModel = "default"

// contextFields are where vLLM, llama.cpp and others give a model's context.
var contextFields = []string{"max_model_len", "meta.n_ctx", "context_length"}

// describe returns what the server says of itself, and whether it has a model list.
func (p prober) describe(ctx context.Context) (s rundir.Server, listed bool, err error) {
	s = rundir.Server{URL: p.endpoint.String(), Model: p.settings.Model, ContextLimit: p.settings.ContextLimit}
	reply, err := p.web.Get(ctx, askTimeout, p.endpoint.Models())
	if err != nil {
		return s, false, p.unreachable(err)
	}
	starting := reply.Status >= http.StatusBadGateway || reply.Status == http.StatusTooManyRequests
	if starting && s.Model == "" {
		return s, false, notReadyError{fmt.Errorf("%s is not ready: %s", p.endpoint, reply.Summary)}
	}
	models := gjson.Get(reply.Body, "data").Array()
	if !reply.OK() || len(models) == 0 {
		// Only the generation route may be there, and it will say what is wrong.
		s.Model = cmp.Or(s.Model, unnamedModel)
		return s, false, nil
	}
	model, err := p.chooseModel(models)
	if err != nil {
		return s, true, err
	}
	s.Model = cmp.Or(s.Model, model.Get("id").Str)
	s.Models = p.savedNames(models)
	s.Software = p.shortText(model.Get("owned_by"))
	for _, field := range contextFields {
		s.ContextLimit = cmp.Or(s.ContextLimit, max(int(model.Get(field).Int()), 0))
	}
	if s.Software == rundir.Simulator {
		s.TimeScale = cmp.Or(model.Get("time_scale").Num, 1)
	}
	if reply, err := p.web.Get(ctx, time.Second, p.endpoint.At("/version")); err == nil && reply.OK() {
		s.Version = p.shortText(gjson.Get(reply.Body, "version"))
	}
	return s, true, nil
}

func (p prober) shortText(value gjson.Result) string {
	return safe.Clip(p.console.Secrets.Hide(value.Str), 100)
}

// savedNames returns the listed names that are fit to save, or nil if only one is listed.
func (p prober) savedNames(models []gjson.Result) (names []string) {
	const longestName = 256
	if len(models) < 2 {
		return nil
	}
	for _, model := range models {
		name := model.Get("id").Str
		isFit := name != "" && len(name) <= longestName && p.console.Secrets.Hide(name) == name
		if isFit && len(names) < rundir.MaxModels {
			names = append(names, name)
		}
	}
	return names
}

// chooseModel refuses a name that is not listed, because some servers would
// answer anyway, with another model.
func (p prober) chooseModel(models []gjson.Result) (gjson.Result, error) {
	wanted := p.settings.Model
	if wanted == "" && len(models) == 1 {
		return models[0], nil
	}
	var ids []string
	for _, model := range models {
		if wanted != "" && slices.Contains(namesOf(model), wanted) {
			return model, nil
		}
		ids = append(ids, model.Get("id").Str)
	}
	list := safe.Line(safe.Clip(p.console.Secrets.Hide(strings.Join(ids, ", ")), 600))
	if wanted == "" {
		return gjson.Result{}, exit.Errorf(exit.BadInput,
			"%s has %d models; pick one with --model: %s", p.endpoint, len(ids), list)
	}
	return gjson.Result{}, exit.Errorf(exit.BadInput,
		"--model: %s has no model %q; it lists %s", p.endpoint, wanted, list)
}

// namesOf returns every name by which a listed model can be asked for.
func namesOf(model gjson.Result) []string {
	id := model.Get("id").Str
	names := []string{id, strings.TrimSuffix(id, ":latest")}
	for _, alias := range model.Get("aliases").Array() {
		names = append(names, alias.Str)
	}
	return names
}
