package analysis

import (
	"fmt"
	"math"
	"slices"

	"loadgen/internal/analysis/search"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// Search is the answer of one target's search.
type Search struct {
	Over scenario.SearchOver `json:"over"`
	// Best is the highest load that met the SLO, or nil if the lowest did not.
	Best       *float64 `json:"best"`
	BestPerGPU *float64 `json:"best_per_gpu,omitempty"`
	// FailsAt is the lowest load that the server failed.
	FailsAt *float64 `json:"fails_at"`
	// AtLeast is set if something other than the server stopped the search going higher.
	AtLeast bool `json:"at_least"`
	// Confirmed is set if Best passed a second, longer step.
	Confirmed bool `json:"confirmed"`
	// Attainment is Best's, with its 95% Wilson interval.
	Attainment *float64          `json:"attainment"`
	Interval   *metrics.Interval `json:"attainment_interval"`
	Message    string            `json:"message"`

	// Level is the step that Best comes from.
	Level *Level `json:"-"`
}

// The bounds of a search that was given only its start.
const (
	highestConcurrency = 4096
	highestRate        = 100_000
)

// SearchRange returns where a target's search looks.
func SearchRange(t *scenario.Target) search.Range {
	var loads []float64
	for _, l := range t.Levels() {
		loads = append(loads, l.Load())
	}
	r := search.Range{Lowest: slices.Min(loads), Highest: slices.Max(loads), Whole: t.Search == scenario.SearchConcurrency}
	if len(loads) == 1 {
		r.Highest = max(r.Highest, map[bool]float64{true: highestConcurrency, false: highestRate}[r.Whole])
	}
	return r
}

// Steps returns the search's steps, up to the first that is not complete.
func (t *Target) Steps() (steps []search.Step) {
	for i, l := range t.Levels {
		if !l.Complete || l.Index != i {
			break
		}
		steps = append(steps, search.Step{Load: l.Load.Load(), Confirm: l.Confirm, Outcome: l.outcome()})
	}
	return steps
}

func (l *Level) outcome() search.Outcome {
	doubtful := slices.ContainsFunc(l.Invalid, func(n Note) bool { return n.Code != TooManyFailures })
	switch {
	case doubtful:
		return search.Unknown
	case l.MeetsSLO() && !l.Saturated():
		return search.Passed
	}
	return search.Failed
}

func (t *Target) search() *Search {
	s, steps := &Search{Over: t.Settings.Search}, t.Steps()
	for i, step := range steps {
		t.Levels[i].Outcome = step.Outcome
	}
	b := search.BracketOf(steps)
	var limit *Level
	if b.Limit >= 0 {
		if limit = t.Levels[b.Limit]; limit.Outcome == search.Failed {
			s.FailsAt = new(limit.Load.Load())
		}
	}
	goal := fmt.Sprintf("%s for %s of requests", t.SLO, units.Percent(t.Settings.Attainment))
	switch {
	case b.Best >= 0:
		s.found(t.Levels[b.Best], limit, goal)
	case limit != nil && limit.Outcome == search.Unknown:
		s.Message = "The search has no answer: " + limit.whyNot() + ", and that is its lowest load."
	case limit != nil:
		s.Message = fmt.Sprintf("Even the lowest load does not meet %s: %s. Loosen --slo, or start lower with --%s.", goal, limit.whyNot(), s.Over)
	default:
		s.Message = "The search has no finished step."
	}
	return s
}

func (s *Search) found(best, limit *Level, goal string) {
	s.Level, s.Best, s.Confirmed, s.AtLeast = best, new(best.Load.Load()), best.Confirm, s.FailsAt == nil
	s.Attainment, s.Interval = best.Attainment, wilson(*best.Attainment, best.Requests.OK+best.Requests.Failed)
	answer := best.Load.LoadText()
	if s.AtLeast {
		answer = "at least " + answer
	}
	if gpus := best.Of.Settings.GPUs; gpus > 0 {
		s.BestPerGPU = ratio(*s.Best, gpus)
		answer += fmt.Sprintf(" (%s per GPU)", units.Round(*s.BestPerGPU))
	}
	s.Message = fmt.Sprintf("The highest %s that meets %s is %s, with attainment %s (95%% interval %s to %s)", s.Over, goal, answer,
		units.Percent(*s.Attainment), units.Percent(s.Interval.Low), units.Percent(s.Interval.High))
	if limit != nil {
		s.Message += "; " + limit.whyNot() + "."
	} else {
		s.Message += "; nothing higher was tried."
	}
	if !s.Confirmed {
		s.Message += " It has not been confirmed by a longer step."
	}
}

func (l *Level) whyNot() string {
	at := "at " + l.Load.LoadText()
	switch {
	case slices.ContainsFunc(l.Invalid, func(n Note) bool { return n.Code == ClientBottleneck }):
		return at + " the client was the limit"
	case l.Outcome == search.Unknown:
		return at + " the level was invalid"
	case l.tooManyFailed():
		return at + " too many requests failed"
	case !l.MeetsSLO():
		return at + " attainment was " + units.Percent(*l.Attainment)
	}
	return at + " the backlog kept growing"
}

// wilson returns the 95% score interval of a share among n.
func wilson(share float64, requests int) *metrics.Interval {
	const z = 1.959964
	n := float64(requests)
	middle := (share + z*z/(2*n)) / (1 + z*z/n)
	margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return &metrics.Interval{Low: max(min(middle-margin, share), 0), High: min(max(middle+margin, share), 1)}
}
