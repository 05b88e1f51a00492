package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// Mistakes collects what is wrong with a scenario, each thing once, so that all
// of it can be reported together.
type Mistakes struct {
	texts []string
	seen  map[string]bool
	// unparsed is set if a value could not be read.
	unparsed bool
	// points holds, for a mistake of some points of a matrix, the names of those points.
	points map[string][]string
	// allPoints is how many points the matrix has.
	allPoints int
	// unmet counts the classes that have no use for a key which they inherit.
	unmet map[unmetNeed]int
}

// Add notes settings that make no sense together.
func (m *Mistakes) Add(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if m.seen[text] {
		return
	}
	if m.seen == nil {
		m.seen = map[string]bool{}
	}
	m.seen[text] = true
	m.texts = append(m.texts, text)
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
	for _, text := range m.texts[:min(len(m.texts), shown)] {
		listed = append(listed, AtPoints(m.points[text], m.allPoints)+text)
	}
	switch len(listed) {
	case 0:
		return nil
	case 1:
		return exit.With(exit.BadInput, errors.New(listed[0]))
	}
	return exit.Errorf(exit.BadInput, "%d mistakes:\n  %s", len(m.texts), strings.Join(listed, "\n  "))
}

// addAt notes a mistake that one point of the matrix has. Others may have it too.
func (m *Mistakes) addAt(p Point, text string) {
	m.Add("%s", text)
	if m.points == nil {
		m.points = map[string][]string{}
	}
	if name := p.String(); name != "" && !slices.Contains(m.points[text], name) {
		m.points[text] = append(m.points[text], name)
	}
}

// AtPoints returns the words that begin a message about the named points, or "" if those are all or none.
func AtPoints(names []string, all int) string {
	switch len(names) {
	case 0, all:
		return ""
	case 1:
		return "at " + names[0] + ": "
	}
	return fmt.Sprintf("at %s and %s: ", names[0], units.Plural(len(names)-1, "other point"))
}

// A Check looks for mistakes that this package cannot know of.
type Check func(s *Scenario, found *Mistakes)

// Rules states what one target's settings must meet, and notes each failure.
type Rules struct {
	*Target
	found *Mistakes
	// prefix names the target and any class, and targetPrefix the target alone.
	prefix, targetPrefix string
}

// Rules returns the Rules for one of the scenario's targets.
func (s *Scenario) Rules(t *Target, found *Mistakes) Rules {
	r := Rules{Target: t, found: found}
	if len(s.written) > 1 {
		r.targetPrefix = "target " + t.Name + ": "
	}
	r.prefix = r.targetPrefix + t.ClassPrefix()
	return r
}

// Require notes the problem unless the condition holds.
func (r Rules) Require(condition bool, problem string) {
	if !condition {
		r.found.addAt(r.Point, r.prefix+problem)
	}
}

// Exclude refuses a key that is given together with any of the others.
func (r Rules) Exclude(name Key, others ...Key) {
	for _, other := range others {
		// The keys go in a fixed order, so that two rules against one pair make one mistake.
		pair := []Key{name, other}
		slices.SortFunc(pair, func(a, b Key) int { return keyIndex[a] - keyIndex[b] })
		r.Require(!r.Given(name) || !r.Given(other),
			pair[0].Flag()+" and "+pair[1].Flag()+" cannot be combined; drop one")
	}
}

// Need refuses each of the keys that is given, unless the condition holds. What says what is needed.
func (r Rules) Need(condition bool, what string, names ...Key) {
	for _, name := range names {
		switch problem := name.Flag() + " needs " + what; {
		case condition || !r.Given(name):
		case r.Inherits(name):
			r.needInherited(name, problem)
		default:
			r.Require(false, problem)
		}
	}
}

// A Usage says which keys go with a load shape or with a source of prompts.
type Usage struct {
	// ChosenBy is the key that asks for it.
	ChosenBy Key
	// Uses lists the keys that mean nothing without it, or without another that lists them too.
	Uses []Key
	// Refuses lists the keys that cannot be given with it.
	Refuses []Key
	// Ignores lists the keys that are accepted with it, but get a warning.
	Ignores []Ignore
}

// CheckUsage holds the keys against the Usage that was chosen, among all that could have been.
func (r Rules) CheckUsage(chosen Usage, all []Usage) {
	r.Exclude(chosen.ChosenBy, chosen.Refuses...)
	for _, k := range allKeys {
		var users []string
		for _, usage := range all {
			if slices.Contains(usage.Uses, k.name) {
				users = append(users, usage.ChosenBy.Flag())
			}
		}
		slices.Sort(users)
		users = slices.Compact(users)
		r.Need(len(users) == 0 || slices.Contains(chosen.Uses, k.name), strings.Join(users, " or "), k.name)
	}
}

// check notes the mistakes that no load shape or source has a part in, then runs the other checks.
func (s *Scenario) check(found *Mistakes, others []Check) {
	found.allPoints = s.Points()
	// One machine's exporter may be named once for targets of which only some have a device.
	anyDevice := slices.ContainsFunc(s.Targets, func(t *Target) bool { return len(t.Devices) > 0 })
	for _, t := range s.WithClasses() {
		r := s.Rules(t, found)
		for _, set := range rivals {
			for i, name := range set {
				r.Exclude(name, set[i+1:]...)
			}
		}
		if !found.AllParsed() {
			continue
		}
		if len(t.Classes) > 0 {
			s.checkClasses(t, found)
			continue
		}
		r.Need(t.Turns > 1, "--turns", "turn_tokens", "think_time")
		r.Require(t.MostSessions == 0 || t.SearchesSessions(), "a range of --sessions needs --search sessions; "+
			"to measure several sizes, list them as in --matrix sessions=8,16,32")
		r.checkSessionHeader()
		r.Need(anyDevice, "--device", "node_exporter")
		r.Require(t.Expect != ExpectDisk || len(t.Devices) > 0, "--expect-cache disk needs --device")
		if _, err := t.ParseDevices(); err != nil {
			r.Require(false, err.Error())
		}
		r.checkRouteFields()
		for _, e := range t.URLs {
			r.Require(e.route == nil || e.route == t.Route || t.IsClass() && !t.Inherits("api"),
				"--url names another route than --api; drop the route from the URL")
		}
	}
	for _, check := range others {
		check(s, found)
	}
}
