package lengths

import (
	"fmt"
	"math/rand/v2"
	"time"

	"loadgen/internal/support/units"
)

// Pauses is a distribution of times. The zero Pauses always gives 0.
type Pauses struct {
	kind kind
	a, b time.Duration // the time; low and high; or mean and standard deviation
}

// longestPause keeps sums of pauses far from overflowing.
const longestPause = 366 * 24 * time.Hour

// ParsePauses reads a time such as "2s", "uniform(LOW,HIGH)", "normal(MEAN,SD)" or
// "lognormal(MEAN,SD)". The last two are clipped at three standard deviations, and at 0.
func ParsePauses(text string) (Pauses, error) {
	name, first, second := split(text)
	a, errA := units.Duration(first)
	b, errB := units.Duration(second)
	switch {
	case errA != nil && !IsDistribution(text):
		return Pauses{}, errA
	case errA != nil || errB != nil:
		return Pauses{}, fmt.Errorf("%q is not a distribution of times; write one with units, like uniform(1s,5s), "+
			"normal(2s,500ms) or lognormal(5s,10s)", text)
	case name == uniform && b < a:
		return Pauses{}, fmt.Errorf("%q has its high end below its low end", text)
	case name == lognormal && a == 0:
		return Pauses{}, fmt.Errorf("%q needs a mean above zero", text)
	}
	return Pauses{kind: name, a: a, b: b}, nil
}

// String returns the Pauses as ParsePauses reads it.
func (p Pauses) String() string {
	if p.kind == fixed {
		return p.a.String()
	}
	return fmt.Sprintf("%s(%v,%v)", p.kind, p.a, p.b)
}

// Longest returns the greatest time that can be drawn.
func (p Pauses) Longest() time.Duration { return p.Quantile(1) }

// Varies reports whether two draws can differ.
func (p Pauses) Varies() bool { return p.Quantile(0) != p.Quantile(1) }

// Draw returns one time.
func (p Pauses) Draw(r *rand.Rand) time.Duration { return p.Quantile(r.Float64()) }

// Quantile returns the time that a share of the draws, from 0 to 1, do not exceed.
func (p Pauses) Quantile(share float64) time.Duration {
	switch p.kind {
	case fixed:
		return p.a
	case uniform:
		return p.a + time.Duration(share*float64(p.b-p.a))
	default:
		v := p.kind.at(deviations(share), float64(p.a), float64(p.b))
		return time.Duration(min(max(v, 0), float64(longestPause)))
	}
}

// Mean returns the mean of the draws, which clipping moves a little from the one that was written.
func (p Pauses) Mean() time.Duration {
	if p.kind == fixed {
		return p.a
	}
	return time.Duration(meanOf(p.Quantile)).Round(time.Microsecond)
}
