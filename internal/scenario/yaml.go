package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// targetsKey lists the targets. It is no flag.
const targetsKey Key = "targets"

// A parser reads one scenario file, and notes every mistake in it.
type parser struct {
	file  string
	found *Mistakes
}

func (p parser) fail(at *yaml.Node, format string, args ...any) {
	p.found.AddUnparsed("%s:%d: %s", p.file, at.Line, fmt.Sprintf(format, args...))
}

func (p parser) parse(data []byte) document {
	d := newDocument()
	root, err := rootOf(data)
	switch {
	case err != nil:
		p.found.AddUnparsed("%s:%s", p.file, explainYAML(err))
		return d
	case root.Kind != yaml.MappingNode:
		p.fail(root, "a scenario is a set of keys and values, such as \"concurrency: 1-16\"")
		return d
	}
	for _, pair := range pairs(root) {
		switch Key(pair.key.Value) {
		case targetsKey:
			p.addTargets(&d, pair.value)
		case classesKey:
			d.classes[aboveTargets] = p.classes(pair.value)
		default:
			p.set(d.top, pair, false)
		}
	}
	return d
}

// explainYAML words the library's error as what follows "file:".
func explainYAML(err error) string {
	message := strings.TrimPrefix(strings.Join(strings.Fields(err.Error()), " "), "yaml: ")
	rest, hasLine := strings.CutPrefix(strings.TrimPrefix(message, "unmarshal errors: "), "line ")
	switch {
	case strings.Contains(message, "already defined"):
		return rest + "; keep one"
	case hasLine:
	case strings.HasPrefix(message, "found ") || strings.HasSuffix(message, "in this context"):
		rest = "1: " + message // the library gives no number for the first line
	default:
		return " " + message
	}
	return rest + ` (YAML indents with plain spaces, and a value with ": " or " #" needs quotes)`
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
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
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

func (p parser) addTargets(d *document, entries *yaml.Node) {
	if entries.Kind != yaml.SequenceNode || len(entries.Content) == 0 {
		p.fail(entries, "targets must be a list whose entries start with \"- name: …\"")
		return
	}
	for _, entry := range entries.Content {
		entry = unalias(entry)
		name, own, classes := p.target(entry)
		switch {
		case name == "":
			p.fail(entry, "each target needs a name, as in \"- name: local\"")
		case d.targets[name] != nil:
			p.fail(entry, "two targets are named %q; give each its own name", name)
		default:
			d.addTarget(name, own)
			if classes != nil {
				d.classes[name] = p.classes(classes)
			}
		}
	}
}

// target returns a nil node if the entry lists no classes.
func (p parser) target(entry *yaml.Node) (name string, own layer, classes *yaml.Node) {
	own = layer{}
	if entry.Kind != yaml.MappingNode {
		return "", own, nil
	}
	for _, pair := range pairs(entry) {
		switch Key(pair.key.Value) {
		case "name":
			name = strings.TrimSpace(pair.value.Value)
		case classesKey:
			classes = pair.value
		default:
			p.set(own, pair, true)
		}
	}
	return name, own, classes
}

func (p parser) set(l layer, entry pair, inTarget bool) {
	k, known := lookUp(Key(entry.key.Value))
	switch {
	case Key(entry.key.Value) == shareKey:
		p.fail(entry.key, "share belongs to a class; move it into an entry of classes")
		return
	case !known:
		p.fail(entry.key, "%s", explainKey(entry.key.Value, targetsKey, classesKey))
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

// textsOf spells a YAML value as it would be typed after the flag.
func textsOf(k key, n *yaml.Node) (texts []string, err error) {
	switch {
	case n.Tag == "!!null":
		return []string{""}, nil
	case n.Kind == yaml.ScalarNode:
		return []string{n.Value}, nil
	case n.Kind == yaml.SequenceNode && k.is(repeated|list):
		for _, item := range n.Content {
			more, err := textsOf(k, unalias(item))
			if err != nil {
				return nil, err
			}
			texts = append(texts, more...)
		}
		return texts, nil
	case n.Kind == yaml.MappingNode && k.name == matrixKey:
		for _, entry := range pairs(n) {
			text, err := axisText(entry.key.Value, entry.value)
			if err != nil {
				return nil, err
			}
			texts = append(texts, text)
		}
		return texts, nil
	case n.Kind == yaml.MappingNode && k.is(jsonObject):
		var body any
		if err := n.Decode(&body); err != nil {
			return nil, err
		}
		data, err := json.Marshal(withTextKeys(body))
		return []string{string(data)}, err
	case n.Kind == yaml.MappingNode && k.joiner != "":
		for _, entry := range pairs(n) {
			if entry.value.Kind != yaml.ScalarNode {
				return nil, fmt.Errorf("%s takes one plain value; put it in quotes", entry.key.Value)
			}
			texts = append(texts, entry.key.Value+k.joiner+entry.value.Value)
		}
		return texts, nil
	}
	return nil, errors.New("this takes one plain value; put it in quotes, or after | for several lines")
}

// withTextKeys makes decoded YAML fit for JSON, where the token ids of a
// logit_bias, like all keys, are text.
func withTextKeys(value any) any {
	switch v := value.(type) {
	case map[any]any:
		object := map[string]any{}
		for name, member := range v {
			object[fmt.Sprint(name)] = withTextKeys(member)
		}
		return object
	case map[string]any:
		for name, member := range v {
			v[name] = withTextKeys(member)
		}
	case []any:
		for i, item := range v {
			v[i] = withTextKeys(item)
		}
	}
	return value
}
