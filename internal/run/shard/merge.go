package shard

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
)

// Merge makes an ordinary run of the shards in dir, and leaves them as they
// are. It does nothing to a run of one process. The notes say what was left out.
func Merge(dir string) (notes []string, err error) {
	existing, notARun := rundir.ReadManifest(dir)
	if !rundir.HasShards(dir) {
		return nil, notARun
	}
	leader, err := checkShards(dir)
	if err != nil {
		return nil, err
	}
	if existing != nil && existing.Salt != leader.Salt {
		return nil, exit.Errorf(exit.BadInput,
			"%s already holds another run, which is never overwritten; move its shards elsewhere", dir)
	}
	for _, name := range []string{rundir.RequestsFile, rundir.EventsFile} {
		torn, err := join(dir, name, leader.Shards)
		if err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", filepath.Join(dir, name), err)
		}
		notes = append(notes, torn...)
	}
	// The manifest comes last, since it is what makes the folder a run.
	return notes, rundir.WriteJSON(filepath.Join(dir, rundir.ManifestFile), leader)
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

// join puts the whole lines of each shard's log one after another.
func join(dir, name string, shards int) (notes []string, err error) {
	merged, err := renameio.NewPendingFile(filepath.Join(dir, name),
		renameio.WithTempDir(dir), renameio.WithPermissions(0o666))
	if err != nil {
		return nil, err
	}
	defer func() { _ = merged.Cleanup() }()
	out := bufio.NewWriter(merged)
	for i := range shards {
		torn, err := copyLines(out, filepath.Join(rundir.ShardDir(dir, i), name))
		if err != nil {
			return nil, err
		}
		if torn {
			notes = append(notes,
				fmt.Sprintf("shard %d's %s ends in a torn line, which was skipped; it was probably killed", i, name))
		}
	}
	if err := out.Flush(); err != nil {
		return nil, err
	}
	return notes, merged.CloseAtomicallyReplace()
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
