package report

import (
	"cmp"
	"math"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/rank"
	"loadgen/internal/report/chart"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/thin"
)

// A chart draws up to mostCurves. If there are more, it draws clearCurves of them, which is one for each colour.
const mostCurves, clearCurves = 12, 7

// sidesOf returns the targets to draw, those of a base run included. Each point of a matrix is a side.
func sidesOf(f *compare.Findings) (sides []compare.Side) {
	var candidates []compare.Side
	if f.Base != nil {
		for _, c := range f.Comparisons {
			candidates = append(candidates, c.BaseSide, c.CandidateSide)
		}
	}
	for _, name := range f.Scenario.Names() {
		candidates = append(candidates, compare.Side{Name: name, Run: f.Run, Target: f.Target(name)})
	}
	seen := map[*analysis.Target]bool{}
	for _, side := range candidates {
		for _, t := range side.Points() {
			if len(t.Levels) > 0 && !seen[t] {
				seen[t] = true
				sides = append(sides, compare.Side{Name: side.Name, Run: side.Run, Target: t})
			}
		}
	}
	if !slices.ContainsFunc(sides, func(s compare.Side) bool { return s.Name != sides[0].Name }) {
		for i := range sides {
			sides[i].Name = ""
		}
	}
	return sides
}

// sideName tells a side from the others.
func sideName(side compare.Side) string { return words(side.Name, side.Target.Settings.Point.String()) }

// A curve is the levels that make one line, in order along the axis.
type curve struct {
	name   string
	levels []*analysis.Level
}

// hasCourse reports whether several of its levels measured anything. An interrupted one may not have.
func (c curve) hasCourse() bool {
	measured := 0
	for _, l := range c.levels {
		if l.Requests.OK+l.Requests.Failed > 0 {
			measured++
		}
	}
	return measured > 1
}

// curves are the lines that a page's charts share, with their axis.
type curves struct {
	all  []curve
	axis chart.Axis
	// position places a level on the axis.
	position func(*analysis.Level) float64
	// against names what the axis shows, and leftOut counts the curves that there is no room for.
	against string
	leftOut int
	// areBest is set if the ranking chose the curves that there is room for.
	areBest bool
	// spreads keeps what the error bars come from, since every chart asks for it.
	spreads map[*analysis.Level]analysis.Spread
}

// curvesOf draws against a key of the matrix if the load is fixed, and otherwise against load.
func curvesOf(sides []compare.Side, ranking []*rank.Entry) curves {
	if swept, exists := sweptParam(sides); exists {
		return curvesAgainst(swept, sides).thinned(ranking)
	}
	return curvesAgainstLoad(sides).thinned(ranking)
}

// thinned returns the curves that a chart has room for, ready to be drawn. Those that rank highest come first.
func (c curves) thinned(ranking []*rank.Entry) curves {
	if len(c.all) > mostCurves {
		c.leftOut = len(c.all) - clearCurves
		c.all, c.areBest = chooseCurves(c.all, ranking)
	}
	c.spreads = map[*analysis.Level]analysis.Spread{}
	for _, l := range c.levels() {
		c.spreads[l] = l.Spread()
	}
	return c
}

// chooseCurves takes curves at even steps if the ranking does not set them apart.
func chooseCurves(all []curve, ranking []*rank.Entry) (chosen []curve, areBest bool) {
	ranks := map[*analysis.Level]int{}
	for _, e := range ranking {
		if e.Rank != nil {
			ranks[e.Level] = *e.Rank
			areBest = areBest || *e.Rank > 1
		}
	}
	if !areBest {
		return thin.Evenly(all, clearCurves), false
	}
	rankOf := func(c curve) int {
		best := math.MaxInt
		for _, l := range c.levels {
			best = min(best, cmp.Or(ranks[l], math.MaxInt))
		}
		return best
	}
	byRank := func(a, b curve) int { return cmp.Compare(rankOf(a), rankOf(b)) }
	return slices.SortedStableFunc(slices.Values(all), byRank)[:clearCurves], true
}

func (c curves) levels() (all []*analysis.Level) {
	for _, curve := range c.all {
		all = append(all, curve.levels...)
	}
	return all
}

// ofClass returns the curves with one class in place of each level. It drops those that lack the class.
func (c curves) ofClass(name string) curves {
	whole := c.all
	c.all = nil
	for _, curve := range whole {
		var levels []*analysis.Level
		for _, l := range curve.levels {
			if class := l.Find(analysis.Part{Class: name}); class != nil {
				levels = append(levels, class)
			}
		}
		if len(levels) > 0 {
			curve.levels = levels
			c.all = append(c.all, curve)
		}
	}
	return c.thinned(nil)
}

// curvesAgainstLoad draws against prompt length instead if that is all that varies.
func curvesAgainstLoad(sides []compare.Side) curves {
	first := sides[0].Target.Levels[0]
	c := curves{axis: chart.Axis{AtValues: true, Label: first.Load.Shape().Words.Axis}, position: loadOf}
	c.against = "load"
	byLength := variesOnlyInLength(sides)
	if byLength {
		c.against = "prompt length"
		c.axis.Label = "mean prompt length (tokens)"
		c.position = promptLengthOf
	}
	for _, side := range sides {
		t := side.Target
		if t.Levels[0].Load.Shape().Words != first.Load.Shape().Words {
			c.axis.Label = "load (each target in its own unit)"
		}
		if byLength || len(t.Sweeps) == 1 {
			c.add(sideName(side), t.Levels)
			continue
		}
		for _, sweep := range t.Sweeps {
			c.add(words(sideName(side), sweep.Lengths), sweep.Levels)
		}
	}
	return c
}

func (c *curves) add(name string, levels []*analysis.Level) {
	sorted := slices.SortedStableFunc(slices.Values(levels), func(a, b *analysis.Level) int {
		return cmp.Compare(c.position(a), c.position(b))
	})
	c.all = append(c.all, curve{name, sorted})
}

func variesOnlyInLength(sides []compare.Side) bool {
	first := sides[0].Target.Levels[0]
	for _, side := range sides {
		for _, l := range side.Target.Levels {
			if l.Load.Value() != first.Load.Value() || l.Output != first.Output {
				return false
			}
		}
	}
	return len(sides[0].Target.Sweeps) > 1
}

func loadOf(l *analysis.Level) float64 { return l.Load.Value() }

func promptLengthOf(l *analysis.Level) float64 {
	input, _ := lengths.Parse(l.Input) // a blank one gives 0
	return math.Round(input.Mean())
}
