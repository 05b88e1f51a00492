package analysis

import (
	"cmp"
	"slices"

	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/pkg/metrics"
)

// A cell with classes has a group for each class, one for each load, and one for all. Each law is checked
// once, in the group that it is about. One group can be several of these: a class with its own load
// is also that load, and the whole cell is the level's load if no class has its own.

// A subject is what an analyzer's notes are about.
type subject int

const (
	aboutRequests subject = 1 << iota
	aboutLoad
	aboutServer
	// aboutAny is for an analyzer that has a part in every group.
	aboutAny subject = 0
)

func subjectOf(a analyzer) subject {
	switch a.(type) {
	case *failureAnalyzer, *unmeasuredAnalyzer, *lengthAnalyzer, *tokenAnalyzer, *integrityAnalyzer,
		*mixAnalyzer, *drawAnalyzer, *taskAnalyzer, *workAnalyzer, *sampleAnalyzer,
		*repeatAnalyzer, *storedReplyAnalyzer:
		return aboutRequests
	case *silenceAnalyzer, *clientAnalyzer, *paceAnalyzer, *flowAnalyzer, *urlAnalyzer,
		*agentAnalyzer, *stageAnalyzer:
		return aboutLoad
	case *cacheAnalyzer, *startAnalyzer, *spikeAnalyzer, *classAnalyzer:
		return aboutAny
	}
	return aboutServer
}

// judges reports whether the group is the one to give an analyzer's notes.
func (c *conditions) judges(a analyzer) bool { return subjectOf(a)&c.leavesOut == 0 }

// settingsOf returns those that a request was sent by: its class's, or else the group's.
func (c *conditions) settingsOf(r *metrics.Record) *scenario.Target {
	return cmp.Or(c.settings.ClassNamed(r.Class), c.settings)
}

// analyzerOf returns a group's analyzer of one type.
func analyzerOf[A analyzer](g *Group) (found A) {
	for _, a := range g.analyzers {
		if found, isIt := a.(A); isIt {
			return found
		}
	}
	return found
}

// A cellMix is the classes of one cell.
type cellMix struct {
	// known has the conditions of each class, as far as they differ from the cell's.
	known []conditions
	// cells and shared are nil until the cell's window is known. Shared is the load that the classes
	// with a share make together, and stays nil if there are none.
	cells  []*Cell
	shared *Group
	// settings are the target's own.
	settings *scenario.Target
}

// classCells returns a cell for each class. They are made at the first call, when the cell's window is known.
func (c *Cell) classCells() []*Cell {
	if c.mix == nil {
		return nil
	}
	if c.mix.cells == nil {
		c.divide()
	}
	return c.mix.cells
}

// forget drops the classes of a cell that has no records yet, since its window has changed.
func (m *cellMix) forget(whole *Group) {
	if m == nil {
		return
	}
	m.cells = nil
	whole.classes = nil
	whole.shares = nil
	whole.traits = whole.level.Shape().Traits
}

func (c *Cell) divide() {
	m, whole := c.mix, c.whole
	m.shared = c.sharedLoad()
	var tallies []*metrics.Tally
	for _, own := range m.known {
		g := m.newClassGroup(whole, own)
		whole.classes = append(whole.classes, g)
		tallies = append(tallies, g.tally)
		m.cells = append(m.cells, &Cell{
			Round: c.Round, Repeat: c.Repeat, Attempt: c.Attempt, Started: c.Started,
			name: c.name, confirm: c.confirm, whole: g, judged: true,
		})
	}
	whole.answers = nil
	whole.leavesOut = aboutRequests
	if m.shared != whole {
		whole.leavesOut |= aboutLoad
		isRecorded := slices.ContainsFunc(whole.classes, func(g *Group) bool { return g.traits.Recorded })
		whole.traits = load.Traits{Scheduled: whole.traits.Scheduled, Staged: whole.traits.Staged, Recorded: isRecorded}
		whole.tally = metrics.NewSumTally(whole.settings.SLO, whole.window, tallies...)
	}
}

// sharedLoad returns the group of the classes that divide the level's requests, or nil.
func (c *Cell) sharedLoad() *Group {
	settings := c.mix.settings
	if len(settings.Sharing()) == 0 {
		return nil
	}
	known := c.whole.conditions
	known.settings = settings.Pooled(settings.Sharing())
	if !settings.HasOwnLoads() {
		c.whole.settings = known.settings
		return c.whole
	}
	known.leavesOut = aboutRequests | aboutServer
	if known.traits.Simultaneous {
		// The window is that of the classes beside the wave.
		known.window = metrics.Window{}
	}
	g := newGroup(known)
	g.analyzers = slices.DeleteFunc(g.analyzers, func(a analyzer) bool {
		_, isOfClasses := a.(*classAnalyzer)
		return subjectOf(a) != aboutLoad && !isOfClasses
	})
	return g
}

