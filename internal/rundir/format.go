// Package rundir writes and reads run directories. docs/files.md describes the
// format, in which fields may be added but never changed.
package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"loadgen/internal/analysis/hardware"
	"loadgen/internal/collect"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
	"loadgen/pkg/workload"
)

// Format is the version of the files that this build writes.
const Format = 1

// The files of a run.
const (
	ManifestFile = "run.json"
	RequestsFile = "requests.jsonl"
	EventsFile   = "events.jsonl"
	SummaryFile  = "summary.json"
	ReportFile   = "report.html"
	HooksFile    = "hooks.log"
	shardsFolder = "shards"
)

// ShardDir returns the folder of one shard's own files.
func ShardDir(dir string, index int) string {
	return filepath.Join(dir, shardsFolder, fmt.Sprint(index))
}

// A Manifest is run.json.
type Manifest struct {
	Format  int       `json:"format"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// Salt makes the run's prompts new, and so also identifies the run.
	Salt     string         `json:"salt"`
	Scenario scenario.Saved `json:"scenario"`
	// BaselineDir is the run that relative gates measure from, if not a target.
	BaselineDir string `json:"baseline_dir,omitempty"`
	// Shards is 0 for a run of one process. Shard is whose folder this is.
	Shards int `json:"shards,omitempty"`
	Shard  int `json:"shard,omitempty"`
	// Targets has an entry for each target that has been reached.
	Targets map[string]*Target `json:"targets"`
}

// A Target is what was found out about a target before its load.
type Target struct {
	Servers []server.Server `json:"servers"`
	// Vocabulary is empty for a literal prompt.
	Vocabulary  workload.Vocabulary `json:"vocabulary"`
	Calibration server.Method       `json:"calibration,omitempty"`
	Sessions    *SessionSet         `json:"sessions,omitempty"`
	System      hardware.System     `json:"system"`
}

// A SessionSet is all that the text of some sessions depends on.
type SessionSet struct {
	Generator  int                 `json:"generator"`
	Salt       string              `json:"salt"`
	Seed       uint64              `json:"seed"`
	Count      int                 `json:"count"`
	Vocabulary workload.Vocabulary `json:"vocabulary"`
}

// A Kind says what an event tells.
type Kind string

// The kinds of event. A reader skips one that it does not know.
const (
	// A cell has these, in this order.
	Start    Kind = "start"
	Window   Kind = "window"
	Health   Kind = "health"
	Evidence Kind = "evidence"
	End      Kind = "end"

	Populated Kind = "populated"
	// Skip is a level left out because a lower one saturated the server.
	Skip   Kind = "skip"
	Resume Kind = "resume"
	// Enter comes before a Scope's first command, and Leave after its clean-up has succeeded.
	Enter Kind = "enter"
	Leave Kind = "leave"
	// Warning is a doubt about the run that its other lines do not show.
	Warning Kind = "warning"
	// Finish ends one invocation. Without an Error, the run is complete.
	Finish Kind = "finish"
)

// An Event is one line of events.jsonl.
type Event struct {
	Kind Kind      `json:"event"`
	Wall time.Time `json:"wall"`
	// At counts from the run's start.
	At time.Duration `json:"at_ns"`
	*metrics.Cell
	Shard int `json:"shard,omitempty"`

	// Load is the resolved level, on Start and Skip. Confirm marks a search's longer step.
	Load    *scenario.Level `json:"load,omitempty"`
	Confirm bool            `json:"confirm,omitempty"`
	// Began is when the load was to begin, and Window is set if it was timed.
	Began  time.Duration   `json:"began_ns,omitempty"`
	Window *metrics.Window `json:"window,omitempty"`

	Health   *ClientHealth     `json:"health,omitempty"`
	Evidence *collect.Evidence `json:"evidence,omitempty"`
	// Records is how many lines of requests.jsonl an ended cell has.
	Records int `json:"records,omitempty"`

	Scope *Scope `json:"scope,omitempty"`
	// Code and Message are a Warning's.
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`

	// Salt is added to the prompts' names after a Resume.
	Salt  string `json:"salt,omitempty"`
	Error string `json:"error,omitempty"`
}

// A Scope is a part of a run that ends with a clean-up.
type Scope struct {
	Kind ScopeKind `json:"kind"`
	// Cell has the target and the round, unless the scope is the run. A level has all of it, and its Load.
	Cell metrics.Cell   `json:"cell,omitzero"`
	Load scenario.Level `json:"load,omitzero"`
}

// A ScopeKind says which clean-up a Scope ends with.
type ScopeKind string

// The kinds of scope, from the outside in. Servers end by being stopped, and the others with their after_ hook.
const (
	RunScope     ScopeKind = "run"
	TargetScope  ScopeKind = "target"
	ServersScope ScopeKind = "servers"
	LevelScope   ScopeKind = "level"
)

// ClientHealth is how one process fared during a cell.
type ClientHealth struct {
	sched.Health
	// CPUs is how many the process could use.
	CPUs int `json:"cpus"`
	// Late is how long after the agreed moment a shard learned of it, and Skew
	// how far its clock is ahead of the first shard's, where that shows.
	Late time.Duration `json:"late_ns,omitempty"`
	Skew time.Duration `json:"skew_ns,omitempty"`
}

// ReadManifest reads a run's run.json.
func ReadManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, ManifestFile)
	data, err := os.ReadFile(path)
	if _, sharded := os.Stat(filepath.Join(dir, shardsFolder)); errors.Is(err, fs.ErrNotExist) && sharded == nil {
		return nil, exit.Errorf(exit.BadInput, "%s holds shards that have not been joined; run: loadgen merge %[1]s", dir)
	} else if err != nil {
		return nil, exit.Errorf(exit.BadInput, "%s is not a run directory (%w); name the folder that holds %s", dir, err, ManifestFile)
	}
	var m Manifest
	// The format is looked at first, since a newer one need not fit this type.
	err = json.Unmarshal(data, &struct{ Format *int }{&m.Format})
	if err == nil && m.Format > Format {
		return nil, exit.Errorf(exit.BadInput, "%s has format %d, and this loadgen reads up to format %d; upgrade loadgen", path, m.Format, Format)
	}
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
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

// WriteJSON replaces a file atomically.
func WriteJSON[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(path, append(data, '\n'))
}

// WriteFile replaces a file atomically.
func WriteFile(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
