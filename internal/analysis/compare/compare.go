// Package compare sets levels against each other and against gates. It says
// better or worse only when a whole 95% interval does.
package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/analysis"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// An Arm is a target of a run, with the name that it goes by in a comparison.
type Arm struct {
	Name   string
	Run    *analysis.Run
	Target *analysis.Target
}

// A Comparison is one candidate against its base.
type Comparison struct {
	Base        string                `json:"base"`
	Candidate   string                `json:"candidate"`
	Differences []scenario.Difference `json:"differences"`
	Notes       []string              `json:"notes"`
	Levels      []*Pair               `json:"levels"`

	Arms [2]Arm `json:"-"`
}

// A Pair is two levels with the same load and lengths.
type Pair struct {
	scenario.Level
	// Refused says why the two cannot be compared. There are then no changes.
	Refused string   `json:"refused,omitempty"`
	Changes []Change `json:"changes"`

	Base      *analysis.Level `json:"-"`
	Candidate *analysis.Level `json:"-"`
	// units holds each side's cells, grouped into independent units.
	units [2][][]*analysis.Cell
	unit  string
}

// A Verdict is what an interval allows us to say.
type Verdict string

// The verdicts.
const (
	Better  Verdict = "better"
	Worse   Verdict = "worse"
	Unclear Verdict = "no clear difference"
)

