package testkit

import (
	"io"
	"path/filepath"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/hardware"
	"loadgen/internal/load"
	"loadgen/internal/plan"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/safe"
	"loadgen/pkg/metrics"
)

// A RunBuilder writes a run directory from made-up records, so that a test knows
// every figure in advance.
type RunBuilder struct {
	Dir      string
	Manifest *rundir.Manifest

	t        testing.TB
	scenario *scenario.Scenario
	writer   *rundir.Writer
	now      time.Duration
}

// Epoch is when a built run starts, unless its Manifest is changed.
var Epoch = time.Date(2026, 1, 1, 2, 0, 0, 0, time.UTC)

// NewRunBuilder starts a run of a scenario, given as YAML, in a temporary folder.
func NewRunBuilder(t testing.TB, yaml string) *RunBuilder {
	t.Helper()
	return NewRunBuilderIn(t, filepath.Join(t.TempDir(), "run"), yaml)
}

// NewRunBuilderIn starts it in the given folder.
func NewRunBuilderIn(t testing.TB, dir, yaml string) *RunBuilder {
	t.Helper()
	s, err := scenario.Parse("built", []byte(yaml), scenario.NewFlags()).Resolve(plan.Check)
	Must(t, err)
	m := &rundir.Manifest{
		Format:   rundir.Format,
		Version:  "test",
		Started:  Epoch,
		Salt:     dir,
		Scenario: s.Save(new(safe.Secrets)),
		Targets:  map[string]*rundir.Target{},
	}
	for _, target := range s.Targets {
		files, _ := hardware.ReadFiles(target.ModelConfig) // most scenarios name none
		system, err := hardware.Resolve(target.Hardware, files)
		Must(t, err)
		m.Targets[target.ID()] = &rundir.Target{Servers: []rundir.Server{{Model: "m"}}, System: system}
	}
	writer, err := rundir.Create(dir, m, rundir.Options{Failed: func(err error) { t.Error(err) }, LastResort: io.Discard})
	Must(t, err)
	return &RunBuilder{Dir: dir, Manifest: m, t: t, scenario: s, writer: writer}
}

// Success returns a measured request of 1,000 prompt tokens that is due and
// sent at the given time in its cell.
func Success(at, ttft, gap time.Duration, tokens int) metrics.Record {
	r := metrics.Record{
		Phase:             metrics.Measure,
		Status:            metrics.OK,
		HTTPStatus:        200,
		FinishReason:      "length",
		Due:               at,
		Sent:              at,
		Clock:             metrics.KernelClock,
		OutputTokens:      tokens,
		AskedOutputTokens: tokens,
		PromptTokens:      new(1000),
		AskedPromptTokens: 1000,
		CachedTokens:      new(0),
		ReusableTokens:    new(0),
	}
	for i := range tokens {
		r.End = ttft + time.Duration(i)*gap
		r.Chunks = append(r.Chunks, r.End)
	}
	return r
}

// EndedEarly returns the request as if it had asked for so many tokens, and the model had ended its reply.
func EndedEarly(r metrics.Record, asked int) metrics.Record {
	r.AskedOutputTokens = asked
	r.FinishReason = "stop"
	return r
}

// Failure returns a measured request that the server refused with the given words.
func Failure(at time.Duration, words string) metrics.Record {
	return metrics.Record{
		Phase:      metrics.Measure,
		Status:     "http_error",
		HTTPStatus: 500,
		Error:      words,
		Due:        at,
		Sent:       at,
		End:        time.Millisecond,
	}
}

// Repeat returns the records that n calls of one give.
func Repeat(n int, one func(i int) metrics.Record) (records []metrics.Record) {
	for i := range n {
		records = append(records, one(i))
	}
	return records
}

// Cell writes a whole cell of the sweep. An empty target is the default one.
func (b *RunBuilder) Cell(name metrics.Cell, records []metrics.Record, events ...rundir.Event) {
	if name.Target == "" {
		name.Target = scenario.DefaultTarget
	}
	// Levels count on from one point of a matrix to the next.
	var levels []load.Level
	for point := range name.Point + 1 {
		settings := b.scenario.TargetAt(name.Target, point)
		levels = append(levels, plan.Levels(settings, lengths.Names(settings.Input))...)
	}
	b.Step(name, levels[name.Level], false, records, events...)
}

// Step writes a cell at any load. Times in the records and windows count from the cell's start.
func (b *RunBuilder) Step(
	name metrics.Cell, level load.Level, confirm bool, records []metrics.Record, events ...rundir.Event,
) {
	began := b.now
	note := func(e rundir.Event) {
		e.Cell = &name
		e.At = b.now
		e.Wall = b.Manifest.Started.Add(b.now)
		e.Began = began
		if e.Window != nil {
			e.Window = &metrics.Window{Start: began + e.Window.Start, End: began + e.Window.End}
		}
		b.writer.Events.Append(&e)
	}
	note(rundir.Event{Kind: rundir.Start, Load: new(rundir.Load(level)), Confirm: confirm})
	for _, r := range records {
		r.Cell = name
		r.Due += began
		r.Sent += began
		b.now = max(b.now, r.Sent+r.End)
		b.writer.Requests.Append(&r)
	}
	for _, e := range events {
		note(e)
	}
	note(rundir.Event{Kind: rundir.End, Records: len(records)})
}

// Close ends the run.
func (b *RunBuilder) Close() {
	b.t.Helper()
	b.writer.Events.Append(&rundir.Event{Kind: rundir.Finish})
	Must(b.t, b.writer.SaveManifest(b.Manifest))
	Must(b.t, b.writer.Close())
}

// Results ends the run and reads it back.
func (b *RunBuilder) Results() *analysis.Run {
	b.t.Helper()
	b.Close()
	run, err := analysis.Load(b.Dir, analysis.Options{})
	Must(b.t, err)
	return run
}
