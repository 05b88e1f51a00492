package run

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
	"loadgen/pkg/workload"
)

// generator is the version of the way in which a session's text is made.
const generator = 1

// A savedSet is the file of a named session set.
type savedSet struct {
	rundir.SessionSet
	Input []string `json:"input_tokens"`
	Model string   `json:"model"`
	// PopulatedBy is the salt of the run that populated it, if one has.
	PopulatedBy string `json:"populated_by,omitempty"`
}

func setPath(name string) string {
	if strings.HasSuffix(name, ".json") {
		return name
	}
	return filepath.Join("runs", "sessions", name+".json")
}

// readSet returns nil if there is no such set.
func readSet(name string) (*savedSet, error) {
	data, err := textfile.Read(setPath(name), 4<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var set savedSet
	if err == nil {
		err = json.Unmarshal(data, &set)
	}
	if err == nil && set.Generator > generator {
		return nil, exit.Errorf(exit.BadInput, "--session-set: %s has generator %d, and this loadgen has %d; upgrade loadgen", setPath(name), set.Generator, generator)
	}
	if err == nil && (set.Generator < 1 || set.Count < 1 || len(set.Input) == 0) {
		err = errors.New("it lacks a generator, a count or lengths")
	}
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "--session-set: %s is not a session set (%w); name another", setPath(name), err)
	}
	return &set, nil
}

func (a *arm) inputs() []string {
	var names []string
	for _, l := range a.Input {
		if !slices.Contains(names, l.String()) {
			names = append(names, l.String())
		}
	}
	return names
}

// sizeSessions settles how many sessions a target has and how long they are,
// from its bytes of KV or its named set.
func (e *Experiment) sizeSessions(a *arm) (err error) {
	if a.SessionBytes > 0 {
		least, most := a.Input[0].Bounds()
		count := math.Ceil(float64(a.SessionBytes) / (a.found.System.KVBytesPerToken * float64(least+most) / 2))
		if count > scenario.MaxSessions {
			return exit.Errorf(exit.BadInput, "--session-bytes makes %.0f sessions, above the limit of %d; lower it or raise --input-tokens", count, scenario.MaxSessions)
		}
		a.Sessions = int(count)
	}
	if a.SessionSet != "" {
		if err := e.adoptSet(a); err != nil {
			return err
		}
	}
	if a.Sessions > 0 && a.Wave && a.Access == scenario.InOrder && a.HitRatio == 1 && slices.Max(a.Concurrency) > a.Sessions {
		return exit.Errorf(exit.BadInput, "a wave of %d would read some of the %d sessions twice; make the set larger", slices.Max(a.Concurrency), a.Sessions)
	}
	return nil
}

func (e *Experiment) adoptSet(a *arm) (err error) {
	if a.saved, err = readSet(a.SessionSet); err != nil {
		return err
	}
	set := a.saved
	for _, other := range e.arms {
		if set == nil && other.SessionSet == a.SessionSet && other.Sessions > 0 {
			set = &savedSet{SessionSet: rundir.SessionSet{Count: other.Sessions}, Input: other.inputs()}
		}
	}
	switch {
	case set == nil && a.Sessions == 0:
		return exit.Errorf(exit.BadInput, "--session-set: there is no %s; add --sessions to create it", setPath(a.SessionSet))
	case set == nil:
		return nil
	case !a.Given("input_tokens"):
		a.Input = nil
		for _, text := range set.Input {
			l, err := workload.ParseLengths(text)
			if a.Input = append(a.Input, l); err != nil {
				return exit.Errorf(exit.BadInput, "--session-set: %s: %w", setPath(a.SessionSet), err)
			}
		}
	}
	if a.Sessions > set.Count || slices.ContainsFunc(a.inputs(), func(l string) bool { return !slices.Contains(set.Input, l) }) {
		return exit.Errorf(exit.BadInput, "--session-set: %s has %d sessions of %s tokens; drop --sessions and --input-tokens, or name a new set",
			a.SessionSet, set.Count, strings.Join(set.Input, ", "))
	}
	if a.Sessions == 0 {
		a.Sessions = set.Count
	}
	return nil
}

// defineSessions fixes the text of a target's sessions. Without a name they
// belong to the run, and are the same for every target with the same tokenizer.
func (e *Experiment) defineSessions(a *arm) (err error) {
	own := rundir.SessionSet{Generator: generator, Salt: e.manifest.Salt, Seed: e.Seed, Count: a.Sessions, Vocabulary: a.found.Vocabulary}
	if a.found.Sessions = &own; a.SessionSet == "" {
		return nil
	}
	// An earlier target of this run may have saved it since it was looked for.
	if a.saved, err = readSet(a.SessionSet); err != nil {
		return err
	}
	model := a.found.Servers[0].Model
	if a.saved == nil {
		own.Salt = newSalt()
		a.saved = &savedSet{SessionSet: own, Input: a.inputs(), Model: model}
		return a.saveSet()
	}
	if own = a.saved.SessionSet; a.saved.Model != model {
		e.console.Warnf("session set %s was made for %q, not %q; its prompts may not have the asked length", a.SessionSet, a.saved.Model, model)
	}
	return nil
}

func (a *arm) saveSet() error {
	path := setPath(a.SessionSet)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return rundir.WriteJSON(path, a.saved)
}