// A Change is how one figure differs. Base and Candidate are geometric means over units.
type Change struct {
	Figure    string  `json:"figure"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
	metrics.Change
	Units   [2]int  `json:"units"`
	Verdict Verdict `json:"verdict"`

	Measure Measure `json:"-"`
}

// Compare pairs the levels of two targets by load and lengths.
func Compare(base, candidate Arm) *Comparison {
	c := &Comparison{Base: base.Name, Candidate: candidate.Name, Arms: [2]Arm{base, candidate}, Notes: []string{}, Levels: []*Pair{}}
	c.Differences = append([]scenario.Difference{}, Differences(base.Target, candidate.Target)...)
	var alone []string
	for _, l := range candidate.Target.Levels {
		if match := base.Target.Match(l); match != nil {
			c.Levels = append(c.Levels, newPair(match, l, base.Run, candidate.Run))
		} else {
			alone = append(alone, l.Load.String())
		}
	}
	if len(alone) > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("%s has no level with the load and lengths of: %s.", base.Name, strings.Join(alone, ", ")))
	}
	switch {
	case min(base.Run.Scenario.Rounds, candidate.Run.Scenario.Rounds) > 1:
	case slices.ContainsFunc(c.Levels, func(p *Pair) bool { return p.Refused == "" && min(len(p.units[0]), len(p.units[1])) < 2 }):
		c.Notes = append(c.Notes, "One repeat gives no interval, so it decides nothing; use --repeats 5, or better --rounds 5.")
	default:
		c.Notes = append(c.Notes, "The unit is the repeat, so the noise of restarting a server is left out; --rounds takes it in.")
	}
	if base.Run.Simulated != candidate.Run.Simulated {
		c.Notes = append(c.Notes, "One side is simulated and the other is not.")
	}
	return c
}

// Differences lists the settings in which two targets differ, and what their servers said.
func Differences(base, candidate *analysis.Target) []scenario.Difference {
	all := scenario.Differences(base.Settings, candidate.Settings)
	if a, b := base.Model(), candidate.Model(); a != b {
		all = append(all, scenario.Difference{Key: "model", Base: a, Candidate: b, Workload: true})
	}
	if len(base.Servers) > 0 && len(candidate.Servers) > 0 {
		software := func(t *analysis.Target) string {
			return strings.TrimSpace(t.Servers[0].Software + " " + t.Servers[0].Version)
		}
		if a, b := software(base), software(candidate); a != b {
			all = append(all, scenario.Difference{Key: "server", Base: a, Candidate: b})
		}
	}
	return all
}

func newPair(base, candidate *analysis.Level, baseRun, candidateRun *analysis.Run) *Pair {
	p := &Pair{Level: candidate.Load, Base: base, Candidate: candidate, Changes: []Change{}, unit: "repeat"}
	for i, side := range []struct {
		name  string
		level *analysis.Level
		run   *analysis.Run
	}{{"base", base, baseRun}, {"candidate", candidate, candidateRun}} {
		byRound := side.run.Scenario.Rounds > 1
		if p.units[i] = unitsOf(side.level, byRound); byRound {
			p.unit = "round"
		}
		switch {
		case !side.level.Valid:
			p.Refused = fmt.Sprintf("the %s is invalid: %s", side.name, side.level.Invalid[0].Message)
		case len(p.units[i]) == 0:
			p.Refused = "the " + side.name + " has no finished repeat"
		}
	}
	for _, m := range shown {
		if change, ok := p.change(m); ok {
			p.Changes = append(p.Changes, change)
		}
	}
	return p
}

// unitsOf groups a level's finished cells. The repeats of one round share a
// server's luck, so with rounds they count as one.
func unitsOf(l *analysis.Level, byRound bool) (groups [][]*analysis.Cell) {
	for _, c := range l.Cells {
		switch last := len(groups) - 1; {
		case !c.Complete:
		case byRound && last >= 0 && groups[last][0].Round == c.Round:
			groups[last] = append(groups[last], c)
		default:
			groups = append(groups, []*analysis.Cell{c})
		}
	}
	return groups
}

// unbounded stands for the change from zero, which JSON could not hold.
const unbounded = 1e6

func (p *Pair) change(m Measure) (Change, bool) {
	var values [2][]float64
	for side, groups := range p.units {
		for _, cells := range groups {
			v, ok := m.of(cells)
			if !ok || p.Refused != "" {
				return Change{}, false
			}
			values[side] = append(values[side], v)
		}
		if len(groups) == 0 {
			return Change{}, false
		}
	}
	c := Change{Figure: m.Name, Measure: m, Units: [2]int{len(values[0]), len(values[1])}, Verdict: Unclear}
	var ok bool
	if c.Change, ok = metrics.Compare(values[0], values[1]); ok {
		c.Base, c.Candidate = stat.GeometricMean(values[0], nil), stat.GeometricMean(values[1], nil)
	} else {
		c.withoutLogarithms(values[0], values[1])
	}
	if c.Interval != nil && (c.Interval.Low > 0 || c.Interval.High < 0) && !p.distorted(m) {
		if c.Verdict = Worse; (c.Estimate > 0) == m.HigherIsBetter {
			c.Verdict = Better
		}
	}
	return c, true
}

// withoutLogarithms handles figures that are zero, or infinite for falling on a
// failure. Only a side that is so every time, against one that never is, is clear.
func (c *Change) withoutLogarithms(base, candidate []float64) {
	c.Base, c.Candidate = slices.Max(base), slices.Max(candidate)
	if !math.IsInf(c.Base+c.Candidate, 1) {
		c.Base, c.Candidate = stat.Mean(base, nil), stat.Mean(candidate, nil)
	}
	if c.Candidate != c.Base {
		c.Estimate = math.Min(c.Candidate/c.Base-1, unbounded)
	}
	apart := func(low, high []float64) bool {
		return slices.Max(low) < slices.Min(high) && (slices.Max(low) == 0 || math.IsInf(slices.Min(high), 1))
	}
	if (apart(base, candidate) || apart(candidate, base) || c.Base+c.Candidate == 0) && min(len(base), len(candidate)) > 1 {
		c.Interval = &metrics.Interval{Low: c.Estimate, High: c.Estimate}
	}
}

func (p *Pair) distorted(m Measure) bool { return m.Distorted(p.Base) || m.Distorted(p.Candidate) }

// IntervalText prints the interval, or says that there is none.
func (c Change) IntervalText() string {
	if c.Interval == nil {
		return "none"
	}
	return units.Change(c.Interval.Low) + " to " + units.Change(c.Interval.High)
}
