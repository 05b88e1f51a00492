package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/textproto"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"loadgen/internal/route"
	"loadgen/internal/support/units"
)

// The limits on what a scenario may ask for.
const (
	MaxTokens      = 16 << 20
	MaxSessions    = 1_000_000
	maxConcurrency = 1_000_000
	minRate        = 1e-4
	maxRate        = 1_000_000
	MaxLevels      = 1000
	maxRepeats     = 10_000
)

var errTooManyTokens = errors.New("a length is above the limit of 16m tokens")

// whole is for a repeated value that is never a list.
func whole(s string) []string { return []string{s} }

func literal(s string) (string, error) { return s, nil }

func text(s string) (string, error) { return strings.TrimSpace(s), nil }

func boolean(s string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", s)
}

func oneOf[T ~string](words ...T) func(string) (T, error) {
	return func(s string) (T, error) {
		if word := T(strings.ToLower(strings.TrimSpace(s))); slices.Contains(words, word) {
			return word, nil
		}
		names := make([]string, len(words))
		for i, word := range words {
			names[i] = string(word)
		}
		return "", fmt.Errorf("%q is not one of %s", s, strings.Join(names, ", "))
	}
}

func parseRoute(s string) (*route.Route, error) {
	name, err := oneOf(route.Names()...)(s)
	return route.Named(name), err
}

func count(least int) func(string) (int, error) { return countUpTo(least, units.MaxCount) }

func countUpTo(least, most int) func(string) (int, error) {
	return func(s string) (int, error) {
		n, err := units.Count(s)
		if err == nil && (n < least || n > most) {
			err = fmt.Errorf("%q is out of range; use %d to %d", s, least, most)
		}
		return n, err
	}
}

func number(least, most float64) func(string) (float64, error) {
	return func(s string) (float64, error) {
		v, err := units.Number(s)
		if err == nil && (v < least || v > most) {
			err = fmt.Errorf("%q is out of range; use %g to %g", s, least, most)
		}
		return v, err
	}
}

func positiveDuration(s string) (time.Duration, error) {
	d, err := units.Duration(s)
	if err == nil && d < time.Millisecond {
		err = fmt.Errorf("%q is too short; use at least 1ms", s)
	}
	return d, err
}

func positiveShare(s string) (float64, error) {
	v, err := units.Share(s)
	if err == nil && v == 0 {
		err = fmt.Errorf("%q must be above 0%%", s)
	}
	return v, err
}

func parseSpeed(s string) (float64, error) {
	return number(1e-3, 1e9)(strings.TrimSuffix(strings.TrimSpace(s), "x"))
}

func parseSeed(s string) (uint64, error) {
	seed, err := strconv.ParseUint(strings.TrimSpace(s), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a seed; use a whole number from 0", s)
	}
	return seed, nil
}

func parsePriority(s string) (int, error) {
	priority, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil {
		return 0, fmt.Errorf("%q is not a priority; use a whole number, such as -1 or 10", s)
	}
	return priority, nil
}

// parseParams reads "70B" or "7e9". Unlike in token counts, the units are decimal.
func parseParams(s string) (float64, error) {
	digits := strings.NewReplacer("M", "e6", "B", "e9", "T", "e12").Replace(strings.ToUpper(s))
	v, err := units.Number(digits)
	if err != nil || v < 1000 {
		return 0, fmt.Errorf("%q is not a parameter count; write one like 135M or 70B", s)
	}
	return v, nil
}

func parseLimit(s string) (Limit, error) {
	// "1m" is a minute here, not a million requests.
	if d, err := units.Duration(s); err == nil {
		return Limit{Duration: d}, nil
	}
	if n, err := units.Count(s); err == nil {
		return Limit{Requests: n}, nil
	}
	return Limit{}, fmt.Errorf("%q is neither a count like 8 nor a time like 10s", s)
}

