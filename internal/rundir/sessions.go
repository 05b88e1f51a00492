package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
)

// The versions of the way in which a session's text is made. A set has the lowest that can make it,
// so that an older loadgen reads every set that it can, and refuses the others.
const (
	// WordsGenerator makes random words.
	WordsGenerator = 1
	// Generator is the latest, and also quotes a Text.
	Generator = 2
)

// A SessionSet is all that the text of some sessions depends on.
type SessionSet struct {
	Generator  int        `json:"generator"`
	Salt       string     `json:"salt"`
	Seed       uint64     `json:"seed"`
	Count      int        `json:"count"`
	Vocabulary Vocabulary `json:"vocabulary"`
	// Text is nil for random words.
	Text *Text `json:"text,omitempty"`
	// Name keeps the sessions of one point of a matrix apart from those of the others.
	Name string `json:"name,omitempty"`
}

// A NamedSet is the file that --session-set names, which outlives a run.
type NamedSet struct {
	SessionSet
	Input []string `json:"input_tokens"`
	Model string   `json:"model"`
	// PopulatedBy is the salt of the run that populated it, if one has.
	PopulatedBy string `json:"populated_by,omitempty"`
}

// Digest identifies the set by all that its sessions depend on, which leaves out who has populated it.
func (s *NamedSet) Digest() textfile.Digest {
	v := s.Vocabulary
	return textfile.DigestOf(fmt.Appendf(nil, "%d %q %d %d %q %q %v %d%s",
		s.Generator, s.Salt, s.Seed, s.Count, s.Input, v.Pieces, v.TokensPerPiece, v.Overhead, s.Text.identity()))
}

// SetPath returns the file of a named set.
func SetPath(name string) string {
	if strings.HasSuffix(name, ".json") {
		return name
	}
	return filepath.Join("runs", "sessions", name+".json")
}

// ReadSet returns a named set, or nil if there is no such set.
func ReadSet(name string) (*NamedSet, error) {
	path := SetPath(name)
	data, err := textfile.Read(path, 4<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var set NamedSet
	if err == nil {
		err = json.Unmarshal(data, &set)
	}
	if err == nil && set.Generator > Generator {
		return nil, exit.Errorf(exit.BadInput,
			"--session-set: %s has generator %d, and this loadgen has %d; upgrade loadgen",
			path, set.Generator, Generator)
	}
	if err == nil && (set.Generator < 1 || set.Count < 1 || len(set.Input) == 0) {
		err = errors.New("it lacks a generator, a count or lengths")
	}
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "--session-set: %s is not a session set (%w); name another", path, err)
	}
	return &set, nil
}

// WriteSet saves a set under a name.
func WriteSet(name string, set *NamedSet) error {
	path := SetPath(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return WriteJSON(path, set)
}
