package shard

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
)

// Merge makes an ordinary run of the shards in dir, and leaves them as they
// are. It does nothing to a run of one process. What is left out is saved as a warning.
func Merge(dir string) error {
	existing, notARun := rundir.ReadManifest(dir)
	if !rundir.HasShards(dir) {
		return notARun
	}
	leader, err := checkShards(dir)
	if err != nil {
		return err
	}
	if existing != nil && existing.Salt != leader.Salt {
		return exit.Errorf(exit.BadInput,
			"%s already holds another run, which is never overwritten; move its shards elsewhere", dir)
	}
	m := merger{dir: dir, shards: leader.Shards}
	// The events come second, since they end with the warnings about both logs.
	for _, name := range []string{rundir.RequestsFile, rundir.EventsFile} {
		if err := m.join(name); err != nil {
			return fmt.Errorf("cannot write %s: %w", filepath.Join(dir, name), err)
		}
	}
	// The manifest comes last, since it is what makes the folder a run.
	return rundir.WriteJSON(filepath.Join(dir, rundir.ManifestFile), leader)
}

// checkShards returns the leader's manifest, if all shards are there, are of one run, and have ended.
func checkShards(dir string) (*rundir.Manifest, error) {
	leader, err := readShard(dir, 0)
	if err != nil {
		return nil, err
	}
	// After a failure, the leader can be gone a moment before the others have heard.
	deadline := time.Now().Add(3 * time.Second)
	for i := range max(leader.Shards, 1) {
		own, err := readShard(dir, i)
		if err != nil {
			return nil, err
		}
		folder := rundir.ShardDir(dir, i)
		for rundir.InUse(folder) {
			if time.Now().After(deadline) {
				return nil, fmt.Errorf("shard %d is still running; merge when all have ended", i)
			}
			time.Sleep(10 * pollEvery)
		}
		if own.Salt != leader.Salt || own.Shard != i {
			return nil, exit.Errorf(exit.BadInput,
				"%s is not shard %d of the same run as shard 0; put the right folder there", folder, i)
		}
		if err := Mismatch(leader, own, i); err != nil {
			return nil, err
		}
	}
	// The leader may have saved it again while it was waited for.
	return readShard(dir, 0)
}

func readShard(dir string, index int) (*rundir.Manifest, error) {
	folder := rundir.ShardDir(dir, index)
	for _, name := range []string{rundir.ManifestFile, rundir.RequestsFile, rundir.EventsFile} {
		if _, err := os.Stat(filepath.Join(folder, name)); err != nil {
			return nil, exit.Errorf(exit.BadInput,
				"shard %d is missing (%w); without it the load was not as asked. Copy its folder here, or run again",
				index, err)
		}
	}
	return rundir.ReadManifest(folder)
}

// A merger joins the logs of a run's shards.
type merger struct {
	dir    string
	shards int
	// warnings say what has been left out so far.
	warnings []rundir.Event
}

// join puts the whole lines of each shard's log one after another.
func (m *merger) join(name string) error {
	merged, err := renameio.NewPendingFile(filepath.Join(m.dir, name),
		renameio.WithTempDir(m.dir), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer func() { _ = merged.Cleanup() }()
	out := bufio.NewWriter(merged)
	for i := range m.shards {
		torn, err := copyLines(out, filepath.Join(rundir.ShardDir(m.dir, i), name))
		if err != nil {
			return err
		}
		if torn {
			m.warnOfTornLine(i, name)
		}
	}
	if name == rundir.EventsFile {
		for _, warning := range m.warnings {
			if err := json.NewEncoder(out).Encode(warning); err != nil {
				return err
			}
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return merged.CloseAtomicallyReplace()
}

func (m *merger) warnOfTornLine(shard int, name string) {
	m.warnings = append(m.warnings, rundir.Event{
		Kind:  rundir.Warning,
		Wall:  time.Now(),
		Shard: shard,
		Code:  string(analysis.DamagedLog),
		Message: fmt.Sprintf(
			"shard %d's %s ends in a torn line, which was skipped; it was probably killed", shard, name),
	})
}

func copyLines(out io.Writer, path string) (torn bool, err error) {
	f, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = f.Close() }()
	whole, size, err := rundir.WholeLines(f)
	if err == nil {
		_, err = io.Copy(out, io.NewSectionReader(f, 0, whole))
	}
	return whole < size, err
}