func parseSpan(s string) (span Span, err error) {
	from, until, found := strings.Cut(s, "-")
	if !found {
		from, until = "", s
	}
	if from != "" {
		span.From, err = units.Duration(from)
	}
	if until != "" && err == nil {
		span.To, err = units.Duration(until)
	}
	if err != nil || (until != "" && span.To <= span.From) {
		return Span{}, fmt.Errorf(
			"%q is not a window; write one like 10m-20m, 10m- or 10m for the first ten minutes", s)
	}
	return span, nil
}

// The errors about headers and variables do not quote what was typed, because a
// mistyped one is often a key.

func parseHeader(s string) (name, value string, err error) {
	name, value, found := strings.Cut(s, ":")
	name = strings.TrimSpace(name)
	value = strings.TrimSpace(value)
	if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return "", "", errors.New("a header must be one line of the form 'Name: value'")
	}
	return textproto.CanonicalMIMEHeaderKey(name), value, nil
}

func parseHeaderEnv(s string) (name, variable string, err error) {
	name, variable, _ = strings.Cut(s, "=")
	name = strings.TrimSpace(name)
	variable, err = variableName(variable)
	if err != nil || !httpguts.ValidHeaderFieldName(name) {
		return "", "", errors.New("write the header's name and the name of a variable, like X-Api-Key=MY_KEY")
	}
	return textproto.CanonicalMIMEHeaderKey(name), variable, nil
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func variableName(s string) (string, error) {
	s = strings.TrimSpace(s)
	if !identifier.MatchString(s) {
		return "", errors.New("give the name of an environment variable, not its value")
	}
	return s, nil
}

func parseLabel(s string) (name, value string, err error) {
	name, value, found := strings.Cut(s, "=")
	name = strings.TrimSpace(name)
	if !found || name == "" {
		return "", "", fmt.Errorf("%q is not a label; write one like commit=3f2a1c", s)
	}
	return name, value, nil
}

func parseVar(s string) (name, value string, err error) {
	name, value, found := strings.Cut(s, "=")
	name = strings.TrimSpace(name)
	if !found || !identifier.MatchString(name) || strings.ContainsRune(value, 0) {
		return "", "", errors.New("write a name of letters, digits and underscores, = and a value, like model=qwen")
	}
	return strings.ToLower(name), value, nil
}

// ownFields are the parts of a request that --extra-body may not replace.
var ownFields = map[string]string{
	"model":                 "use --model",
	"messages":              "use --prompt or --dataset",
	"prompt":                "use --prompt or --dataset",
	"max_tokens":            "use --output-tokens",
	"max_completion_tokens": "use --output-tokens with --max-completion-tokens",
	"stream":                "every request streams",
}

func parseExtraBody(s string) (fields map[string]json.RawMessage, err error) {
	if err := json.Unmarshal([]byte(s), &fields); err != nil || fields == nil {
		return nil, errors.New(`this is not a JSON object; write one like '{"top_k": 1}'`)
	}
	for name := range fields {
		if remedy, own := ownFields[name]; own {
			return nil, fmt.Errorf("%q cannot be set here; %s", name, remedy)
		}
	}
	if n, set := fields["n"]; set && string(n) != "1" && string(n) != "null" {
		return nil, errors.New(
			`"n" above 1 would mix several replies' tokens in one stream; raise --concurrency instead`)
	}
	return fields, nil
}

func parseReset(s string) (reset Reset, err error) {
	kind, address, _ := strings.Cut(s, "=")
	reset.Kind, err = oneOf(
		ResetVLLM, ResetVLLMExternal, ResetSGLang, ResetLMCache, ResetLMCacheInProcess, ResetPageCache)(kind)
	switch {
	case err != nil:
		return Reset{}, err
	case address != "":
		endpoint, err := parseEndpoint(address)
		reset.URL = endpoint.At("")
		return reset, err
	case reset.Kind == ResetLMCache || reset.Kind == ResetLMCacheInProcess:
		return Reset{}, fmt.Errorf("%s needs LMCache's own HTTP address, like %[1]s=localhost:8080", reset.Kind)
	}
	return reset, nil
}
