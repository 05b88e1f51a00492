package analysis

import (
	"cmp"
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
	Over scenario.Key `json:"over"`
	// Best is the highest load that met the SLO, or nil if the lowest did not.
	Best       *float64 `json:"best"`
	BestPerGPU *float64 `json:"best_per_gpu,omitempty"`
	// WorkingSet is Best's in all of its units, in a search of sessions.
	WorkingSet *WorkingSet `json:"working_set,omitempty"`
	// FailsAt is the lowest load that the server failed.
	FailsAt *float64 `json:"fails_at"`
	// AtLeast is set if something other than the server stopped the search going higher.
	AtLeast bool `json:"at_least"`
	// Confirmed is set if Best passed a second, longer step.
	Confirmed bool `json:"confirmed"`
	// Attainment is Best's, with its 95% Wilson interval. With classes, it is that of Class, the least sure one.
	Attainment *float64          `json:"attainment"`
	Interval   *metrics.Interval `json:"attainment_interval"`
	Class      string            `json:"attainment_class,omitempty"`
	Message    string            `json:"message"`

	// Level is the step that Best comes from.
	Level *Level `json:"-"`
	// Doubt says why a step that is in doubt, and not the server, has bounded the answer, or is "".
	Doubt string `json:"-"`
}

// steps returns the search's steps, up to the first that is not complete.
func (t *Target) steps() (steps []search.Step) {
	for i, l := range t.Levels {
		if !l.Complete || l.Index%scenario.MaxLevels != i {
			break
		}
		steps = append(steps, search.Step{Load: l.Load.Value(), Confirm: l.Confirm, Outcome: l.outcome()})
	}
	return steps
}

// outcome steers the search. A pass that is in doubt lets it go higher, though it can never be the answer.
func (l *Level) outcome() search.Outcome {
	switch {
	case !l.IsServersFault():
		return search.Unknown
	case l.MeetsSLO() && !l.Saturated() && !l.missedDeclaredHits():
		return search.Passed
	case l.doubtOfOutcome() != "":
		return search.Unknown
	}
	return search.Failed
}

// doubtOfOutcome says why a step's attainment decides nothing, or returns "".
func (l *Level) doubtOfOutcome() string {
	if l.Saturated() || l.failedByMisses() {
		return ""
	}
	if l.missedDeclaredHits() {
		return l.Doubt(CacheHits)
	}
	return l.DoubtOfSLO()
}

// Goal says what a level has to meet: the SLO, for a share of its requests.
func (t *Target) Goal() string {
	if len(t.Classes) > 0 {
		return t.classesGoal()
	}
	slo := fmt.Sprintf("%s for %s of requests", t.SLO, units.Percent(t.Settings.Attainment))
	hits := "--expect-cache " + string(t.Settings.Expect)
	switch {
	case !t.Settings.SearchesSessions() || !t.Settings.ExpectsHits():
		return slo
	case t.SLO == "":
		return hits
	}
	return hits + " and " + slo
}

// concludeSearch gives each step its outcome, and returns the answer.
func (t *Target) concludeSearch() *Search {
	steps := t.steps()
	for i, step := range steps {
		t.Levels[i].Outcome = step.Outcome
		if t.Levels[i].doubtOfOutcome() != "" {
			t.Levels[i].Outcome = search.Unknown
		}
	}
	s := &Search{Over: t.Settings.Search}
	bracket := search.BracketOf(steps)
	var limit *Level
	if bracket.Limit >= 0 {
		limit = t.Levels[bracket.Limit]
	}
	if limit != nil && limit.Outcome == search.Failed {
		s.FailsAt = new(limit.Load.Value())
	}
	var best *Level
	if bracket.Best >= 0 {
		highest := t.Levels[bracket.Best]
		best = t.surestPassUpTo(highest)
		if best == nil || best.Load != highest.Load {
			limit = highest
		}
	}
	if limit != nil && limit.Outcome == search.Unknown {
		s.Doubt = limit.whyNotPassed()
	}
	switch {
	case best != nil:
		s.setBest(best)
		s.AtLeast = limit == nil || limit.Outcome != search.Failed
		s.Message = s.describeBest(limit)
		if !s.Confirmed {
			s.Message += " It has not been confirmed by a longer step."
		}
	case limit == nil:
		s.Message = "The search has no finished step."
	case limit.Outcome == search.Unknown:
		s.Message = "The search has no answer: " + limit.whyNotPassed() + ", and no lower load passed beyond doubt."
	case t.Settings.SearchesSessions():
		s.Message = fmt.Sprintf("Even the lowest working set does not meet %s: %s. "+
			"Start lower with --sessions, lighten the load, or see that the cache is on and has room.%s",
			t.Goal(), limit.whyNotPassed(), limit.WorkingSet.describeRefusal())
	default:
		s.Message = fmt.Sprintf("Even the lowest load does not meet %s: %s. Loosen --slo, or start lower with %s.",
			t.Goal(), limit.whyNotPassed(), s.Over.Flag())
	}
	return s
}

