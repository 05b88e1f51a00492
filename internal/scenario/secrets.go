package scenario

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// KeyVariable returns the name of the variable that holds the API key.
func (t *Target) KeyVariable() string { return cmp.Or(t.APIKeyEnv, "OPENAI_API_KEY") }

// HasCredentials reports whether the target has an API key, or a user in a URL.
func (t *Target) HasCredentials() bool {
	return os.Getenv(t.KeyVariable()) != "" || slices.ContainsFunc(t.URLs, Endpoint.HasUser)
}

// SendsKeyHeader reports whether an API key also goes in the route's own header.
// It does not if the user's Authorization header replaces the key.
func (t *Target) SendsKeyHeader() bool {
	_, isReplaced := t.Headers["Authorization"]
	return t.Route.KeyHeader != "" && !isReplaced && t.HeaderEnv["Authorization"] == ""
}

// ExtraWithoutSecrets returns the optional fields of a request's body, for people.
func (t *Target) ExtraWithoutSecrets() string {
	return mustLookUp("extra_body").concealed(string(t.Extra(nil)))
}

// CollectSecrets adds every secret that the scenario holds or names.
func (s *Scenario) CollectSecrets(secrets *safe.Secrets) {
	found := map[string]bool{}
	collect := func(k key, texts []string) {
		if k.conceal == nil {
			return
		}
		for _, text := range texts {
			k.conceal(text, func(secret string) string {
				found[secret] = true
				return safe.Hidden
			})
		}
	}
	for _, t := range s.WithClasses() {
		found[os.Getenv(t.KeyVariable())] = true
		for _, variable := range t.HeaderEnv {
			found[os.Getenv(variable)] = true
		}
	}
	for _, t := range s.written {
		for _, k := range allKeys {
			collect(k, t.values[k.name].texts)
			for _, class := range t.classes {
				collect(k, class.own[k.name].texts)
			}
		}
	}
	for _, a := range s.matrix {
		for _, text := range a.texts {
			collect(a.key, a.items(text))
		}
	}
	var all []string
	for secret := range found {
		all = append(all, spellingsOf(secret)...)
		if decoded, err := url.PathUnescape(secret); err == nil {
			all = append(all, spellingsOf(decoded)...)
		}
	}
	secrets.Add(all...)
}

// spellingsOf returns a secret and its parts, since a server may echo a token
// without its "Bearer", or one cookie of several. Short words are left out, or
// they would be blanked wherever they occur.
func spellingsOf(secret string) []string {
	spellings := []string{strings.TrimSpace(secret)}
	words := strings.Fields(secret)
	for i, word := range words {
		if len(word) > longestPlain || i > 0 && authScheme.MatchString(words[i-1]) {
			spellings = append(spellings, word)
		}
	}
	return spellings
}

// A concealer returns a key's value with each secret replaced by what hide returns for it.
type concealer func(text string, hide func(secret string) string) string

// concealed returns one of the key's values without its secrets.
func (k key) concealed(text string) string {
	if k.conceal == nil {
		return text
	}
	return k.conceal(text, func(string) string { return safe.Hidden })
}

var (
	authScheme = regexp.MustCompile(`(?i)^(bearer|basic|token|api-?key)$`)
	userInfo   = regexp.MustCompile(`^(\s*(?:\w+://)?)([^/]*)@`)
	queryParam = regexp.MustCompile(`([?&])([^=&]+)=([^&]+)`)
	// inCommand matches a key that is typed into a command.
	inCommand = regexp.MustCompile(`(?i)(?:` +
		`--[\w-]*(?:key|token|secret|password) +|` + // --api-key …
		`(?:key|token|secret|password)(?:=|"?: *)|` + // HF_TOKEN=… or X-Api-Key: …
		`(?:bearer|: *basic) +|` + // Authorization: Bearer …
		`(?:-u|--user) +['"]?[\w.@-]+:` + // curl -u user:…
		`)['"]?(\w[\w.+/=-]{7,})`)
)

// longestPlain is the longest value that is taken to be no key when its name
// does not tell.
const longestPlain = 11

// plainHeaders are saved whatever their length.
var plainHeaders = []string{"Accept", "Content-Type", "Host", "User-Agent"}

func concealHeader(text string, hide func(string) string) string {
	name, value, err := parseHeader(text)
	// A header with an innocent name may still hold a key, so length decides too.
	long := len(value) > longestPlain && !slices.Contains(plainHeaders, name)
	if err == nil && (safe.SecretName(name) || long) {
		return name + ": " + hide(value)
	}
	return text
}

func concealLabel(text string, hide func(string) string) string {
	name, value, err := parseLabel(text)
	if err == nil && safe.SecretName(name) {
		return name + "=" + hide(value)
	}
	return text
}

func concealVar(text string, hide func(string) string) string {
	name, value, _ := strings.Cut(text, "=")
	if safe.SecretName(strings.TrimSpace(name)) && value != "" {
		return name + "=" + hide(value)
	}
	return concealInCommand(text, hide)
}

func concealJSON(text string, hide func(string) string) string {
	return mapStrings(text, false, func(value string, isSecret bool) string {
		if isSecret && value != "" {
			return hide(value)
		}
		return value
	})
}

func concealInCommand(text string, hide func(string) string) string {
	return replaceMatches(inCommand, text, func(m []string) string {
		whole, secret := m[0], m[1]
		return strings.TrimSuffix(whole, secret) + hide(secret)
	})
}

func concealResets(text string, hide func(string) string) string {
	for _, item := range units.SplitList(text) {
		_, address, _ := strings.Cut(item, "=")
		text = strings.Replace(text, "="+address, "="+concealURL(address, hide), 1)
	}
	return text
}

func concealURLs(text string, hide func(string) string) string {
	for _, address := range splitURLs(text) {
		text = strings.Replace(text, address, concealURL(address, hide), 1)
	}
	return text
}

func concealURL(address string, hide func(string) string) string {
	address = replaceMatches(userInfo, address, func(m []string) string {
		scheme := m[1]
		user, password, _ := strings.Cut(m[2], ":")
		if pair, err := url.PathUnescape(user + ":" + password); err == nil {
			hide(base64.StdEncoding.EncodeToString([]byte(pair))) // as the server receives it
		}
		if password == "" {
			return scheme + hide(user) + "@" // a token in the user's place
		}
		return scheme + user + ":" + hide(password) + "@"
	})
	return replaceMatches(queryParam, address, func(m []string) string {
		separator, name, value := m[1], m[2], m[3]
		if !safe.SecretName(name) {
			return m[0]
		}
		return separator + name + "=" + hide(value)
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
		done.WriteString(before + name.Raw + between)
		done.WriteString(mapStrings(member.Raw, isSecret || safe.SecretName(name.Str), replace))
		raw = rest
		return true
	})
	return done.String() + raw
}

func replaceMatches(pattern *regexp.Regexp, text string, replace func(groups []string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		return replace(pattern.FindStringSubmatch(match))
	})
}
