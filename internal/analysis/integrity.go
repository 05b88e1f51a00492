package analysis

import (
	"slices"

	"loadgen/internal/analysis/integrity"
	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// Integrity is what --verify-cache found of the measured hits.
type Integrity struct {
	Method rundir.Method `json:"method"`
	// Checked counts the hits that were held against a cold answer, and Mismatched those of them that differed.
	Checked    int `json:"checked"`
	Mismatched int `json:"mismatched"`
	// Unchecked counts the other hits.
	Unchecked int `json:"unchecked"`
	// Sessions holds those with a mismatch, in order.
	Sessions []int `json:"sessions"`
	// Power is the share of other prompts whose answer would not have passed, in the weakest repeat.
	Power *float64 `json:"detection_power"`
	// These are distances between log-probabilities: the most that a right hit may show, the largest
	// that a hit showed, and the median between different prompts. Of repeats, the worst counts.
	Threshold *float64 `json:"threshold"`
	Largest   *float64 `json:"largest_distance"`
	Between   *float64 `json:"between_prompts"`
	// TTFTCost is what asking for log-probabilities added to the TTFT of a lone request.
	TTFTCost *float64 `json:"ttft_cost_ms"`

	// unproven counts the suspect hits among those that were checked.
	unproven       int
	wrong, suspect []integrity.Subject
	broken         int
	drift          float64
	gaps           gaps
	costs          []float64
	// checks has one for each repeat, and inFlight the most requests that each had at once.
	checks   []*integrity.Check
	inFlight []int
}

// Matched counts the checked hits that gave their cold answer.
// Text that differs is no match, even where it proves nothing.
func (in *Integrity) Matched() int { return in.Checked - in.Mismatched - in.unproven }

// gaps counts the hits that were not checked, by the reason.
type gaps struct {
	noMethod, laterTurns, noReference, noAnswer, noNoise, noPower int
}

func (g *gaps) add(other gaps) {
	g.noMethod += other.noMethod
	g.laterTurns += other.laterTurns
	g.noReference += other.noReference
	g.noAnswer += other.noAnswer
	g.noNoise += other.noNoise
	g.noPower += other.noPower
}

func (g *gaps) total() int {
	return g.noMethod + g.laterTurns + g.noReference + g.noAnswer + g.noNoise + g.noPower
}

// The figures of --verify-cache.
var (
	CacheMismatches = &Figure{
		Name: "cache_mismatches", Alias: "integrity.mismatched", Label: "cache mismatches", Unit: Plain,
		In: Exports, basis: onIntegrity,
		value: func(s *Stats) *float64 {
			if s.Integrity == nil || s.Integrity.Checked == 0 {
				return nil
			}
			return new(float64(s.Integrity.Mismatched))
		},
	}
	CheckedHits = &Figure{
		Name: "cache_checked", Alias: "integrity.checked", Label: "checked hits", Unit: Plain, HigherIsBetter: true,
		In: Exports,
		value: func(s *Stats) *float64 {
			if s.Integrity == nil {
				return nil
			}
			return new(float64(s.Integrity.Checked))
		},
	}
	CheckCost = &Figure{
		Name: "verify_cost_ms", Alias: "integrity.ttft_cost_ms", Label: "cost of verifying", Unit: Milliseconds,
		In:    Exports,
		value: func(s *Stats) *float64 { return valueOr(s.Integrity, Integrity{}).TTFTCost },
	}
)

// leastPower is the share of other prompts that a check must tell apart to count.
const leastPower = 0.5

// An integrityAnalyzer holds each measured hit against the cold answer to its prompt.
type integrityAnalyzer struct {
	noNotes
	check integrity.Check
	gaps  gaps
}

func verifies(g *Group) bool { return g.answers != nil && g.settings.VerifiesHits() }

func (a *integrityAnalyzer) add(g *Group, r *metrics.Record) {
	// A damaged cache can make a model end its reply at once.
	hasEnded := r.Status == metrics.OK || r.Status == "empty"
	if !verifies(g) || r.Phase != metrics.Measure || !hasEnded || isNewPrompt(r) {
		return
	}
	start := g.answers.startOf(r)
	template := templateTokens(g)
	if start != nil {
		template = start.test.Template
		a.check.Test = start.test
		a.check.Method = g.found.Verification.Method
	}
	switch {
	case r.CachedTokens != nil && *r.CachedTokens <= template:
		// It was a miss.
	case start == nil:
		a.gaps.noMethod++
	case r.Answer == nil:
		a.gaps.noAnswer++
	default:
		a.addHit(g, start, r)
	}
}

func (a *integrityAnalyzer) addHit(g *Group, start *testedStart, r *metrics.Record) {
	cold, found := g.answers.find(start, r.Answer.Prompt)
	subject := integrity.Subject{Request: r.ID, Session: r.Session, Tokens: valueOr(r.PromptTokens, r.AskedPromptTokens)}
	switch {
	case !found && valueOr(r.Turn, 0) > 0:
		a.gaps.laterTurns++
	case !found:
		a.gaps.noReference++
	case !a.check.Add(subject, r.Answer, cold):
		a.gaps.noAnswer++
	}
}

func (a *integrityAnalyzer) contribute(g *Group, s *Stats) {
	if !verifies(g) {
		return
	}
	if s.Integrity == nil {
		s.Integrity = &Integrity{Method: g.found.Verification.Method, Sessions: []int{}}
	}
	in := s.Integrity
	in.gaps.add(a.gaps)
	in.checks = append(in.checks, &a.check)
	in.inFlight = append(in.inFlight, g.PeakConcurrency)
	if test := a.check.Test; test != nil && test.Cost != nil {
		in.costs = append(in.costs, units.ToMillis(*test.Cost))
		slices.Sort(in.costs)
		in.TTFTCost = new(in.costs[len(in.costs)/2])
	}
}

// finish judges the repeats once all have contributed, since a wave reads each session only once.
func (in *Integrity) finish() {
	if in == nil {
		return
	}
	scatter := integrity.Scatter(in.checks)
	for i, check := range in.checks {
		in.addVerdict(check.Judge(in.inFlight[i], scatter), check.Method)
	}
	in.Unchecked = in.gaps.total()
}

func (in *Integrity) addVerdict(v integrity.Verdict, method rundir.Method) {
	// Text that is the same for every prompt still shows KV that has turned to nonsense.
	lacksPower := v.Power < leastPower && method == rundir.ByLogprobs
	passed := v.Compared - len(v.Wrong)
	switch {
	case !v.HasNoise:
		in.gaps.noNoise += passed
	case lacksPower:
		in.gaps.noPower += passed
	default:
		in.Checked += passed
		in.unproven += len(v.Suspect)
	}
	in.Checked += len(v.Wrong)
	in.Mismatched += len(v.Wrong)
	in.wrong = append(in.wrong, v.Wrong...)
	in.suspect = append(in.suspect, v.Suspect...)
	if len(v.Wrong) > 0 {
		in.Sessions = sessionsOf(in.wrong)
	}
	in.broken += v.Broken
	in.drift = max(in.drift, v.Drift)
	if !v.HasNoise {
		return
	}
	in.Power = new(min(valueOr(in.Power, v.Power), v.Power))
	if method == rundir.ByLogprobs {
		in.Threshold = higher(in.Threshold, v.Threshold)
		in.Largest = higher(in.Largest, v.Largest)
		in.Between = new(min(valueOr(in.Between, v.Between), v.Between))
	}
}

// sessionsOf returns each session once, in order.
func sessionsOf(subjects []integrity.Subject) []int {
	sessions := []int{}
	for _, subject := range subjects {
		if subject.Session != nil {
			sessions = append(sessions, *subject.Session)
		}
	}
	slices.Sort(sessions)
	return slices.Compact(sessions)
}
