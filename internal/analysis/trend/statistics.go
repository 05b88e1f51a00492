package trend

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// The tests work on logarithms, signed so that more is worse.

const (
	// FewestNights is the shortest history that the newest run is gated against.
	FewestNights = 5
	// mostNights is the longest.
	mostNights = 30
	// lasting is how many nights make a change a lasting one.
	lasting = 3
	// rarely is the chance, in one series, of finding a change or an outlier that is not there.
	rarely = 0.001
)

// A noise is the least standard deviation that a series is taken to have, so
// that a very quiet history does not make a trifle significant.
type noise float64

func upperTail(t float64, degrees int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(degrees)}.Survival(t)
}

// surprise returns the chance that one more night like the usual ones is at least as bad as v.
func (floor noise) surprise(usual []float64, v float64) float64 {
	mean, sd := stat.MeanStdDev(usual, nil)
	return upperTail((v-mean)/(max(sd, float64(floor))*math.Sqrt(1+1/float64(len(usual)))), len(usual)-1)
}

// split returns the index at which the values most clearly change, with at
// least the given number of them after it, or 0 if they do not.
func (floor noise) split(values []float64, after int) (best int) {
	n, clearest := len(values), 0.0
	for i := lasting; i <= n-after; i++ {
		a, varA := stat.PopMeanVariance(values[:i], nil)
		b, varB := stat.PopMeanVariance(values[i:], nil)
		left, right := float64(i), float64(n-i)
		sd := max(math.Sqrt((varA*left+varB*right)/float64(n-2)), float64(floor))
		if t := math.Abs(b-a) / (sd * math.Sqrt(1/left+1/right)); t > clearest {
			best, clearest = i, t
		}
	}
	if best == 0 || 2*upperTail(clearest, n-2) > rarely/float64(n) {
		return 0
	}
	return best
}

// lastChange returns the start of the stretch before the latest change, and the change. Both are 0 if there is none.
func (floor noise) lastChange(values []float64, after int) (from, at int) {
	for {
		next := floor.split(values[at:], after)
		if next == 0 {
			return from, at
		}
		from, at = at, at+next
	}
}

// usual returns the earlier nights to gate against. A change becomes the new
// normal once it has lasted FewestNights, and a freak night is left out.
func (floor noise) usual(earlier []float64) []float64 {
	earlier = earlier[max(len(earlier)-2*mostNights, 0):]
	switch from, at := floor.lastChange(earlier, 1); {
	case len(earlier)-at >= FewestNights:
		earlier = earlier[at:]
	case at-from >= FewestNights:
		earlier = earlier[from:at]
	}
	kept := slices.Sorted(slices.Values(earlier[max(len(earlier)-mostNights, 0):]))
	for n := len(kept); n > FewestNights; n = len(kept) {
		switch limit := rarely / float64(n); {
		case floor.surprise(kept[:n-1], kept[n-1]) < limit:
			kept = kept[:n-1]
		case 1-floor.surprise(kept[1:], kept[0]) < limit:
			kept = kept[1:]
		default:
			return kept
		}
	}
	return kept
}
