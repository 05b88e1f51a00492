package scenario

import (
	"cmp"
	"slices"
	"strconv"

	"loadgen/internal/route"
)

// DefaultOutputTokens is asked for when nothing else gives an output length.
const DefaultOutputTokens = 128

// imply returns the defaults that depend on other settings. They are not saved
// with a run, so a released one can never change.
func (t *Target) imply() layer {
	implied := layer{}
	unlessGiven := func(name Key, text string) {
		if !t.Given(name) && !t.hasRivalOf(name) {
			implied[name] = value{texts: []string{text}, origin: name.Flag()}
		}
	}
	unlessGiven("api", t.routeInURLs().Name)
	unlessGiven("text", Words)
	unlessGiven("input_tokens", "1k")
	if !slices.ContainsFunc(allKeys, func(k key) bool { return k.is(givesLengths) && t.Given(k.name) }) {
		unlessGiven("output_tokens", strconv.Itoa(DefaultOutputTokens))
	}
	switch {
	case t.Given("trace") && t.Search != "concurrency":
	case t.Search == "":
		unlessGiven("concurrency", "1-8")
	case t.Search == SessionsKey:
		unlessGiven("concurrency", "1")
		unlessGiven(SessionsKey, "1")
	default:
		unlessGiven(t.Search, "1")
	}
	if t.StartsServer() {
		unlessGiven("wait", "15m")
	}
	return implied
}

func (t *Target) hasRivalOf(name Key) bool {
	return slices.ContainsFunc(rivals, func(set []Key) bool {
		return slices.Contains(set, name) && slices.ContainsFunc(set, t.Given)
	})
}

// routeInURLs returns the first route that a URL names, or else the default one.
func (t *Target) routeInURLs() *route.Route {
	var named *route.Route
	for _, e := range t.URLs {
		named = cmp.Or(named, e.route)
	}
	return cmp.Or(named, route.All[0])
}
