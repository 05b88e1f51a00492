package compare

import "slices"

// A p99 often flips between two values, by whether a repeat met with a stall. In three repeats a side, one
// comparison in 32 has all the flips on one side, which looks like a sure change. So with few units, a tail gets a
// verdict only if the requests below it moved too, or if a headline figure shows that the two levels differ.

// fewestUnitsOfTail is how many make that one comparison in 512.
const fewestUnitsOfTail = 5

// checkTail takes each unit's shoulder, and marks a change in a tail that they do not bear out.
func (c *Change) checkTail(base, candidate []float64) {
	if c.difference == nil || c.fewerUnits() >= fewestUnitsOfTail {
		return
	}
	c.isLoneTail = true
	if len(base) > 0 && len(candidate) > 0 {
		shoulder := newChange(c.Figure, base, candidate, c.resolution)
		c.isLoneTail = !leavesOutZero(shoulder.Interval) || shoulder.isTrivial() ||
			shoulder.seemsBetter() != c.seemsBetter()
	}
	if c.isLoneTail {
		c.difference.IsRuledOut = true
	}
}

// isHeadlineFinding is for a change whose family has been settled.
func (c Change) isHeadlineFinding() bool {
	return slices.Contains(Headlines, c.Figure) && c.difference != nil && c.difference.IsFinding()
}
