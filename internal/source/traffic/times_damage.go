package traffic

import (
	"cmp"
	"math"
	"time"

	"loadgen/internal/scenario"
)

// A damageSurvey looks for what exports do to a column of Unix times or dates: a 0 for one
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
	hasTies bool
	// hasFractions is set if any time has one, and areDates if the times are the Unix seconds of dates.
	hasFractions, areDates bool
	previous               timeNumber
}

// add takes in the time that a parser has just read.
func (s *damageSurvey) add(times *timeParser, line int) {
	n := times.previous
	s.areDates = times.kind == dateTime
	if n.isZeroOrLess() {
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
		s.hasFractions = true
	}
}

// lacksTimes reports a 0 among Unix times, which would be decades before them. The stated unit may be 0.
func (s *damageSurvey) lacksTimes(stated scenario.TimeUnit) bool {
	unit := epochUnit(timeNumber{whole: s.least})
	isClustered := s.positive > 1 && s.most-s.least < s.least/100
	return s.firstZero > 0 && unit != 0 && isClustered && (stated == 0 || stated == unit || s.areDates)
}

// isRounded reports whether the times are so round that requests have fallen together.
func (s *damageSurvey) isRounded(unit scenario.TimeUnit) bool {
	const coarse = 10 * time.Second
	if s.areDates {
		return s.hasTies && s.most > s.least && s.step%60 == 0 || s.crowdsSeconds()
	}
	isCoarse := s.least >= earliestUnixTime && s.hasTies && unit.InSeconds(float64(s.step)) >= coarse.Seconds() &&
		s.step%10 == 0 && s.firstZero == 0
	return isCoarse || unit == scenario.Seconds && s.crowdsSeconds()
}

// crowdsSeconds reports whether times in seconds are whole, though many requests fall in each, as in a busy log.
func (s *damageSurvey) crowdsSeconds() bool {
	const fewestSeconds, crowd = 3, 5
	seconds := s.most - s.least + 1
	return !s.hasFractions && seconds >= fewestSeconds && int64(s.positive)/seconds >= crowd
}
