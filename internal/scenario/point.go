package scenario

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/support/safe"
)

// A Point is one combination of a matrix. In a run without a matrix, every target has the zero Point.
type Point struct {
	// Index is its place among the combinations.
	Index int
	// Params are in the order of the matrix's keys.
	Params []Param
}

// A Param is one key of a matrix at one of its values. It shows no secret.
type Param struct {
	// Key and Value are as the user wrote them.
	Key, Value string
	// Name and Canonical are the same for all spellings of them.
	Name, Canonical string
	// Index is the value's place among those of its key.
	Index int

	// sets is the key that it gives a value to.
	sets  Key
	given value
}

// params returns a Param for each of the axis's values.
func (a axis) params() []Param {
	all := make([]Param, len(a.values))
	uses := map[string]int{}
	for i, text := range a.texts {
		shown := a.mapItems(a.values[i], a.key.concealed)
		given := a.from
		given.texts = a.items(text)
		given.origin += ": " + a.written
		p := Param{Key: a.written, Value: shown, Name: a.name, Index: i, sets: a.key.name, given: given}
		p.Canonical = a.canonical(shown)
		if strings.Contains(shown, safe.Hidden) {
			// Only their places tell secrets apart.
			p.Value += fmt.Sprint(" #", i+1)
			p.Canonical += fmt.Sprint(" #", i+1)
		}
		uses[p.Canonical]++
		all[i] = p
	}
	for i, p := range all {
		if uses[p.Canonical] > 1 {
			// Files of one name are in different folders.
			all[i].Canonical = p.Value
		}
	}
	return all
}

// CanonicalParam returns a key that a matrix can have, and a value of it, as a Param spells them.
func CanonicalParam(written, text string) (name, canonical string, err error) {
	k, name, err := lookUpParam(written)
	if err != nil {
		return "", "", err
	}
	return name, axis{name: name, key: k}.canonical(text), nil
}

// CanonicalValue returns the target's value of a key that a matrix can have, whether or not its own does.
func (t *Target) CanonicalValue(name string) string {
	if param, found := t.Point.Find(name); found {
		return param.Canonical
	}
	k, name, err := lookUpParam(name)
	if err != nil {
		return ""
	}
	a := axis{name: name, key: k}
	if k.name == varKey {
		return a.mapItems(t.Vars[a.variable()], k.concealed)
	}
	separator := ","
	if k.is(additive) {
		separator = "\n"
	}
	if text := strings.Join(t.comparable(k), separator); text != "" {
		return a.canonical(text)
	}
	return ""
}

// Find returns the point's Param of the given Name, if it has one.
func (p Point) Find(name string) (Param, bool) {
	i := slices.IndexFunc(p.Params, func(param Param) bool { return param.Name == name })
	if i < 0 {
		return Param{}, false
	}
	return p.Params[i], true
}

// Varies reports whether the matrix has a key.
func (p Point) Varies(name Key) bool {
	_, found := p.Find(string(name))
	return found
}

// VariesVar reports whether the matrix has a variable.
func (p Point) VariesVar(name string) bool { return p.Varies(Key(varPrefix + name)) }

// hidesSecretIn reports whether the point gives a key a value that has a secret.
func (p Point) hidesSecretIn(name Key) bool {
	return slices.ContainsFunc(p.Params, func(param Param) bool {
		return param.sets == name && strings.Contains(param.Value, safe.Hidden)
	})
}

// Map returns the keys and values as written, or nil without a matrix.
func (p Point) Map() map[string]string {
	if len(p.Params) == 0 {
		return nil
	}
	written := map[string]string{}
	for _, param := range p.Params {
		written[param.Key] = param.Value
	}
	return written
}

// longestShown is how much of a value is used to name a point.
const longestShown = 40

// Brief returns the value for a label or a table. One that has to be cut gets its place, to stay unlike the others.
func (p Param) Brief() string {
	switch {
	case p.Value == "":
		return `""`
	case len(p.Value) > longestShown:
		return fmt.Sprint(safe.Line(safe.Clip(p.Value, longestShown)), " #", p.Index+1)
	}
	return safe.Line(p.Value)
}

// String names the point: "var.seqs=16 temperature=0". It is "" without a matrix.
func (p Point) String() string {
	parts := make([]string, len(p.Params))
	for i, param := range p.Params {
		parts[i] = param.Key + "=" + param.Brief()
	}
	return strings.Join(parts, " ")
}

// layer returns the settings that the point gives.
func (p Point) layer() layer {
	l := layer{}
	for _, param := range p.Params {
		v := param.given
		// Several variables share one key.
		v.texts = slices.Concat(l[param.sets].texts, v.texts)
		l[param.sets] = v
	}
	return l
}

// respell gives the point's files the names that they were written with. A saved matrix has absolute ones.
func (p Point) respell(written map[string]string) {
	for i, param := range p.Params {
		text, found := written[param.Key]
		if !found {
			continue
		}
		if param.Canonical == param.Value {
			p.Params[i].Canonical = text
		}
		p.Params[i].Value = text
	}
}

// IsMatrix reports whether the scenario has a matrix.
func (s *Scenario) IsMatrix() bool { return len(s.matrix) > 0 }

// Points returns how many points each target is measured at.
func (s *Scenario) Points() int { return len(s.Targets) / len(s.written) }

// Names returns the names of the targets, each once.
func (s *Scenario) Names() []string {
	names := make([]string, len(s.written))
	for i, t := range s.written {
		names[i] = t.Name
	}
	return names
}

// TargetAt returns the target with the given name at one of the matrix's points, or nil.
func (s *Scenario) TargetAt(name string, point int) *Target {
	if points := s.byName[name]; point >= 0 && point < len(points) {
		return points[point]
	}
	return nil
}

// ID tells a target or a class at one point from all others of its run. Without a matrix it is the name.
func (t *Target) ID() string {
	if t.IsClass() {
		return t.Class.of.ID() + "/class:" + t.Class.Name
	}
	if len(t.Point.Params) == 0 {
		return t.Name
	}
	return fmt.Sprint(t.Name, "#", t.Point.Index)
}

// Label names a target at its point, for people. A target that was given no name goes by the point alone.
func (t *Target) Label() string {
	switch {
	case t.IsClass() && t.Class.of.Label() == DefaultTarget:
		return "class " + t.Class.Name
	case t.IsClass():
		return t.Class.of.Label() + ", class " + t.Class.Name
	case len(t.Point.Params) == 0:
		return t.Name
	case t.Name == DefaultTarget:
		return t.Point.String()
	}
	return t.Name + " " + t.Point.String()
}

// SweepsOutput reports whether the output length is something that the run's levels differ in.
func (t *Target) SweepsOutput() bool { return len(t.Output) > 1 || t.Point.Varies("output_tokens") }
