package overtime

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"loadgen/internal/support/units"
)

// A histogram ranks latencies to within 1%. It keeps only the buckets in use, of which there are 64 for each doubling.
type histogram struct {
	// buckets are in order, and counts has an entry for each.
	buckets  []uint16
	counts   []uint32
	min, max time.Duration
}

const bucketBits = 6

// bucketOf keeps a latency's length in bits, and the bits after its leading one.
func bucketOf(d time.Duration) uint16 {
	dropped := max(bits.Len64(uint64(d))-bucketBits-1, 0)
	return uint16(dropped<<bucketBits) + uint16(d>>dropped)
}

func middleOf(bucket uint16) time.Duration {
	dropped := max(int(bucket>>bucketBits)-1, 0)
	least := time.Duration(int(bucket)-dropped<<bucketBits) << dropped
	return least + 1<<dropped/2
}

func (h *histogram) add(d time.Duration) {
	d = max(d, 0)
	h.widenTo(d, d)
	h.count(bucketOf(d), 1)
}

func (h *histogram) widenTo(low, high time.Duration) {
	if len(h.buckets) == 0 {
		h.min = low
	}
	h.min = min(h.min, low)
	h.max = max(h.max, high)
}

func (h *histogram) count(bucket uint16, n uint32) {
	i, exists := slices.BinarySearch(h.buckets, bucket)
	if !exists {
		h.buckets = slices.Insert(h.buckets, i, bucket)
		h.counts = slices.Insert(h.counts, i, 0)
	}
	h.counts[i] += n
}

func (h *histogram) merge(other *histogram) {
	if len(other.buckets) == 0 {
		return
	}
	h.widenTo(other.min, other.max)
	for i, bucket := range other.buckets {
		h.count(bucket, other.counts[i])
	}
}

// percentile returns milliseconds by nearest rank, or nil if there are no latencies.
func (h *histogram) percentile(percent int) *float64 {
	total := 0
	for _, n := range h.counts {
		total += int(n)
	}
	if total == 0 {
		return nil
	}
	rank := int(math.Ceil(float64(percent*total) / 100))
	if rank == total {
		return rounded(units.ToMillis(h.max))
	}
	i := 0
	for ; rank > int(h.counts[i]); i++ {
		rank -= int(h.counts[i])
	}
	return rounded(units.ToMillis(min(max(middleOf(h.buckets[i]), h.min), h.max)))
}
