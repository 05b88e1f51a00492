package scenario

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/support/safe"
)

// Saved is a scenario as a run directory keeps it: every fixed default written
// out, and no secret. As JSON it is itself a valid scenario file.
type Saved struct {
	Keys savedKeys
	// Each of these has a name. A scenario that lists its targets has its classes in them.
	Targets, Classes []Saved
}

type savedKeys map[Key]savedValue

// A savedValue is a string in JSON, or a list of them if it has several.
type savedValue []string

func (v savedValue) text() string { return strings.Join(v, "\n") }

func (v savedValue) MarshalJSON() ([]byte, error) {
	if len(v) == 1 {
		return json.Marshal(v[0])
	}
	return json.Marshal([]string(v))
}

func (v *savedValue) UnmarshalJSON(data []byte) error {
	var single string
	if json.Unmarshal(data, &single) == nil {
		*v = savedValue{single}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(v))
}

// MarshalJSON implements json.Marshaler.
func (s Saved) MarshalJSON() ([]byte, error) {
	members := map[Key]any{}
	for name, v := range s.Keys {
		members[name] = v
	}
	if len(s.Targets) > 0 {
		members[targetsKey] = s.Targets
	}
	if len(s.Classes) > 0 {
		members[classesKey] = s.Classes
	}
	return json.Marshal(members)
}

// UnmarshalJSON implements json.Unmarshaler. It drops keys that it does not
// know, which a later version may have added.
func (s *Saved) UnmarshalJSON(data []byte) error {
	var members map[Key]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	*s = Saved{Keys: savedKeys{}}
	for name, member := range members {
		var err error
		switch _, known := lookUp(name); {
		case known || name == shareKey:
			var v savedValue
			err = json.Unmarshal(member, &v)
			s.Keys[name] = v
		case name == targetsKey:
			err = json.Unmarshal(member, &s.Targets)
		case name == classesKey:
			err = json.Unmarshal(member, &s.Classes)
		}
		if err != nil {
			return fmt.Errorf("scenario key %s: %w", name, err)
		}
	}
	return nil
}

// Save returns the scenario without its secrets, which CollectSecrets has put in those given.
func (s *Scenario) Save(secrets *safe.Secrets) Saved {
	several := len(s.written) > 1
	shared := s.written[0].values
	if several {
		shared = s.top
	}
	saved := Saved{Keys: savedKeys{}}
	for _, k := range allKeys {
		// A layer can add to an additive key but not take from it, so each target carries its own whole.
		perTarget := several && k.is(additive) && !k.runWide
		if shared.text(k.name) != "" && !k.is(unsaved) && !perTarget {
			saved.Keys[k.name] = shared.save(k, secrets)
		}
	}
	if !several && s.written[0].Name == DefaultTarget {
		saved.Classes = saveClasses(s.written[0].classes, secrets)
		return saved
	}
	for _, t := range s.written {
		own := savedKeys{"name": {t.Name}}
		for _, k := range allKeys {
			if k.runWide {
				continue
			}
			if v := t.values.save(k, secrets); v.text() != saved.Keys[k.name].text() {
				own[k.name] = v
			}
		}
		saved.Targets = append(saved.Targets, Saved{Keys: own, Classes: saveClasses(t.classes, secrets)})
	}
	return saved
}

func (l layer) save(k key, secrets *safe.Secrets) savedValue {
	if l.text(k.name) == "" {
		return savedValue{""}
	}
	var saved savedValue
	for _, text := range l[k.name].texts {
		saved = append(saved, k.withoutSecrets(text, secrets))
	}
	return saved
}

// withoutSecrets returns one of the key's values as it is saved.
func (k key) withoutSecrets(text string, secrets *safe.Secrets) string {
	text = k.concealed(text)
	// Only free text can hold a secret by accident. Hiding inside a number or a
	// name would leave a scenario that cannot be read back.
	switch {
	case k.name == matrixKey:
		return mapAxis(text, func(own key, item string) string { return own.withoutSecrets(item, secrets) })
	case k.is(jsonObject):
		return mapStrings(text, false, func(value string, _ bool) string { return secrets.Hide(value) })
	case k.conceal != nil || k.is(freeText):
		return secrets.Hide(text)
	}
	return text
}

