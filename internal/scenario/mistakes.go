package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/support/alike"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// Mistakes collects what is wrong with a scenario, each thing once, so that all
// of it can be reported together.
type Mistakes struct {
	texts []string
	// owners holds the targets and classes that have each mistake. One of the whole scenario has none.
	owners map[string][]*Target
	// unparsed is set if a value could not be read.
	unparsed bool
	// allPoints and allTargets are how many points the matrix has, and how many targets were written.
	allPoints, allTargets int
	// unmet counts the classes that have no use for a key which they inherit.
	unmet map[unmetNeed]int
}

// Add notes settings that make no sense together.
func (m *Mistakes) Add(format string, args ...any) { m.addFor(fmt.Sprintf(format, args...)) }

// addFor notes a mistake of some targets or classes. Others may have it too.
func (m *Mistakes) addFor(text string, owners ...*Target) {
	if m.owners == nil {
		m.owners = map[string][]*Target{}
	}
	if _, isKnown := m.owners[text]; !isKnown {
		m.texts = append(m.texts, text)
	}
	m.owners[text] = append(m.owners[text], owners...)
}

// AddUnparsed notes a value that could not be read.
func (m *Mistakes) AddUnparsed(format string, args ...any) {
	m.unparsed = true
	m.Add(format, args...)
}

// AllParsed reports whether every value could be read. If not, a check that
// looks at values would only add false mistakes.
func (m *Mistakes) AllParsed() bool { return !m.unparsed }

func (m *Mistakes) err() error {
	const shown = 50
	var listed []string
	for _, text := range m.texts {
		for _, place := range m.places(m.owners[text]) {
			listed = append(listed, place+text)
		}
	}
	switch len(listed) {
	case 0:
		return nil
	case 1:
		return exit.With(exit.BadInput, errors.New(listed[0]))
	}
	return exit.Errorf(exit.BadInput,
		"%d mistakes:\n  %s", len(listed), strings.Join(listed[:min(len(listed), shown)], "\n  "))
}

// places returns the words that say where a mistake is. There is one place, unless its targets have it in
// different classes or at different points. What all of them have in common is not named.
func (m *Mistakes) places(owners []*Target) (places []string) {
	if len(owners) == 0 {
		return []string{""}
	}
	type spread struct{ points, classes string }
	nameOf := func(t *Target) string { return t.Name }
	spreadOf := func(ofOneTarget []*Target) spread {
		points := alike.Keys(ofOneTarget, func(t *Target) string { return t.Point.String() })
		return spread{atPoints(points, m.allPoints), inClasses(ofOneTarget)}
	}
	for _, same := range alike.Groups(alike.Groups(owners, nameOf), spreadOf) {
		s := spreadOf(same[0])
		targets := ""
		if len(same) < m.allTargets {
			targets = naming("target", "targets", alike.Keys(slices.Concat(same...), nameOf))
		}
		places = append(places, s.points+targets+s.classes)
	}
	return places
}

// atPoints returns the words that begin a message about the named points, or "" if those are all.
func atPoints(names []string, all int) string {
	switch {
	case len(names) >= all:
		return ""
	case len(names) == 1:
		return "at " + names[0] + ": "
	}
	return fmt.Sprintf("at %s and %s: ", names[0], units.Plural(len(names)-1, "other point"))
}

// inClasses returns the words that begin a message about some classes of one target.
// It returns "" if the whole target is among them, or all of its several classes are.
func inClasses(owners []*Target) string {
	names := alike.Keys(owners, func(t *Target) string { return t.Class.Name })
	if slices.Contains(names, "") || len(names) > 1 && len(names) == len(owners[0].Whole().Classes) {
		return ""
	}
	return naming("class", "classes", names)
}

func naming(singular, plural string, names []string) string {
	if len(names) == 1 {
		return singular + " " + names[0] + ": "
	}
	return plural + " " + strings.Join(names, ", ") + ": "
}

// EachClass calls do for each of the target's classes, and joins the errors. One that several have is said once.
func (t *Target) EachClass(do func(class *Target) error) error {
	failures := map[*Target]error{}
	var failed []*Target
	for _, class := range t.Classes {
		if err := do(class); err != nil {
			failures[class] = err
			failed = append(failed, class)
		}
	}
	var problems []error
	for _, same := range alike.Groups(failed, func(class *Target) string { return failures[class].Error() }) {
		problems = append(problems, fmt.Errorf("%s%w", inClasses(same), failures[same[0]]))
	}
	return errors.Join(problems...)
}
