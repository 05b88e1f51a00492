package scenario

import (
	"errors"
	"fmt"
	"net/textproto"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// noSessionHeader switches the header off, so that a matrix can measure with it and without.
const noSessionHeader = "off"

// echoedHeader is llm-d's. The router chooses its value, which names a worker.
const echoedHeader = "X-Session-Token"

// reservedHeaders have a meaning to HTTP, or are sent by loadgen for some route.
var reservedHeaders = strings.Fields(`Accept Accept-Encoding Anthropic-Version Authorization Connection
	Content-Encoding Content-Length Content-Type Cookie Expect Host Keep-Alive Proxy-Authorization
	Proxy-Connection Te Trailer Transfer-Encoding Upgrade User-Agent X-Api-Key X-Request-Id`)

func parseSessionHeader(text string) (string, error) {
	name := textproto.CanonicalMIMEHeaderKey(strings.TrimSpace(text))
	switch {
	case strings.EqualFold(name, noSessionHeader):
		return "", nil
	case !httpguts.ValidHeaderFieldName(name):
		// What was typed is not quoted, because it may be a whole header with a secret.
		return "", errors.New("give only the header's name, like X-Session-ID; loadgen makes the values")
	case slices.Contains(reservedHeaders, name):
		return "", fmt.Errorf("HTTP or loadgen has another use for %s; name the header that the router reads, "+
			"like X-Session-ID", name)
	}
	return name, nil
}

// EchoesSessionHeader reports whether the session header's values are the router's, and not loadgen's.
func (s *Server) EchoesSessionHeader() bool { return s.SessionHeader == echoedHeader }

func (r Rules) checkSessionHeader() {
	name := r.SessionHeader
	_, isFixed := r.Headers[name]
	r.Require(!isFixed, "--session-header and --header both set "+name+"; drop one")
	r.Require(r.HeaderEnv[name] == "", "--session-header and --header-env both set "+name+"; drop one")
	r.Require(!r.EchoesSessionHeader() || !r.UsesSessions(),
		"--session-header "+echoedHeader+" echoes the router's token within a conversation, and cannot be "+
			"combined with stored sessions; have the router read an id from another header, like X-Session-ID")
}
