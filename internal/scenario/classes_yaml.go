package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"loadgen/internal/support/safe"
)

// These keys of a scenario are no flags.
const (
	classesKey Key = "classes"
	shareKey   Key = "share"
)

// aboveTargets stands for no target's name, among a document's lists of classes.
const aboveTargets = ""

// MaxClasses limits the classes of one target.
const MaxClasses = 100

// className is what a gate's selector and an export's label can hold as it is.
var className = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

const longestClassName = 64

// classes reads a list of them. An empty one takes away those that a target would inherit.
func (p parser) classes(list *yaml.Node) (classes []classEntry) {
	switch {
	case list.Kind != yaml.SequenceNode:
		p.fail(list, "classes must be a list whose entries start with \"- name: …\"")
		return nil
	case len(list.Content) > MaxClasses:
		p.fail(list, "%d classes are above the limit of %d; merge some", len(list.Content), MaxClasses)
		return nil
	}
	for _, entry := range list.Content {
		entry = unalias(entry)
		class := p.class(entry)
		switch {
		case class.name == "":
			p.fail(entry, "each class needs a name, as in \"- name: chat\"")
		case !className.MatchString(class.name) || utf8.RuneCountInString(class.name) > longestClassName:
			p.fail(entry, "%q cannot name a class; use up to 64 letters, digits, dots, dashes and underscores",
				safe.Clip(class.name, 80))
		case slices.ContainsFunc(classes, func(other classEntry) bool { return other.name == class.name }):
			p.fail(entry, "two classes are named %q; give each its own name", class.name)
		default:
			classes = append(classes, class)
		}
	}
	return classes
}

func (p parser) class(entry *yaml.Node) classEntry {
	class := classEntry{own: layer{}, origin: fmt.Sprintf("%s:%d", p.file, entry.Line)}
	if entry.Kind != yaml.MappingNode {
		return class
	}
	for _, pair := range pairs(entry) {
		name := Key(pair.key.Value)
		k, isKnown := lookUp(name)
		switch {
		case name == "name":
			class.name = strings.TrimSpace(pair.value.Value)
		case name == shareKey:
			class.share = pair.value.Value
			if _, err := parseShare(class.share); err != nil {
				p.fail(pair.key, "share: %v", err)
				class.share = ""
			}
		case isKnown && !k.mayDifferByClass() || name == classesKey || name == targetsKey:
			p.fail(pair.key, "%s cannot differ by class; move it out of classes", name)
		case !isKnown:
			p.fail(pair.key, "%s", explainKey(string(name), shareKey))
		default:
			p.set(class.own, pair, true)
		}
	}
	return class
}
