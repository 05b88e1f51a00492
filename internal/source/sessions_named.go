package source

import (
	"cmp"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/source/text"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
)

// adoptNamedSet takes the count and the lengths from the named set, where the
// settings leave them open. The set may be a file, or one that an earlier target
// of this run is going to create.
func (s *sessions) adoptNamedSet() (err error) {
	name := s.settings.SessionSet
	s.named, err = rundir.ReadSet(name)
	if err != nil {
		return err
	}
	set := s.named
	if set == nil {
		set, err = s.planNamedSet()
		if err != nil {
			return err
		}
	}
	if !s.settings.Given("input_tokens") {
		s.inputs = nil
		for _, text := range set.Input {
			input, err := lengths.Parse(text)
			if err != nil {
				return exit.Errorf(exit.BadInput, "--session-set: %s: %w", rundir.SetPath(name), err)
			}
			s.inputs = append(s.inputs, input)
		}
	}
	if err := s.countBytes(); err != nil {
		return err
	}
	notInSet := func(input string) bool { return !slices.Contains(set.Input, input) }
	if s.count > set.Count || slices.ContainsFunc(s.Inputs(), notInSet) {
		return exit.Errorf(exit.BadInput,
			"--session-set: %s has %d sessions of %s tokens; drop --sessions and --input-tokens, or name a new set",
			name, set.Count, strings.Join(set.Input, ", "))
	}
	s.count = cmp.Or(s.count, set.Count)
	return nil
}

// A newSet is the size of a named set that the run is going to create.
type newSet struct {
	rundir.NamedSet
	// The count or the lengths are fixed once a target has taken them from the set.
	hasFixedCount, hasFixedInputs bool
	// text is that of the first target, if hasText, and nil for random words.
	text    *text.Text
	hasText bool
}

// planNamedSet returns the size of the new set, which it makes large enough for this target too.
func (s *sessions) planNamedSet() (*rundir.NamedSet, error) {
	t := s.settings
	set, _ := s.opener.newSets.get(t.SessionSet, func() (*newSet, error) { return new(newSet), nil })
	for _, input := range s.distinctInputs() {
		isWanted := t.Given("input_tokens") || len(set.Input) == 0
		if isWanted && !set.hasFixedInputs && !slices.Contains(set.Input, input) {
			set.Input = append(set.Input, input)
		}
	}
	if !t.Given("input_tokens") {
		set.hasFixedInputs = true
		s.inputs = parseAll(set.Input)
	}
	if err := s.countBytes(); err != nil {
		return nil, err
	}
	if !set.hasFixedCount {
		set.Count = max(set.Count, s.count)
	}
	if set.Count == 0 {
		return nil, exit.Errorf(exit.BadInput,
			"--session-set: there is no %s; add --sessions to create it", rundir.SetPath(t.SessionSet))
	}
	set.hasFixedCount = set.hasFixedCount || s.count == 0
	return &set.NamedSet, nil
}

// parseAll reads lengths that are known to be valid.
func parseAll(texts []string) []lengths.Distribution {
	all := make([]lengths.Distribution, len(texts))
	for i, text := range texts {
		all[i], _ = lengths.Parse(text)
	}
	return all
}

// useNamedSet replaces the run's own sessions with the named set, which it creates if there is none.
func (s *sessions) useNamedSet(found *rundir.Target) (err error) {
	name := s.settings.SessionSet
	model := found.Servers[0].Model
	// An earlier target of this run may have saved it since it was looked for.
	s.named, err = rundir.ReadSet(name)
	if err != nil {
		return err
	}
	if s.named == nil {
		s.hasCreatedSet = true
		found.Sessions.Salt = rundir.NewSalt()
		s.named = &rundir.NamedSet{SessionSet: *found.Sessions, Input: s.distinctInputs(), Model: model}
		if planned := s.opener.newSets[name]; planned != nil {
			s.named.Count = planned.Count
			s.named.Input = planned.Input
		}
		return rundir.WriteSet(name, s.named)
	}
	*found.Sessions = s.named.SessionSet
	if s.named.Model != model {
		s.opener.Warnf(analysis.ModelDiffers,
			"session set %s was made for %q, not %q; its prompts may not have the asked length",
			name, s.named.Model, model)
	}
	return nil
}

func (s *sessions) describeNamedSet() string {
	path := rundir.SetPath(s.settings.SessionSet)
	switch {
	case s.named == nil:
		return "to be saved in " + path
	case s.populatedByEarlierRun():
		return "from " + path + ", which an earlier run has populated"
	}
	return "from " + path
}

func (s *sessions) populatedByEarlierRun() bool {
	return s.named != nil && s.named.PopulatedBy != "" && s.named.PopulatedBy != s.opener.Salt()
}

// markPopulated notes in the named set that this run has stored it, if it has stored all of it.
func (s *sessions) markPopulated() error {
	if s.named == nil || s.named.PopulatedBy != "" {
		return nil
	}
	if s.count < s.named.Count || len(s.distinctInputs()) < len(s.named.Input) {
		return nil
	}
	s.named.PopulatedBy = s.opener.Salt()
	return rundir.WriteSet(s.settings.SessionSet, s.named)
}
