package run

import (
	"time"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/rundir"
)

// Writing the summary and the report costs as much as the run is long. So that the
// total grows no faster than the run, they are written less often as it goes on.
const (
	// They are written after each of a run's first so many levels.
	firstLevels = 32
	// They are written when the cells have grown by this factor, and number at least leastCells.
	growth     = 1.25
	leastCells = 32
	// They are written when they are older than both of these allow.
	leastAge   = 10 * time.Second
	agePerCell = 20 * time.Millisecond
)

// A publisher keeps summary.json and report.html recent, in case the run is killed.
type publisher struct {
	journal *journal
	judging compare.Options

	// levels and cells count those that this process has finished.
	levels, cells int
	// lastCells and lastTime are as of the latest publication.
	lastCells int
	lastTime  time.Time
}

func newPublisher(journal *journal, judging compare.Options) *publisher {
	return &publisher{journal: journal, judging: judging, lastTime: time.Now()}
}

// cellEnded reports whether it is time to publish.
func (p *publisher) cellEnded(endsLevel bool) (isDue bool) {
	p.cells++
	if endsLevel {
		p.levels++
	}
	isEarly := endsLevel && p.levels <= firstLevels
	hasGrown := float64(p.cells) >= max(leastCells, growth*float64(p.lastCells))
	isOld := time.Since(p.lastTime) >= max(leastAge, time.Duration(p.cells)*agePerCell)
	return isEarly || hasGrown || isOld
}

// catchUp publishes if a cell has ended since the last time.
func (p *publisher) catchUp() error {
	if p.cells == p.lastCells {
		return nil
	}
	_, err := p.publish()
	return err
}

// publish judges the run as it stands, and writes the results. A shard has none.
func (p *publisher) publish() (*compare.Findings, error) {
	if p.journal.reader == nil {
		return nil, nil
	}
	findings := compare.Judge(p.journal.reader.Run(), p.judging)
	if p.journal.isHandedOver && !rundir.HasManifest(p.journal.dir) {
		return findings, nil
	}
	err := report.Publish(findings, p.journal.dir)
	p.lastCells = p.cells
	p.lastTime = time.Now()
	return findings, err
}
