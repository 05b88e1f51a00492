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

	"gonum.org/v1/gonum/stat/distuv"

	"loadgen/pkg/metrics"
)

const (
	// risk is the chance of any false finding among equal sides, if their noise is log-normal. The promise is 5%,
	// and the rest is room for noise that is not.
	risk = 0.03
	// plainRisk is that of a 95% interval.
	plainRisk = 0.05
	// Band is the relative change within which two figures at one load are the same.
	Band = 0.02
	// MostUnits is the largest number of repeats or rounds that is ever advised.
	MostUnits = 200
)

// A Difference is one figure, measured in several independent units on each of two sides.
type Difference struct {
	// Weight is its claim on the family's risk, beside the others'. It starts as 1.
	Weight float64
	// IsRuledOut is set for a difference that is no finding however sure it seems, such as a trivial one.
	IsRuledOut bool

	// shift is the logarithm of the ratio of the two sides, and spread the standard deviation of a unit's logarithm.
	shift, spread float64
	units         [2]int
	// welch is the noise of the shift if each side has a noise of its own.
	welch distuv.StudentsT
	// p is the chance of so large a shift between equal sides, and standsAlone is set if Welch's 95% interval
	// leaves out zero.
	p           float64
	standsAlone bool
	// share is the part of the risk that Settle gave it.
	share float64
}

// Between returns nil unless each side has two or more values, all of them positive and finite.
func Between(base, candidate []float64) *Difference {
	a, hasBase := sampleOf(base)
	b, hasCandidate := sampleOf(candidate)
	if !hasBase || !hasCandidate {
		return nil
	}
	d := &Difference{
		Weight: 1,
		shift:  b.mean - a.mean,
		units:  [2]int{len(base), len(candidate)},
		welch:  welch(a, b),
		share:  plainRisk,
	}
	d.standsAlone = chanceOf(d.shift, d.welch) < plainRisk
	// Equal sides have equal noise, so the test may pool it, which finds far more than Welch's at a small risk.
	d.setSpread(math.Sqrt((a.variance*(a.n-1) + b.variance*(b.n-1)) / (a.n + b.n - 2)))
	return d
}

func (d *Difference) setSpread(spread float64) {
	d.spread = spread
	d.p = chanceOf(d.shift, d.pooled(d.units))
}

// ShareNoise takes one figure at several levels, and lets none be taken for less than half as noisy as the others
// typically are. A tail can flip between two values, and in a few repeats all flips may fall on one side. Only the
// other levels can then show that it flips.
func ShareNoise(kin []*Difference) {
	if len(kin) < 2 {
		return
	}
	spreads := make([]float64, len(kin))
	for i, d := range kin {
		spreads[i] = d.spread
	}
	slices.Sort(spreads)
	floor := spreads[len(spreads)/2] / 2
	for _, d := range kin {
		if d.spread < floor {
			d.setSpread(floor)
		}
	}
}

// pooled is the noise of the shift between equal sides with so many units.
func (d *Difference) pooled(units [2]int) distuv.StudentsT {
	a, b := float64(units[0]), float64(units[1])
	return distuv.StudentsT{Sigma: d.spread * math.Sqrt(1/a+1/b), Nu: a + b - 2}
}

// Interval allows for all that was settled with the difference. It is never narrower than Welch's 95% interval,
// which guards sides whose noise is unequal.
func (d *Difference) Interval() metrics.Interval {
	margin := max(marginOf(d.pooled(d.units), d.share), marginOf(d.welch, plainRisk))
	return metrics.Interval{Low: math.Expm1(d.shift - margin), High: min(math.Expm1(d.shift+margin), math.MaxFloat64)}
}

// IsClear reports whether Interval leaves out zero.
func (d *Difference) IsClear() bool { return d.p < d.share && d.standsAlone }

// UnitsToTell returns how many units on each side would either make the difference clear or confine it to a
// band around zero, if it and the noise stayed as they are. It returns 0 if MostUnits would do neither.
func (d *Difference) UnitsToTell(band float64) int {
	size := math.Abs(d.shift)
	for n := min(d.units[0], d.units[1]) + 1; n <= MostUnits; n += 1 + n/10 {
		noise := d.pooled([2]int{n, n})
		if marginOf(noise, d.share) < size || size+marginOf(noise, plainRisk) < math.Log1p(band) {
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
			d.share = min(risk*float64(max(assumed, 1))*d.Weight/weights, plainRisk)
			if d.IsFinding() {
				found++
			}
		}
		if found == assumed {
			return
		}
		assumed = found
	}
}

func (f Family) hasFinding() bool { return slices.ContainsFunc(f, (*Difference).IsFinding) }

// IsFinding reports whether the difference is clear, and not ruled out.
func (d *Difference) IsFinding() bool { return !d.IsRuledOut && d.IsClear() }
