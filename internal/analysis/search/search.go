// Package search decides which load to try next, and what the tries so far
// show. It is arithmetic on the steps alone, so a report rebuilds the same answer.
package search

import "math"

// An Outcome is how one step went.
type Outcome string

// The outcomes.
const (
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	// Unknown is a step that the client could not deliver or that is otherwise
	// invalid. It bounds the search, but says nothing against the server.
	Unknown Outcome = "unknown"
)

// A Step is one load that has been tried. Confirm marks a longer, second try.
type Step struct {
	Load    float64
	Confirm bool
	Outcome Outcome
}

// A Range is where to look. Whole is set for loads that are counts.
type Range struct {
	Lowest, Highest float64
	Whole           bool
}

// resolution is how close, as a share, a bracket of rates must be.
const resolution = 0.05

// A Bracket holds indices of steps, or -1: the highest that passed, and the
// lowest above it that did not.
type Bracket struct{ Best, Limit int }

// BracketOf trusts no pass at or above a load that has once failed.
func BracketOf(steps []Step) Bracket {
	b := Bracket{-1, -1}
	for i, s := range steps {
		if s.Outcome != Passed && (b.Limit < 0 || s.Load < steps[b.Limit].Load) {
			b.Limit = i
		}
	}
	for i, s := range steps {
		below := b.Limit < 0 || s.Load < steps[b.Limit].Load
		if s.Outcome == Passed && below && (b.Best < 0 || s.Load >= steps[b.Best].Load) {
			b.Best = i
		}
	}
	return b
}

// Next returns the step to try, or false if the search is over. It doubles
// until a step fails, bisects, and then confirms the best load.
func Next(r Range, steps []Step) (Step, bool) {
	b := BracketOf(steps)
	if b.Best < 0 {
		return Step{Load: r.Lowest}, len(steps) == 0
	}
	best := steps[b.Best]
	if b.Limit < 0 && best.Load < r.Highest {
		return Step{Load: min(2*best.Load, r.Highest)}, true
	}
	if b.Limit >= 0 {
		limit := steps[b.Limit].Load
		middle := (best.Load + limit) / 2
		switch {
		case r.Whole && limit-best.Load > 1:
			return Step{Load: math.Floor(middle)}, true
		case !r.Whole && limit > best.Load*(1+resolution):
			scale := math.Pow(10, 2-math.Floor(math.Log10(middle))) // three digits
			return Step{Load: math.Round(middle*scale) / scale}, true
		}
	}
	return Step{Load: best.Load, Confirm: true}, !best.Confirm
}
