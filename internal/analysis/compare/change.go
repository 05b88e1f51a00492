package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/chance"
	"loadgen/pkg/metrics"
)

// A Change is how one figure differs. Base and Candidate are geometric means over units.
type Change struct {
	Name      string  `json:"figure"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
	// Change has the 95% interval of this figure taken alone, which is what a gate asks for.
	metrics.Change
	// Units counts the base's and the candidate's.
	Units   [2]int  `json:"units"`
	Verdict Verdict `json:"verdict"`
	Reason  Reason  `json:"reason"`
	// VerdictInterval is what the verdict rests on: the interval, widened for all that was compared with it.
	VerdictInterval *metrics.Interval `json:"verdict_interval"`
	// UnitsNeeded is about how many on each side would tell, for TooFew and TooNoisy. It is 0 if that is unknown.
	UnitsNeeded int `json:"units_needed,omitempty"`
	// Undecided says what the doubt is, for InDoubt.
	Undecided string `json:"undecided,omitempty"`

	Figure *analysis.Figure `json:"-"`
	// difference is nil if a side has one unit, or a value that has no logarithm.
	difference *chance.Difference
	// resolution is the least difference that means anything, in the figure's unit.
	resolution float64
	// mayBeLuck is set if one side is always zero, and the other so unsteady that it might have been.
	mayBeLuck bool
	// isLoneTail is set for a tail that has few units, and that the requests below it do not bear out.
	isLoneTail bool
}

// newChange takes each unit's value of a figure. The change has no verdict yet.
func newChange(figure *analysis.Figure, base, candidate []float64, resolution float64) Change {
	c := Change{Name: figure.Name, Figure: figure, Units: [2]int{len(base), len(candidate)}, resolution: resolution}
	change, allPositive := metrics.Compare(base, candidate)
	if !allPositive {
		c.compareWithoutLogarithms(base, candidate)
		return c
	}
	c.Change = change
	c.Base = stat.GeometricMean(base, nil)
	c.Candidate = stat.GeometricMean(candidate, nil)
	c.difference = chance.Between(base, candidate)
	if c.difference != nil {
		c.difference.IsRuledOut = c.isTrivial()
		if slices.Contains(Headlines, figure) {
			c.difference.Weight = headlineWeight
		}
	}
	return c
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
		c.mayBeLuck = isNearZero(base) || isNearZero(candidate)
	}
}

// isNearZero reports whether values vary so much that a zero among them would be no surprise.
func isNearZero(values []float64) bool {
	const deviations = 3
	mean, deviation := stat.MeanStdDev(values, nil)
	return mean < deviations*deviation
}
