package scenario

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"loadgen/internal/route"
	"loadgen/internal/support/units"
)

// An Endpoint is one server's address.
type Endpoint struct {
	// base ends before the generation route: usually in /v1.
	base url.URL
	// route is the one that the URL named, or nil.
	route *route.Route
}

var versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*(/openai)?$`)

// errNotAnAddress does not quote the text, because that may hold a password.
var errNotAnAddress = errors.New(
	"this is not an HTTP address; write one like localhost:8000 or https://host/v1, and percent-encode any password")

func parseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errNotAnAddress
	}
	if u.Port() != "" || strings.HasSuffix(u.Host, ":") {
		if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil {
			return nil, errNotAnAddress
		}
	}
	// A password with a bare / or # in it ends up here.
	if strings.Contains(u.Path+u.Fragment, "@") {
		return nil, errNotAnAddress
	}
	u.Path = strings.TrimRight(u.Path, "/")
	u.RawPath = ""
	u.Fragment = ""
	return u, nil
}

func parseEndpoint(text string) (Endpoint, error) {
	u, err := parseURL(text)
	if err != nil {
		return Endpoint{}, err
	}
	e := Endpoint{base: *u, route: route.AtEndOf(u.Path)}
	withoutModels := strings.TrimSuffix(u.Path, "/models")
	switch {
	case e.route != nil:
		e.base.Path = strings.TrimSuffix(u.Path, e.route.Path)
	case versionSegment.MatchString(withoutModels):
		e.base.Path = withoutModels
	default:
		e.base.Path += "/v1"
	}
	return e, nil
}

// Route returns the URL that generation requests go to.
func (e Endpoint) Route(r *route.Route) string { return e.with(e.base.Path + r.Path) }

// HasUser reports whether the address carries a user or a password.
func (e Endpoint) HasUser() bool { return e.base.User != nil }

// LocalPort returns the port of a loopback address that names one, or false.
func (e Endpoint) LocalPort() (port int, isLocal bool) {
	host := e.base.Hostname()
	ip := net.ParseIP(host)
	port, err := strconv.Atoi(e.base.Port())
	return port, err == nil && (host == "localhost" || ip.IsLoopback() || ip.IsUnspecified())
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
	e.base.User = nil
	e.base.RawQuery = ""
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
