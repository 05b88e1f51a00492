package compare

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/support/units"
)

// An Outcome is how a gate went at one level.
type Outcome string

// The outcomes.
const (
	Passed    Outcome = "passed"
	Failed    Outcome = "failed"
	Undecided Outcome = "undecided"
)

// A Check is one gate at one level.
type Check struct {
	Gate    string  `json:"gate"`
	Level   string  `json:"level"`
	Outcome Outcome `json:"outcome"`
	Message string  `json:"message"`
}

const burstyGaps = "the stream arrived in bursts, so its gaps are not the model's"

func checkGates(gates []gate.Gate, run *analysis.Run, comparisons []*Comparison, noBaseline string) []Check {
	checks := []Check{}
	for _, g := range gates {
		before := len(checks)
		add := func(level string, outcome Outcome, message string) {
			checks = append(checks, Check{g.Text, level, outcome, message})
		}
		if g.Relative {
			for _, c := range comparisons {
				for _, p := range c.Levels {
					if gated(g, p.Candidate) {
						outcome, message := p.check(g)
						add(p.Candidate.String(), outcome, message)
					}
				}
				for _, l := range c.Arms[1].Target.Levels {
					if base := c.Arms[0]; gated(g, l) && !base.Run.Complete && base.Target.Match(l) == nil {
						add(l.String(), Undecided, "the base run did not finish, and lacks this level")
					}
				}
			}
		} else {
			for _, l := range run.Levels {
				if gated(g, l) {
					outcome, message := checkValue(g, l)
					add(l.String(), outcome, message)
				}
			}
		}
		switch {
		case g.Relative && noBaseline != "":
			add("all levels", Undecided, noBaseline)
		case len(checks) == before && g.Relative:
			add("no level", Undecided, "the gate selects no level that the base has too; check its target and load")
		case len(checks) == before:
			add("no level", Undecided, "the gate selects no level that was measured; check its target and load")
		case !run.Complete && !slices.ContainsFunc(checks[before:], func(c Check) bool { return c.Outcome != Passed }):
			add("unmeasured levels", Undecided, "the run has not finished")
		}
	}
	return checks
}

// gated leaves out the steps that a search took on its way, since some are meant to fail.
func gated(g gate.Gate, l *analysis.Level) bool {
	chosen := g.Selector.Concurrency > 0 || g.Selector.Rate > 0
	return l.Load.SelectedBy(g.Selector, l.Target) && (l.Of.Search == nil || chosen || l.Of.Search.Level == l || l.Of.Search.Level == nil)
}

func checkValue(g gate.Gate, l *analysis.Level) (Outcome, string) {
	v, exists := felt(g.Figure).Of(l)
	seen := fmt.Sprintf("%s is %s", g.Figure, gate.UnitOf(g.Figure).Format(v))
	if math.IsInf(v, 1) {
		seen = fmt.Sprintf("%s falls on a failed request", g.Figure)
	}
	switch {
	case !exists:
		return Undecided, fmt.Sprintf("the level has no %s", g.Figure)
	case felt(g.Figure).Distorted(l):
		return Undecided, burstyGaps
	case g.Figure.String() == "cache_hit_ratio" && l.Warned(analysis.PartialHitCounts):
		return Undecided, seen + ", but only some replies report their cached tokens"
	case !g.Holds(v):
		return Failed, seen
	case !l.Valid:
		return Undecided, seen + ", but the level is invalid"
	case !l.Complete:
		return Undecided, seen + ", but the level is incomplete"
	}
	return Passed, seen
}

func (p *Pair) check(g gate.Gate) (Outcome, string) {
	m := felt(g.Figure)
	c, exists := p.change(m)
	seen := fmt.Sprintf("%s changed by %s", g.Figure, units.Change(c.Estimate))
	switch {
	case p.Refused != "":
		return Undecided, p.Refused
	case !exists:
		return Undecided, fmt.Sprintf("a side has no %s", g.Figure)
	case p.distorted(m):
		return Undecided, burstyGaps
	case min(c.Units[0], c.Units[1]) < 2:
		return Undecided, fmt.Sprintf("%s, but one %s gives no interval; run both sides with at least 3 (--%[2]ss 5 is better)", seen, p.unit)
	case c.Interval == nil:
		return Undecided, fmt.Sprintf("%s, but in some %ss it was zero or fell on a failure, which gives no interval; gate on its value instead", seen, p.unit)
	}
	seen += " (95% interval " + c.IntervalText() + ")"
	switch low, high := g.Holds(c.Interval.Low), g.Holds(c.Interval.High); {
	case low && high:
		return Passed, seen
	case !low && !high:
		return Failed, seen
	}
	if n, found := unitsNeeded(c, g.Bound); found {
		return Undecided, fmt.Sprintf("%s; about %d %ss on each side would decide (--%[3]ss %[2]d)", seen, n, p.unit)
	}
	return Undecided, fmt.Sprintf("%s; that is so near the bound that even %d %ss would hardly decide", seen, mostUnits, p.unit)
}

const mostUnits = 200

// unitsNeeded returns how many units would shrink the interval clear of the
// bound, if the estimate and the noise stayed as they are.
func unitsNeeded(c Change, bound float64) (int, bool) {
	width := func(n int) float64 {
		return distuv.StudentsT{Sigma: 1, Nu: float64(2*n - 2)}.Quantile(0.975) / math.Sqrt(float64(n))
	}
	now := min(c.Units[0], c.Units[1])
	margin := math.Log1p(c.Estimate) - math.Log1p(c.Interval.Low)
	room := math.Abs(math.Log1p(c.Estimate) - math.Log1p(bound))
	for n := now + 1; n <= max(mostUnits, now); n++ {
		if margin*width(n)/width(now) < room {
			return n, true
		}
	}
	return 0, false
}
