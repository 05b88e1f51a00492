package analysis

import (
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"loadgen/pkg/metrics"
)

// A repeatFinder knows the records that a log has had, since a careless copy may double them.
// It keeps only a hash of each. The zero value is ready for use.
type repeatFinder struct {
	// A map takes five times the memory of a sorted list, so it has only the latest hashes.
	latest  map[uint64]struct{}
	earlier []uint64
	// repeats counts the records that had been there before.
	repeats int
}

var recordSeed = maphash.MakeSeed()

// isRepeat notes a record, and reports whether it has been noted before.
func (f *repeatFinder) isRepeat(r *metrics.Record) bool {
	if r.ID == "" {
		return false
	}
	type identity struct {
		id   string
		cell metrics.Cell
		sent time.Duration
	}
	hash := maphash.Comparable(recordSeed, identity{r.ID, r.Cell, r.Sent})
	_, isLatest := f.latest[hash]
	_, isEarlier := slices.BinarySearch(f.earlier, hash)
	if isLatest || isEarlier {
		f.repeats++
		return true
	}
	f.remember(hash)
	return false
}

func (f *repeatFinder) remember(hash uint64) {
	const fewest = 4096
	if f.latest == nil {
		f.latest = map[uint64]struct{}{}
	}
	f.latest[hash] = struct{}{}
	if len(f.latest) >= max(len(f.earlier)/4, fewest) {
		f.earlier = slices.AppendSeq(slices.Grow(f.earlier, len(f.latest)), maps.Keys(f.latest))
		slices.Sort(f.earlier)
		f.latest = nil
	}
}

// noteSurplus voids a cell with more records than it wrote, since nothing says which are its own.
func (c *Cell) noteSurplus() {
	if c.Complete && c.records > c.promised {
		c.notes.invalidate(DamagedLog, "the log has %d records of it, but only %d were written; restore the log",
			c.records, c.promised)
	}
}
