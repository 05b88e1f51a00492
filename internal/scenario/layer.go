package scenario

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A value is what one source says of one key.
type value struct {
	texts  []string
	origin string // "--input-tokens" or "file.yaml:12: input_tokens"
	// dropped holds the earlier values of a flag that takes one, and was given more.
	dropped []string
	// isDefault is set if nobody wrote it.
	isDefault bool
	// fromRun is set if it was read from a run directory.
	fromRun bool
	// dir is the folder of the scenario, beside which a matrix's files are looked for.
	dir string
	// replaysOf, if set, tells how the path in a trace's value can be replayed.
	replaysOf func(path string) Replays
}

// A layer is the values from one source, by key.
type layer map[Key]value

// A document is a scenario file: keys for all targets, and each target's own.
type document struct {
	top layer
	// names lists the targets in order.
	names   []string
	targets map[string]layer
	// classes holds each list of them by its target's name, or by aboveTargets.
	classes map[string][]classEntry
}

func newDocument() document {
	return document{top: layer{}, targets: map[string]layer{}, classes: map[string][]classEntry{}}
}

func (d *document) addTarget(name string, own layer) {
	d.names = append(d.names, name)
	d.targets[name] = own
}

// defaults must not be changed.
var defaults = func() layer {
	l := layer{}
	for _, k := range allKeys {
		if k.def != "" {
			l[k.name] = value{texts: []string{k.def}, origin: k.name.Flag(), isDefault: true}
		}
	}
	return l
}()

// has reports whether the key is set to something other than nothing or its default.
func (l layer) has(name Key) bool {
	k := mustLookUp(name)
	text := l.text(name)
	if k.isSwitch() {
		if on, err := boolean(text); err == nil {
			text = strconv.FormatBool(on)
		}
	}
	return text != "" && text != k.def
}

func (l layer) text(name Key) string { return strings.Join(l[name].texts, "\n") }

// with returns a new layer that has one more value.
func (l layer) with(name Key, v value) layer {
	more := layer{}
	maps.Copy(more, l)
	more[name] = v
	return more
}

// under returns a new layer: l with the values of above put over it.
func (l layer) under(above layer) layer {
	merged := maps.Clone(l)
	for _, set := range rivals {
		if slices.ContainsFunc(set, above.has) {
			for _, name := range set {
				merged[name] = defaults[name]
			}
		}
	}
	// Stages bring their own length. It does not work the other way, since a length alone is no load.
	if above.has("stages") {
		merged["requests"] = defaults["requests"]
		merged["duration"] = defaults["duration"]
	}
	for name, v := range above {
		if mustLookUp(name).is(additive) && above.has(name) {
			v.texts = addNamed(merged[name].texts, v.texts)
		}
		merged[name] = v
	}
	return merged
}

// addNamed appends "name: value" or "name=value" items, dropping the earlier
// ones that they replace.
func addNamed(earlier, later []string) []string {
	nameOf := func(item string) string {
		end := strings.IndexAny(item+"=", ":=")
		return strings.ToLower(strings.TrimSpace(item[:end]))
	}
	kept := slices.DeleteFunc(slices.Clone(earlier), func(old string) bool {
		return slices.ContainsFunc(later, func(item string) bool { return nameOf(item) == nameOf(old) })
	})
	return append(kept, later...)
}

// apply parses the layer into the settings that the keys are bound to.
func (l layer) apply(bound []key, found *Mistakes) {
	for _, k := range bound {
		v, present := l[k.name]
		if present && k.def != "" && l.text(k.name) == "" {
			found.AddUnparsed("%s: the value is empty; give one, or remove the setting to get %s", v.origin, k.def)
		}
		for _, text := range v.texts {
			if text == "" {
				continue
			}
			if err := k.bind.set(text); err != nil {
				found.AddUnparsed("%s: %v", v.origin, err)
			}
		}
	}
}

// resolve stacks the defaults, each document's top and target keys, the flags, and each point of the matrix.
func resolve(flags layer, found *Mistakes, documents ...document) *Scenario {
	s := &Scenario{top: defaults, byName: map[string][]*Target{}}
	var names []string
	for _, d := range documents {
		s.top = s.top.stackedUnder(d.top)
		s.matrix = s.matrix.under(d.top, found)
		names = append(names, d.names...)
	}
	s.matrix = slices.DeleteFunc(s.matrix.under(flags, found), func(a axis) bool { return a.isReplaced })
	flags = flags.with(matrixKey, s.matrix.value())
	s.top = s.top.stackedUnder(flags)
	s.top.apply(keys(&s.RunSettings, new(Target)), found)
	if len(names) == 0 {
		names = []string{DefaultTarget}
	}
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			written := &Target{Name: name, values: stack(name, flags, documents), classes: classesOf(name, documents)}
			s.written = append(s.written, written)
		}
	}
	points := s.allowedPoints(found)
	for _, written := range s.written {
		for _, p := range points {
			t := written.at(p, found)
			s.byName[t.Name] = append(s.byName[t.Name], t)
			s.Targets = append(s.Targets, t)
		}
	}
	return s
}

// stack returns the values of one target.
func stack(name string, flags layer, documents []document) layer {
	values := defaults
	for _, d := range documents {
		values = values.stackedUnder(d.top).stackedUnder(d.targets[name])
	}
	return values.stackedUnder(flags)
}

// allowedPoints does not expand a matrix that is too large.
func (s *Scenario) allowedPoints(found *Mistakes) []Point {
	size := s.matrix.size() * float64(len(s.written))
	if s.IsMatrix() && size > MaxPoints {
		found.AddUnparsed("%s: its values and the targets make %.10g combinations, above the limit of %d; "+
			"drop some values, or split the run", s.Origin(matrixKey), size, MaxPoints)
		return []Point{{}}
	}
	return s.matrix.points()
}

// at returns the settings that a target's values come to at a point.
func (t *Target) at(p Point, found *Mistakes) *Target {
	settings := &Target{Name: t.Name, Point: p, values: t.values.under(p.layer())}
	settings.parse(found)
	settings.addClasses(t.classes, found)
	return settings
}

// parse fills in the settings from the values.
func (t *Target) parse(found *Mistakes) {
	bound := keys(new(RunSettings), t)
	t.values.apply(bound, found)
	t.implied = t.imply()
	t.implied.apply(bound, found)
}
