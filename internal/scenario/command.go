package scenario

import (
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"loadgen/internal/support/safe"
)

// Command returns a shell command that runs the scenario again. One with named
// targets or classes carries its scenario file along.
func (s Saved) Command() string {
	if len(s.Targets)+len(s.Classes) > 0 {
		return "loadgen run /dev/stdin <<'SCENARIO'\n" + s.yaml() + "SCENARIO"
	}
	words := []string{"loadgen", "run"}
	for _, k := range allKeys {
		for _, text := range s.Keys[k.name] {
			switch {
			case text == k.def && k.name != "url":
				// A default goes without saying, but a reader wants to see the server.
			case k.isSwitch():
				words = append(words, k.name.Flag()+"="+safe.Shell(text))
			default:
				words = append(words, k.name.Flag(), safe.Shell(text))
			}
		}
	}
	return strings.Join(words, " ")
}

func (s Saved) yaml() string {
	data, _ := yaml.Marshal(s.mapping(true)) // a tree of strings always encodes
	return string(data)
}

func (s Saved) mapping(skipDefaults bool) *yaml.Node {
	m := s.Keys.mapping(skipDefaults)
	if share := s.Keys[shareKey]; len(share) > 0 {
		m.Content = append(m.Content, scalar(string(shareKey)), share.node())
	}
	addList := func(name Key, entries []Saved) {
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, entry := range entries {
			// An entry keeps a default, since it may undo what is set above it.
			list.Content = append(list.Content, entry.mapping(false))
		}
		if len(entries) > 0 {
			m.Content = append(m.Content, scalar(string(name)), list)
		}
	}
	addList(classesKey, s.Classes)
	addList(targetsKey, s.Targets)
	return m
}

// mapping puts the name first, and the other keys in the order of help.
func (keys savedKeys) mapping(skipDefaults bool) *yaml.Node {
	m := &yaml.Node{Kind: yaml.MappingNode}
	for _, k := range allKeys {
		v := keys[k.name]
		if len(v) == 0 || skipDefaults && v.text() == k.def {
			continue
		}
		entry := []*yaml.Node{scalar(string(k.name)), v.node()}
		if k.name == "name" {
			m.Content = append(entry, m.Content...)
		} else {
			m.Content = append(m.Content, entry...)
		}
	}
	return m
}

func (v savedValue) node() *yaml.Node {
	if len(v) == 1 {
		return scalar(v[0])
	}
	sequence := &yaml.Node{Kind: yaml.SequenceNode}
	for _, text := range v {
		sequence.Content = append(sequence.Content, scalar(text))
	}
	return sequence
}

func scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	// A bare null would read back as nothing, and the library's block style does
	// not keep white space at the start.
	if n.ShortTag() == "!!null" || text == "<<" || strings.TrimLeftFunc(text, unicode.IsSpace) != text {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
