package metrics

import (
	"math"
	"slices"
	"time"
)

// A Distribution describes N latencies, in milliseconds. Percentiles are
// nearest-rank: the ⌈p·N⌉-th smallest value.
type Distribution struct {
	N    int     `json:"n"`
	Mean float64 `json:"mean"`
	// Std is the population standard deviation.
	Std float64 `json:"std"`
	Min float64 `json:"min"`
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
	// MerelyMax names the percentiles, such as "p99", that N is too small to
	// tell from the maximum.
	MerelyMax []string `json:"merely_max,omitempty"`
}

// NewDistribution returns the distribution of some latencies, or nil if there are none.
func NewDistribution(latencies []time.Duration) *Distribution {
	return exact(slices.Clone(latencies)).distribution()
}

// rank returns ⌈p·n/100⌉, from 1 to n. It works in whole millionths because in
// floating point 0.07 × 100 is just above 7.
func rank(p float64, n int) int {
	const whole = 1_000_000
	parts := int64(math.Round(p * whole / 100))
	return int(min(max((parts*int64(n)+whole-1)/whole, 1), int64(n)))
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// A population is a set of latencies that can be ranked.
type population struct {
	n                 int
	nth               func(rank int) time.Duration // from 1 to n
	sum, sumOfSquares float64                      // of milliseconds
	failures          int                          // ranked above all n
}

// exact takes ownership of values and sorts them.
func exact(values []time.Duration) population {
	slices.Sort(values)
	p := population{n: len(values), nth: func(rank int) time.Duration { return values[rank-1] }}
	for _, v := range values {
		p.sum += ms(v)
		p.sumOfSquares += ms(v) * ms(v)
	}
	return p
}

func (p population) percentile(percent float64) float64 {
	if r := rank(percent, p.n+p.failures); r <= p.n {
		return ms(p.nth(r))
	}
	return math.Inf(1)
}

func (p population) distribution() *Distribution {
	if p.n == 0 {
		return nil
	}
	n := float64(p.n)
	d := &Distribution{N: p.n, Mean: p.sum / n, Min: ms(p.nth(1)), Max: ms(p.nth(p.n))}
	d.Std = math.Sqrt(max(0, p.sumOfSquares/n-d.Mean*d.Mean))
	for _, q := range []struct {
		name    string
		percent float64
		into    *float64
	}{{"p50", 50, &d.P50}, {"p90", 90, &d.P90}, {"p95", 95, &d.P95}, {"p99", 99, &d.P99}} {
		*q.into = p.percentile(q.percent)
		if rank(q.percent, p.n) == p.n {
			d.MerelyMax = append(d.MerelyMax, q.name)
		}
	}
	return d
}
