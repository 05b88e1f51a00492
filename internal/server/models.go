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

// modelsPrefix starts the names in Gemini's list. Requests leave it out.
const modelsPrefix = "models/"

// contextFields are where vLLM, llama.cpp and others give a model's context.
var contextFields = []string{"max_model_len", "meta.n_ctx", "context_length"}

// A description is what a server says of itself.
type description struct {
	rundir.Server
	// list is empty if the server has none that can be read.
	list modelList
	// isUnlisted is set if the server has a list, and --model is not in it.
	isUnlisted bool
	// parent is the model that an adapter is built on, or "".
	parent string
}

// describe reads the model list and the version. It sends nothing that generates.
func (p *prober) describe(ctx context.Context) (description, error) {
	wanted := p.settings.Model
	d := description{Server: rundir.Server{
		URL:          p.endpoint.String(),
		Model:        cmp.Or(wanted, unnamedModel),
		ContextLimit: p.settings.ContextLimit,
	}}
	reply, err := p.web.Get(ctx, askTimeout, p.endpoint.Models())
	isStarting := reply.Status >= http.StatusBadGateway || reply.Status == http.StatusTooManyRequests
	switch {
	case err != nil:
		return d, p.unreachable(ctx, err)
	case wantsOtherProtocol(reply.Status):
		return d, fmt.Errorf("%s refuses HTTP/1.1 (%s)\n%s", p.endpoint, reply.Summary, http2Remedy)
	case isStarting && wanted == "":
		return d, notReadyError{fmt.Errorf("%s is not ready: %s", p.endpoint, reply.Summary)}
	}
	list, isStandard := parseModels(reply.Body)
	if !reply.OK() || len(list) == 0 {
		// Only the generation route may be there, and it will say what is wrong.
		return d, nil
	}
	d.list = list
	d.Models = p.savedNames(list)
	model, found := list.choose(wanted)
	if named := list.allOf(p.preferred); wanted == "" && named != nil {
		model = named[0]
		found = true
	}
	switch {
	case found:
		parent := list.parentOf(model)
		d.Model = cmp.Or(wanted, model.name)
		d.ContextLimit = cmp.Or(d.ContextLimit, model.contextLimit(), parent.contextLimit())
		d.parent = parent.name
	case !isStandard:
		// A list in another shape may mean something else, so nothing is refused on its word.
		return d, nil
	case wanted == "":
		return d, exit.Errorf(exit.BadInput,
			"%s has %d models; pick one with --model: %s", p.endpoint, len(list), p.showNames(list))
	default:
		d.isUnlisted = true
		model = list[0]
	}
	d.Software = p.shortText(model.Get("owned_by"))
	if d.Software == rundir.Simulator {
		d.TimeScale = cmp.Or(model.Get("time_scale").Num, 1)
	}
	if reply, err := p.web.Get(ctx, time.Second, p.endpoint.At("/version")); err == nil && reply.OK() {
		d.Version = p.shortText(gjson.Get(reply.Body, "version"))
	}
	return d, nil
}

func (p *prober) shortText(value gjson.Result) string {
	return safe.Clip(p.console.Secrets.Hide(value.Str), 100)
}

// savedNames returns the listed names that are fit to save, or nil if only one is listed.
func (p *prober) savedNames(list modelList) (names []string) {
	const longestName = 256
	if len(list) < 2 {
		return nil
	}
	for _, model := range list {
		isFit := len(model.name) <= longestName && p.console.Secrets.Hide(model.name) == model.name
		if isFit && len(names) < rundir.MaxModels {
			names = append(names, model.name)
		}
	}
	return names
}

// showNames returns the listed names for a message.
func (p *prober) showNames(list modelList) string {
	names := make([]string, len(list))
	for i, model := range list {
		names[i] = model.name
	}
	return safe.Line(safe.Clip(p.console.Secrets.Hide(strings.Join(names, ", ")), 600))
}

// A listedModel is one entry of a model list. The zero value stands for none.
type listedModel struct {
	gjson.Result
	name string
}

type modelList []listedModel

// parseModels reads OpenAI's model list, which is the standard, or a bare array of models or names.
func parseModels(body string) (list modelList, isStandard bool) {
	entries := gjson.Parse(body)
	isStandard = entries.IsObject()
	if isStandard {
		entries = entries.Get("data")
	}
	if !entries.IsArray() {
		return nil, false
	}
	for _, entry := range entries.Array() {
		if name := cmp.Or(entry.Str, entry.Get("id").Str); name != "" {
			list = append(list, listedModel{entry, name})
		}
	}
	return list, isStandard
}

// choose returns the entry for a name. For "" it returns the only model, if there is one.
func (list modelList) choose(wanted string) (listedModel, bool) {
	if wanted == "" {
		return list.onlyBase()
	}
	for _, fits := range []func(listedModel, string) bool{listedModel.isNamed, listedModel.standsFor} {
		for _, model := range list {
			if fits(model, wanted) {
				return model, true
			}
		}
	}
	return listedModel{}, false
}

// allOf returns the entries with the given names, or nil if one is missing.
func (list modelList) allOf(names []string) (found modelList) {
	for _, name := range names {
		i := slices.IndexFunc(list, func(m listedModel) bool { return m.name == name })
		if i < 0 {
			return nil
		}
		found = append(found, list[i])
	}
	return found
}

// onlyBase returns the first model if all others are adapters, or further names for the same weights.
func (list modelList) onlyBase() (listedModel, bool) {
	if len(list) == 1 {
		return list[0], true
	}
	bases := slices.DeleteFunc(slices.Clone(list), listedModel.isAdapter)
	if len(bases) == 0 {
		return listedModel{}, false
	}
	for _, other := range bases[1:] {
		if other.weights() != bases[0].weights() {
			return listedModel{}, false
		}
	}
	return bases[0], true
}

// parentOf returns the model that an adapter is built on. vLLM may give the
// parent a name that it does not list.
func (list modelList) parentOf(model listedModel) listedModel {
	if !model.isAdapter() {
		return listedModel{}
	}
	parent, found := list.choose(model.Get("parent").Str)
	if !found {
		parent, _ = list.onlyBase()
	}
	return parent
}

func (m listedModel) isAdapter() bool {
	parent := m.Get("parent").Str
	return parent != "" && parent != m.name
}

// weights names what the model was loaded from.
func (m listedModel) weights() string { return cmp.Or(m.Get("root").Str, m.name) }

func (m listedModel) contextLimit() (tokens int) {
	for _, field := range contextFields {
		tokens = cmp.Or(tokens, max(int(m.Get(field).Int()), 0))
	}
	return tokens
}

func (m listedModel) isNamed(name string) bool {
	isAlias := func(alias gjson.Result) bool { return alias.Str == name }
	return m.name == name || slices.ContainsFunc(m.Get("aliases").Array(), isAlias)
}

// standsFor reports whether the entry is another spelling of a name, or a gateway's wildcard that covers it.
func (m listedModel) standsFor(name string) bool {
	if prefix, isWildcard := strings.CutSuffix(m.name, "*"); isWildcard {
		return strings.HasPrefix(name, prefix)
	}
	return bareName(m.name) == bareName(name)
}

func bareName(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(name, modelsPrefix), ":latest")
}
