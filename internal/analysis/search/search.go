// Package search decides which load to try next, and what the tries so far
// show. It is arithmetic on the steps alone, so a report rebuilds the same answer.
package search

import "math"

// An Outcome is how one step went.
type Outcome string

// These are the outcomes of a step.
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

// resolution ends a search of rates: it stops when the rate that did not pass
// is at most this share above the best that did.
const resolution = 0.05

// none is the index of a step that does not exist.
const none = -1

// A Bracket holds two indices of steps, each -1 if there is no such step. Best
// is the highest load that passed, and Limit the lowest above it that did not.
type Bracket struct{ Best, Limit int }

// BracketOf returns the bracket that the steps have found. It ignores a pass at
// or above a load that has ever not passed. Of two passes at one load, it takes the later.
func BracketOf(steps []Step) Bracket {
	b := Bracket{Best: none, Limit: none}
	for i, s := range steps {
		if s.Outcome != Passed && b.isBelowLimit(s, steps) {
			b.Limit = i
		}
	}
	for i, s := range steps {
		if s.Outcome != Passed || !b.isBelowLimit(s, steps) {
			continue
		}
		if b.Best == none || s.Load >= steps[b.Best].Load {
			b.Best = i
		}
	}
	return b
}

func (b Bracket) isBelowLimit(s Step, steps []Step) bool {
	return b.Limit == none || s.Load < steps[b.Limit].Load
}

// Next returns the step to try, or false if the search is over. It doubles
// until a step fails, bisects, and then confirms the best load.
func Next(r Range, steps []Step) (Step, bool) {
	b := BracketOf(steps)
	if b.Best == none {
		// Either nothing has been tried, or even the lowest load did not pass.
		return Step{Load: r.Lowest}, len(steps) == 0
	}
	best := steps[b.Best]
	if b.Limit == none && best.Load < r.Highest {
		return Step{Load: min(2*best.Load, r.Highest)}, true
	}
	if b.Limit != none {
		if middle, ok := r.bisect(best.Load, steps[b.Limit].Load); ok {
			return Step{Load: middle}, true
		}
	}
	return Step{Load: best.Load, Confirm: true}, !best.Confirm
}

// bisect returns a load halfway between two, or false if they are close enough already.
func (r Range) bisect(low, high float64) (float64, bool) {
	middle := (low + high) / 2
	if r.Whole {
		return math.Floor(middle), high-low > 1
	}
	return roundToThreeDigits(middle), high > low*(1+resolution)
}

func roundToThreeDigits(v float64) float64 {
	scale := math.Pow(10, 2-math.Floor(math.Log10(v)))
	return math.Round(v*scale) / scale
}
