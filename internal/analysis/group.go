package analysis

import (
	"time"

	"loadgen/internal/analysis/cause"
	"loadgen/internal/analysis/hardware"
	"loadgen/internal/analysis/recovery"
	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/pkg/metrics"
)

// analyzers returns a new one of every analyzer, a file for each. Notes come in this order.
func analyzers() []analyzer {
	return []analyzer{
		new(failureAnalyzer),
		new(unmeasuredAnalyzer),
		new(silenceAnalyzer),
		new(lengthAnalyzer),
		new(storedReplyAnalyzer),
		new(tokenAnalyzer),
		new(clientAnalyzer),
		new(cacheAnalyzer),
		new(workingSetAnalyzer),
		new(integrityAnalyzer),
		new(agentAnalyzer),
		new(paceAnalyzer),
		new(flowAnalyzer),
		new(spikeAnalyzer),
		new(mixAnalyzer),
		new(drawAnalyzer),
		new(taskAnalyzer),
		new(reuseAnalyzer),
		new(classAnalyzer),
		new(workAnalyzer),
		new(sampleAnalyzer),
		new(repeatAnalyzer),
		new(urlAnalyzer),
		new(counterAnalyzer),
		new(utilizationAnalyzer),
		new(costAnalyzer),
		&startAnalyzer{log: new(cause.Log)},
		new(energyAnalyzer),
		new(speculationAnalyzer),
		new(workerAnalyzer),
		controlAnalyzer{},
		headroomAnalyzer{},
		new(coldAnalyzer),
	}
}

// An analyzer looks at the records of one group.
type analyzer interface {
	// add is given each record, of any phase and in any order. It must not keep the record.
	add(g *Group, r *metrics.Record)
	// judge says what is doubtful, once the group's Summary is known.
	judge(g *Group, n *notes)
	// contribute adds its figures to Stats, which may hold those of other groups already.
	contribute(g *Group, s *Stats)
}

// A levelJudge is an analyzer that also judges a whole level, with its repeats pooled.
type levelJudge interface {
	judgeLevel(l *Level, n *notes)
}

// An analyzer embeds these for the methods that it has no use for.
type (
	noNotes   struct{}
	noFigures struct{}
)

func (noNotes) judge(*Group, *notes)        {}
func (noFigures) contribute(*Group, *Stats) {}

// conditions are what is known of a group besides its records.
type conditions struct {
	settings *scenario.Target
	found    *rundir.Target
	level    load.Level
	traits   load.Traits
	shards   int
	// stock is what the target's populating requests showed.
	stock *stockLog
	// stored is the stock's as it stood when the group was measured, so that a later round changes no verdict.
	stored *rundir.Stored
	// control is the target's passes of the control, and round the one that the group was measured in.
	control *controlLog
	round   int
	// warmedBy is an earlier point of the matrix that had sent the same text, or nil.
	warmedBy *scenario.Target
	// answers holds the cold ones that hits are held against. It is nil for a part.
	answers *answerLog

	// began is when the load was to begin, and window is zero unless the load was timed.
	began  time.Duration
	window metrics.Window
	// health has an entry for each shard, and evidence is nil if none was gathered.
	health   []rundir.ClientHealth
	evidence *rundir.Evidence
	// isPart is set for a group that has only some of its cell's records.
	isPart bool
	// stage is nil unless the group is one stage of a cell.
	stage *stagePlan
	// isTurn is set for a part that has some turns of each conversation, the latest of which is lastTurn.
	isTurn   bool
	lastTurn int
	// leavesOut holds the subjects that other groups of the cell judge, since it has classes.
	leavesOut subject
	// isProvedInWhole is set for a class whose --expect-cache is proved over the whole cell.
	isProvedInWhole bool
	// startsBusy is set if the server may still have had requests of the cell before.
	startsBusy bool
	// complete is false if the measurement was cut short.
	complete bool
}

func (c *conditions) timed() bool { return c.window != metrics.Window{} }

// server returns what the server's counters and gauges showed, or nil.
func (c *conditions) server() rundir.Sample {
	if c.evidence == nil {
		return nil
	}
	return c.evidence.Server
}

// A Group is some records of one measurement: all of a cell's, or a part such as one turn's.
type Group struct {
	conditions
	// Summary is set by judge.
	metrics.Summary

	// waitsAreLevel is set by the paceAnalyzer if a schedule's requests took as long throughout.
	waitsAreLevel bool
	// records counts those of every phase, and reusing those of them that had tokens cached.
	records, reusing int
	// recoveries has an entry for each spike, once a staged group is complete.
	recoveries []recovery.Result

	// classes are those of a whole cell, and shares those that divide the group's load.
	classes, shares []*Group
	// ofLoad is what the load that a class has a share of has found of that class.
	ofLoad notes

	tally     *metrics.Tally
	analyzers []analyzer
}

