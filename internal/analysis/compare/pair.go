package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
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
	Name      string  `json:"figure"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
	metrics.Change
	// Units counts the base's and the candidate's.
	Units   [2]int  `json:"units"`
	Verdict Verdict `json:"verdict"`
	// Undecided says why a clear change has no verdict: failures, or something other than storage, could explain it.
	Undecided string `json:"undecided,omitempty"`

	Figure *analysis.Figure `json:"-"`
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
	c := Change{Name: figure.Name, Figure: figure, Units: [2]int{len(base), len(candidate)}, Verdict: Unclear}
	if change, allPositive := metrics.Compare(base, candidate); allPositive {
		c.Change = change
		c.Base = stat.GeometricMean(base, nil)
		c.Candidate = stat.GeometricMean(candidate, nil)
	} else {
		c.compareWithoutLogarithms(base, candidate)
	}
	isClear := c.Interval != nil && (c.Interval.Low > 0 || c.Interval.High < 0)
	seemsBetter := (c.Estimate > 0) == figure.HigherIsBetter
	if isClear {
		contest := p.contest(seemsBetter)
		c.Undecided = cmp.Or(contest.HiddenFailures(figure), contest.OtherCause(figure, leastLead(c.Interval)))
	}
	switch {
	case !isClear || c.Undecided != "" || p.doubt(figure, seemsBetter) != "":
	case seemsBetter:
		c.Verdict = Better
	default:
		c.Verdict = Worse
	}
	return c, true
}

// IsEcho reports whether a change says no more than that of the figure which it echoes.
func (p *Pair) IsEcho(c Change) bool {
	const alike = 0.02
	return slices.ContainsFunc(p.Changes, func(source Change) bool {
		return source.Figure == c.Figure.Echoes && math.Abs(c.Estimate-source.Estimate) <= alike*(1+source.Estimate)
	})
}

// doubt says why the candidate may only seem good enough beside the base, or only seem not to be.
func (p *Pair) doubt(figure *analysis.Figure, seemsGood bool) string {
	return cmp.Or(p.Base.DoubtOfVerdict(figure, !seemsGood), p.Candidate.DoubtOfVerdict(figure, seemsGood))
}

// unbounded stands for the change from zero, which JSON could not hold.
const unbounded = 1e6

// compareWithoutLogarithms handles figures that are zero, or that are infinite
// because they fall on a failure. There is an interval only if one side is so
// every time and the other never, or if both are always zero.
func (c *Change) compareWithoutLogarithms(base, candidate []float64) {
	c.Base = stat.Mean(base, nil)
	c.Candidate = stat.Mean(candidate, nil)
	if math.IsInf(slices.Max(base)+slices.Max(candidate), 1) {
		c.Base = slices.Max(base)
		c.Candidate = slices.Max(candidate)
	}
	if c.Candidate != c.Base {
		c.Estimate = math.Min(c.Candidate/c.Base-1, unbounded)
	}
	apart := func(low, high []float64) bool {
		return slices.Max(low) < slices.Min(high) && (slices.Max(low) == 0 || math.IsInf(slices.Min(high), 1))
	}
	certain := apart(base, candidate) || apart(candidate, base) || c.Base+c.Candidate == 0
	if certain && min(len(base), len(candidate)) > 1 {
		c.Interval = &metrics.Interval{Low: c.Estimate, High: c.Estimate}
	}
}

// VerdictText is the verdict for people, who are told if it was withheld.
func (c Change) VerdictText() string {
	if c.Undecided != "" {
		return string(Undecided)
	}
	return string(c.Verdict)
}

// IntervalText prints the interval, or says that there is none.
func (c Change) IntervalText() string {
	if c.Interval == nil {
		return "none"
	}
	return units.Change(c.Interval.Low) + " to " + units.Change(c.Interval.High)
}
