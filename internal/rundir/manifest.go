package rundir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

// A Manifest is run.json.
type Manifest struct {
	Format  int       `json:"format"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// Salt makes the run's prompts new, and so also identifies the run.
	Salt     string         `json:"salt"`
	Scenario scenario.Saved `json:"scenario"`
	// Resolved has an entry for each target's ID, unless the run is older than this field.
	Resolved map[string]*scenario.Resolved `json:"resolved,omitempty"`
	// BaselineDir is the run that relative gates measure from, if not a target, and BaselineSalt identifies it.
	BaselineDir  string `json:"baseline_dir,omitempty"`
	BaselineSalt string `json:"baseline_salt,omitempty"`
	// Control is set if the run measures a control. It is settled when the run begins, and holds on resuming.
	Control bool `json:"control,omitempty"`
	// WorkDir is where the run's commands run, if it has any.
	WorkDir string `json:"work_dir,omitempty"`
	// Shards is 0 for a run of one process. Shard is whose folder this is.
	Shards int `json:"shards,omitempty"`
	Shard  int `json:"shard,omitempty"`
	// Targets has an entry for each target that has been reached. In a run that
	// was killed it may lack the last few, which the events have.
	Targets map[string]*Target `json:"targets"`
}

// OpenScenario returns the run's scenario, with what its settings came to.
func (m *Manifest) OpenScenario() (*scenario.Scenario, error) {
	return m.Scenario.OpenResolved(m.Resolved)
}

// CheckBaseline fails if the run in BaselineDir is not the one that was there when this run began.
func (m *Manifest) CheckBaseline(found *Manifest) error {
	if m.BaselineSalt == "" || m.BaselineSalt == found.Salt {
		return nil
	}
	return exit.Errorf(exit.BadInput,
		"the baseline %s has been replaced by another run since this one began; put it back, or use loadgen compare",
		m.BaselineDir)
}

// NewSalt returns a salt that no other run or session set has.
func NewSalt() string { return strings.ToLower(rand.Text()[:12]) }

// ReadManifest reads a run's run.json.
func ReadManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, ManifestFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && HasShards(dir) {
		return nil, exit.Errorf(exit.BadInput,
			"%s holds shards that have not been joined; run: loadgen merge %[1]s", dir)
	}
	if err != nil {
		return nil, exit.Errorf(exit.BadInput,
			"%s is not a run directory (%w); name the folder that holds %s", dir, err, ManifestFile)
	}
	// The format is looked at first, since a newer one need not fit this type.
	var header struct{ Format int }
	if json.Unmarshal(data, &header) == nil && header.Format > Format {
		return nil, exit.Errorf(exit.BadInput,
			"%s has format %d, and this loadgen reads up to format %d; upgrade loadgen", path, header.Format, Format)
	}
	var m Manifest
	err = json.Unmarshal(data, &m)
	if err == nil && m.Format < 1 {
		err = errors.New("it names no format")
	}
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "%s is damaged, or not loadgen's: %w", path, err)
	}
	if m.Targets == nil {
		m.Targets = map[string]*Target{}
	}
	return &m, nil
}

// HasShards reports whether a folder holds the files of shards.
func HasShards(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, shardsFolder))
	return err == nil
}