func (m *cellMix) newClassGroup(whole *Group, own conditions) *Group {
	known := whole.conditions
	known.settings = own.settings
	known.found = own.found
	known.answers = own.answers
	known.warmedBy = own.warmedBy
	known.evidence = nil
	known.leavesOut = aboutServer
	if own.settings.HasOwnLoad() {
		known.level = own.level
		known.level.Stages = whole.level.Stages
		known.traits = own.level.Shape().Traits
		return newGroup(known)
	}
	known.leavesOut |= aboutLoad
	known.level.Input = own.level.Input
	known.level.Output = own.level.Output
	known.window = m.shared.window
	g := newGroup(known)
	g.tally = metrics.NewShareTally(own.settings.SLO, m.shared.tally)
	m.shared.shares = append(m.shared.shares, g)
	return g
}

// forStage fits the conditions of a cell or a class to one of its stages.
func (c *conditions) forStage() {
	c.leavesOut &^= aboutRequests
	if c.settings.HasOwnLoad() {
		// The stages only divide its time. Its own load goes on through them, and is judged as a whole.
		c.leavesOut |= aboutLoad
		c.traits = load.Traits{Scheduled: c.traits.Scheduled}
	}
}

// addToClass must come before the record is added to the whole cell.
func (c *Cell) addToClass(r *metrics.Record) {
	for _, class := range c.classCells() {
		settings := class.whole.settings
		if settings.Class.Name != r.Class {
			continue
		}
		class.add(r)
		if !settings.HasOwnLoad() && c.mix.shared != c.whole {
			c.mix.shared.add(r)
		}
	}
}

// judgeClasses judges each class and each load. It returns the notes of the shared load, unless that is the whole cell.
func (c *Cell) judgeClasses() (ofShares notes) {
	classes := c.classCells()
	if classes == nil {
		return ofShares
	}
	c.placeProof()
	for _, class := range classes {
		class.whole.follow(c.whole)
		class.whole.ofLoad = notes{}
		class.Complete = c.Complete
		class.notes = class.whole.judge()
		class.judgeStages()
		class.Summary = class.whole.Summary
	}
	if shared := c.mix.shared; shared != nil && shared != c.whole {
		shared.follow(c.whole)
		ofShares = shared.judge()
	}
	for i := range ofShares.warnings {
		ofShares.warnings[i].isOfShares = true
	}
	return ofShares
}

// finishClasses gives the cell the notes of its shared load, and each class what that load has found of it.
func (c *Cell) finishClasses(ofShares notes) {
	c.notes.invalid = append(c.notes.invalid, ofShares.invalid...)
	c.notes.warnings = append(c.notes.warnings, ofShares.warnings...)
	for _, class := range c.classCells() {
		class.notes.warnings = append(class.notes.warnings, class.whole.ofLoad.warnings...)
	}
}

// isSaturated reports whether a backlog grew, in the cell or in any of its classes.
func (c *Cell) isSaturated() bool {
	return hasCode(c.notes.warnings, GrowingBacklog) || slices.ContainsFunc(c.classCells(), func(class *Cell) bool {
		g := class.whole
		return class.isSaturated() || tooManyFailed(g.Requests, g.settings) ||
			analyzerOf[*classAnalyzer](g).backlog == Growing
	})
}

// follow takes over what the cell's events have told its whole group.
func (g *Group) follow(whole *Group) {
	g.began = whole.began
	g.health = whole.health
	g.stored = whole.stored
	g.complete = whole.complete
}

// placeProof decides where --expect-cache is proved. The server's counters cover all classes, so they serve
// only an expectation of every class that could move them. The whole cell then proves that one.
func (c *Cell) placeProof() {
	classes := c.whole.classes
	reusing := slices.DeleteFunc(slices.Clone(classes), func(g *Group) bool {
		return analyzerOf[*cacheAnalyzer](g).all.cacheable == 0
	})
	common := func(groups []*Group) scenario.Expect {
		if len(groups) == 0 {
			return ""
		}
		expect := groups[0].settings.Expect
		if slices.ContainsFunc(groups, func(g *Group) bool { return g.settings.Expect != expect }) {
			return ""
		}
		return expect
	}
	covered, expect := reusing, common(reusing)
	if expect == "" || expect == scenario.ExpectMiss {
		covered, expect = classes, ""
		if common(classes) == scenario.ExpectMiss {
			expect = scenario.ExpectMiss
		}
	}
	for _, g := range classes {
		g.isProvedInWhole = expect != "" && slices.Contains(covered, g)
	}
	settings := *c.whole.settings
	settings.Expect = expect
	c.whole.settings = &settings
}
