package scenario

import (
	"slices"
	"strings"
)

// A Difference is a setting on which two targets disagree.
type Difference struct {
	Key       Key    `json:"key"`
	Base      string `json:"base"`
	Candidate string `json:"candidate"`
	// Workload is set if the setting changes what is sent or how it is scored.
	Workload bool `json:"workload"`
}

// Differences lists the settings, addresses and labels aside, in which two
// targets differ.
func Differences(base, candidate *Target) (all []Difference) {
	for _, k := range allKeys {
		if k.is(incidental | unsaved | comparedElsewhere) {
			continue
		}
		a := base.comparable(k)
		b := candidate.comparable(k)
		if k.canonical(a) != k.canonical(b) {
			all = append(all, Difference{Key: k.name, Base: k.show(a), Candidate: k.show(b), Workload: !k.is(setup)})
		}
	}
	return all
}

// comparable returns a key's values without secrets. A file is known by its
// name, since nightly jobs run in changing folders.
func (t *Target) comparable(k key) (texts []string) {
	for _, text := range t.withImplied(k, t.values[k.name].texts) {
		if k.is(path) {
			text = text[strings.LastIndexByte(text, '/')+1:]
		}
		texts = append(texts, k.concealed(text))
	}
	return texts
}

// withImplied returns the default that other settings imply for a key, or else the given values.
func (t *Target) withImplied(k key, texts []string) []string {
	if implied, found := t.implied[k.name]; found {
		return implied.texts
	}
	return texts
}

// canonical is the same for all spellings of the same values.
func (k key) canonical(texts []string) string {
	var spelled []string
	for _, text := range texts {
		if text != "" {
			spelled = append(spelled, k.bind.canonical(text))
		}
	}
	if k.is(additive) {
		slices.Sort(spelled)
	}
	return strings.Join(spelled, "\n")
}

// show returns a key's values for people.
func (k key) show(texts []string) string {
	if k.is(spelledOut) {
		return k.canonical(texts)
	}
	return strings.Join(texts, "\n")
}
