package compare

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/chance"
	"loadgen/pkg/metrics"
)

// A Verdict says whether the candidate is shown to be better or worse.
type Verdict string

// The verdicts.
const (
	Better  Verdict = "better"
	Worse   Verdict = "worse"
	Unclear Verdict = "no clear difference"
)

// A Reason says why a change has its verdict.
type Reason string

// The reasons. Clear goes with Better and Worse, and all others with Unclear.
const (
	// Clear is a change that is neither trivial nor luck.
	Clear Reason = "clear"
	// Same is a change whose whole interval is within the band.
	Same Reason = "same"
	// Trivial is one that is real but within the band, or is below what the client can resolve.
	Trivial Reason = "trivial"
	// TooNoisy is one that may be none, or may matter.
	TooNoisy Reason = "too_noisy"
	// TooFew is one that is open with fewer than fewestUnits on a side, or a lone tail with fewer than
	// fewestUnitsOfTail.
	TooFew Reason = "too_few_repeats"
	// InDoubt is one that a flaw in the measurement, or something other than the target, may have made or hidden.
	InDoubt Reason = "in_doubt"
)

const (
	band = chance.Band
	// fewestUnits is how many it takes to blame the noise. Two give an interval, but a very wide one.
	fewestUnits = 3
	// headlineWeight gives the two figures that answers speak of most of a comparison's risk, and so of its power.
	headlineWeight = 5
)

// Headlines are the figures that a comparison is summed up by.
var Headlines = []*analysis.Figure{analysis.TTFTMedian, analysis.Throughput}

// decide gives every change its verdict. The comparisons share one risk of a false one, so each verdict
// depends on all the others.
func decide(comparisons ...*Comparison) {
	settle(comparisons)
	for _, c := range comparisons {
		for _, p := range c.Pairs() {
			sidesDiffer := slices.ContainsFunc(p.Changes, Change.isHeadlineFinding)
			for i := range p.Changes {
				p.Changes[i].weigh(sidesDiffer)
				p.Changes[i].conclude(p)
			}
		}
	}
}

// settle makes a family of each comparison.
func settle(comparisons []*Comparison) {
	families := make([]chance.Family, len(comparisons))
	for i, c := range comparisons {
		families[i] = c.family()
	}
	chance.Settle(families...)
}

func (c *Comparison) family() (all chance.Family) {
	type kind struct {
		figure *analysis.Figure
		part   analysis.Part
	}
	kin := map[kind][]*chance.Difference{}
	for _, p := range c.Pairs() {
		for _, change := range p.Changes {
			if change.difference == nil {
				continue
			}
			all = append(all, change.difference)
			// A median or a rate seldom flips, and a noisy level should not hide a change at a quiet one.
			if !slices.Contains(Headlines, change.Figure) {
				own := kind{change.Figure, p.Part}
				kin[own] = append(kin[own], change.difference)
			}
		}
	}
	for _, differences := range kin {
		chance.ShareNoise(differences)
	}
	return all
}

// weigh sets what the numbers alone say. It is told whether a headline figure shows the two levels to differ.
func (c *Change) weigh(sidesDiffer bool) {
	c.VerdictInterval = c.Interval
	c.UnitsNeeded = 0
	isClear := leavesOutZero(c.Interval)
	switch {
	case c.isWithin(band):
		// Between equal sides this cannot be a false finding, so it needs no wider interval.
		c.Reason = Same
		return
	case c.isWithin(c.resolution / c.Base):
		c.Reason = Trivial
		return
	case c.difference != nil:
		c.VerdictInterval = new(c.difference.Interval())
		isClear = c.difference.IsClear()
	case c.mayBeLuck && isClear:
		c.VerdictInterval = nil
		isClear = false
	}
	switch {
	case isClear && c.isTrivial():
		c.Reason = Trivial
	case isClear && c.isLoneTail && (!sidesDiffer || c.fewerUnits() < fewestUnits):
		c.Reason = TooFew
		c.UnitsNeeded = fewestUnitsOfTail
		c.VerdictInterval = nil
	case isClear:
		c.Reason = Clear
	case c.fewerUnits() < fewestUnits:
		c.Reason = TooFew
		// So few say too little of the noise to promise that no number would do.
		c.UnitsNeeded = max(min(c.unitsToTell(), 2*fewestUnits), fewestUnits)
	default:
		c.Reason = TooNoisy
		c.UnitsNeeded = c.unitsToTell()
	}
}

