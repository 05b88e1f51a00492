package analysis_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// withMoreRecords returns a run of ten requests, whose log has been followed by a copy with ids that start as given.
func withMoreRecords(t *testing.T, prefix string) *analysis.Run {
	b := testkit.NewRunBuilder(t, "concurrency: 1")
	b.Cell(metrics.Cell{}, testkit.Repeat(10, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i)*time.Second, time.Second, 0, 1)
		r.ID = fmt.Sprint("own", i)
		return r
	}))
	b.Close()
	path := filepath.Join(b.Dir, rundir.RequestsFile)
	log := testkit.Read(t, path)
	testkit.Must(t, rundir.WriteFile(path, []byte(log+strings.ReplaceAll(log, "own", prefix))))
	run, err := analysis.Load(b.Dir, analysis.Options{})
	testkit.Must(t, err)
	return run
}

func TestARepeatedRecordCountsOnce(t *testing.T) {
	run := withMoreRecords(t, "own")
	exported := 0
	testkit.Must(t, run.Records(func(*analysis.Level, *analysis.Cell, *metrics.Record) { exported++ }))
	if l := run.Levels[0]; l.Requests.OK != 10 || exported != 10 || !l.Valid {
		t.Errorf("got %d requests, %d exported and %v, want 10 of a valid level", l.Requests.OK, exported, l.Invalid)
	}
	if !slices.Contains(testkit.Codes(run.Warnings), analysis.DamagedLog) {
		t.Errorf("got %v, want a damaged log", run.Warnings)
	}
}

func TestRecordsBeyondThoseWrittenVoidALevel(t *testing.T) {
	if l := withMoreRecords(t, "other").Levels[0]; !slices.Contains(testkit.Codes(l.Invalid), analysis.DamagedLog) {
		t.Errorf("got %v, want a damaged log", l.Invalid)
	}
}
