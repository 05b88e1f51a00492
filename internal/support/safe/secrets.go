package safe

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Hidden stands where a secret was.
const Hidden = "REDACTED"

// shortestSecret keeps a placeholder key such as "EMPTY" or "x" from blanking
// ordinary words. Settings hide their secrets whatever the length.
const shortestSecret = 6

// Secrets is a set of strings that must reach no output. The zero value is
// empty, and it is safe for concurrent use.
type Secrets struct {
	mu       sync.RWMutex
	known    []string
	replacer *strings.Replacer
}

// Add remembers secrets, also as JSON and URLs would spell them.
func (s *Secrets) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if len(secret) >= shortestSecret && secret != Hidden {
			quoted, _ := json.Marshal(secret) // a string always encodes
			inJSON := string(quoted[1 : len(quoted)-1])
			s.known = append(s.known, secret, inJSON, url.QueryEscape(secret), url.PathEscape(secret))
		}
	}
	// The longest go first, so that a secret that contains another is hidden whole.
	slices.SortFunc(s.known, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	s.known = slices.Compact(s.known)
	var pairs []string
	for _, secret := range s.known {
		pairs = append(pairs, secret, Hidden)
	}
	s.replacer = strings.NewReplacer(pairs...)
}

// Hide replaces every known secret in text, and the password of any URL.
func (s *Secrets) Hide(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.replacer != nil {
		text = s.replacer.Replace(text)
	}
	if strings.Contains(text, "@") {
		text = urlPassword.ReplaceAllString(text, "${1}"+Hidden+"@")
	}
	return text
}

// SafeCut returns how much of a text that is still growing can be shown now: all
// but an end that may turn out to be the start of a secret.
func (s *Secrets) SafeCut(text string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	cut := len(text)
	for _, secret := range s.known {
		for start := max(len(text)-len(secret), 0); start < cut; start++ {
			if strings.HasPrefix(secret, text[start:]) {
				cut = start
			}
		}
	}
	return cut
}

var (
	urlPassword = regexp.MustCompile(`(://[^\s/:]*:)[^\s/]+@`)
	secretName  = regexp.MustCompile(`(?i)auth($|[^o]|ori[sz])|keys?$|key[^a-z]|token$|token[^a-z]|` +
		`secret|passw|cookie|credential|signature|^sig$|jwt`)
)

// SecretName reports whether a header, parameter or field with this name
// usually holds a secret.
func SecretName(name string) bool { return secretName.MatchString(name) }
