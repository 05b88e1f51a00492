package server

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
	"loadgen/internal/support/safe"
)

// These bound what is kept of one process. vLLM has about 600 settings.
const (
	mostSettings = 2000
	deepestKey   = 10
	longestValue = 200
)

// A flatConfig holds settings under dotted keys. It takes in only what is fit to save.
type flatConfig struct {
	secrets *safe.Secrets
	values  map[string]string
}

// A place is where a value lies in a page.
type place struct {
	key  string
	name settingName
	// isFreeForm is set inside a part whose names the user chose, and where anything may be a credential.
	isFreeForm bool
	depth      int
}

func (p place) below(name string) place {
	own := nameOf(name)
	return place{key: p.key + "." + name, name: own, isFreeForm: p.isFreeForm || own.isFreeForm(), depth: p.depth + 1}
}

// add takes in the members of an object.
func (c flatConfig) add(section string, object gjson.Result) {
	if object.IsObject() {
		c.addMembers(place{key: section}, object)
	}
}

// addBelow takes in one named value.
func (c flatConfig) addBelow(section, name string, value gjson.Result) {
	c.addMember(place{key: section}, name, value)
}

// addLabels takes in the labels of an info series, which hold values as Python prints them.
func (c flatConfig) addLabels(section string, samples []map[string]string) {
	var all []map[string]string
	for _, labels := range samples {
		one := flatConfig{secrets: c.secrets, values: map[string]string{}}
		for _, name := range slices.Sorted(maps.Keys(labels)) {
			one.addBelow(section, name, fromPython(labels[name]))
		}
		all = append(all, one.values)
	}
	merged := rundir.MergeConfigs(all...)
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		c.set(key, merged[key])
	}
}

func fromPython(text string) gjson.Result {
	switch text {
	case "None", "()":
		return gjson.Result{}
	case "True", "False":
		return gjson.Parse(strings.ToLower(text))
	}
	return gjson.Result{Type: gjson.String, Str: text}
}

func (c flatConfig) addMembers(at place, object gjson.Result) {
	object.ForEach(func(name, value gjson.Result) bool {
		c.addMember(at, name.Str, value)
		return len(c.values) < mostSettings
	})
}

func (c flatConfig) addMember(parent place, name string, value gjson.Result) {
	if !isPlainName(name) || c.secrets.Hide(name) != name {
		return
	}
	if at := parent.below(name); !at.name.isVolatile() {
		c.addValue(at, value)
	}
}

func (c flatConfig) addValue(at place, value gjson.Result) {
	isEmpty := value.Type == gjson.Null || value.Type == gjson.String && value.Str == "" ||
		value.Type == gjson.JSON && strings.Trim(value.Raw, "[]{} \r\n\t") == ""
	holdsJSON := strings.IndexAny(value.Str, "{[") == 0 && gjson.Valid(value.Str)
	switch {
	case isEmpty || at.depth > deepestKey:
	case at.name.isSecret(value):
		c.set(at.key, safe.Hidden)
	case holdsJSON:
		at.isFreeForm = true
		at.depth++
		c.addValue(at, gjson.Parse(value.Str))
	case value.IsObject():
		c.addMembers(at, value)
	case value.IsArray():
		c.addList(at, value.Array())
	default:
		c.set(at.key, c.textOf(at, value))
	}
}

// addList numbers a list's objects, and keeps its plain values as one.
func (c flatConfig) addList(at place, items []gjson.Result) {
	var texts []string
	for i, item := range items[:min(len(items), mostSettings)] {
		if item.Type != gjson.JSON {
			texts = append(texts, c.textOf(at, item))
			continue
		}
		own := at
		own.key += "." + strconv.Itoa(i)
		own.depth++
		c.addValue(own, item)
	}
	switch {
	case len(texts) == 0:
		return
	case slices.Contains(texts, safe.Hidden):
		// The list may be a command line, in which a harmless word is the value of the flag before it.
		texts = []string{safe.Hidden}
	case items[0].Type == gjson.String:
		// Python prints a set in another order at each start.
		slices.Sort(texts)
	}
	c.set(at.key, strings.Join(texts, ","))
}

// textOf returns a plain value as it may be saved.
func (c flatConfig) textOf(at place, value gjson.Result) string {
	text := spelling(value)
	switch {
	case c.secrets.Hide(text) != text && !strings.Contains(text, "://"):
		return safe.Hidden
	case at.name.last() == "template" && len(text) > longestValue/4:
		return digest(text)
	}
	return c.secrets.Hide(harmless(at, text))
}

// spelling returns a plain value as the server wrote it.
func spelling(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

func (c flatConfig) set(key, text string) {
	if _, replaces := c.values[key]; !replaces && len(c.values) >= mostSettings {
		return
	}
	if len(text) > longestValue {
		text = safe.Clip(text, longestValue/2) + " " + digest(text)
	}
	c.values[key] = safe.Line(strings.ToValidUTF8(text, "?"))
}

// digest stands for a long text, so that a change in it still shows.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("sha256:%x", sum[:6])
}
