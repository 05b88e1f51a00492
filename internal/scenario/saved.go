package scenario

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
)

// Saved is a scenario as a run directory keeps it: every default written out,
// and no secret. As JSON it is itself a valid scenario file.
type Saved struct {
	Keys    savedKeys
	Targets []savedKeys // each has a name
}

type savedKeys map[string]savedValue

// A savedValue is a string in JSON, or a list of them if it has several.
type savedValue []string

func (v savedValue) MarshalJSON() ([]byte, error) {
	if len(v) == 1 {
		return json.Marshal(v[0])
	}
	return json.Marshal([]string(v))
}

func (v *savedValue) UnmarshalJSON(data []byte) error {
	*v = savedValue{""}
	if json.Unmarshal(data, &(*v)[0]) == nil {
		return nil
	}
	return json.Unmarshal(data, (*[]string)(v))
}

// MarshalJSON implements json.Marshaler.
func (s Saved) MarshalJSON() ([]byte, error) {
	members := map[string]json.Marshaler{}
	for name, v := range s.Keys {
		members[name] = v
	}
	if len(s.Targets) > 0 {
		targets, err := json.Marshal(s.Targets)
		if err != nil {
			return nil, err
		}
		members["targets"] = json.RawMessage(targets)
	}
	return json.Marshal(members)
}

// UnmarshalJSON implements json.Unmarshaler. It drops keys that it does not
// know, which a later version may have added.
func (s *Saved) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	*s = Saved{Keys: savedKeys{}}
	for name, member := range members {
		var err error
		if _, known := keyNamed(name); known {
			var v savedValue
			err = json.Unmarshal(member, &v)
			s.Keys[name] = v
		} else if name == "targets" {
			err = json.Unmarshal(member, &s.Targets)
		}
		if err != nil {
			return fmt.Errorf("scenario key %s: %w", name, err)
		}
	}
	return nil
}

// Save returns the scenario without its secrets, which it adds to those given.
func (s *Scenario) Save(secrets *safe.Secrets) Saved {
	s.CollectSecrets(secrets)
	shared := s.top
	if len(s.Targets) == 1 {
		shared = s.Targets[0].values
	}
	saved := Saved{Keys: savedKeys{}}
	for _, k := range allKeys {
		// A layer can add to an additive key but not take from it, so targets that
		// differ in one carry it whole.
		split := k.is(additive) && !k.runWide && len(s.Targets) > 1
		if shared.text(k.name) != "" && !k.is(unsaved) && !split {
			saved.Keys[k.name] = shared.save(k, secrets)
		}
	}
	if len(s.Targets) == 1 && s.Targets[0].Name == DefaultTarget {
		return saved
	}
	for _, t := range s.Targets {
		own := savedKeys{"name": {t.Name}}
		for _, k := range allKeys {
			if v := t.values.save(k, secrets); !k.runWide && strings.Join(v, "\n") != strings.Join(saved.Keys[k.name], "\n") {
				own[k.name] = v
			}
		}
		saved.Targets = append(saved.Targets, own)
	}
	return saved
}

func (l layer) save(k key, secrets *safe.Secrets) savedValue {
	if l.text(k.name) == "" {
		return savedValue{""}
	}
	v := slices.Clone(l[k.name].texts)
	for i, text := range v {
		// Only free text can hold a secret by accident; hiding inside a number or
		// a name would leave a scenario that cannot be read back.
		switch v[i] = conceal(k.name, text, func(string) {}); {
		case k.arg == "JSON":
			v[i] = mapStrings(v[i], false, func(value string, _ bool) string { return secrets.Hide(value) })
		case k.is(secret) || k.arg == "CMD" || k.arg == "TEXT":
			v[i] = secrets.Hide(v[i])
		}
	}
	return v
}

const savedOrigin = "run.json: "

func (s Saved) document() document {
	toLayer := func(keys savedKeys) layer {
		l := layer{}
		for name, texts := range keys {
			l[name] = value{texts: texts, origin: savedOrigin + name}
		}
		return l
	}
	d := document{top: toLayer(s.Keys)}
	for _, keys := range s.Targets {
		own := toLayer(keys)
		name := own.text("name")
		delete(own, "name")
		d.targets = append(d.targets, namedLayer{name, own})
	}
	return d
}

