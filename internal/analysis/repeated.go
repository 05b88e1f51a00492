package analysis

import (
	"hash/maphash"
	"time"

	"loadgen/pkg/metrics"
)

// A repeatFinder knows the records that a log has had, since a careless copy may double them.
// It keeps only a hash of each. The zero value is ready for use.
type repeatFinder struct {
	seen map[uint64]struct{}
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
	if _, found := f.seen[hash]; found {
		f.repeats++
		return true
	}
	if f.seen == nil {
		f.seen = map[uint64]struct{}{}
	}
	f.seen[hash] = struct{}{}
	return false
}

// noteSurplus voids a cell with more records than it wrote, since nothing says which are its own.
func (c *Cell) noteSurplus() {
	if c.Complete && c.records > c.promised {
		c.notes.invalidate(DamagedLog, "the log has %d records of it, but only %d were written; restore the log",
			c.records, c.promised)
	}
}
