package hardware

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A selection is a list of modules, as quantization methods write them: by whole names, by parts
// of names, with wildcards, or as "re:" and an expression. A list may name every expert of every
// layer, so names are looked up, and only the few patterns are tried one by one.
type selection struct {
	// names and starts, which were followed by a wildcard, each say whether a matrix has matched them.
	names, starts map[string]bool
	patterns      []*regexp.Regexp
	// tries counts the names that a pattern has been tried on.
	tries int
	// unread is an entry that cannot be followed, or "".
	unread string
}

const (
	mostPatterns   = 100
	longestPattern = 500
	// mostTries is several times what the largest models need.
	mostTries = 200_000
)

// modelPrefixes are what checkpoints put before the names of the language model's parts.
var modelPrefixes = []string{"model.language_model.", "language_model.model.", "language_model.", "model.", "backbone."}

var (
	expertNumber = regexp.MustCompile(`experts\.\d+`)
	// layerPart matches a name inside a layer, and holds the layer's number.
	layerPart = regexp.MustCompile(`^layers\.(\d+)\.`)
	// smallPart matches the modules that are never quantized, or too small to count.
	smallPart = regexp.MustCompile(`norm|gate$|router|conv|bias|embed|indexer|A_log|\.D$|sinks`)
)

func selectionOf(entries ...gjson.Result) *selection {
	s := &selection{names: map[string]bool{}, starts: map[string]bool{}}
	for _, entry := range entries {
		s.add(entry.Str)
	}
	return s
}

func (s *selection) add(entry string) {
	expression, isExpression := strings.CutPrefix(entry, "re:")
	start, isOpenEnded := strings.CutSuffix(entry, "*")
	switch {
	case isExpression:
		s.addPattern(entry, "^(?:"+expression+")")
	case strings.Contains(start, "*"):
		// Some write ".*" for a wildcard and some "*", and the dot before one matches either way.
		s.addPattern(entry, "^"+strings.ReplaceAll(regexp.QuoteMeta(entry), `\*`, ".*")+`(\.|$)`)
	case isOpenEnded:
		s.starts[bareName(start)] = false
	default:
		s.names[bareName(strings.Trim(strings.TrimSuffix(entry, ".weight"), "."))] = false
	}
}

func (s *selection) addPattern(entry, expression string) {
	if len(s.patterns) == mostPatterns || len(entry) > longestPattern {
		s.unread = entry
		return
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		s.unread = entry
		return
	}
	s.patterns = append(s.patterns, pattern)
}

// bareName drops a name's prefix, and lets the first expert stand for all.
func bareName(name string) string {
	name = expertNumber.ReplaceAllString(name, "experts.0")
	for _, prefix := range modelPrefixes {
		if bare, hasPrefix := strings.CutPrefix(name, prefix); hasPrefix {
			return bare
		}
	}
	return name
}

// has reports whether the selection covers a matrix, under any of its names.
func (s *selection) has(m matrix) (found bool) {
	for _, name := range m.names {
		// Every name is looked up, so that each entry that has a matrix is noted.
		found = s.lists(name) || found
	}
	return found || slices.ContainsFunc(m.names, s.matches)
}

func (s *selection) lists(name string) (found bool) {
	note := func(entries map[string]bool, text string) {
		if _, isListed := entries[text]; isListed {
			entries[text] = true
			found = true
		}
	}
	for end := 1; end <= len(name); end++ {
		note(s.starts, name[:end])
		if end < len(name) && name[end] != '.' {
			continue
		}
		for begin := range end {
			if begin == 0 || name[begin-1] == '.' {
				note(s.names, name[begin:end])
			}
		}
	}
	return found
}

func (s *selection) matches(name string) bool {
	return slices.ContainsFunc(s.patterns, func(pattern *regexp.Regexp) bool {
		s.tries++
		if s.tries > mostTries {
			s.unread = pattern.String()
			return false
		}
		withPrefix := func(prefix string) bool { return pattern.MatchString(prefix + name) }
		return pattern.MatchString(name) || slices.ContainsFunc(modelPrefixes, withPrefix)
	})
}

// stray returns an entry that could not be followed, or that names a large part of one of the model's
// layers which no matrix has matched. Layers past the last are for speculative decoding.
func (s *selection) stray(layers int) (entry string, found bool) {
	for _, entries := range []map[string]bool{s.names, s.starts} {
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			place := layerPart.FindStringSubmatch(name)
			if place == nil || entries[name] || smallPart.MatchString(name) {
				continue
			}
			if index, err := strconv.Atoi(place[1]); err == nil && index < layers {
				return name, true
			}
		}
	}
	return s.unread, s.unread != ""
}
