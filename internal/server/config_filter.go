package server

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/safe"
)

// This file decides what of a server's settings may be saved. A secret can have any name, so
// text is hidden unless its name or its form shows it to be harmless.

// A settingName is the words of a name, in lower case.
type settingName []string

var (
	plainName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,79}$`)
	camelHump = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	wordRun   = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// isPlainName is false for a private attribute, and for a key of a map that may itself be a secret.
func isPlainName(name string) bool { return plainName.MatchString(name) && !looksRandom(name) }

func nameOf(name string) settingName {
	return wordRun.FindAllString(strings.ToLower(camelHump.ReplaceAllString(name, "${1}_$2")), -1)
}

func (n settingName) last() string { return n[len(n)-1] }

func (n settingName) String() string { return strings.Join(n, "_") }

func (n settingName) hasAny(words []string) bool {
	return slices.ContainsFunc(n, func(word string) bool { return slices.Contains(words, word) })
}

// volatileName matches what changes by itself from start to start or while running. Capacity that
// is measured at the start is among it, and is compared as Limits.KVTokens.
var volatileName = regexp.MustCompile(
	`(^|_)(ids?|uuid|pids?|seed|ports?|host|hostname|ips?|addrs?|address|rank|time|timestamp|uptime|at|marker)$|` +
		`^(last|avg)_|_port_|shm_.*name$|cache_dir$|` +
		`^(engine|status|created|internal_states|memory_usage|is_sleeping|slots_idle|slots_processing|` +
		`traced_files|static_forward_context|(en|dis)abled_custom_ops|` +
		`num_[gc]pu_blocks|kv_cache_size_tokens|kv_cache_max_concurrency|max_total_num_tokens|max_req_input_len)$`)

// steadyName matches the settings that only look volatile.
var steadyName = regexp.MustCompile(`(lora_rank|model_id|heartbeat_time)$`)

func (n settingName) isVolatile() bool {
	return volatileName.MatchString(n.String()) && !steadyName.MatchString(n.String())
}

var (
	// secretName matches the names that hold a secret, or a whole part that is likely to.
	secretName = regexp.MustCompile(`secret|passw|passphrase|credential|cookie|signature|authoriz|authentic|` +
		`(keys?|token|pass|_api|access_code)$|connection_string|` +
		`(^|_)(auth|oauth|psk|sk|ak|hmac|otp|licen[cs]e|pwd|pw|pin|creds?|bearer|jwt|sas|sig|salt|certs?|pem|dsn|user|username|login|account|` +
		`headers?|envs?|environ|environment|command|cmd|cmdline|argv)($|_)`)
	// countedWords are in the names of secrets, but also in those of many numbers.
	countedWords = []string{"key", "keys", "keyfile", "token", "tokens"}
	// freeFormWords name the parts that a server passes on without knowing what is in them.
	freeFormWords = []string{"extra", "additional", "kwargs", "args", "options", "overrides", "plugin", "adapters"}
)

func (n settingName) isSecret(value gjson.Result) bool {
	switch {
	case value.IsBool():
		return false
	case value.Type != gjson.Number && n.hasAny(countedWords):
		return !number.MatchString(value.Str) || secretName.MatchString(n.String())
	}
	return secretName.MatchString(n.String())
}

func (n settingName) isFreeForm() bool { return n.hasAny(freeFormWords) }

// describingWords end the names whose values say what is used, and how.
var describingWords = strings.Fields(`
	algo algorithm alias architecture architectures backend backends class cls connector device dir dtype
	format impl info kernel layout level location method mode model models name ops parser path policy
	publisher quantization revision role serde strategy template tokenizer transport type types version disk`)

var (
	number = regexp.MustCompile(`^-?\d{1,15}(\.\d+)?([eE][-+]?\d+)?$`)
	// choice matches a value that reads as one of a few options, such as fp8_e4m3 or FULL_DECODE_ONLY.
	choice = regexp.MustCompile(`^([a-z]{1,16}\d{0,2}(_[a-z0-9]{1,12}){0,3}|[A-Z]{1,12}(_[A-Z]{1,12}){0,3})$`)
	// address matches a lone URL, and holds its scheme and its host.
	address = regexp.MustCompile(`^([A-Za-z][\w+.-]*://)(?:[^\s?#;]*@)?([\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?` +
		`(?:[/?#][^\s@]*)?$`)
	// compound matches text with parts of its own, such as a command line, a key file or a printed object.
	compound = regexp.MustCompile(`(?i)[={}@?]|://|(^|\s)-|\w:\S|['"]\s*:| at 0x|bearer\s|basic\s`)
	// keyPrefix matches how well-known kinds of key begin.
	keyPrefix = regexp.MustCompile(
		`(^|[^A-Za-z0-9])(sk-|nvapi-|glpat-|xox[a-z]-|gh[pousr]_|A[KS]IA|eyJ|hf_[A-Za-z]{20})`)
	// snapshot matches the commit in the path of a model from a hub.
	snapshot = regexp.MustCompile(`/snapshots/[0-9a-f]{40}`)
)

// harmless returns as much of a value as cannot be a secret.
func harmless(at place, text string) string {
	text = strings.Join(strings.Fields(strings.TrimPrefix(text, "file://")), " ")
	if parts := address.FindStringSubmatch(text); parts != nil && !looksRandom(parts[2]) {
		// A key may be in the user, the path or the query, and the port may be random.
		return parts[1] + parts[2]
	}
	isDescribing := slices.Contains(describingWords, at.name.last())
	isRandom := at.name.last() != "revision" && looksRandom(snapshot.ReplaceAllString(text, ""))
	switch {
	case text == "true" || text == "false" || number.MatchString(text):
		return text
	case isRandom || compound.MatchString(text):
		return safe.Hidden
	case isDescribing, !at.isFreeForm && choice.MatchString(text):
		return text
	}
	return safe.Hidden
}

// looksRandom reports whether a text holds something like a generated key.
func looksRandom(text string) bool {
	for _, run := range wordRun.FindAllString(text, -1) {
		digits := 0
		for _, r := range run {
			if unicode.IsDigit(r) {
				digits++
			}
		}
		if len(run) >= 40 || len(run) >= 16 && digits >= 3 {
			return true
		}
	}
	return keyPrefix.MatchString(text)
}
