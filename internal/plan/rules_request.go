package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"loadgen/internal/scenario"
)

// The rules here are about what a request carries, and how it travels.

// clientHeaders are written by the client for each request.
var clientHeaders = []string{"Content-Length", "Transfer-Encoding", "X-Request-Id"}

func isClientHeader(name string) string {
	return because(slices.Contains(clientHeaders, name), "loadgen sets that header itself for each request")
}

func eachHeader(s situation) (effects []scenario.Effect) {
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		why := cmp.Or(isClientHeader(name), because(s.HeaderEnv[name] != "", "--header-env replaces it"))
		effects = append(effects, scenario.Effect{Part: name, WhyNone: why})
	}
	return effects
}

func eachSecretHeader(s situation) (effects []scenario.Effect) {
	for _, name := range slices.Sorted(maps.Keys(s.HeaderEnv)) {
		effects = append(effects, scenario.Effect{Part: name, WhyNone: isClientHeader(name)})
	}
	return effects
}

func hasNothingToEcho(s situation) string {
	return because(s.EchoesSessionHeader() && s.Turns == 1 && s.Trace == "",
		"the router's token is echoed on a conversation's later turns, and there are none")
}

func keyIsReplaced(s situation) string {
	_, hasHeader := s.Headers["Authorization"]
	return because(hasHeader || s.HeaderEnv["Authorization"] != "",
		"the Authorization header that is given replaces it")
}

func hasNoTLS(s situation) string {
	addresses := append([]string{s.NodeExporter}, s.MetricsURLs...)
	for _, endpoint := range s.URLs {
		addresses = append(addresses, endpoint.At(""))
	}
	for _, reset := range s.Resets {
		addresses = append(addresses, reset.URL)
	}
	usesTLS := slices.ContainsFunc(addresses, func(address string) bool { return strings.HasPrefix(address, "https:") })
	return because(!usesTLS, "no address starts with https://")
}

func checksNoCertificate(s situation) string {
	return because(s.Insecure, "--insecure checks no certificate")
}

func timeoutComesFirst(s situation) string {
	return because(s.Timeout > 0 && s.IdleTimeout >= s.Timeout, "--timeout ends a request sooner")
}

func routeAlwaysCounts(s situation) string {
	return because(s.Usage != scenario.UsageFinal && s.Route.AskForUsage == nil,
		"the "+s.Route.Name+" route always reports usage, and only for a whole reply")
}

func routeNamesLength(s situation) string {
	return because(s.MaxCompletionTokens && s.Route.LengthField != "",
		"the "+s.Route.Name+" route has only "+s.Route.LengthField)
}

// bodyOf returns the optional fields that a target's requests carry.
func bodyOf(t *scenario.Target) (fields map[string]any) {
	_ = json.Unmarshal(t.Extra(nil), &fields) // Extra has just encoded it
	return fields
}

// flagsBody returns the optional fields that requests would carry without --extra-body.
func (s situation) flagsBody() map[string]any {
	plain := *s.Target
	plain.ExtraBody = nil
	return bodyOf(&plain)
}

// replacedInBody is for a key that decides a field of the body, which --extra-body can replace.
func replacedInBody(field string) func(s situation) string {
	return func(s situation) string {
		return because(!reflect.DeepEqual(bodyOf(s.Target)[field], s.flagsBody()[field]),
			"--extra-body replaces "+field)
	}
}

// eachExtraField is the rule of --extra-body, whose fields all act but a null that finds nothing to drop.
func eachExtraField(s situation) (effects []scenario.Effect) {
	sent := s.flagsBody()
	for _, name := range slices.Sorted(maps.Keys(s.ExtraBody)) {
		// Dropping a field that a flag has switched off is no surprise, and a dataset's entries can have any field.
		mayBeSent := sent[name] != nil || name == "ignore_eos" || name == "stream_options" || s.Dataset != ""
		why := because(string(s.ExtraBody[name]) == "null" && !mayBeSent,
			"null drops a field, and that one is not sent")
		effects = append(effects, scenario.Effect{Part: name, WhyNone: why})
	}
	return effects
}
