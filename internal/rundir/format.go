// Package rundir writes and reads run directories, and defines what is saved in
// them. docs/files.md describes the format, in which fields may be added but
// never changed. Nothing here talks to a server.
package rundir

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/google/renameio/v2"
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

// WriteJSON replaces a file atomically.
func WriteJSON[T any](path string, value T) error {
	data, err := indentedJSON(value)
	if err != nil {
		return err
	}
	return WriteFile(path, data)
}

func indentedJSON[T any](value T) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	return append(data, '\n'), err
}

// WriteFile replaces a file atomically.
func WriteFile(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
