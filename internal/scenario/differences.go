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
// targets differ. Where both are of runs that saved it, what a setting came to
// counts in place of what was typed.
func Differences(base, candidate *Target) (all []Difference) {
	for _, k := range allKeys {
		if k.is(incidental | unsaved | comparedElsewhere) {
			continue
		}
		a, b, differ := k.compare(base, candidate)
		if !differ {
			continue
		}
		// A session set is no path key. Its text is new whenever it is made, so only its size is workload.
		hasOtherFile := k.is(path) && base.digest(k.name).Differs(candidate.digest(k.name))
		all = append(all, Difference{Key: k.name, Base: a, Candidate: b, Workload: k.isWorkload() || hasOtherFile})
	}
	return append(all, classDifferences(base, candidate, all)...)
}

// compare returns a key's value in each of two targets, for people, and whether they differ.
func (k key) compare(base, candidate *Target) (inBase, inCandidate string, differ bool) {
	a := base.comparable(k)
	b := candidate.comparable(k)
	if base.resolved != nil && candidate.resolved != nil {
		a = base.resolved.valueOr(k.name, a)
		b = candidate.resolved.valueOr(k.name, b)
	}
	baseDigest := base.digest(k.name)
	candidateDigest := candidate.digest(k.name)
	if baseDigest == "" || candidateDigest == "" {
		return k.show(a), k.show(b), k.canonical(a) != k.canonical(b)
	}
	inBase = k.show(a) + "@" + baseDigest.Short()
	inCandidate = k.show(b) + "@" + candidateDigest.Short()
	return inBase, inCandidate, baseDigest != candidateDigest
}

func (r *Resolved) valueOr(name Key, typed []string) []string {
	if text, found := r.Values[name]; found {
		return []string{text}
	}
	return typed
}

// comparable returns a key's values without secrets. A file goes by its
// name alone, since nightly jobs run in changing folders.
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
