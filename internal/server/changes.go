package server

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadgen/internal/route"
	"loadgen/internal/scenario"
)

// A change is one thing that the user could do about a refused request.
type change struct {
	apply func(f *form)
	// remedy tells the user to. It is "" if loadgen may make the change itself.
	remedy string
}

func (f form) with(changes []change) form {
	for _, c := range changes {
		c.apply(&f)
	}
	return f
}

// changeSets returns what is worth trying on a refused form, the least drastic
// first. A server may object to several things at once, so each set changes all
// that it can, and what was not needed is put back later.
func changeSets(f form) (sets [][]change) {
	plain := withoutOptions(&f.settings)
	if len(plain) > 0 {
		sets = append(sets, plain)
	}
	// The user's own fields go second, since the server may insist on them.
	if extra := withoutExtraBody(&f.settings); len(extra) > 0 {
		plain = slices.Concat(plain, extra)
		sets = append(sets, plain)
	}
	for _, swap := range swaps(f) {
		sets = append(sets, slices.Concat(plain, []change{swap}))
	}
	return sets
}

// withoutOptions drops the fields that loadgen's own flags add.
func withoutOptions(t *scenario.Target) (changes []change) {
	add := func(isSent bool, remedy string, apply func(*form)) {
		if isSent {
			changes = append(changes, change{apply, "the server refuses " + remedy})
		}
	}
	add(t.IgnoreEOS, "ignore_eos; add --ignore-eos=false (replies may then end early)",
		func(f *form) { f.settings.IgnoreEOS = false })
	add(t.Usage == scenario.UsageContinuous, "continuous_usage_stats; use --usage final",
		func(f *form) { f.settings.Usage = scenario.UsageFinal })
	add(t.Usage != scenario.UsageOff, "stream_options; add --usage off (token counts are then estimates)",
		func(f *form) { f.settings.Usage = scenario.UsageOff })
	add(t.SendsPriority(), "this priority; "+PriorityRemedy+", or leave it out",
		func(f *form) { f.settings.Priority = 0 })
	add(t.Temperature != nil, "this temperature; leave out --temperature",
		func(f *form) { f.settings.Temperature = nil })
	for _, name := range slices.Sorted(maps.Keys(t.Route.Fields)) {
		_, isUsers := t.ExtraBody[name]
		add(!isUsers, fmt.Sprintf(`%s; add --extra-body '{%[1]q: null}'`, name), func(f *form) {
			fields := map[string]json.RawMessage{name: []byte("null")}
			maps.Copy(fields, f.settings.ExtraBody)
			f.settings.ExtraBody = fields
		})
	}
	return changes
}

func withoutExtraBody(t *scenario.Target) (changes []change) {
	for _, name := range slices.Sorted(maps.Keys(t.ExtraBody)) {
		if string(t.ExtraBody[name]) == "null" {
			continue // it is not sent
		}
		drop := func(f *form) {
			f.settings.ExtraBody = maps.Clone(f.settings.ExtraBody)
			delete(f.settings.ExtraBody, name)
		}
		changes = append(changes, change{drop, "the server refuses " + name + "; take it out of --extra-body"})
	}
	return changes
}

// swaps returns the changes that put one thing for another. Any of them could
// itself be refused, so they are tried one at a time.
func swaps(f form) (changes []change) {
	if bare, isPrefixed := strings.CutPrefix(f.model, modelsPrefix); isPrefixed {
		rename := change{apply: func(f *form) { f.model = bare }}
		if f.settings.Model != "" {
			rename.remedy = "the server wants the name without " + modelsPrefix + "; use --model " + bare
		}
		changes = append(changes, rename)
	}
	otherLimit := func(f *form) { f.settings.MaxCompletionTokens = !f.settings.MaxCompletionTokens }
	switch {
	case f.settings.Route.LengthField != "":
	case f.settings.MaxCompletionTokens:
		changes = append(changes,
			change{otherLimit, "the server refuses max_completion_tokens; leave out --max-completion-tokens"})
	default:
		changes = append(changes,
			change{otherLimit, "the server wants max_completion_tokens; add --max-completion-tokens"})
	}
	for _, other := range route.All {
		if other != f.settings.Route {
			remedy := "the model answers at " + other.Path + " instead; use --api " + other.Name
			changes = append(changes, change{func(f *form) { f.settings.Route = other }, remedy})
		}
	}
	return changes
}
