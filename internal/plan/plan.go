// Package plan works out what a run will measure, and in what order. It is
// resolved once from a scenario and its sources. It reads and writes nothing.
package plan

import (
	"errors"
	"iter"
	"slices"

	"loadgen/internal/analysis/search"
	"loadgen/internal/load"
	"loadgen/internal/plan/point"
	"loadgen/internal/scenario"
	"loadgen/internal/source"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
	"loadgen/pkg/metrics"
)

// A Plan is all that a run will measure.
type Plan struct {
	Rounds  int
	Targets []*Target
	// groups holds each set of targets whose servers are up together, point by point.
	groups [][]*Target
}

// A Target is a server with the points at which it is measured.
type Target struct {
	Name string
	// Index is its place among the scenario's targets. In a matrix, each point of a target is one of them.
	Index    int
	Settings *scenario.Target
	Shape    *load.Shape
	Source   source.Source
	// Classes are the kinds of traffic that it is sent, if its settings list any.
	Classes []*Target
	// Points is the sweep: every load, for every pair of lengths. For a search they only give its range.
	Points []Point
	// Search is nil unless the target searches.
	Search *search.Range

	traffic load.Traffic
	// text is equal for the targets of a point that send the same.
	text string
	// firstLevel is the number of its first level. A target's levels count on from one point of a matrix to the next.
	firstLevel int
}

// Cell returns the name of the target's cells in a round, up to their level.
func (t *Target) Cell(round int) metrics.Cell { return CellOf(t.Settings, round) }

// CellOf is Target.Cell for a target's settings.
func CellOf(t *scenario.Target, round int) metrics.Cell {
	return metrics.Cell{Target: t.Name, Point: t.Point.Index, Round: round, Class: t.Class.Name}
}

// StepOf returns a cell's place among the target's own levels, from 0.
func (t *Target) StepOf(name metrics.Cell) int { return name.Level - t.firstLevel }

// levelsTaken returns how many numbers the target's levels use up. A search's are not known beforehand.
func (t *Target) levelsTaken() int {
	if t.Search != nil {
		return scenario.MaxLevels
	}
	return len(t.Points)
}

// A Point is one level of load, with all that follows from it.
type Point struct {
	// Key is what levels are paired by.
	Key   point.Key
	Level load.Level
	// Measure is how much is measured. If it is zero, all that the source has.
	Measure scenario.Limit
	Warmup  load.Warmup
}

// New resolves a checked scenario. Sources has the source of each of its targets,
// and sharded says whether several processes will send the load.
func New(s *scenario.Scenario, sources []source.Source, sharded bool) (*Plan, error) {
	p := &Plan{Rounds: s.Rounds}
	var problems []error
	seen := map[string]bool{}
	for i, settings := range s.Targets {
		t := newTarget(i, settings, sources[i], sharded)
		if settings.Point.Index > 0 {
			before := p.Targets[i-1]
			t.firstLevel = before.firstLevel + before.levelsTaken()
		}
		p.Targets = append(p.Targets, t)
		if err := t.checkTraffic(); err != nil && !seen[err.Error()] {
			seen[err.Error()] = true
			problems = append(problems, err)
		}
	}
	p.groups = groupsOf(p.Targets, s.Points())
	return p, exit.With(exit.BadInput, errors.Join(problems...))
}

func newTarget(index int, settings *scenario.Target, prompts source.Source, sharded bool) *Target {
	t := &Target{
		Name:     settings.Name,
		Index:    index,
		Settings: settings,
		Shape:    load.Of(settings),
		Source:   prompts,
		traffic:  prompts.Traffic(0),
		text:     textOf(settings, prompts.Inputs()),
	}
	t.traffic.Sharded = sharded
	t.addClasses(sharded)
	for _, level := range Levels(settings, prompts.Inputs()) {
		t.Points = append(t.Points, t.pointAt(level))
	}
	if settings.Search != "" {
		t.Search = t.searchRange()
	}
	return t
}

// Levels returns every load at every pair of lengths.
func Levels(settings *scenario.Target, inputs []string) (levels []load.Level) {
	shape := load.Of(settings)
	outputs := lengths.Names(settings.Output)
	if len(settings.Classes) > 0 {
		// Each class has its own.
		inputs, outputs = nil, nil
	}
	for _, input := range orBlank(inputs) {
		for _, output := range orBlank(outputs) {
			for _, value := range shape.Dial.Values(settings) {
				level := shape.At(value, input, output)
				level.Stages = settings.Stages.String()
				levels = append(levels, level)
			}
		}
	}
	return levels
}

// orBlank gives one blank length in place of none, for when a file or a prompt decides.
func orBlank(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

func (t *Target) pointAt(level load.Level) Point {
	if len(t.Classes) > 0 {
		return t.mixPointAt(level)
	}
	traffic := t.traffic
	if level.Sessions > 0 {
		traffic = t.Source.Traffic(level.Sessions)
	}
	if traffic.ReadWhole && t.Shape.Simultaneous && traffic.Pass > level.Concurrency {
		level.Waves = (traffic.Pass + level.Concurrency - 1) / level.Concurrency
	}
	if t.Shape.Scheduled {
		level.Together = traffic.Together
	}
	return Point{
		Key:     level.Key(),
		Level:   level,
		Measure: t.Shape.Measure(t.Settings, level, traffic),
		Warmup:  t.Shape.Warmup(t.Settings, level, traffic),
	}
}

func (t *Target) searchRange() *search.Range {
	dial := load.SearchedDial(t.Settings)
	values := t.Shape.Dial.Values(t.Settings)
	if t.Settings.SearchesSessions() {
		values = []float64{float64(t.traffic.Sessions)}
		if most := t.Settings.MostSessions; most > 0 {
			values = append(values, float64(most))
		}
	}
	r := &search.Range{Lowest: slices.Min(values), Highest: slices.Max(values), Whole: dial.Whole}
	if len(values) == 1 {
		r.Highest = max(r.Highest, dial.Highest)
	}
	return r
}

// checkTraffic names only the last level that the prompts cannot fill, which is as a rule the largest.
func (t *Target) checkTraffic() error {
	if err := t.checkShardedClasses(); err != nil || t.Shape.CheckTraffic == nil {
		return err
	}
	if len(t.Classes) > 0 {
		return t.checkClassTraffic()
	}
	for _, p := range slices.Backward(t.Points) {
		if err := t.Shape.CheckTraffic(p.Level, t.traffic); err != nil {
			return err
		}
	}
	return nil
}

// Groups yields, round by round, each set of targets whose servers are up together.
// Every other round goes backwards, so that drift favours none of them.
func (p *Plan) Groups() iter.Seq[Group] {
	return func(yield func(Group) bool) {
		for round := range p.Rounds {
			for _, targets := range alternate(p.groups, round) {
				if !yield(Group{Round: round, Targets: targets}) {
					return
				}
			}
		}
	}
}

// alternate returns the items in order for an even n, and backwards for an odd one.
func alternate[T any](items []T, n int) []T {
	items = slices.Clone(items)
	if n%2 == 1 {
		slices.Reverse(items)
	}
	return items
}
