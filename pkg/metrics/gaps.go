package metrics

import (
	"maps"
	"math/bits"
	"slices"
	"time"
)

// gaps pools the gaps between chunks in bounded memory. Ranks are right to
// 0.1%; the count, sum and extremes are exact.
//
// The buckets are those of an HdrHistogram with three digits. Only the ones in
// use are kept, since that library takes 300 kB for each cell, however small.
type gaps struct {
	// counts holds the gaps in each bucket, by the bucket's greatest value.
	counts            map[time.Duration]int
	n                 int
	sum, sumOfSquares float64 // of milliseconds
	min, max          time.Duration
}

// bucketOf keeps a gap's leading 11 bits, and sets the rest.
func bucketOf(gap time.Duration) time.Duration {
	const keptBits = 11
	dropped := max(bits.Len64(uint64(gap))-keptBits, 0)
	return gap | (1<<dropped - 1)
}

func (g *gaps) widenTo(low, high time.Duration) {
	if g.counts == nil {
		g.counts = map[time.Duration]int{}
		g.min = low
	}
	g.min = min(g.min, low)
	g.max = max(g.max, high)
}

func (g *gaps) add(gap time.Duration) {
	gap = max(gap, 0)
	g.widenTo(gap, gap)
	g.counts[bucketOf(gap)]++
	g.n++
	g.sum += ms(gap)
	g.sumOfSquares += ms(gap) * ms(gap)
}

func (g *gaps) merge(other *gaps) {
	if other.n == 0 {
		return
	}
	g.widenTo(other.min, other.max)
	for bucket, count := range other.counts {
		g.counts[bucket] += count
	}
	g.n += other.n
	g.sum += other.sum
	g.sumOfSquares += other.sumOfSquares
}

func (g *gaps) population() population {
	buckets := slices.Sorted(maps.Keys(g.counts))
	nth := func(rank int) time.Duration {
		if rank == 1 {
			return g.min
		}
		for _, bucket := range buckets {
			rank -= g.counts[bucket]
			if rank <= 0 {
				return min(bucket, g.max)
			}
		}
		return g.max
	}
	return population{n: g.n, sum: g.sum, sumOfSquares: g.sumOfSquares, nth: nth}
}
