package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
	"loadgen/internal/support/safe"
)

// A recordedRoute is the kind of route that a request was written for.
type recordedRoute int

const (
	// openAIRoute is chat or completions, or is not known.
	openAIRoute recordedRoute = iota
	// foreignRoute is Responses or Messages, whose own fields a chat route would refuse.
	foreignRoute
)

var (
	foreignPath = regexp.MustCompile(`/(responses|messages)/?$`)
	// noTextPath matches the routes that generate no text.
	noTextPath = regexp.MustCompile(`(^|/v\d+)/(embeddings|moderations|rerank|score|classify|pooling|tokenize|` +
		`images/\w+|audio/\w+|videos)/?$`)
)

// routeOf refuses a request that asks for no generated text, unless it has a prompt that can be sent all the same.
func (r *reader) routeOf(f fields) (recordedRoute, error) {
	var path string
	if url := f.find(isText, "url", "endpoint", "path"); url != nil {
		path = url.value.Str
	}
	request, wrapped := withBody(slices.Clone(f), openAIRoute)
	isEmbedder := func(model gjson.Result) bool { return strings.HasPrefix(model.Str, "text-embedding") }
	isEmbedding := request.has("input") &&
		(request.has("encodingformat", "dimensions") || request.find(isEmbedder, "model") != nil)
	switch hasPrompt := request.find(isPlainPrompt, plainKeys...) != nil; {
	case hasPrompt && wrapped && noTextPath.MatchString(path):
		r.LeftOut.add("the route " + noTextPath.FindString(path))
	case hasPrompt:
		// Beside a prompt, a URL only says where the text was found.
	case noTextPath.MatchString(path):
		return 0, fmt.Errorf("this is a request to %s, which streams no tokens; "+
			"only chat, completions and responses requests can be measured", safe.Clip(path, maxNameBytes))
	case isEmbedding:
		return 0, errors.New("this is a request for embeddings, which streams no tokens; " +
			"only chat, completions and responses requests can be measured")
	}
	if foreignPath.MatchString(path) || f.has("params") || !request.has("messages", "prompt") {
		return foreignRoute, nil
	}
	return openAIRoute, nil
}

// isPlainPrompt leaves out the object that the Responses route has under "text".
func isPlainPrompt(value gjson.Result) bool { return !value.IsObject() }

// withBody returns the fields of the request that an entry wraps, and then the entry's others.
func withBody(f fields, route recordedRoute) (all fields, wrapped bool) {
	holdsPrompt := func(value gjson.Result) bool { return fieldsOf(decoded(value)).has(promptKeys...) }
	body := f.find(holdsPrompt, bodyKeys...)
	if body == nil {
		return f, false
	}
	all = fieldsOf(decoded(body.value))
	for _, inner := range all {
		inner.inBody = route == openAIRoute
	}
	for _, outer := range f {
		if outer != body {
			all = append(all, outer)
		}
	}
	return all, true
}

// A valueKind is what a request's field must hold. A dataset's own column may have the same name.
type valueKind int

const (
	number valueKind = iota
	truth
	structure
	word
	anything
)

// requestFields are sent wherever in an entry they stand. Other fields are sent only from inside a body.
var requestFields = map[valueKind][]string{
	number: strings.Fields(`temperature top_p top_k min_p seed presence_penalty frequency_penalty repetition_penalty
		length_penalty min_tokens top_logprobs prompt_logprobs truncate_prompt_tokens`),
	truth: strings.Fields(`ignore_eos parallel_tool_calls skip_special_tokens continue_final_message
		add_generation_prompt include_stop_str_in_output echo`),
	structure: strings.Fields(`response_format logit_bias chat_template_kwargs structured_outputs guided_choice
		stop_token_ids bad_words prediction mm_processor_kwargs`),
	word: strings.Fields(`reasoning_effort verbosity service_tier prompt_cache_key cache_salt guided_regex
		guided_grammar`),
	anything: strings.Fields("stop logprobs guided_json"),
}

// chatOnlyFields mean nothing to a route that takes one text.
var chatOnlyFields = strings.Fields(`tools tool_choice parallel_tool_calls reasoning_effort chat_template_kwargs
	top_logprobs continue_final_message add_generation_prompt`)

type requestField struct {
	name string
	kind valueKind
}

var requestFieldsByKey = func() map[string]requestField {
	byKey := map[string]requestField{"stopsequences": {"stop", structure}}
	for kind, names := range requestFields {
		for _, name := range names {
			byKey[traffic.Normalize(name)] = requestField{name, kind}
		}
	}
	return byKey
}()

