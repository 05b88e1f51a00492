package scenario

import (
	"errors"
	"maps"
	"slices"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
)

// Resolved is what a target's settings came to once its files had been read. Runs
// are compared by it, since what was typed need not say what was done.
type Resolved struct {
	// Digests holds the content of each file, by the key that names it.
	Digests map[Key]textfile.Digest `json:"digests,omitempty"`
	// Values holds the keys that a file, another key or a default decided, written as they would be typed.
	Values map[Key]string `json:"values,omitempty"`
	// Params holds the files of the target's point in the matrix, as their names were written.
	Params map[string]string `json:"params,omitempty"`
}

// SetDigest notes the content of the file that a key names.
func (r *Resolved) SetDigest(name Key, digest textfile.Digest) {
	if r.Digests == nil {
		r.Digests = map[Key]textfile.Digest{}
	}
	r.Digests[name] = digest
}

// SetValue notes what a key came to.
func (r *Resolved) SetValue(name Key, text string) {
	if r.Values == nil {
		r.Values = map[Key]string{}
	}
	r.Values[name] = text
}

// SetParams notes how the files of a point were written, since the scenario is saved with their absolute names.
func (r *Resolved) SetParams(p Point) {
	p.Params = slices.DeleteFunc(slices.Clone(p.Params), func(param Param) bool {
		return !mustLookUp(param.sets).is(path)
	})
	r.Params = p.Map()
}

// OpenResolved is Open for a run that has saved what its targets' settings came to.
// A run from before that was saved has no entries.
func (s Saved) OpenResolved(byTarget map[string]*Resolved) (*Scenario, error) {
	opened, err := s.Open()
	for _, t := range opened.WithClasses() {
		t.resolved = byTarget[t.ID()]
	}
	opened.respellFiles(byTarget)
	return opened, err
}

func (s *Scenario) respellFiles(byTarget map[string]*Resolved) {
	for _, t := range s.Targets {
		if resolved := byTarget[t.ID()]; resolved != nil {
			t.Point.respell(resolved.Params)
		}
	}
}

func (t *Target) digest(name Key) textfile.Digest {
	if t.resolved == nil {
		return ""
	}
	return t.resolved.Digests[name]
}

// CheckResumed refuses to go on with a target whose files are not those that the run began with.
func (t *Target) CheckResumed(began, now *Resolved) error {
	if began == nil {
		return nil
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(began.Digests)) {
		if began.Digests[name].Differs(now.Digests[name]) {
			problems = append(problems, exit.Errorf(exit.BadInput,
				"%s: %s has changed since the run began; put its content back, or start a new run",
				name.Flag(), t.values.text(name)))
		}
	}
	if len(problems) > 0 {
		// The values follow from the files.
		return errors.Join(problems...)
	}
	for _, name := range slices.Sorted(maps.Keys(began.Values)) {
		if was, is := began.Values[name], now.Values[name]; was != is {
			return exit.Errorf(exit.BadInput,
				"%s came to %q when the run began, and comes to %q now; put its files back, or start a new run",
				name.Flag(), was, is)
		}
	}
	return nil
}
