package shard

import (
	"os"
	"path/filepath"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
)

func TestMergeSavesItsWarnings(t *testing.T) {
	dir := t.TempDir()
	for i := range 2 {
		manifest := &rundir.Manifest{Format: rundir.Format, Salt: "salt", Shards: 2, Shard: i}
		w, err := rundir.Create(rundir.ShardDir(dir, i), manifest, rundir.Options{})
		testkit.Must(t, err)
		w.Events.Append(&rundir.Event{Kind: rundir.Finish, Shard: i})
		testkit.Must(t, w.Close())
	}
	testkit.Must(t, os.WriteFile(filepath.Join(rundir.ShardDir(dir, 1), rundir.RequestsFile), []byte(`{"id`), 0o600))
	for range 2 {
		testkit.Must(t, Merge(dir))
	}
	run, err := analysis.Load(dir, analysis.Options{})
	testkit.Must(t, err)
	if len(run.Warnings) != 1 || run.Warnings[0].Code != analysis.DamagedLog {
		t.Fatalf("the merged run has warnings %v", run.Warnings)
	}
	testkit.Contains(t, run.Warnings[0].Message, "shard 1's requests.jsonl ends in a torn line")
}