// readRequest reads the model, and the fields that are sent beside the messages.
func (r *reader) readRequest(rec *recording, f fields) {
	r.readTools(rec, f)
	for _, each := range f.rest() {
		if slices.Contains(extraKeys, each.key) && isObject(each.value) {
			each.taken = true
			r.readExtra(rec, fieldsOf(decoded(each.value)))
		} else {
			r.readRequestField(rec, each)
		}
	}
}

// readExtra reads an object of fields that were all meant for the server.
func (r *reader) readExtra(rec *recording, extra fields) {
	// A length that cannot be read stays among the rest, and is named.
	_ = r.readOutputLength(rec, extra)
	for _, each := range extra.rest() {
		each.inBody = true
		r.readRequestField(rec, each)
		if !each.taken {
			r.LeftOut.add(each.name)
		}
	}
}

func (r *reader) readRequestField(rec *recording, f *field) {
	known, isKnown := requestFieldsByKey[f.key]
	switch {
	case f.key == "model" && isText(f.value):
		f.taken = true
		if rec.model == "" {
			rec.model = strings.Clone(f.value.Str)
			r.Models.add(rec.model)
		}
	case f.key == "n" || f.key == "bestof":
		// Several replies to one request would be counted as one stream.
		f.taken = f.value.Int() == 1
	case f.inBody && !isOwnKey(f.key), r.isRoutesOwn(f):
		r.send(rec, f, f.name, raw(f.value))
	case isKnown:
		if value := valueAs(known.kind, f.value); value != nil {
			r.send(rec, f, known.name, value)
		}
	case f.key == "reasoning" && f.value.Get("effort").Exists():
		r.send(rec, f, "reasoning_effort", raw(f.value.Get("effort")))
	case f.key == "text" && f.value.Get("format").IsObject():
		r.send(rec, f, "response_format", responseFormat(f.value.Get("format")))
	}
}

// isOwnKey reports whether a field is one that loadgen sets, so that an entry's may not be passed on.
func isOwnKey(key string) bool {
	return slices.Contains([]string{"model", "messages", "prompt", "stream", "streamoptions"}, key) ||
		slices.Contains(outputLengthKeys, key)
}

// send adds a field to the request, unless the route cannot take it.
func (r *reader) send(rec *recording, f *field, name string, value json.RawMessage) {
	f.taken = true
	// On the chat route logprobs is true or false, and on the other it is a count.
	isCount := gjson.ParseBytes(value).Type == gjson.Number
	name, value = r.forRoute(name, value)
	switch {
	case r.Flat && (slices.Contains(chatOnlyFields, name) || name == "logprobs" && !isCount):
		r.LeftOut.add(f.name + needsChat)
	case !r.Flat && (name == "suffix" || name == "logprobs" && isCount):
		r.LeftOut.add(f.name + " (needs --api completions)")
	case value == nil && r.converts():
		r.LeftOut.add(f.name + " (not on --api " + r.Route.Name + ")")
	case rec.body[name] != nil && r.converts() && joined(rec.body[name], value) != nil:
		r.use(f)
		rec.body[name] = joined(rec.body[name], value)
	case rec.body[name] != nil && !bytes.Equal(rec.body[name], value):
		r.LeftOut.add("a second " + f.name)
	default:
		r.use(f)
		rec.set(name, value)
	}
}

// valueAs returns a value as JSON of the given kind, or nil. A table has every value as text.
func valueAs(kind valueKind, value gjson.Result) json.RawMessage {
	if kind != word {
		value = decoded(value)
	}
	if isText(value) && (kind == number || kind == truth) {
		text := strings.ToLower(strings.Replace(value.Str, ",", ".", 1))
		if gjson.Valid(text) {
			value = gjson.Parse(text)
		}
	}
	fits := kind == anything ||
		kind == number && value.Type == gjson.Number ||
		kind == truth && value.IsBool() ||
		kind == structure && value.Type == gjson.JSON ||
		kind == word && isText(value)
	if !fits {
		return nil
	}
	return raw(value)
}

// responseFormat nests the flat format of the Responses route as the chat route wants it.
func responseFormat(flat gjson.Result) json.RawMessage {
	if flat.Get("type").Str != "json_schema" {
		return raw(flat)
	}
	return encode(object{"type": "json_schema", "json_schema": raw(flat.Get("{name,description,schema,strict}"))})
}
