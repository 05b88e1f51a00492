package scenario

import (
	"fmt"
	"slices"
	"strings"
)

// Keys lists every key, in the order of help.
func Keys() []Key {
	names := make([]Key, len(allKeys))
	for i, k := range allKeys {
		names[i] = k.name
	}
	return names
}

// IsWorkload reports whether the key changes what is sent or how it is scored.
func (k Key) IsWorkload() bool { return mustLookUp(k).isWorkload() }

// An Ignore is a key that a load shape or a source accepts and has no use for.
type Ignore struct {
	Key Key
	// Why completes "--key has no effect: ".
	Why string
	// When, if set, limits this to some settings.
	When func(t *Target) bool
}

// An Effect says whether a key, or one part of its value, acts on a target.
type Effect struct {
	// Part names the part, such as one header. It is "" for the whole key.
	Part string
	// WhyNone says why there is no effect. It is "" if there is one.
	WhyNone string
}

// A gift is one thing that the user wrote, which several targets may have received.
type gift struct {
	key          Key
	origin, part string
}

// A fate is what became of a gift.
type fate struct {
	// whyNone is the first target's reason, and targets are all those on which it has no effect.
	whyNone string
	targets []string
	acts    bool
	// prefix names the class that gave it to itself, if one did.
	prefix string
}

// explain keeps the first reason.
func (f *fate) explain(t *Target, k key, effect Effect) {
	if f.whyNone != "" {
		return
	}
	f.whyNone = effect.WhyNone
	if !t.Inherits(k.name) {
		f.prefix = t.ClassPrefix()
	}
}

// effectsOf leaves a key that a target passes on to its classes for them to answer for.
func (t *Target) effectsOf(k key, effects func(t *Target, name Key) []Effect) []Effect {
	keepsIt := func(class *Target) bool { return class.Inherits(k.name) && class.Given(k.name) }
	isOfLoad := k.is(setsLoad|choosesShape) || k.name == "stop_saturated"
	switch {
	case len(t.Classes) == 0:
		return effects(t, k.name)
	case slices.ContainsFunc(t.Classes, keepsIt) || k.is(additive):
		return nil
	case isOfLoad:
		return []Effect{{WhyNone: "every class has its own rate or concurrency"}}
	}
	return []Effect{{WhyNone: "each class has a setting that replaces it"}}
}

// Ignored returns a message for each setting that was given, and acts on none of the
// targets that it was given to. Effects is asked about each key that a target was given.
func (s *Scenario) Ignored(effects func(t *Target, name Key) []Effect) (messages []string) {
	for _, k := range allKeys {
		if s.isOverriddenByMatrix(k) {
			messages = append(messages, k.name.Flag()+" has no effect where it is given: --matrix replaces it")
		} else if s.isOverriddenByAll(k) {
			messages = append(messages,
				k.name.Flag()+" has no effect above the targets: each of them has a setting that replaces it")
		}
		if s.top.dropsAValue(k) {
			messages = append(messages, "an earlier "+k.name.Flag()+
				" has no effect: it takes one value, so the last counts; put all that you want in that one")
		}
		var gifts []gift
		fates := map[gift]*fate{}
		for _, t := range s.WithClasses() {
			if !t.values.isChosen(k) {
				continue
			}
			for _, effect := range t.effectsOf(k, effects) {
				g := gift{key: k.name, part: effect.Part}
				// The parts of an additive key come from several layers, so its origin says nothing of one part.
				if !k.is(additive) {
					g.origin = t.values[k.name].origin
				}
				if fates[g] == nil {
					gifts = append(gifts, g)
					fates[g] = &fate{}
				}
				fates[g].explain(t, k, effect)
				fates[g].targets = slices.Compact(append(fates[g].targets, t.Name))
				fates[g].acts = fates[g].acts || effect.WhyNone == ""
			}
		}
		for _, g := range gifts {
			if !fates[g].acts {
				messages = append(messages, s.describeIgnored(g, fates[g]))
			}
		}
	}
	return messages
}

func (s *Scenario) describeIgnored(g gift, f *fate) string {
	message := f.prefix + fmt.Sprintf("%s has no effect: %s", strings.TrimSpace(g.key.Flag()+" "+g.part), f.whyNone)
	if len(f.targets) == 1 && len(s.written) > 1 {
		return "target " + f.targets[0] + ": " + message
	}
	return message
}

// dropsAValue reports whether a flag was given more than once, with values that differ.
func (l layer) dropsAValue(k key) bool {
	v := l[k.name]
	differs := func(text string) bool { return k.canonical([]string{text}) != k.canonical(v.texts) }
	return slices.ContainsFunc(v.dropped, differs)
}

// isChosen reports whether this invocation gives a key a value that is not its default in any spelling.
// A key that shapes a mode is chosen even at its default, since whoever writes it expects that mode.
func (l layer) isChosen(k key) bool {
	v := l[k.name]
	if k.is(shapesMode) {
		return len(v.texts) > 0 && !v.isDefault && !v.fromRun
	}
	return l.has(k.name) && !v.fromRun && k.canonical(v.texts) != k.canonical([]string{k.def})
}

// isOverriddenByMatrix reports whether a target has a value that none of its points keeps.
// A flag's matrix is meant to replace what a file says, as any flag does.
func (s *Scenario) isOverriddenByMatrix(k key) bool {
	if k.runWide || !s.IsMatrix() {
		return false
	}
	return slices.ContainsFunc(s.written, func(written *Target) bool {
		given := written.values[k.name]
		if !written.values.isChosen(k) || s.matrix.hasFlagFor(k.name) && given.origin != k.name.Flag() {
			return false
		}
		return slices.ContainsFunc(given.texts, func(text string) bool {
			keeps := func(t *Target) bool {
				return slices.ContainsFunc(t.values[k.name].texts, func(own string) bool {
					return k.bind.canonical(own) == k.bind.canonical(text)
				})
			}
			return !slices.ContainsFunc(s.byName[written.Name], keeps)
		})
	})
}

// isOverriddenByAll reports whether a value above a scenario's targets reaches none of them.
func (s *Scenario) isOverriddenByAll(k key) bool {
	if k.runWide || k.is(additive) || !s.top.isChosen(k) {
		return false
	}
	top := s.top[k.name]
	return !slices.ContainsFunc(s.written, func(t *Target) bool {
		return k.canonical(t.values[k.name].texts) == k.canonical(top.texts)
	})
}