// Open parses a saved scenario. It needs no other file and no variable.
func (s Saved) Open() (*Scenario, error) {
	var found mistakes
	opened := resolve(nil, &found, s.document())
	return opened, found.err()
}

// Resume returns a saved scenario with the input put over it. The input may
// supply the secrets again, and change only what does not alter a measurement.
func (in *Input) Resume(saved Saved, secrets *safe.Secrets) (*Scenario, error) {
	before, err := saved.Open()
	if err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	s := resolve(in.flags, &in.found, saved.document(), in.file)
	s.CollectSecrets(secrets)
	for _, t := range s.Targets {
		old := before.Target(t.Name)
		if old == nil {
			in.found.add("the run has no target %q; resume it without a scenario, or with the one it began with", t.Name)
			continue
		}
		for _, k := range allKeys {
			was, now := old.values.text(k.name), strings.Join(t.values.save(k, secrets), "\n")
			// Text that was given again may hold the word by right, as a prompt can.
			fromRun := k.is(additive) || strings.HasPrefix(t.values[k.name].origin, savedOrigin)
			switch {
			case fromRun && k.name != "label" && strings.Contains(t.values.text(k.name), safe.Hidden):
				in.found.add("--%s held a secret, which was not saved; give it again beside --resume", k.flag())
			case k.is(incidental | unsaved):
			case old.meaning(k, was) != t.meaning(k, now):
				in.found.add("--%s cannot change on resuming (the run has %q); drop it, or start a new run", k.flag(), old.spell(k, was))
			}
		}
	}
	s.check(&in.found)
	return s, exit.With(exit.BadInput, in.found.err())
}

// Command returns a shell command that runs the scenario again. One with named
// targets carries its scenario file along.
func (s Saved) Command() string {
	if len(s.Targets) > 0 {
		return "loadgen run /dev/stdin <<'SCENARIO'\n" + s.yaml() + "SCENARIO"
	}
	words := []string{"loadgen", "run"}
	for _, k := range allKeys {
		for _, text := range s.Keys[k.name] {
			switch {
			case text == k.def && k.name != "url":
			case k.arg == "":
				words = append(words, "--"+k.flag()+"="+safe.Shell(text))
			default:
				words = append(words, "--"+k.flag(), safe.Shell(text))
			}
		}
	}
	return strings.Join(words, " ")
}

func (s Saved) yaml() string {
	scalar := func(text string) *yaml.Node {
		n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
		// A bare null would read back as nothing, and the library's block style
		// does not keep white space at the start.
		if n.ShortTag() == "!!null" || text == "<<" || strings.TrimLeftFunc(text, unicode.IsSpace) != text {
			n.Style = yaml.DoubleQuotedStyle
		}
		return n
	}
	mapping := func(keys savedKeys, skipDefaults bool) *yaml.Node {
		m := &yaml.Node{Kind: yaml.MappingNode}
		name, _ := keyNamed("name")
		for _, k := range append([]key{name}, slices.DeleteFunc(slices.Clone(allKeys), func(k key) bool { return k.name == "name" })...) {
			texts, set := keys[k.name]
			if !set || len(texts) == 0 || (skipDefaults && len(texts) == 1 && texts[0] == k.def) {
				continue
			}
			v := scalar(texts[0])
			if len(texts) > 1 {
				v = &yaml.Node{Kind: yaml.SequenceNode}
				for _, text := range texts {
					v.Content = append(v.Content, scalar(text))
				}
			}
			m.Content = append(m.Content, scalar(k.name), v)
		}
		return m
	}
	root, targets := mapping(s.Keys, true), &yaml.Node{Kind: yaml.SequenceNode}
	for _, t := range s.Targets {
		targets.Content = append(targets.Content, mapping(t, false))
	}
	root.Content = append(root.Content, scalar("targets"), targets)
	data, _ := yaml.Marshal(root) // a tree of strings always encodes
	return string(data)
}
