package agents

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// names is a set of names from a file. It is bounded, since every entry could have new ones.
type names map[string]bool

const (
	maxNames      = 1000
	maxNamesShown = 30
)

func (n names) add(name string) {
	if !n[name] && len(n) < maxNames {
		n[strings.Clone(name)] = true
	}
}

func (n names) String() string {
	var quoted []string
	for _, name := range slices.Sorted(maps.Keys(n)) {
		quoted = append(quoted, quote(name))
	}
	if len(quoted) > maxNamesShown {
		quoted = append(quoted[:maxNamesShown], "and more")
	}
	return strings.Join(quoted, ", ")
}

// unusedFields are those that had a value and are not replayed.
type unusedFields struct {
	// labels only name or describe an entry. The others may have shaped the recorded requests.
	labels, others names
}

func newUnusedFields() unusedFields { return unusedFields{names{}, names{}} }

func (u unusedFields) add(key string, value gjson.Result, isLabel bool) {
	switch {
	case isEmpty(value):
	case isLabel:
		u.labels.add(key)
	default:
		u.others.add(key)
	}
}

func (t *Trace) noteUnused(u unusedFields) {
	if len(u.labels) > 0 {
		t.notef(Information, "not needed for the replay: %s", u.labels)
	}
	if len(u.others) > 0 {
		t.notef(IgnoredInput, "left out %s, which a replay of this format does not use", u.others)
	}
}

// A finding counts the entries of which something is true, and remembers where the first is.
type finding struct {
	count int
	file  string
	line  int
}

func (f *finding) add(file string, line int) { f.merge(finding{1, file, line}) }

func (f *finding) merge(other finding) {
	if f.count == 0 {
		f.file = other.file
		f.line = other.line
	}
	f.count += other.count
}

// noteFinding tells of a finding, if there is one. What follows the count of nouns.
func (t *Trace) noteFinding(concern Concern, f finding, noun, what string) {
	if f.count == 0 {
		return
	}
	place := fmt.Sprint("line ", f.line)
	if f.file != t.Path {
		place = fmt.Sprintf("%s:%d", safe.Line(filepath.Base(f.file)), f.line)
	}
	t.notef(concern, "%s (first at %s) %s", units.Plural(f.count, noun), place, what)
}
