// Package lengths reads distributions of counts and of times, and draws from them.
package lengths

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"loadgen/internal/support/units"
)

// A Distribution gives token counts. The zero Distribution always gives 0.
type Distribution struct {
	kind kind
	a, b int // the count; low and high; or mean and standard deviation
}

type kind string

const (
	fixed     kind = ""
	uniform   kind = "uniform"
	normal    kind = "normal"
	lognormal kind = "lognormal"
)

// clipAt is how many standard deviations from the middle a draw may lie. It
// gives every distribution a longest length to check against the context.
const clipAt = 3

var distributionSyntax = regexp.MustCompile(`^(uniform|normal|lognormal)\(([^,]*),([^,]*)\)$`)

// Fixed returns the Distribution that always gives n.
func Fixed(n int) Distribution { return Distribution{a: n} }

// Parse reads a count such as "30k" (30,720), "uniform(LOW,HIGH)",
// "normal(MEAN,SD)" or "lognormal(MEAN,SD)". The last two are clipped at three
// standard deviations, and at 1.
func Parse(text string) (Distribution, error) {
	name, first, second := split(text)
	a, errA := units.Count(first)
	b, errB := units.Count(second)
	l := Distribution{kind: name, a: a, b: b}
	switch {
	case errA != nil || errB != nil || a < 1:
		return Distribution{}, fmt.Errorf("%q is not a length; write a count of at least 1 like 30k, "+
			"or uniform(1k,8k), normal(4k,500) or lognormal(4k,2k)", text)
	case l.kind == uniform && b < a:
		return Distribution{}, fmt.Errorf("%q has its high end below its low end", text)
	}
	return l, nil
}

// IsDistribution reports whether a text is meant for a distribution, and not for a single value.
func IsDistribution(text string) bool { return strings.ContainsAny(text, "()") }

// split returns a distribution's kind and its two parameters. Any other text is
// taken for a fixed count.
func split(text string) (name kind, first, second string) {
	match := distributionSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return fixed, text, "0"
	}
	return kind(match[1]), match[2], match[3]
}

// String returns the Distribution as Parse reads it.
func (l Distribution) String() string {
	if l.kind == fixed {
		return strconv.Itoa(l.a)
	}
	return fmt.Sprintf("%s(%d,%d)", l.kind, l.a, l.b)
}

// Bounds returns the least and the greatest length that can be drawn.
func (l Distribution) Bounds() (least, greatest int) {
	switch l.kind {
	case fixed:
		return l.a, l.a
	case uniform:
		return l.a, l.b
	default:
		return l.at(-clipAt), l.at(clipAt)
	}
}

// Draw returns one length.
func (l Distribution) Draw(r *rand.Rand) int {
	switch l.kind {
	case fixed:
		return l.a
	case uniform:
		return l.a + r.IntN(l.b-l.a+1)
	default:
		return l.at(clip(r.NormFloat64()))
	}
}

// Varies reports whether two draws can differ.
func (l Distribution) Varies() bool {
	least, greatest := l.Bounds()
	return least != greatest
}

// Quantile returns the length that a share of the draws, above 0 and below 1, do not exceed.
func (l Distribution) Quantile(share float64) int {
	switch l.kind {
	case fixed:
		return l.a
	case uniform:
		return l.a + int(share*float64(l.b-l.a+1))
	default:
		return l.at(deviations(share))
	}
}

// Mean returns the mean of the draws, which clipping moves a little from the one that was written.
func (l Distribution) Mean() float64 { return meanOf(l.Quantile) }

// at returns the length z standard deviations from the middle.
func (l Distribution) at(z float64) int {
	return int(min(max(math.Round(l.kind.at(z, float64(l.a), float64(l.b))), 1), units.MaxCount))
}

// at returns the value z standard deviations from the middle of a normal or a lognormal distribution.
func (k kind) at(z, mean, sd float64) float64 {
	if k == normal {
		return mean + z*sd
	}
	// σ² = ln(1 + sd²/mean²) and μ = ln(mean) − σ²/2 give that mean and sd.
	variance := math.Log1p(sd * sd / (mean * mean))
	return mean * math.Exp(z*math.Sqrt(variance)-variance/2)
}

// deviations returns the quantile of a standard normal distribution, clipped.
func deviations(share float64) float64 { return clip(math.Sqrt2 * math.Erfinv(2*share-1)) }

func clip(z float64) float64 { return min(max(z, -clipAt), clipAt) }

// Typical returns evenly spaced quantiles in rising order, which stand for a whole distribution.
func Typical[T any](quantile func(share float64) T) []T {
	values := make([]T, 1024)
	for i := range values {
		values[i] = quantile((float64(i) + 0.5) / float64(len(values)))
	}
	return values
}

func meanOf[T ~int | ~int64](quantile func(share float64) T) (mean float64) {
	values := Typical(quantile)
	for _, v := range values {
		mean += float64(v) / float64(len(values))
	}
	return mean
}
