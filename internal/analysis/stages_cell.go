package analysis

import (
	"slices"
	"sort"

	"loadgen/internal/analysis/recovery"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A stage of a cell is measured as a timed cell of its own would be. The stages
// before it are its warm-up, and those after it its cooldown.

// stageAnalyzers returns a new one of every analyzer that judges a stage by itself. A stage
// has the other analyzers' notes from its level, and none of their figures.
func stageAnalyzers() []analyzer {
	return []analyzer{
		new(failureAnalyzer),
		new(lengthAnalyzer),
		new(tokenAnalyzer),
		new(clientAnalyzer),
		new(paceAnalyzer),
		new(stageAnalyzer),
		new(spikeAnalyzer),
		new(workAnalyzer),
		new(utilizationAnalyzer),
		new(costAnalyzer),
	}
}

// A stagePlan is what one stage was to send.
type stagePlan struct {
	scenario.Stage
	requests int
}

// stageWindows returns each stage's. It is empty for a stage that the load did not reach.
func (c *conditions) stageWindows() (windows []metrics.Window) {
	start := c.window.Start
	for _, stage := range c.level.Schedule() {
		end := min(start+stage.Length, c.window.End)
		windows = append(windows, metrics.Window{Start: start, End: end})
		start = end
	}
	return windows
}

// stageCells returns nil for a level without stages. They are made at the first call, when the cell's window is known.
func (c *Cell) stageCells() []*Cell {
	if c.stages != nil && c.stagedIn == c.whole.window || c.whole.level.Stages == "" {
		return c.stages
	}
	c.stagedIn = c.whole.window
	c.stages = nil
	schedule := c.whole.level.Schedule()
	for i, window := range c.whole.stageWindows() {
		known := c.whole.conditions
		known.isPart = true
		known.evidence = nil
		known.stage = &stagePlan{schedule[i], schedule.Count(i)}
		known.window = window
		known.forStage()
		group := &Group{conditions: known, tally: known.newTally(), analyzers: stageAnalyzers()}
		stage := &Cell{Round: c.Round, Repeat: c.Repeat, Attempt: c.Attempt, name: c.name, whole: group}
		c.stages = append(c.stages, stage)
	}
	return c.stages
}

// addToStages gives a record to the stage in which it was due, and to any other that it lasted into.
func (c *Cell) addToStages(r *metrics.Record) {
	stages := c.stageCells()
	if len(stages) == 0 || !c.whole.timed() {
		return
	}
	own := sort.Search(len(stages), func(i int) bool { return r.Due < stages[i].whole.window.End })
	// Shards' windows may differ by a moment, and each knows which of its own requests it measured.
	if r.Phase == metrics.Measure {
		own = min(own, len(stages)-1)
	}
	earlier := *r
	earlier.Phase = metrics.Warmup
	for i := own; i < len(stages); i++ {
		switch g := stages[i].whole; {
		case i == own:
			g.add(r)
		case r.Sent+r.End >= g.window.Start:
			g.add(&earlier)
		default:
			return
		}
	}
}

// judgeStages judges each stage, once the whole cell has been. A stage that could not be sent makes the cell invalid.
func (c *Cell) judgeStages() {
	for i, stage := range c.stageCells() {
		g := stage.whole
		g.complete = c.Complete
		g.health = c.whole.health
		endsElsewhere := func(r recovery.Result) bool { return r.Last != i }
		g.recoveries = slices.DeleteFunc(slices.Clone(c.whole.recoveries), endsElsewhere)
		stage.Complete = c.Complete
		stage.notes = g.judge()
		stage.Summary = g.Summary
		for _, note := range stage.notes.invalid {
			if !hasCode(c.notes.invalid, note.Code) {
				c.notes.invalid = append(c.notes.invalid, note.ofStage(i, 1))
			}
		}
	}
}

// A stageAnalyzer counts the good requests that ended in a stage. Scaling those that were due
// in it would not do, since after a spike it delivers many more than that, and most of them late.
type stageAnalyzer struct {
	good, goodTokens int
}

// goodWork is what met the SLO, among the requests that ended in some stages.
type goodWork struct{ requests, tokens int }

func (a *stageAnalyzer) add(g *Group, r *metrics.Record) {
	last, _ := r.E2E()
	if end := r.Sent + last; end >= g.window.Start && end < g.window.End && g.settingsOf(r).SLO.Met(r) {
		a.good++
		a.goodTokens += r.OutputTokens
	}
}

func (a *stageAnalyzer) judge(g *Group, n *notes) {
	due := g.Requests.OK + g.Requests.Failed
	// A request at a stage's very edge may count for the next, since shards' clocks differ.
	if !g.complete || !g.timed() || max(due-g.stage.requests, g.stage.requests-due) <= max(g.stage.requests/10, 1) {
		return
	}
	n.warn(OfferedRate, "%s were due, not the %d that %s makes; the prompts ran out, or a shard was lost",
		units.Plural(due, "request"), g.stage.requests, g.stage.Stage).
		touching(flaw{basis: onLoad, brief: "the offered rate was not the asked one"})
}

func (a *stageAnalyzer) contribute(_ *Group, s *Stats) {
	s.good.requests += a.good
	s.good.tokens += a.goodTokens
	if s.RequestsPerSecond == nil {
		return
	}
	s.GoodputPerSecond = ratio(s.good.requests, s.WindowSeconds)
	// Some of a reply's tokens may have come in the stage before the one in which it ended.
	s.GoodputTokensPerSecond = lower(s.OutputTokensPerSecond, float64(s.good.tokens)/s.WindowSeconds)
}
