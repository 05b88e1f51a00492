package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

// A Cliff says between which working sets of a matrix the cache's hits fall off.
// There is one for each target, load and combination of the matrix's other keys.
type Cliff struct {
	Target string `json:"target"`
	// Params holds the other keys of the matrix.
	Params map[string]string `json:"params"`
	Load   load.Level        `json:"load"`
	// Holds is the largest set below the cliff, and FallsAt the smallest past it. Either is nil if none was measured.
	Holds   *WorkingSet `json:"holds"`
	FallsAt *WorkingSet `json:"falls_at"`
	Message string      `json:"message"`

	// Others is the point without the size, and Levels are in the order of their sizes.
	Others scenario.Point `json:"-"`
	Levels []*Level       `json:"-"`
}

// holdingShare is how many of a set's reads must hit for the cache to hold it.
const holdingShare = 0.95

func cliffsOf(run *Run) (cliffs []*Cliff) {
	type key struct {
		target, others string
		load           load.Level
	}
	byKey := map[key]*Cliff{}
	for _, l := range run.Levels {
		if l.WorkingSet == nil || l.Of.Search != nil {
			continue
		}
		others := l.Of.Settings.Point.ApartFromSize()
		own := key{l.Target, others.Identity(), l.Load}
		own.load.Waves = 0
		if byKey[own] == nil {
			byKey[own] = &Cliff{Target: l.Target, Params: others.Map(), Load: own.load, Others: others}
			cliffs = append(cliffs, byKey[own])
		}
		byKey[own].Levels = append(byKey[own].Levels, l)
	}
	for _, c := range cliffs {
		slices.SortStableFunc(c.Levels, BySize)
		c.conclude()
	}
	return cliffs
}

// BySize orders levels that have a working set.
func BySize(a, b *Level) int { return cmp.Compare(a.WorkingSet.Sessions, b.WorkingSet.Sessions) }

func (c *Cliff) conclude() {
	sure := slices.DeleteFunc(slices.Clone(c.Levels), func(l *Level) bool {
		return !l.Valid || !l.Complete || l.WorkingSet.HitShare == nil || l.Doubt(CacheHits) != ""
	})
	first := slices.IndexFunc(sure, func(l *Level) bool { return *l.WorkingSet.HitShare < holdingShare })
	switch {
	case len(sure) == 0:
		c.Message = "No cliff can be named, since no level has cache hits that are reported, valid and beyond doubt."
		return
	case first < 0:
		c.Holds = sure[len(sure)-1].WorkingSet
		c.Message = fmt.Sprintf("Cache hits do not fall off up to %s.", c.Holds)
	case first == 0:
		c.FallsAt = sure[0].WorkingSet
		c.Message = fmt.Sprintf("Cache hits have fallen off by %s, where %s of reads hit; "+
			"the cache is smaller, or off.", c.FallsAt, units.Percent(*c.FallsAt.HitShare))
	default:
		c.describeFall(sure[first-1], sure[first])
	}
	c.Message += c.FallsAt.describeRefusal()
	if leftOut := len(c.Levels) - len(sure); leftOut > 0 {
		c.Message += fmt.Sprintf(" That leaves out %s whose hits are invalid or in doubt.",
			units.Plural(leftOut, "size"))
	}
}

func (c *Cliff) describeFall(below, past *Level) {
	c.Holds = below.WorkingSet
	c.FallsAt = past.WorkingSet
	c.Message = fmt.Sprintf("Cache hits fall off between %s and %s, from %s of reads to %s",
		c.Holds, c.FallsAt, units.Percent(*c.Holds.HitShare), units.Percent(*c.FallsAt.HitShare))
	if below.TTFT != nil && past.TTFT != nil && below.Doubt(TTFTMedian) == "" && past.Doubt(TTFTMedian) == "" {
		c.Message += fmt.Sprintf(", and TTFT p50 goes from %s to %s",
			units.Millis(below.TTFT.P50), units.Millis(past.TTFT.P50))
	}
	c.Message += "."
}
