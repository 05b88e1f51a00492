// Package lengths reads distributions of token counts, and draws from them.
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
		return l.at(min(max(r.NormFloat64(), -clipAt), clipAt))
	}
}

// at returns the length z standard deviations from the middle.
func (l Distribution) at(z float64) int {
	mean, sd := float64(l.a), float64(l.b)
	v := mean + z*sd
	if l.kind == lognormal {
		// σ² = ln(1 + sd²/mean²) and μ = ln(mean) − σ²/2 give that mean and sd.
		variance := math.Log1p(sd * sd / (mean * mean))
		v = mean * math.Exp(z*math.Sqrt(variance)-variance/2)
	}
	return int(min(max(math.Round(v), 1), units.MaxCount))
}
