package run

import (
	"context"
	"slices"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/support/sched"
)

// withJournal ends a cell only once all of its records are in the file.
func (m *meter) withJournal(_ context.Context, c *measurement, inner func() error) error {
	m.journal.hasLoad = true
	start := rundir.Event{Kind: rundir.Start, Cell: &c.Name, Load: new(rundir.Load(c.Level)), Confirm: c.Confirm}
	start.StartsBusy = c.startsBusy
	if err := m.journal.noteNow(start); err != nil {
		return err
	}
	if err := inner(); err != nil {
		return err
	}
	if err := m.journal.writer.Requests.Flush(); err != nil {
		return err
	}
	return m.journal.noteNow(rundir.Event{Kind: rundir.End, Cell: &c.Name, Records: int(c.records.Load())})
}

// withEvidence records what the servers and devices say of the cell.
func (m *meter) withEvidence(ctx context.Context, c *measurement, inner func() error) error {
	if !m.shards.Leads() {
		return inner()
	}
	began := time.Since(m.journal.origin)
	stop := c.target.collectors.Watch(ctx)
	err := inner()
	// The shards have equal parts of the work.
	shards := float64(max(m.shards.Count, 1))
	evidence := stop(rundir.Sample{
		rundir.Requests:     shards * float64(c.records.Load()),
		rundir.PromptTokens: shards * float64(c.promptTokens.Load()),
		rundir.OutputTokens: shards * float64(c.outputTokens.Load()),
	})
	evidence.Began = began
	evidence.Rewrite(m.journal.hide)
	m.journal.note(rundir.Event{Kind: rundir.EvidenceGathered, Cell: &c.Name, Evidence: evidence})
	if err != nil {
		return err
	}
	if ctx.Err() == nil {
		m.warnOfUnknownPages(c.target)
	}
	// A cell whose evidence was cut short must be measured again.
	return context.Cause(ctx)
}

func (m *meter) warnOfUnknownPages(t *target) {
	for _, message := range t.collectors.Unknown() {
		if !slices.Contains(m.unknownPages, message) {
			m.unknownPages = append(m.unknownPages, message)
			m.journal.warn(analysis.UnknownMetrics, "%s", message)
		}
	}
}

// withShards keeps all shards' load inside the leader's hooks and evidence.
func (m *meter) withShards(ctx context.Context, c *measurement, inner func() error) error {
	if err := m.shards.Follow(ctx, c.meeting("call")); err != nil {
		return err
	}
	if err := inner(); err != nil {
		return err
	}
	return m.shards.Gather(ctx, c.meeting("done"))
}

// withStart makes all shards begin at one moment.
func (m *meter) withStart(ctx context.Context, c *measurement, inner func() error) (err error) {
	sched.CollectBeforeLoad()
	c.start, err = m.shards.Start(ctx, c.meeting("start"), m.journal.origin)
	if err != nil {
		return err
	}
	m.journal.origin = c.start.Origin
	return inner()
}

// withHealth records whether this process kept up.
func (m *meter) withHealth(_ context.Context, c *measurement, inner func() error) error {
	stop, err := m.watchClient()
	if err != nil {
		return err
	}
	err = inner()
	health := stop()
	health.Late = c.start.Late
	health.Skew = c.start.Skew
	m.journal.note(rundir.Event{Kind: rundir.HealthSampled, Cell: &c.Name, Health: &health})
	return err
}
