package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A value is what one source says of one key.
type value struct {
	texts  []string
	origin string // "--input-tokens" or "file.yaml:12: input_tokens"
}

// A layer is the values from one source, by key.
type layer map[string]value

// A document is a scenario file: keys for all targets, and each target's own.
type document struct {
	top     layer
	targets []namedLayer
}

type namedLayer struct {
	name string
	layer
}

func defaults() layer {
	l := layer{}
	for _, k := range allKeys {
		if k.def != "" {
			l[k.name] = value{texts: []string{k.def}, origin: "--" + k.flag()}
		}
	}
	return l
}

// has reports whether the key is set to something other than nothing or its default.
func (l layer) has(name string) bool {
	k, _ := keyNamed(name)
	text := l.text(name)
	if on, err := boolean(text); k.arg == "" && err == nil {
		text = fmt.Sprint(on)
	}
	return text != "" && text != k.def
}

func (l layer) text(name string) string { return strings.Join(l[name].texts, "\n") }

// under returns l with the values of above put over it.
func (l layer) under(above layer) layer {
	merged, fallback := maps.Clone(l), defaults()
	for _, set := range rivals {
		if slices.ContainsFunc(set, above.has) {
			for _, name := range set {
				merged[name] = fallback[name]
			}
		}
	}
	for name, v := range above {
		if k, _ := keyNamed(name); k.is(additive) && above.has(name) {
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
		return strings.ToLower(strings.TrimSpace(item[:strings.IndexAny(item+"=", ":=")]))
	}
	kept := slices.DeleteFunc(slices.Clone(earlier), func(old string) bool {
		return slices.ContainsFunc(later, func(item string) bool { return nameOf(item) == nameOf(old) })
	})
	return append(kept, later...)
}

// apply parses the layer into settings.
func (l layer) apply(run *RunSettings, t *Target, found *mistakes) {
	for _, k := range keys(run, t) {
		if k.def != "" && l.text(k.name) == "" {
			found.add("%s: the value is empty; give one, or remove the setting to get %s", l[k.name].origin, k.def)
		}
		for _, text := range l[k.name].texts {
			if text == "" {
				continue
			}
			if err := k.set(text); err != nil {
				found.add("%s: %v", l[k.name].origin, err)
			}
		}
	}
}

// mistakes collects what is wrong with a scenario, each thing once.
type mistakes []string

func (m *mistakes) add(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*m, text) {
		*m = append(*m, text)
	}
}

func (m mistakes) err() error {
	const shown = 50
	switch {
	case len(m) == 0:
		return nil
	case len(m) == 1:
		return errors.New(m[0])
	}
	return fmt.Errorf("%d mistakes:\n  %s", len(m), strings.Join(m[:min(len(m), shown)], "\n  "))
}

// resolve stacks defaults, each document's top and target keys, and flags.
func resolve(flags layer, found *mistakes, documents ...document) *Scenario {
	s := &Scenario{top: defaults()}
	var names []string
	for _, d := range documents {
		s.top = s.top.under(d.top)
		for _, t := range d.targets {
			if !slices.Contains(names, t.name) {
				names = append(names, t.name)
			}
		}
	}
	s.top = s.top.under(flags)
	s.top.apply(&s.RunSettings, new(Target), found)
	if len(names) == 0 {
		names = []string{DefaultTarget}
	}
	for _, name := range names {
		t := &Target{Name: name, values: defaults()}
		for _, d := range documents {
			t.values = t.values.under(d.top)
			if i := slices.IndexFunc(d.targets, func(n namedLayer) bool { return n.name == name }); i >= 0 {
				t.values = t.values.under(d.targets[i].layer)
			}
		}
		t.values = t.values.under(flags)
		t.values.apply(new(RunSettings), t, found)
		t.complete()
		s.Targets = append(s.Targets, t)
	}
	return s
}
