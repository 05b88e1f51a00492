package metrics

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Change is how a candidate differs from a base, as a fraction of the base:
// −0.25 is a quarter less.
type Change struct {
	// Estimate is the ratio of the geometric means, less one.
	Estimate float64 `json:"estimate"`
	// Interval is nil unless both sides have at least two units.
	Interval *Interval `json:"interval"`
}

// An Interval is a two-sided 95% confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Compare estimates the change from base to candidate with Welch's interval on
// logarithms. Each value must come from an independent unit, such as a round:
// the requests of one wave share their luck, and would give too narrow an
// interval. It returns false if a side is empty or a value is not positive.
func Compare(base, candidate []float64) (Change, bool) {
	a, okA := logMean(base)
	b, okB := logMean(candidate)
	if !okA || !okB {
		return Change{}, false
	}
	shift := b.mean - a.mean
	change := Change{Estimate: math.Expm1(shift)}
	if a.n < 2 || b.n < 2 {
		return change, true
	}
	var margin float64
	if v := a.variance + b.variance; v > 0 {
		// Welch–Satterthwaite degrees of freedom.
		df := v * v / (a.variance*a.variance/(a.n-1) + b.variance*b.variance/(b.n-1))
		margin = distuv.StudentsT{Sigma: 1, Nu: df}.Quantile(0.975) * math.Sqrt(v)
	}
	change.Interval = &Interval{
		Low:  math.Expm1(shift - margin),
		High: min(math.Expm1(shift+margin), math.MaxFloat64),
	}
	return change, true
}

// An estimate is a mean of logarithms, with the variance of that mean.
type estimate struct{ n, mean, variance float64 }

func logMean(values []float64) (estimate, bool) {
	logs := make([]float64, len(values))
	for i, v := range values {
		if !(v > 0) || math.IsInf(v, 1) {
			return estimate{}, false
		}
		logs[i] = math.Log(v)
	}
	mean, variance := stat.MeanVariance(logs, nil)
	n := float64(len(logs))
	return estimate{n: n, mean: mean, variance: variance / n}, n > 0
}