func newGroup(c conditions) *Group {
	return &Group{conditions: c, tally: c.newTally(), analyzers: analyzers()}
}

func (c *conditions) newTally() *metrics.Tally {
	if c.traits.KeepsSlotsFull && c.settings.TurnCounts.Varies() {
		return metrics.NewIrregularLoopTally(c.settings.SLO, c.window, c.level.Concurrency)
	}
	if c.traits.KeepsSlotsFull {
		return metrics.NewLoopTally(c.settings.SLO, c.window, c.level.Concurrency)
	}
	return metrics.NewTally(c.settings.SLO, c.window)
}

func (g *Group) add(r *metrics.Record) {
	g.tally.AddUnder(g.settingsOf(r).SLO, r)
	g.records++
	if valueOr(r.CachedTokens, 0) > 0 {
		g.reusing++
	}
	for _, a := range g.analyzers {
		a.add(g, r)
	}
}

func (g *Group) judge() (n notes) {
	g.Summary = metrics.Summarize(g.tally)
	for _, a := range g.analyzers {
		if g.judges(a) {
			a.judge(g, &n)
		}
	}
	return n
}

// Stats are the figures of some groups, pooled.
type Stats struct {
	metrics.Summary
	// TailRatio is TTFT's p99 over its p50.
	TailRatio *float64  `json:"ttft_p99_over_p50"`
	Failures  []Failure `json:"failures,omitempty"`
	Pace
	Cost
	Start
	Cache       Cache                 `json:"cache"`
	Reuse       *Reuse                `json:"reuse"`
	Tasks       *Tasks                `json:"tasks"`
	WorkingSet  *WorkingSet           `json:"working_set"`
	Integrity   *Integrity            `json:"integrity"`
	Client      Client                `json:"client"`
	Utilization *hardware.Utilization `json:"utilization_estimate,omitempty"`

	Energy      *Energy      `json:"energy"`
	Speculation *Speculation `json:"speculation"`
	// Workers is nil unless the target has several.
	Workers  []*Worker `json:"workers"`
	drafting drafting
	// Control is nil unless the run measured one.
	Control *Control `json:"control"`
	// lacksControl is set if a control was asked for, and some repeat is without it.
	lacksControl bool
	// waitsMayRise is set for a class unless its last requests clearly waited no longer than its first.
	waitsMayRise bool
	Payoff
	Recovery

	tallies []*metrics.Tally
	sent    Work
	later   laterTurns
	// replies sums the lengths of the measured ones.
	replies lengthPair
	work    pooledWork
	good    goodWork
}

func pool(groups []*Group) *Stats {
	s := new(Stats)
	for _, g := range groups {
		s.tallies = append(s.tallies, g.tally)
	}
	s.Summary = metrics.Summarize(s.tallies...)
	if s.TTFT != nil {
		s.TailRatio = ratio(s.TTFT.P99, s.TTFT.P50)
	}
	for _, g := range groups {
		for _, a := range g.analyzers {
			a.contribute(g, s)
		}
	}
	s.finish()
	s.Control.finish()
	s.Integrity.finish()
	s.Tasks.finish(s)
	s.Reuse.finish()
	s.findHeadroom()
	return s
}

// ratio returns a / b, or nil if b is not positive.
func ratio[T, U int | float64 | time.Duration](a T, b U) *float64 {
	if b <= 0 {
		return nil
	}
	return new(float64(a) / float64(b))
}

// valueOr returns what a pointer points to, or the fallback if it is nil.
func valueOr[T any](pointer *T, fallback T) T {
	if pointer == nil {
		return fallback
	}
	return *pointer
}

// higher returns the greater of a figure, which may not exist yet, and a value.
func higher(figure *float64, value float64) *float64 { return new(max(valueOr(figure, value), value)) }

// shareOf returns a part over its whole, or 0 if there is none.
func shareOf[T int | time.Duration](part, whole T) float64 { return valueOr(ratio(part, whole), 0) }

// isAttempt reports whether a request was measured and ran its course.
func isAttempt(r *metrics.Record) bool {
	return r.Phase == metrics.Measure && r.Status != metrics.Cancelled
}

// isSuccess reports whether a request was measured and succeeded.
func isSuccess(r *metrics.Record) bool { return r.Phase == metrics.Measure && r.Status == metrics.OK }