// conclude holds what the numbers say against the doubts of the two levels.
func (c *Change) conclude(p *Pair) {
	c.Verdict = Unclear
	c.Undecided = p.whyInDoubt(*c)
	switch {
	case c.Undecided != "":
		c.Reason = InDoubt
		c.UnitsNeeded = 0
	case c.Reason != Clear:
	case c.seemsBetter():
		c.Verdict = Better
	default:
		c.Verdict = Worse
	}
}

// whyInDoubt says why a change that was weighed decides nothing, or returns "".
func (p *Pair) whyInDoubt(c Change) string {
	touched := cmp.Or(p.Candidate.AsCompared().Doubt(c.Figure), p.Base.AsCompared().Doubt(c.Figure))
	switch {
	case p.isOneMeasurement:
		return sameRun
	case c.fewerUnits() < 2:
		return ""
	case p.scoresDiffer(c.Figure):
		return differentSLOs
	case c.Reason == Clear:
		// A doubt that could only have made the change smaller leaves its verdict standing.
		return cmp.Or(p.otherCauseOf(c), p.doubt(c.Figure, c.seemsBetter()))
	case c.Reason == Same || c.Reason == Trivial:
		return cmp.Or(touched, p.mayHide(c.Figure, true), p.mayHide(c.Figure, false))
	}
	return cmp.Or(p.otherCauseOf(c), touched)
}

const differentSLOs = "the two sides were held to different SLOs"

// scoresDiffer reports whether a figure rests on an SLO whose limits, in any order, are not the same on both sides.
func (p *Pair) scoresDiffer(f *analysis.Figure) bool {
	limits := func(l *analysis.Level) []string { return slices.Sorted(strings.SplitSeq(l.Of.SLO, ",")) }
	return f.NeedsSLO() && !slices.Equal(limits(p.Base), limits(p.Candidate))
}

// otherCauseOf says what but the target could explain a change that stands out from its own noise, or returns "".
func (p *Pair) otherCauseOf(c Change) string {
	if !leavesOutZero(c.Interval) {
		return ""
	}
	contest := p.contest(c.seemsBetter())
	return cmp.Or(contest.HiddenFailures(c.Figure), contest.OtherCause(c.Figure, leastLead(c.Interval)))
}

// mayHide says what advantage one side had, without which it might not have kept level, or returns "".
func (p *Pair) mayHide(figure *analysis.Figure, ofCandidate bool) string {
	contest := p.contest(ofCandidate)
	_, slowerMachine := contest.Handicap(figure)
	return cmp.Or(contest.HiddenFailures(figure), slowerMachine)
}

func leavesOutZero(i *metrics.Interval) bool { return i != nil && (i.Low > 0 || i.High < 0) }

// isWithin reports whether the whole 95% interval is within a share of the base.
func (c Change) isWithin(share float64) bool {
	return c.Interval != nil && !math.IsInf(share, 1) && c.Interval.Low >= -share && c.Interval.High <= share
}

func (c Change) isTrivial() bool {
	return math.Abs(c.Estimate) < band || math.Abs(c.Candidate-c.Base) < c.resolution
}

// MayBeMuchWorse reports whether a change is large and for the worse, and lacks a verdict only for a doubt or
// for want of repeats. A summary must not pass over it.
func (c Change) MayBeMuchWorse() bool {
	const large = 0.25
	isOpen := c.Reason == TooFew || c.Reason == InDoubt
	return isOpen && !c.seemsBetter() && !c.isTrivial() && c.Size() >= math.Log1p(large)
}

// Size is how far a figure moved, on a scale where a doubling and a halving are equal.
func (c Change) Size() float64 { return math.Abs(math.Log1p(c.Estimate)) }

func (c Change) seemsBetter() bool { return (c.Estimate > 0) == c.Figure.HigherIsBetter }

func (c Change) fewerUnits() int { return min(c.Units[0], c.Units[1]) }

func (c Change) unitsToTell() int {
	if c.difference == nil {
		return 0
	}
	return c.difference.UnitsToTell(max(band, c.resolution/c.Base))
}
