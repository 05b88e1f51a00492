package scenario

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"loadgen/internal/support/units"
)

// An Endpoint is one server's address.
type Endpoint struct {
	// base ends before the generation route: usually in /v1.
	base url.URL
	// api is the route that the URL named, if it did.
	api API
}

var versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*(/openai)?$`)

func parseURL(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err == nil && (u.Port() != "" || strings.HasSuffix(u.Host, ":")) {
		_, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	// The text is not quoted, because it may hold a password.
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") || strings.Contains(u.Path+u.Fragment, "@") {
		return nil, errors.New("this is not an HTTP address; write one like localhost:8000 or https://host/v1, and percent-encode any password")
	}
	u.Path, u.RawPath, u.Fragment = strings.TrimRight(u.Path, "/"), "", ""
	return u, nil
}

func parseEndpoint(text string) (Endpoint, error) {
	u, err := parseURL(text)
	if err != nil {
		return Endpoint{}, err
	}
	e := Endpoint{base: *u}
	if base, ok := strings.CutSuffix(u.Path, "/chat/completions"); ok {
		e.base.Path, e.api = base, Chat
	} else if base, ok := strings.CutSuffix(u.Path, "/completions"); ok {
		e.base.Path, e.api = base, Completions
	} else if base := strings.TrimSuffix(u.Path, "/models"); versionSegment.MatchString(base) {
		e.base.Path = base
	} else {
		e.base.Path += "/v1"
	}
	return e, nil
}

// Route returns the URL that generation requests go to.
func (e Endpoint) Route(api API) string {
	if api == Completions {
		return e.with(e.base.Path + "/completions")
	}
	return e.with(e.base.Path + "/chat/completions")
}

// Models returns the URL of the model list.
func (e Endpoint) Models() string { return e.with(e.base.Path + "/models") }

// At returns the URL of a path beside the API, such as "/metrics".
func (e Endpoint) At(path string) string {
	return e.with(versionSegment.ReplaceAllString(e.base.Path, "") + path)
}

func (e Endpoint) with(path string) string {
	e.base.Path = path
	return e.base.String()
}

// String names the server without any secret.
func (e Endpoint) String() string {
	e.base.User, e.base.RawQuery = nil, ""
	return e.At("")
}

// MetricsOff is the metrics URL that turns sampling off.
const MetricsOff = "off"

func parseMetricsURL(text string) (string, error) {
	if strings.TrimSpace(text) == MetricsOff {
		return MetricsOff, nil
	}
	u, err := parseURL(text)
	if err != nil {
		return "", err
	}
	u.Path = cmp.Or(u.Path, "/metrics")
	return u.String(), nil
}

// splitURLs splits at commas, unless one could be part of a password or a query.
func splitURLs(text string) []string {
	if !strings.ContainsAny(text, "@?") {
		return units.SplitList(text)
	}
	return strings.Split(nextURL.ReplaceAllString(text, "\n$1"), "\n")
}

var nextURL = regexp.MustCompile(`,\s*(https?://)`)