func (keys savedKeys) layer() layer {
	l := layer{}
	for name, texts := range keys {
		if _, known := lookUp(name); known {
			l[name] = value{texts: texts, origin: "run.json: " + string(name), fromRun: true}
		}
	}
	return l
}

func (s Saved) document() document {
	d := newDocument()
	d.top = s.Keys.layer()
	d.classes[aboveTargets] = classEntries(s.Classes)
	for _, t := range s.Targets {
		own := t.Keys.layer()
		// In a target, the name is the target's and not the run's.
		delete(own, "name")
		name := t.Keys["name"].text()
		d.addTarget(name, own)
		d.classes[name] = classEntries(t.Classes)
	}
	return d
}

// Open parses a saved scenario. It needs no other file and no variable.
func (s Saved) Open() (*Scenario, error) {
	var found Mistakes
	opened := resolve(nil, &found, s.document())
	return opened, found.err()
}

// Resume returns a saved scenario with the input put over it. The input may
// supply the secrets again, and change only what does not alter a measurement.
// A file whose content is in resolved may have moved: Target.CheckResumed holds it to that.
func (in *Input) Resume(
	saved Saved, resolved map[string]*Resolved, secrets *safe.Secrets, checks ...Check,
) (*Scenario, error) {
	before, err := saved.OpenResolved(resolved)
	if err != nil {
		return nil, err
	}
	s := resolve(in.flags, &in.found, saved.document(), in.file)
	s.CollectSecrets(secrets)
	s.respellFiles(resolved)
	isSameMatrix := in.checkResumedMatrix(before, s, secrets)
	for _, t := range s.Targets {
		if !isSameMatrix {
			break
		}
		old := before.TargetAt(t.Name, t.Point.Index)
		if old == nil {
			in.found.AddUnparsed(
				"the run has no target %q; resume it without a scenario, or with the one it began with", t.Name)
			continue
		}
		for _, k := range allKeys {
			in.checkResumed(k, old, t, secrets)
		}
		in.checkResumedClasses(old, t, secrets)
	}
	s.check(&in.found, checks)
	return s, in.found.err()
}

// checkResumedMatrix reports whether the points are those that the run began with.
func (in *Input) checkResumedMatrix(old, now *Scenario, secrets *safe.Secrets) bool {
	was := old.top[matrixKey].texts
	is := slices.DeleteFunc(now.top.save(mustLookUp(matrixKey), secrets), func(text string) bool { return text == "" })
	isSame := slices.EqualFunc(was, is, func(a, b string) bool { return canonicalAxis(a) == canonicalAxis(b) })
	if !isSame {
		in.found.AddUnparsed("--matrix and the settings in it cannot change on resuming (the run has %q); "+
			"drop them, or start a new run", strings.Join(was, " "))
	}
	return isSame
}

func (in *Input) checkResumed(k key, old, now *Target, secrets *safe.Secrets) {
	if k.name == matrixKey {
		return
	}
	if k.lacksSecret(now.values[k.name]) {
		if now.Point.hidesSecretIn(k.name) {
			k = mustLookUp(matrixKey)
		}
		in.found.AddUnparsed(
			"%s%s held a secret, which was not saved; give it, or the scenario file, again beside --resume",
			now.ClassPrefix(), k.name.Flag())
		return
	}
	hasMovableFile := k.is(path) && old.digest(k.name) != "" && now.Given(k.name) &&
		!k.namesNoFile(now.values.text(k.name))
	if k.is(incidental|unsaved) || hasMovableFile {
		return
	}
	was := old.withImplied(k, old.values[k.name].texts)
	is := now.withImplied(k, now.values.save(k, secrets))
	if k.canonical(was) != k.canonical(is) {
		in.found.AddUnparsed("%s%s cannot change on resuming (the run has %q); drop it, or start a new run",
			now.ClassPrefix(), k.name.Flag(), k.show(was))
	}
}

// lacksSecret reports whether a value still has the placeholder with which it was
// saved. Text that was given again may hold that word by right, as a prompt can.
func (k key) lacksSecret(v value) bool {
	hasPlaceholder := slices.ContainsFunc(v.texts, func(text string) bool {
		return strings.Contains(text, safe.Hidden)
	})
	return hasPlaceholder && (v.fromRun || k.is(additive)) && !k.is(descriptive)
}
