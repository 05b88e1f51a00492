// Package chance tells real differences from luck when many are looked at together.
//
// Of twenty 95% intervals on figures that have not changed, one will leave out zero. So the differences of a
// comparison form a family, which shares one risk. The method is Benjamini and Hochberg's, with weights: if
// nothing has changed, the chance of any finding at all is the risk. Each finding makes it likelier that the two
// sides differ, and narrows the other intervals, so that false findings stay within that share of all findings.
//
// Bonferroni's fixed shares were rejected, since three repeats could then show hardly anything.
package chance

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"loadgen/pkg/metrics"
)

const (
	// risk is the chance of any false finding among equal sides, if their noise is log-normal. The promise is 5%,
	// and the rest is room for noise that is not.
	risk = 0.03
	// plainRisk is that of a 95% interval.
	plainRisk = 0.05
	// MostUnits is the largest number of repeats or rounds that is ever advised.
	MostUnits = 200
)

// A Difference is one figure, measured in several independent units on each of two sides.
type Difference struct {
	// Weight is its claim on the family's risk, beside the others'. It starts as 1.
	Weight float64
	// IsTrivial is set for a difference too small to be a finding, however sure it is.
	IsTrivial bool

	// shift is the logarithm of the ratio of the two sides, and spread the standard deviation of a unit's logarithm.
	shift, spread float64
	units         [2]int
	// plain is Welch's 95% interval, as if nothing else had been looked at.
	plain metrics.Interval
	// p is the chance of so large a shift between equal sides.
	p float64
	// share is the part of the risk that Settle gave it.
	share float64
}

// Between returns nil unless each side has two or more values, all of them positive and finite.
func Between(base, candidate []float64) *Difference {
	change, allPositive := metrics.Compare(base, candidate)
	if !allPositive || change.Interval == nil {
		return nil
	}
	baseMean, baseSquares := logMoments(base)
	candidateMean, candidateSquares := logMoments(candidate)
	d := &Difference{
		Weight: 1,
		shift:  candidateMean - baseMean,
		units:  [2]int{len(base), len(candidate)},
		plain:  *change.Interval,
		p:      1,
		share:  plainRisk,
	}
	// Equal sides have equal noise, so the test may pool it. Welch's interval guards those that have not.
	d.spread = math.Sqrt((baseSquares + candidateSquares) / float64(len(base)+len(candidate)-2))
	if d.shift != 0 {
		d.p = 2 * student(d.units).Survival(math.Abs(d.shift)/d.standardError(d.units))
	}
	return d
}

// logMoments returns the mean of the values' logarithms, and the sum of their squared distances from it.
func logMoments(values []float64) (mean, squares float64) {
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(v)
	}
	mean, variance := stat.MeanVariance(logs, nil)
	return mean, variance * float64(len(logs)-1)
}

func student(units [2]int) distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: float64(units[0] + units[1] - 2)}
}

func (d *Difference) standardError(units [2]int) float64 {
	return d.spread * math.Sqrt(1/float64(units[0])+1/float64(units[1]))
}

// margin is half the width of an interval on the shift.
func (d *Difference) margin(units [2]int, risk float64) float64 {
	return student(units).Quantile(1-min(risk, plainRisk)/2) * d.standardError(units)
}

// Interval allows for all that was settled with the difference. It is never narrower than the plain 95% interval.
func (d *Difference) Interval() metrics.Interval {
	margin := d.margin(d.units, d.share)
	return metrics.Interval{
		Low:  min(math.Expm1(d.shift-margin), d.plain.Low),
		High: min(max(math.Expm1(d.shift+margin), d.plain.High), math.MaxFloat64),
	}
}

// IsClear reports whether Interval leaves out zero.
func (d *Difference) IsClear() bool {
	return d.p < min(d.share, plainRisk) && (d.plain.Low > 0 || d.plain.High < 0)
}

// UnitsToTell returns how many units on each side would either make the difference clear or confine it to a
// band around zero, if it and the noise stayed as they are. It returns 0 if MostUnits would do neither.
func (d *Difference) UnitsToTell(band float64) int {
	size := math.Abs(d.shift)
	for n := min(d.units[0], d.units[1]) + 1; n <= MostUnits; n += 1 + n/10 {
		units := [2]int{n, n}
		if d.margin(units, d.share) < size || size+d.margin(units, plainRisk) < math.Log1p(band) {
			return n
		}
	}
	return 0
}

// A Family is the differences between two sides.
type Family []*Difference

// Settle shares out the risk, which fixes each difference's Interval.
//
// Families take equal parts of it, so that two equal sides gain no false finding from a third that differs.
// A family with a finding passes its part on to the others, as in Holm's method.
func Settle(families ...Family) {
	open := slices.DeleteFunc(slices.Clone(families), func(f Family) bool { return len(f) == 0 })
	for {
		before := len(open)
		part := risk / float64(max(before, 1))
		for _, f := range families {
			f.settle(part)
		}
		open = slices.DeleteFunc(open, Family.hasFinding)
		if len(open) == before {
			return
		}
	}
}

// settle finds the largest number of findings that the family still has when its risk is multiplied by that number.
func (f Family) settle(risk float64) {
	var weights float64
	for _, d := range f {
		weights += d.Weight
	}
	for assumed := len(f); ; {
		found := 0
		for _, d := range f {
			d.share = risk * float64(max(assumed, 1)) * d.Weight / weights
			if d.isFinding() {
				found++
			}
		}
		if found == assumed {
			return
		}
		assumed = found
	}
}

func (f Family) hasFinding() bool { return slices.ContainsFunc(f, (*Difference).isFinding) }

func (d *Difference) isFinding() bool { return !d.IsTrivial && d.IsClear() }