// surestPassUpTo returns the highest step that passed beyond doubt and is not above the given one, or nil.
func (t *Target) surestPassUpTo(highest *Level) (best *Level) {
	for _, l := range t.Levels {
		isCandidate := l.Outcome == search.Passed && l.Load.Value() <= highest.Load.Value()
		if isCandidate && (best == nil || l.Load.Value() >= best.Load.Value()) {
			best = l
		}
	}
	return best
}

func (s *Search) setBest(best *Level) {
	s.Level = best
	s.Best = new(best.Load.Value())
	if best.Of.Settings.SearchesSessions() {
		s.WorkingSet = best.WorkingSet
	} else {
		s.BestPerGPU = ratio(*s.Best, best.Of.Settings.GPUs)
	}
	s.Confirmed = best.Confirm
	judged := best.leastSureClass()
	s.Class = judged.Part.Class
	s.Attainment = judged.Attainment
	s.Interval = judged.attainmentInterval()
}

// leastSureClass returns the class whose interval reaches lowest against its goal, or the level if none has an SLO.
// Each class has to meet its own, and a pooled interval would lend a small class the others' requests.
func (l *Level) leastSureClass() *Level {
	classes := slices.DeleteFunc(l.ClassLevels(), func(class *Level) bool {
		return !class.Of.HasSLO() || class.Attainment == nil
	})
	if len(classes) == 0 {
		return l
	}
	margin := func(class *Level) float64 { return class.attainmentInterval().Low - class.Of.Settings.Attainment }
	return slices.MinFunc(classes, func(a, b *Level) int { return cmp.Compare(margin(a), margin(b)) })
}

func (l *Level) attainmentInterval() *metrics.Interval { return wilson(*l.Attainment, attempts(l)) }

// describeBest is given the step that stopped the search going higher, or nil.
func (s *Search) describeBest(limit *Level) string {
	if s.WorkingSet != nil {
		return s.describeWorkingSet(limit)
	}
	answer := s.Level.Load.ValueText()
	if s.AtLeast {
		answer = "at least " + answer
	}
	if s.BestPerGPU != nil {
		answer += fmt.Sprintf(" (%s per GPU)", units.Round(*s.BestPerGPU))
	}
	return fmt.Sprintf("The highest %s that meets %s is %s, with %s; %s.",
		s.Over, s.Level.Of.Goal(), answer, s.describeAttainment(), describeLimit(limit))
}

func (s *Search) describeAttainment() string {
	text := fmt.Sprintf("attainment %s (95%% interval %s to %s)",
		units.Percent(*s.Attainment), units.Percent(s.Interval.Low), units.Percent(s.Interval.High))
	if s.Class != "" {
		text += " in class " + s.Class
	}
	return text
}

func describeLimit(limit *Level) string {
	if limit == nil {
		return "nothing higher was tried"
	}
	return limit.whyNotPassed()
}

func (l *Level) whyNotPassed() string {
	at := "at " + l.Load.ValueText()
	if l.Load.Sessions > 0 {
		at = "at " + units.Plural(l.Load.Sessions, "session")
	}
	switch {
	case hasCode(l.Invalid, ClientBottleneck):
		return at + " the client was the limit"
	case !l.IsServersFault():
		return at + " the level was invalid"
	case l.Outcome == search.Unknown:
		return at + " " + l.doubtOfOutcome()
	case tooManyFailed(l.Requests, l.Of.Settings) && l.DescribeMisses() == "":
		return at + " too many requests failed"
	case l.DescribeMisses() != "":
		return at + " " + l.DescribeMisses()
	case !l.MeetsSLO():
		return at + " attainment was " + units.Percent(*l.Attainment) + l.WorkingSet.describeHits()
	case l.missedDeclaredHits():
		return at + " requests missed the cache" + l.WorkingSet.describeHits()
	}
	return at + " the backlog kept growing"
}

// wilson returns the 95% score interval of a share among so many requests.
func wilson(share float64, requests int) *metrics.Interval {
	const z = 1.959964
	n := float64(requests)
	middle := (share + z*z/(2*n)) / (1 + z*z/n)
	margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return &metrics.Interval{Low: max(min(middle-margin, share), 0), High: min(max(middle+margin, share), 1)}
}
