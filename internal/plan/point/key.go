// Package point names the points of a sweep. Levels of different targets, runs
// and nights are compared when their keys are equal.
package point

import (
	"iter"
	"strings"
)

// A Key is an ordered list of settings and their values, such as mode=closed,
// concurrency=8. Keys can be compared with == and used in maps. The zero Key is empty.
type Key struct {
	// encoded ends each name and each value with a separator.
	encoded string
}

// separator cannot be in a flag's value.
const separator = "\x00"

// With returns the key with one more setting. An empty value adds nothing.
func (k Key) With(name, value string) Key {
	if value == "" {
		return k
	}
	return Key{k.encoded + name + separator + value + separator}
}

// All yields each setting and its value, in order.
func (k Key) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := k.encoded; rest != ""; {
			var name, value string
			name, rest, _ = strings.Cut(rest, separator)
			value, rest, _ = strings.Cut(rest, separator)
			if !yield(name, value) {
				return
			}
		}
	}
}

// Get returns a setting's value, or "" if the key does not have it.
func (k Key) Get(name string) string {
	for own, value := range k.All() {
		if own == name {
			return value
		}
	}
	return ""
}
