package compare

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/chance"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/analysis/search"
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

	// Condition is the gate without its selector.
	Condition string `json:"-"`
	// IsRelative is set if the gate is on a change.
	IsRelative bool `json:"-"`
}

// checks collects one gate's checks.
type checks struct {
	gate gate.Gate
	all  []Check
}

func (c *checks) add(level string, outcome Outcome, message string) {
	c.all = append(c.all, Check{
		Gate: c.gate.Text, Condition: c.gate.Condition, IsRelative: c.gate.Relative,
		Level: level, Outcome: outcome, Message: message,
	})
}

// checkGate never lets a gate pass for want of levels to check. If the baseline
// cannot be read, noBaseline says why.
func (f *Findings) checkGate(g gate.Gate, noBaseline string) []Check {
	c := checks{gate: g}
	if g.Relative {
		for _, comparison := range f.Comparisons {
			c.addChanges(comparison)
		}
	} else {
		c.addValues(f.Levels)
	}
	c.addFailedPoints(f.Run)
	allPassed := !slices.ContainsFunc(c.all, func(check Check) bool { return check.Outcome != Passed })
	switch {
	case g.Relative && noBaseline != "":
		c.add("all levels", Undecided, noBaseline)
	case len(c.all) == 0 && g.Relative:
		c.add("no level", Undecided, "the gate selects no level that the base has too; check its target and load")
	case len(c.all) == 0:
		c.add("no level", Undecided, "the gate selects no level that was measured; check its target and load")
	case allPassed && !f.HasEnded():
		c.add("unmeasured levels", Undecided, "the run has not finished")
	}
	return c.all
}

func (c *checks) addValues(levels []*analysis.Level) {
	for _, l := range levels {
		if part := l.Find(c.gate.Selector.Part); part != nil && applies(c.gate, l) {
			outcome, message := checkValue(c.gate, part)
			c.add(part.String(), outcome, message+valueInTables(c.gate.Figure, part))
		}
	}
}

func (c *checks) addChanges(comparison *Comparison) {
	for _, p := range comparison.Levels {
		if part := p.find(c.gate.Selector.Part); part != nil && applies(c.gate, p.Candidate) {
			outcome, message := checkChange(c.gate, part)
			c.add(part.Candidate.String(), outcome, message+changeInTables(c.gate.Figure, part))
		}
	}
	for _, l := range comparison.unpaired {
		switch {
		case !applies(c.gate, l):
		case slices.ContainsFunc(comparison.counterparts.Of(l.Of), hasFailed):
			c.add(l.String(), Undecided, "the base could not be measured at this point")
		case !comparison.BaseSide.Run.HasEnded():
			c.add(l.String(), Undecided, "the base run did not finish, and lacks this level")
		}
	}
}

func hasFailed(t *analysis.Target) bool { return t.Failure != "" }

// addFailedPoints keeps a gate from passing at a point that was not measured in full.
func (c *checks) addFailedPoints(run *analysis.Run) {
	for _, t := range run.FailedPoints() {
		if c.gate.Selector.MaySelect(t.Settings) {
			c.add(t.String(), Undecided, "this point could not be measured")
		}
	}
}

// applies leaves out the steps that a search took on its way to an answer, since
// some are meant to fail. A gate that names a load applies to that step all the same.
func applies(g gate.Gate, l *analysis.Level) bool {
	found := l.Of.Search
	onTheWay := found != nil && found.Level != nil && found.Level != l
	return g.Selector.Selects(l.Target, l.Point) && (!onTheWay || g.Selector.NamesLoad(l.Of.Settings))
}

// isOnGoodSide reports whether a value or a change is on the better side of a gate's bound. That is
// not always the side that passes, since a gate may expect few cache hits.
func isOnGoodSide(g gate.Gate, v float64) bool {
	wantsHigher := g.Holds(math.Inf(1))
	return g.Holds(v) == (wantsHigher == g.Figure.HigherIsBetter)
}

