package scenario

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"loadgen/internal/exit"
	"loadgen/internal/safe"
	"loadgen/internal/textfile"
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
	// A server may echo a token without its "Bearer".
	add := func(value string) { secrets.Add(append(strings.Fields(value), value)...) }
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
	userInfo   = regexp.MustCompile(`(^|://|=)([^/:@=]*)(?::([^/]*))?@`)
	queryParam = regexp.MustCompile(`([?&])([^=&]+)=([^&,]+)`)
	jsonMember = regexp.MustCompile(`("([^"\\]*)"\s*:\s*")((?:[^"\\]|\\.)*)"`)
)

// plainHeaders are saved whatever their length.
var plainHeaders = []string{"Accept", "Content-Type", "Host", "User-Agent"}

// conceal returns a key's value without its secrets, and passes each to found.
func conceal(name, text string, found func(string)) string {
	if k, _ := keyNamed(name); !k.is(secret) {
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
		const longestPlain = 11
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
	case "extra_body":
		return replaceMatches(jsonMember, text, func(m []string) string {
			if !safe.SecretName(m[2]) {
				return m[0]
			}
			return m[1] + hide(m[3]) + `"`
		})
	}
	text = replaceMatches(userInfo, text, func(m []string) string {
		password, _ := url.PathUnescape(m[3])
		found(base64.StdEncoding.EncodeToString([]byte(m[2] + ":" + password)))
		if m[3] == "" {
			return m[1] + hide(m[2]) + "@" // a token in the user's place
		}
		return fmt.Sprintf("%s%s:%s@", m[1], m[2], hide(m[3]))
	})
	return replaceMatches(queryParam, text, func(m []string) string {
		if !safe.SecretName(m[2]) {
			return m[0]
		}
		return m[1] + m[2] + "=" + hide(m[3])
	})
}

func replaceMatches(pattern *regexp.Regexp, text string, replace func(groups []string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string { return replace(pattern.FindStringSubmatch(match)) })
}
