package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"loadgen/internal/units"
)

// Lengths is a distribution of token counts. The zero Lengths always gives 0.
type Lengths struct {
	kind lengthKind
	a, b int // the count; low and high; or mean and standard deviation
}

type lengthKind string

const (
	fixed     lengthKind = ""
	uniform   lengthKind = "uniform"
	normal    lengthKind = "normal"
	lognormal lengthKind = "lognormal"
)

// clipAt is how many standard deviations from the middle a draw may lie. It
// gives every distribution a longest length to check against the context.
const clipAt = 3

var distributionSyntax = regexp.MustCompile(`^(uniform|normal|lognormal)\(([^,]*),([^,]*)\)$`)

// Fixed returns the Lengths that always gives n.
func Fixed(n int) Lengths { return Lengths{a: n} }

// ParseLengths reads a count such as "30k" (30,720), "uniform(LOW,HIGH)",
// "normal(MEAN,SD)" or "lognormal(MEAN,SD)". The last two are clipped at three
// standard deviations, and at 1.
func ParseLengths(text string) (Lengths, error) {
	match := distributionSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		match = []string{text, string(fixed), text, "0"}
	}
	a, errA := units.Count(match[2])
	b, errB := units.Count(match[3])
	l := Lengths{kind: lengthKind(match[1]), a: a, b: b}
	switch {
	case errA != nil || errB != nil || a < 1:
		return Lengths{}, fmt.Errorf("%q is not a length; write a count of at least 1 like 30k, or uniform(1k,8k), normal(4k,500) or lognormal(4k,2k)", text)
	case l.kind == uniform && b < a:
		return Lengths{}, fmt.Errorf("%q has its high end below its low end", text)
	}
	return l, nil
}

// String returns the Lengths as ParseLengths reads it.
func (l Lengths) String() string {
	if l.kind == fixed {
		return strconv.Itoa(l.a)
	}
	return fmt.Sprintf("%s(%d,%d)", l.kind, l.a, l.b)
}

// Bounds returns the least and the greatest length that can be drawn.
func (l Lengths) Bounds() (least, greatest int) {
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
func (l Lengths) Draw(r *rand.Rand) int {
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
func (l Lengths) at(z float64) int {
	mean, sd := float64(l.a), float64(l.b)
	v := mean + z*sd
	if l.kind == lognormal {
		// σ² = ln(1 + sd²/mean²) and μ = ln(mean) − σ²/2 give that mean and sd.
		variance := math.Log1p(sd * sd / (mean * mean))
		v = mean * math.Exp(z*math.Sqrt(variance)-variance/2)
	}
	return int(min(max(math.Round(v), 1), units.MaxCount))
}
