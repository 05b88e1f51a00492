package chance

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A sample sums up the logarithms of one side's values.
type sample struct{ n, mean, variance float64 }

// sampleOf returns false for fewer than two values, or if one has no finite logarithm.
func sampleOf(values []float64) (sample, bool) {
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(v)
	}
	mean, variance := stat.MeanVariance(logs, nil)
	return sample{float64(len(logs)), mean, max(variance, 0)}, len(logs) > 1 && !math.IsNaN(variance)
}

// welch returns the noise of the difference between two means, with Satterthwaite's degrees of freedom.
func welch(a, b sample) distuv.StudentsT {
	ofA := a.variance / a.n
	ofB := b.variance / b.n
	both := ofA + ofB
	return distuv.StudentsT{Sigma: math.Sqrt(both), Nu: both * both / (ofA*ofA/(a.n-1) + ofB*ofB/(b.n-1))}
}

// chanceOf returns the chance that noise is as far from zero as a shift is, on either side.
func chanceOf(shift float64, noise distuv.StudentsT) float64 {
	switch {
	case shift == 0:
		return 1
	case noise.Sigma == 0:
		return 0
	}
	return 2 * noise.Survival(math.Abs(shift))
}

// marginOf is the inverse of chanceOf.
func marginOf(noise distuv.StudentsT, chance float64) float64 {
	if noise.Sigma == 0 {
		return 0
	}
	return noise.Quantile(1 - chance/2)
}
