package scenario

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/textfile"
	"loadgen/internal/support/units"
)

// KeyVariable returns the name of the variable that holds the API key.
func (t *Target) KeyVariable() string { return cmp.Or(t.APIKeyEnv, "OPENAI_API_KEY") }

// Header returns the headers for the target's server, with secrets from the
// environment filled in.
func (t *Target) Header() (http.Header, error) {
	header := http.Header{}
	fromEnv := func(flag, name, prefix, variable string) error {
		value := strings.TrimSpace(os.Getenv(variable))
		if value == "" || !httpguts.ValidHeaderFieldValue(value) {
			return exit.Errorf(exit.BadInput, "%s: the variable %s is unset, empty or has a line break; export it first", flag, variable)
		}
		header.Set(name, prefix+value)
		return nil
	}
	hasPassword := slices.ContainsFunc(t.URLs, func(e Endpoint) bool { return e.base.User != nil })
	if t.APIKeyEnv != "" || (os.Getenv(t.KeyVariable()) != "" && !hasPassword) {
		if err := fromEnv("--api-key-env", "Authorization", "Bearer ", t.KeyVariable()); err != nil {
			return nil, err
		}
	}
	for name, value := range t.Headers {
		header.Set(name, value)
	}
	for name, variable := range t.HeaderEnv {
		if err := fromEnv("--header-env", name, "", variable); err != nil {
			return nil, err
		}
	}
	return header, nil
}

// TLS returns how to check the target's certificate.
func (t *Target) TLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: t.Insecure} //nolint:gosec // asked for by name
	if t.CACert == "" {
		return config, nil
	}
	pem, err := textfile.Read(t.CACert, maxFileBytes)
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "--ca-cert: %w", err)
	}
	if config.RootCAs, err = x509.SystemCertPool(); err != nil {
		config.RootCAs = x509.NewCertPool()
	}
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, exit.Errorf(exit.BadInput, "--ca-cert: %s holds no PEM certificate", t.CACert)
	}
	return config, nil
}

// CollectSecrets adds every secret that the scenario holds or names.
func (s *Scenario) CollectSecrets(secrets *safe.Secrets) {
	add := func(value string) {
		secrets.Add(strings.TrimSpace(value))
		// A server may echo a token without its "Bearer", or one cookie of several.
		// Short words stay, or they would be blanked wherever they occur.
		words := strings.Fields(value)
		for i, word := range words {
			if len(word) > longestPlain || i > 0 && authScheme.MatchString(words[i-1]) {
				secrets.Add(word)
			}
		}
	}
	for _, t := range s.Targets {
		add(os.Getenv(t.KeyVariable()))
		for _, variable := range t.HeaderEnv {
			add(os.Getenv(variable))
		}
		for name, v := range t.values {
			for _, text := range v.texts {
				conceal(name, text, add)
			}
		}
	}
}

var (
	authScheme = regexp.MustCompile(`(?i)^(bearer|basic|token|api-?key)$`)
	userInfo   = regexp.MustCompile(`^(\s*(?:\w+://)?)([^/]*)@`)
	queryParam = regexp.MustCompile(`([?&])([^=&]+)=([^&]+)`)
	// inCommand matches a key typed into a hook: HF_TOKEN=…, --api-key …, X-Api-Key: …,
	// Bearer …, Basic … or curl's -u user:….
	inCommand = regexp.MustCompile(`(?i)(?:--[\w-]*(?:key|token|secret|password) +|(?:key|token|secret|password)(?:=|"?: *)|(?:bearer|: *basic) +|(?:-u|--user) +['"]?[\w.@-]+:)['"]?(\w[\w.+/=-]{7,})`)
)

// longestPlain is the longest value that is taken to be no key when its name
// does not tell.
const longestPlain = 11

// plainHeaders are saved whatever their length.
var plainHeaders = []string{"Accept", "Content-Type", "Host", "User-Agent"}

// conceal returns a key's value without its secrets, and passes each to found.
func conceal(name, text string, found func(string)) string {
	k, _ := keyNamed(name)
	if k.arg == "CMD" {
		return concealInCommand(text, found)
	}
	if !k.is(secret) {
		return text
	}
	hide := func(value string) string {
		if decoded, err := url.PathUnescape(value); err == nil {
			found(decoded)
		}
		found(value)
		return safe.Hidden
	}
	switch name {
	case "header":
		// A header with an innocent name may still hold a key, so length decides too.
		header, value, err := parseHeader(text)
		if err == nil && (safe.SecretName(header) || len(value) > longestPlain && !slices.Contains(plainHeaders, header)) {
			return header + ": " + hide(value)
		}
		return text
	case "label":
		if label, value, err := parseLabel(text); err == nil && safe.SecretName(label) {
			return label + "=" + hide(value)
		}
		return text
	case "var":
		variable, value, _ := strings.Cut(text, "=")
		if safe.SecretName(strings.TrimSpace(variable)) && value != "" {
			return variable + "=" + hide(value)
		}
		return concealInCommand(text, found)
	case "extra_body":
		return mapStrings(text, false, func(value string, isSecret bool) string {
			if isSecret && value != "" {
				return hide(value)
			}
			return value
		})
	case "reset":
		for _, item := range units.SplitList(text) {
			_, address, _ := strings.Cut(item, "=")
			text = strings.Replace(text, "="+address, "="+concealURL(address, hide), 1)
		}
		return text
	}
	for _, address := range splitURLs(text) {
		text = strings.Replace(text, address, concealURL(address, hide), 1)
	}
	return text
}

func concealInCommand(text string, found func(string)) string {
	return replaceMatches(inCommand, text, func(m []string) string {
		found(m[1])
		return strings.TrimSuffix(m[0], m[1]) + safe.Hidden
	})
}

func concealURL(address string, hide func(string) string) string {
	address = replaceMatches(userInfo, address, func(m []string) string {
		user, password, _ := strings.Cut(m[2], ":")
		if pair, err := url.PathUnescape(user + ":" + password); err == nil {
			hide(base64.StdEncoding.EncodeToString([]byte(pair))) // as the server receives it
		}
		if password == "" {
			return m[1] + hide(user) + "@" // a token in the user's place
		}
		return m[1] + user + ":" + hide(password) + "@"
	})
	return replaceMatches(queryParam, address, func(m []string) string {
		if !safe.SecretName(m[2]) {
			return m[0]
		}
		return m[1] + m[2] + "=" + hide(m[3])
	})
}

// mapStrings replaces the string values of a JSON text and leaves the rest as
// typed. A value is secret if any member that holds it has a secret's name.
func mapStrings(raw string, isSecret bool, replace func(value string, isSecret bool) string) string {
	value := gjson.Parse(raw)
	if value.Type == gjson.String {
		if replaced := replace(value.Str, isSecret); replaced != value.Str {
			quoted, _ := json.Marshal(replaced) // a string always encodes
			return string(quoted)
		}
	}
	if value.Type != gjson.JSON {
		return raw
	}
	var done strings.Builder
	value.ForEach(func(name, member gjson.Result) bool {
		before, after, _ := strings.Cut(raw, name.Raw) // an array's items have no name
		between, rest, _ := strings.Cut(after, member.Raw)
		done.WriteString(before + name.Raw + between + mapStrings(member.Raw, isSecret || safe.SecretName(name.Str), replace))
		raw = rest
		return true
	})
	return done.String() + raw
}

func replaceMatches(pattern *regexp.Regexp, text string, replace func(groups []string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string { return replace(pattern.FindStringSubmatch(match)) })
}
