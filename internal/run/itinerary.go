package run

import (
	"fmt"
	"slices"
	"time"

	"loadgen/internal/plan"
	"loadgen/internal/run/live"
	"loadgen/pkg/metrics"
)

// An itinerary knows how much of the plan is left, for the person watching. A level counts once in each round.
type itinerary struct {
	// levels is the number in the whole plan, and passed how many of them are behind. Searches are in neither.
	levels, passed int
	hasSearch      bool
	// left has the cells to come, for each target and round, by level.
	left map[metrics.Cell]map[int]cellsLeft
	// planned counts the cells of the whole plan.
	planned int
	// cells counts those that are left, untimed those whose length is not known, and timed adds up the others' lengths.
	cells, untimed int
	timed          time.Duration

	// extra is the time that the measured cells took beyond their known lengths, with all that lay between them.
	extra    time.Duration
	measured int
	lastEnd  time.Time
}

// cellsLeft are those of one level.
type cellsLeft struct {
	count int
	// each is the length of one, or 0 if that is not known.
	each time.Duration
}

func newItinerary(p *plan.Plan, done plan.Progress) *itinerary {
	it := &itinerary{left: map[metrics.Cell]map[int]cellsLeft{}, hasSearch: slices.ContainsFunc(p.Targets, isSearch)}
	for _, t := range p.Targets {
		if !isSearch(t) {
			it.levels += p.Rounds * len(t.Points)
			for _, point := range t.Points {
				it.planned += p.Rounds * plan.Cell{Target: t, Point: point}.Repeats()
			}
		}
	}
	it.passed = it.levels
	for group := range p.Groups() {
		for _, point := range group.Without(isSearch).ByPoint() {
			for c := range point.Cells(done) {
				it.add(c)
			}
		}
	}
	return it
}

func isSearch(t *plan.Target) bool { return t.Search != nil }

func knownLength(c plan.Cell) time.Duration {
	if c.Expected() == 0 {
		return 0
	}
	return c.Warmup.Duration + c.Expected()
}

func (it *itinerary) add(c plan.Cell) {
	target := c.Target.Cell(c.Name.Round)
	if it.left[target] == nil {
		it.left[target] = map[int]cellsLeft{}
	}
	level, isKnown := it.left[target][c.Name.Level]
	if !isKnown {
		it.passed--
	}
	it.left[target][c.Name.Level] = cellsLeft{count: level.count + 1, each: knownLength(c)}
	it.tally(1, knownLength(c))
}

// tally adds cells to the sums, or takes them away.
func (it *itinerary) tally(count int, each time.Duration) {
	it.cells += count
	it.timed += time.Duration(count) * each
	if each == 0 {
		it.untimed += count
	}
}

// remove takes up to so many cells from a level.
func (it *itinerary) remove(target metrics.Cell, index, count int) {
	level, isLeft := it.left[target][index]
	if !isLeft {
		return
	}
	count = min(count, level.count)
	it.tally(-count, level.each)
	level.count -= count
	it.left[target][index] = level
	if level.count == 0 {
		delete(it.left[target], index)
		it.passed++
	}
}

// begin notes that a cell's load starts.
func (it *itinerary) begin() {
	if it.lastEnd.IsZero() {
		it.lastEnd = time.Now()
	}
}

// end notes that a cell has been measured.
func (it *itinerary) end(c plan.Cell) {
	it.remove(c.Target.Cell(c.Name.Round), c.Name.Level, 1)
	it.extra += time.Since(it.lastEnd) - knownLength(c)
	it.measured++
	it.lastEnd = time.Now()
}

// skip notes that a cell's level will not be measured.
func (it *itinerary) skip(c plan.Cell) {
	it.remove(c.Target.Cell(c.Name.Round), c.Name.Level, c.Repeats())
}

// giveUp notes that no more of a target will be measured in a round.
func (it *itinerary) giveUp(t *plan.Target, round int) {
	for index, level := range it.left[t.Cell(round)] {
		it.remove(t.Cell(round), index, level.count)
	}
}

// levelOf says where in the plan a cell is. Levels that are measured side by side share a number, which so never falls.
func (it *itinerary) levelOf(c plan.Cell) string {
	if isSearch(c.Target) {
		return fmt.Sprintf("step %d", c.Target.StepOf(c.Name)+1)
	}
	return fmt.Sprintf("level %d of %d", min(it.passed+1, it.levels), it.levels)
}

// placeOf returns how much of the run is around a cell that has not ended.
func (it *itinerary) placeOf(c plan.Cell) live.Place {
	if it.hasSearch {
		return live.Place{IsFollowed: true}
	}
	place := live.Place{IsFollowed: it.cells > 1, Before: it.planned - it.cells, Loads: it.planned}
	if it.measured > 0 || it.untimed == 0 {
		usualExtra := it.extra / time.Duration(max(it.measured, 1))
		place.Later = max(it.timed-knownLength(c)+time.Duration(it.cells-1)*usualExtra, 0)
	}
	return place
}
