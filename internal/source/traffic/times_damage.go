package traffic

import (
	"cmp"
	"math"
	"time"

	"loadgen/internal/scenario"
)

// A damageSurvey looks for what exports do to a column of Unix times: a 0 for one
// that is missing, and rounding, as in a spreadsheet's 1.76E+12.
type damageSurvey struct {
	// firstZero is the first line whose time is 0 or below, or 0 if there is none.
	firstZero int
	// positive counts the other rows, and least and most are their range.
	positive    int
	least, most int64
	// step divides all of their times. It is 1 if any has a fraction.
	step int64
	// hasTies is set if two rows in a row have the same time.
	hasTies  bool
	previous timeNumber
}

func (s *damageSurvey) add(n timeNumber, line int) {
	if n.whole <= 0 && n.fraction <= 0 {
		s.firstZero = cmp.Or(s.firstZero, line)
		return
	}
	s.positive++
	s.least = min(cmp.Or(s.least, math.MaxInt64), max(n.whole, 1))
	s.most = max(s.most, n.whole)
	s.hasTies = s.hasTies || n == s.previous
	s.previous = n
	for rest := n.whole; rest != 0; {
		s.step, rest = rest, s.step%rest
	}
	if n.fraction != 0 {
		s.step = 1
	}
}

// missingTime returns an error for a 0 among Unix times, which would be decades before them. The stated unit may be 0.
func (s *damageSurvey) missingTime(stated scenario.TimeUnit) error {
	unit := epochUnit(timeNumber{whole: s.least})
	isClustered := s.positive > 1 && s.most-s.least < s.least/100
	if s.firstZero == 0 || unit == 0 || !isClustered || stated != 0 && stated != unit {
		return nil
	}
	return errorAt(s.firstZero, "the time is 0 or less among Unix times, so it is likely missing; "+
		"remove the row, or give it its time")
}

// isRounded reports whether large times are all so round that requests have fallen together.
func (s *damageSurvey) isRounded(unit scenario.TimeUnit) bool {
	const coarse = 10 * time.Second
	return s.least >= earliestUnixTime && s.hasTies && unit.InSeconds(float64(s.step)) >= coarse.Seconds() &&
		s.step%10 == 0 && s.firstZero == 0
}
