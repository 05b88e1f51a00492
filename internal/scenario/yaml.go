package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// A parser reads one scenario file, and notes every mistake in it.
type parser struct {
	file  string
	found *mistakes
}

func (p parser) fail(at *yaml.Node, format string, args ...any) {
	p.found.add("%s:%d: %s", p.file, at.Line, fmt.Sprintf(format, args...))
}

func (p parser) parse(data []byte) document {
	d := document{top: layer{}}
	root, err := rootOf(data)
	switch {
	case err != nil:
		message := strings.TrimPrefix(strings.Join(strings.Fields(err.Error()), " "), "yaml: ")
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(message, "unmarshal errors: "), "line "); ok {
			p.found.add("%s:%s (YAML indents with spaces, and a value with \": \" or \" #\" needs quotes)", p.file, rest)
		} else {
			p.found.add("%s: %s", p.file, message)
		}
		return d
	case root.Kind != yaml.MappingNode:
		p.fail(root, "a scenario is a set of keys and values, such as \"concurrency: 1-16\"")
		return d
	}
	for _, pair := range pairs(root) {
		if pair.key.Value == "targets" {
			d.targets = p.targets(pair.value)
		} else {
			p.set(d.top, pair, false)
		}
	}
	return d
}

func rootOf(data []byte) (*yaml.Node, error) {
	var root, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty; a scenario needs keys such as \"concurrency: 1-16\"")
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("a second YAML document starts at line %d; a file holds one scenario", second.Line)
	}
	// A full decode makes the library check for repeated keys and for aliases
	// that loop or explode, so the walk below need not.
	var whole any
	return root.Content[0], root.Decode(&whole)
}

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping's entries, with merged ones (<<) first so that they lose.
func pairs(mapping *yaml.Node) (all []pair) {
	for entry := range slices.Chunk(mapping.Content, 2) {
		value := unalias(entry[1])
		switch {
		case entry[0].Tag != "!!merge":
			all = append(all, pair{entry[0], value})
		case value.Kind == yaml.SequenceNode:
			for _, item := range value.Content {
				all = append(pairs(unalias(item)), all...)
			}
		default:
			all = append(pairs(value), all...)
		}
	}
	return all
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (p parser) targets(list *yaml.Node) (targets []namedLayer) {
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		p.fail(list, "targets must be a list whose entries start with \"- name: …\"")
		return nil
	}
	for _, entry := range list.Content {
		t := namedLayer{layer: layer{}}
		if entry = unalias(entry); entry.Kind == yaml.MappingNode {
			for _, pair := range pairs(entry) {
				if pair.key.Value == "name" {
					t.name = strings.TrimSpace(pair.value.Value)
				} else {
					p.set(t.layer, pair, true)
				}
			}
		}
		switch {
		case t.name == "":
			p.fail(entry, "each target needs a name, as in \"- name: local\"")
		case slices.ContainsFunc(targets, func(other namedLayer) bool { return other.name == t.name }):
			p.fail(entry, "two targets are named %q; give each its own name", t.name)
		default:
			targets = append(targets, t)
		}
	}
	return targets
}

func (p parser) set(l layer, entry pair, inTarget bool) {
	k, known := keyNamed(entry.key.Value)
	switch {
	case !known:
		p.fail(entry.key, "unknown key %q; the nearest is %q", entry.key.Value, nearestKey(entry.key.Value))
		return
	case k.runWide && inTarget:
		p.fail(entry.key, "%s holds for the whole run; move it above targets", k.name)
		return
	}
	texts, err := textsOf(k, entry.value)
	if err != nil {
		p.fail(entry.key, "%s: %v", k.name, err)
		return
	}
	if !k.is(repeated) {
		texts = []string{strings.Join(texts, ",")}
	}
	l[k.name] = value{texts: texts, origin: fmt.Sprintf("%s:%d: %s", p.file, entry.key.Line, k.name)}
}

// separators joins the entries of the keys that may be written as a mapping.
var separators = map[string]string{"header": ": ", "header_env": "=", "label": "=", "slo": "=", "reset": "="}

// textsOf spells a YAML value as it would be typed after the flag.
func textsOf(k key, n *yaml.Node) (texts []string, err error) {
	switch {
	case n.Tag == "!!null":
		return []string{""}, nil
	case n.Kind == yaml.ScalarNode:
		return []string{n.Value}, nil
	case n.Kind == yaml.SequenceNode && k.arg != "CMD" && k.arg != "TEXT":
		for _, item := range n.Content {
			more, err := textsOf(k, unalias(item))
			if err != nil {
				return nil, err
			}
			texts = append(texts, more...)
		}
		return texts, nil
	case n.Kind == yaml.MappingNode && k.name == "extra_body":
		var body any
		if err := n.Decode(&body); err != nil {
			return nil, err
		}
		data, err := json.Marshal(body)
		return []string{string(data)}, err
	case n.Kind == yaml.MappingNode && separators[k.name] != "":
		for _, entry := range pairs(n) {
			texts = append(texts, entry.key.Value+separators[k.name]+entry.value.Value)
		}
		return texts, nil
	}
	return nil, errors.New("this takes plain text; put it in quotes, or after | for several lines")
}

func nearestKey(name string) string {
	name = strings.ReplaceAll(strings.ToLower(strings.TrimLeft(name[:min(len(name), 100)], "-")), "-", "_")
	best := "targets"
	for _, k := range allKeys {
		if levenshtein.ComputeDistance(name, k.name) < levenshtein.ComputeDistance(name, best) {
			best = k.name
		}
	}
	return best
}
