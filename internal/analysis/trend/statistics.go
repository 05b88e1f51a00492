package trend

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// The statistical tests in this file take one value for each night. The values
// are logarithms, signed so that more is worse.

const (
	// FewestNights is the shortest history that the newest run is gated against.
	FewestNights = 5
	// mostNights is the longest history that it is gated against.
	mostNights = 30
	// lasting is how many nights make a change a lasting one.
	lasting = 3
	// falseAlarmRate is the chance, in one series, of finding a change or an outlier that is not there.
	falseAlarmRate = 0.001
)

// A noise is the least standard deviation that a series is taken to have, so
// that a very quiet history does not make a trifle significant.
type noise float64

// upperTail returns the chance that Student's t with the given degrees of freedom exceeds t.
func upperTail(t float64, degrees int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(degrees)}.Survival(t)
}

// surprise returns the chance that one more night like the usual ones is at least as bad as v.
func (floor noise) surprise(usual []float64, v float64) float64 {
	mean, sd := stat.MeanStdDev(usual, nil)
	sd = max(sd, float64(floor))
	// A new night varies by itself, and the mean that it is held against is uncertain too.
	predictionError := sd * math.Sqrt(1+1/float64(len(usual)))
	return upperTail((v-mean)/predictionError, len(usual)-1)
}

// tStatistic returns how many standard errors lie between the means of two stretches, with their variance pooled.
func (floor noise) tStatistic(before, after []float64) float64 {
	meanBefore, varianceBefore := stat.PopMeanVariance(before, nil)
	meanAfter, varianceAfter := stat.PopMeanVariance(after, nil)
	nBefore, nAfter := float64(len(before)), float64(len(after))
	pooled := (varianceBefore*nBefore + varianceAfter*nAfter) / (nBefore + nAfter - 2)
	sd := max(math.Sqrt(pooled), float64(floor))
	return math.Abs(meanAfter-meanBefore) / (sd * math.Sqrt(1/nBefore+1/nAfter))
}

// clearestChange returns the index at which the values most clearly change, or
// 0 if they do not. At least minAfter of them lie from that index on.
func (floor noise) clearestChange(values []float64, minAfter int) int {
	n := len(values)
	var best int
	var bestT float64
	for i := lasting; i <= n-minAfter; i++ {
		if t := floor.tStatistic(values[:i], values[i:]); t > bestT {
			best = i
			bestT = t
		}
	}
	// The test is two-sided, and the rate is shared among the indices that could have been picked.
	if best == 0 || 2*upperTail(bestT, n-2) > falseAlarmRate/float64(n) {
		return 0
	}
	return best
}

// lastChange returns the index of the latest change as at, and the start of the
// stretch before it as from. Both are 0 if there is no change.
func (floor noise) lastChange(values []float64, minAfter int) (from, at int) {
	for {
		next := floor.clearestChange(values[at:], minAfter)
		if next == 0 {
			return from, at
		}
		from = at
		at += next
	}
}

// usual returns the earlier nights to gate against, sorted by value. A change becomes
// the new normal once it has lasted FewestNights, and outliers are left out.
func (floor noise) usual(earlier []float64) []float64 {
	nights := lastNights(earlier, 2*mostNights)
	from, at := floor.lastChange(nights, 1)
	switch {
	case len(nights)-at >= FewestNights:
		nights = nights[at:]
	case at-from >= FewestNights:
		nights = nights[from:at]
	}
	return floor.withoutOutliers(lastNights(nights, mostNights))
}

func lastNights(values []float64, n int) []float64 { return values[max(len(values)-n, 0):] }

// withoutOutliers sorts the values, and drops the highest or lowest for as long as it is
// too unlike the rest. It stops when FewestNights are left.
func (floor noise) withoutOutliers(values []float64) []float64 {
	kept := slices.Sorted(slices.Values(values))
	for len(kept) > FewestNights {
		last := len(kept) - 1
		limit := falseAlarmRate / float64(len(kept))
		switch {
		case floor.surprise(kept[:last], kept[last]) < limit:
			kept = kept[:last]
		case 1-floor.surprise(kept[1:], kept[0]) < limit:
			kept = kept[1:]
		default:
			return kept
		}
	}
	return kept
}
