package workload

import (
	"math/rand/v2"
	"time"

	"loadgen/internal/support/lengths"
)

// Lengths is a distribution of token counts. The zero Lengths always gives 0.
type Lengths struct{ distribution lengths.Distribution }

// Fixed returns the Lengths that always gives n.
func Fixed(n int) Lengths { return Lengths{lengths.Fixed(n)} }

// ParseLengths reads a count such as "30k" (30,720), "uniform(LOW,HIGH)",
// "normal(MEAN,SD)" or "lognormal(MEAN,SD)". The last two are clipped at three
// standard deviations, and at 1.
func ParseLengths(text string) (Lengths, error) {
	distribution, err := lengths.Parse(text)
	return Lengths{distribution}, err
}

// String returns the Lengths as ParseLengths reads it.
func (l Lengths) String() string { return l.distribution.String() }

// Bounds returns the least and the greatest length that can be drawn.
func (l Lengths) Bounds() (least, greatest int) { return l.distribution.Bounds() }

// Draw returns one length.
func (l Lengths) Draw(r *rand.Rand) int { return l.distribution.Draw(r) }

// Pauses is a distribution of times. The zero Pauses always gives 0.
type Pauses struct{ distribution lengths.Pauses }

// ParsePauses reads a time such as "2s", or a distribution of times in the syntax of [ParseLengths].
func ParsePauses(text string) (Pauses, error) {
	distribution, err := lengths.ParsePauses(text)
	return Pauses{distribution}, err
}

// Draw returns one time.
func (p Pauses) Draw(r *rand.Rand) time.Duration { return p.distribution.Draw(r) }
