package compare

import (
	"cmp"
	"math"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
)

// A Pair is two levels at the same point.
type Pair struct {
	load.Level
	analysis.Part
	// Params is the point in the candidate's matrix, or else in the base's.
	Params map[string]string `json:"params,omitempty"`
	// Refused says why the two cannot be compared. There are then no changes.
	Refused string   `json:"refused,omitempty"`
	Changes []Change `json:"changes"`
	// Parts pairs the classes and the stages that both levels have.
	Parts []*Pair `json:"parts,omitempty"`

	Base      *analysis.Level `json:"-"`
	Candidate *analysis.Level `json:"-"`
	// A unit is an independent measurement, and unitName says of what: "repeat" or "round".
	baseUnits, candidateUnits []*analysis.Stats
	unitName                  string
	baseName, candidateName   string
	// isOneMeasurement is set if the two sides are copies of each other.
	isOneMeasurement bool
}

func (c *Comparison) newPair(base, candidate *analysis.Level) *Pair {
	p := &Pair{
		Level:          candidate.Load,
		Part:           candidate.Part,
		Changes:        []Change{},
		Base:           base,
		Candidate:      candidate,
		baseUnits:      base.Units(c.BaseSide.hasRounds()),
		candidateUnits: candidate.Units(c.CandidateSide.hasRounds()),
		unitName:       "repeat",
		baseName:       c.Base,
		candidateName:  c.Candidate,
	}
	p.isOneMeasurement = c.BaseSide.Run.Identity().IsSame(c.CandidateSide.Run.Identity()) &&
		base.Target == candidate.Target && base.Index == candidate.Index
	p.Params = candidate.Params
	if p.Params == nil {
		p.Params = base.Params
	}
	if c.BaseSide.hasRounds() || c.CandidateSide.hasRounds() {
		p.unitName = "round"
	}
	p.Refused = cmp.Or(refusal("candidate", candidate, p.candidateUnits), refusal("base", base, p.baseUnits))
	p.Refused = cmp.Or(p.Refused, c.refuseOtherWork(base, candidate))
	for _, figure := range analysis.FiguresIn(analysis.Comparisons) {
		if change, exists := p.change(figure, figure.Of); exists {
			if figure.RestsOnTail() {
				ofBase, _ := valuesOf(p.baseUnits, figure.Shoulder)
				ofCandidate, _ := valuesOf(p.candidateUnits, figure.Shoulder)
				change.checkTail(ofBase, ofCandidate)
			}
			p.Changes = append(p.Changes, change)
		}
	}
	c.pairParts(p)
	return p
}

// refusal says why one side cannot be compared, or returns "".
func refusal(side string, l *analysis.Level, units []*analysis.Stats) string {
	switch {
	case !l.Valid:
		return "the " + side + " is invalid: " + l.Invalid[0].Message
	case len(units) == 0:
		return "the " + side + " has no finished repeat"
	}
	return ""
}

// hasOneUnit reports whether the pair could be compared, but has too few units for an interval.
func (p *Pair) hasOneUnit() bool {
	return p.Refused == "" && min(len(p.baseUnits), len(p.candidateUnits)) < 2
}

// A reading is a way to take a figure: its Of or its Felt.
type reading func(*analysis.Stats) (float64, bool)

// valuesOf returns the figure of each unit, or false if any lacks it.
func valuesOf(units []*analysis.Stats, read reading) ([]float64, bool) {
	values := make([]float64, len(units))
	for i, unit := range units {
		var exists bool
		values[i], exists = read(unit)
		if !exists {
			return nil, false
		}
	}
	return values, true
}

// change returns false if the pair is refused, or if any unit lacks the figure.
func (p *Pair) change(figure *analysis.Figure, read reading) (Change, bool) {
	base, inBase := valuesOf(p.baseUnits, read)
	candidate, inCandidate := valuesOf(p.candidateUnits, read)
	if p.Refused != "" || !inBase || !inCandidate {
		return Change{}, false
	}
	return newChange(figure, base, candidate, figure.Resolution(&p.Base.Stats)), true
}

// ChangeIn returns the change in one of the figures that comparisons show, if both levels have it.
func (p *Pair) ChangeIn(figure *analysis.Figure) (Change, bool) {
	i := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Figure == figure })
	if i < 0 {
		return Change{}, false
	}
	return p.Changes[i], true
}

// IsEcho reports whether a change says no more than that of the figure which it echoes.
func (p *Pair) IsEcho(c Change) bool {
	const alike = 0.02
	return slices.ContainsFunc(p.Changes, func(source Change) bool {
		return source.Figure == c.Figure.Echoes && math.Abs(c.Estimate-source.Estimate) <= alike*(1+source.Estimate)
	})
}

const sameRun = "both sides are the same run"

// doubt says why the candidate may only seem good enough beside the base, or only seem not to be.
func (p *Pair) doubt(figure *analysis.Figure, seemsGood bool) string {
	if p.isOneMeasurement {
		return sameRun
	}
	base, candidate := p.Base.AsCompared(), p.Candidate.AsCompared()
	return cmp.Or(base.DoubtOfVerdict(figure, !seemsGood), candidate.DoubtOfVerdict(figure, seemsGood))
}
