package shard

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

// Mismatch says how a shard's plan differs from the leader's, or returns nil.
func Mismatch(leader, own *rundir.Manifest, index int) error {
	differs := func(what string, got, want any) error {
		return exit.Errorf(exit.BadInput, "shard %d has %s %v, but shard 0 has %v; give every shard the same loadgen and flags", index, what, got, want)
	}
	a, errLeader := leader.Scenario.Open()
	b, errOwn := own.Scenario.Open()
	switch {
	case errLeader != nil || errOwn != nil:
		return exit.With(exit.BadInput, errors.Join(errLeader, errOwn))
	case own.Version != leader.Version:
		return differs("version", own.Version, leader.Version)
	case own.Shards != leader.Shards:
		return differs("a shard count of", own.Shards, leader.Shards)
	case !slices.Equal(a.Gates, b.Gates):
		return differs("gates", own.Scenario.Keys["gate"], leader.Scenario.Keys["gate"])
	case len(a.Targets) != len(b.Targets):
		return differs("a target count of", len(b.Targets), len(a.Targets))
	}
	for i, t := range a.Targets {
		if other := b.Targets[i]; other.Name != t.Name {
			return differs("target", other.Name, t.Name)
		} else if other.Model != t.Model {
			return differs("model", other.Model, t.Model)
		} else if fmt.Sprint(other.URLs) != fmt.Sprint(t.URLs) {
			return differs("url", other.URLs, t.URLs)
		}
		if all := scenario.Differences(t, b.Targets[i]); len(all) > 0 {
			return differs(all[0].Key, fmt.Sprintf("%q", all[0].Candidate), fmt.Sprintf("%q", all[0].Base))
		}
	}
	return nil
}

// Merge makes an ordinary run of the shards in dir, and leaves them as they
// are. It does nothing to a run of one process. The notes say what was left out.
func Merge(dir string) (notes []string, err error) {
	existing, notARun := rundir.ReadManifest(dir)
	if _, err := os.Stat(filepath.Dir(rundir.ShardDir(dir, 0))); err != nil {
		return nil, notARun
	}
	leader, err := check(dir)
	if err != nil {
		return nil, err
	}
	if existing != nil && existing.Salt != leader.Salt {
		return nil, exit.Errorf(exit.BadInput, "%s already holds another run, which is never overwritten; move its shards elsewhere", dir)
	}
	for _, name := range []string{rundir.RequestsFile, rundir.EventsFile} {
		torn, err := join(dir, name, leader.Shards)
		if err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", filepath.Join(dir, name), err)
		}
		notes = append(notes, torn...)
	}
	// Last, since it is what makes the folder a run.
	return notes, rundir.WriteJSON(filepath.Join(dir, rundir.ManifestFile), leader)
}

func check(dir string) (leader *rundir.Manifest, err error) {
	deadline := time.Now().Add(3 * time.Second)
	for i := 0; i == 0 || i < leader.Shards; i++ {
		own := rundir.ShardDir(dir, i)
		for _, name := range []string{rundir.ManifestFile, rundir.RequestsFile, rundir.EventsFile} {
			if _, err := os.Stat(filepath.Join(own, name)); err != nil {
				return nil, exit.Errorf(exit.BadInput, "shard %d is missing (%w); without it the load was not as asked. Copy its folder here, or run again", i, err)
			}
		}
		m, err := rundir.ReadManifest(own)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			leader = m
		}
		// After a failure, the leader can be gone a moment before the others have heard.
		for rundir.InUse(own) && time.Now().Before(deadline) {
			time.Sleep(10 * pollEvery)
		}
		switch {
		case rundir.InUse(own):
			return nil, fmt.Errorf("shard %d is still running; merge when all have ended", i)
		case m.Salt != leader.Salt || m.Shard != i:
			return nil, exit.Errorf(exit.BadInput, "%s is not shard %d of the same run as shard 0; put the right folder there", own, i)
		}
		if err := Mismatch(leader, m, i); err != nil {
			return nil, err
		}
	}
	return leader, nil
}

// join puts the whole lines of each shard's log one after another.
func join(dir, name string, shards int) (notes []string, err error) {
	merged, err := renameio.NewPendingFile(filepath.Join(dir, name), renameio.WithTempDir(dir), renameio.WithPermissions(0o666))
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
			notes = append(notes, fmt.Sprintf("shard %d's %s ends in a torn line, which was skipped; it was probably killed", i, name))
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