func checkValue(g gate.Gate, l *analysis.Level) (Outcome, string) {
	v, exists := g.Figure.Felt(&l.Stats)
	seen := g.Figure.Name + " is " + g.Figure.Unit.Format(v)
	if math.IsInf(v, 1) {
		seen = g.Figure.Name + " falls on a failed request"
	}
	switch doubt := l.DoubtOfVerdict(g.Figure, isOnGoodSide(g, v)); {
	case !exists && l.WhyNone(g.Figure) != "":
		return Undecided, "the level has no " + g.Figure.Name + ": " + l.WhyNone(g.Figure)
	case !exists:
		return Undecided, "the level has no " + g.Figure.Name
	case doubt != "":
		return Undecided, seen + ", but " + doubt
	case g.Figure.IsWorkingSet() && l.Outcome == search.Failed:
		return Failed, seen + ", and the step failed"
	case g.Figure.IsWorkingSet() && l.Outcome == search.Unknown:
		return Undecided, seen + ", but the step is in doubt"
	case g.Figure.IsWorkingSet() && l.Best && l.Of.Search != nil && l.Of.Search.AtLeast && !isOnGoodSide(g, v):
		return Undecided, seen + ", but the search did not find the limit"
	case !g.Holds(v) && l.IsServersFault():
		return Failed, seen
	case !l.Valid:
		return Undecided, seen + ", but the level is invalid"
	case !l.Complete:
		return Undecided, seen + ", but the level is incomplete"
	}
	return Passed, seen
}

func checkChange(g gate.Gate, p *Pair) (Outcome, string) {
	c, exists := p.change(g.Figure, g.Figure.Felt)
	seen, hasSize := describeChange(c)
	seen = g.Figure.Name + " " + seen
	switch doubt := p.doubt(g.Figure, isOnGoodSide(g, c.Estimate)); {
	case p.Refused != "":
		return Undecided, p.Refused
	case !exists:
		return Undecided, "a side has no " + g.Figure.Name
	case p.scoresDiffer(g.Figure) && g.Holds(c.Estimate):
		return Undecided, seen + ", but " + differentSLOs + "; give one --slo for both"
	case doubt != "":
		return Undecided, seen + ", but " + doubt
	case p.hasOneUnit():
		return Undecided, fmt.Sprintf("%s, but one %s gives no interval; "+
			"run both sides with at least 3 (--%[2]ss 5 is better)", seen, p.unitName)
	case c.Interval == nil:
		return Undecided, fmt.Sprintf("%s, but in some %ss it was zero or fell on a failure, "+
			"which gives no interval; gate on its value instead", seen, p.unitName)
	}
	if hasSize {
		seen += " (95% interval " + IntervalText(c.Interval) + ")"
	}
	lowHolds := g.Holds(c.Interval.Low)
	highHolds := g.Holds(c.Interval.High)
	switch cause := p.otherCause(g, c); {
	case lowHolds == highHolds && cause != "":
		return Undecided, seen + ", but " + cause
	case lowHolds && highHolds:
		return Passed, seen
	case !lowHolds && !highHolds:
		return Failed, seen
	}
	if n, found := unitsNeeded(c, g.Bound); found {
		return Undecided, fmt.Sprintf("%s; about %d %ss on each side would decide (--%[3]ss %[2]d)",
			seen, n, p.unitName)
	}
	return Undecided, fmt.Sprintf("%s; that is so near the bound that even %d %ss would hardly decide",
		seen, chance.MostUnits, p.unitName)
}

// describeChange says how a figure went, and whether that is a percentage. There is none from zero, or
// to or from a failure.
func describeChange(c Change) (text string, hasSize bool) {
	switch baseFails, candidateFails := math.IsInf(c.Base, 1), math.IsInf(c.Candidate, 1); {
	case baseFails && candidateFails:
		return "falls on a failed request on both sides", false
	case baseFails:
		return "falls on a failed request only in the base", false
	case candidateFails:
		return "falls on a failed request, unlike the base's", false
	case c.Base == 0 && c.Candidate > 0:
		return "rose from zero to " + c.Figure.Unit.Format(c.Candidate), false
	}
	return "changed by " + units.Change(c.Estimate), true
}

// unitsNeeded returns how many units would shrink the interval clear of the
// bound, if the estimate and the noise stayed as they are.
func unitsNeeded(c Change, bound float64) (int, bool) {
	width := func(n int) float64 {
		return distuv.StudentsT{Sigma: 1, Nu: float64(2*n - 2)}.Quantile(0.975) / math.Sqrt(float64(n))
	}
	now := min(c.Units[0], c.Units[1])
	margin := math.Log1p(c.Estimate) - math.Log1p(c.Interval.Low)
	room := math.Abs(math.Log1p(c.Estimate) - math.Log1p(bound))
	for n := now + 1; n <= max(chance.MostUnits, now); n++ {
		if margin*width(n)/width(now) < room {
			return n, true
		}
	}
	return 0, false
}
