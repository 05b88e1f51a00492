package traffic

import (
	"math"
	"slices"

	"loadgen/internal/scenario"
)

// Timing says how a trace's times are read, and why.
type Timing struct {
	// Column is the time column's name, as the file has it.
	Column string
	// Unit is nanoseconds for dates.
	Unit  scenario.TimeUnit
	Basis UnitBasis
	// Rival is another unit that the file may well have, or 0.
	Rival scenario.TimeUnit
	// IsRounded is set if the times seem to have lost their last digits.
	IsRounded bool
	// MayBeDurations is set if the column may say how long each request took, and not when it came.
	MayBeDurations bool
}

// Doubts returns a warning for each sign that the times are not when the requests arrived.
func (t Timing) Doubts() (doubts []string) {
	if t.IsRounded {
		doubts = append(doubts, "the times seem rounded, as by a spreadsheet or a log of whole seconds, so requests "+
			"are sent in bursts; export the column again with all of its digits")
	}
	if t.MayBeDurations {
		doubts = append(doubts, "the times are in no order, so they may be latencies or gaps, and not when requests "+
			"arrived; put the arrivals in a column named timestamp")
	}
	return doubts
}

// A UnitBasis is what decided the unit of a trace's times. Its value is for users, and follows the unit's name.
type UnitBasis string

// The bases, from the strongest to the weakest.
const (
	FromDates     UnitBasis = "as dates"
	FromFlag      UnitBasis = "as --trace-unit says"
	FromName      UnitBasis = "as the column's name says"
	FromEpoch     UnitBasis = "since they have the size of Unix times"
	FromPublisher UnitBasis = "as the format's publisher has them"
	FromFractions UnitBasis = "judging by their fractions and the rate"
	FromRate      UnitBasis = "judging by the rate"
	FromCustom    UnitBasis = "as is usual for these columns"
)

// These are gaps between requests, in seconds. The believable ones span a factor of
// a thousand, as neighbouring units do, so that one unit fits a trace best.
const (
	absurdlyShortGap      = 0.001
	shortestBelievableGap = 0.01
	longestBelievableGap  = 10
	// A busy trace in milliseconds is a quiet one in seconds. With gaps under longestBusyGap,
	// the second is as likely. With gaps over shortestRecordedGap, the first can be.
	longestBusyGap      = 0.02
	shortestRecordedGap = 0.0001
	// Fractions are common in seconds and rare in other units, so they make longer gaps believable.
	longestFractionalGap = 60
	absurdlyLongGap      = 100
	// A publisher's word is doubted only at this, since BurstGPT has quiet hours.
	impossiblyLongGap = 3600
)

// Unix times in seconds are in this range from 2001 to 2096.
const (
	earliestUnixTime = 1e9
	latestUnixTime   = 4e9
)

// maxSurveyedTimes bounds the times that are held to find the usual gap.
const maxSurveyedTimes = 10_000

// A timeSurvey gathers the ticks of a trace's rows.
type timeSurvey struct {
	rows             int
	earliest, latest float64
	// disorder is the most that any row is behind the latest one above it.
	disorder float64
	first    []float64
}

func (s *timeSurvey) add(ticks float64) {
	if s.rows == 0 {
		s.earliest = ticks
		s.latest = ticks
	}
	s.rows++
	s.earliest = min(s.earliest, ticks)
	s.latest = max(s.latest, ticks)
	s.disorder = max(s.disorder, s.latest-ticks)
	if len(s.first) < maxSurveyedTimes {
		s.first = append(s.first, ticks)
	}
}

func (s *timeSurvey) span() float64 { return s.latest - s.earliest }

// isShuffled reports whether the times go down from one row to the next about as often as they would by chance.
func (s *timeSurvey) isShuffled() bool {
	const fewestRows = 10
	falls := 0
	for i := 1; i < len(s.first); i++ {
		if s.first[i] < s.first[i-1] {
			falls++
		}
	}
	share := float64(falls) / float64(len(s.first))
	return len(s.first) >= fewestRows && share > 0.3 && share < 0.7
}

// A tracePace is the gap between a trace's requests, in ticks.
type tracePace struct {
	// step is the median between distinct times, which is above the mean if requests come in bursts.
	mean, step float64
	// usual is the less of the two, so that one long pause does not make a trace seem slow.
	usual float64
	// rows is how many requests these rest on.
	rows int
	// inFifties is set if every gap is a multiple of 50, as people write milliseconds.
	inFifties bool
}

func (s *timeSurvey) pace() tracePace {
	mean := s.span() / float64(max(s.rows-1, 1))
	pace := tracePace{mean: mean, step: mean, rows: s.rows}
	distinct := slices.Compact(slices.Sorted(slices.Values(s.first)))
	var gaps []float64
	for i := 1; i < len(distinct); i++ {
		gaps = append(gaps, distinct[i]-distinct[i-1])
	}
	if len(gaps) > 0 {
		slices.Sort(gaps)
		pace.step = gaps[(len(gaps)-1)/2]
	}
	pace.usual = min(mean, pace.step)
	pace.inFifties = !slices.ContainsFunc(gaps, func(gap float64) bool { return math.Mod(gap, 50) != 0 })
	return pace
}

// mayBeQuietSeconds reports whether a trace is a day or less of slow traffic if read as seconds.
// As milliseconds, that is a minute or so at over ten requests a second, and no likelier.
func (p tracePace) mayBeQuietSeconds() bool {
	const fewestRows, day = 5, 24 * 60 * 60
	span := p.mean * float64(p.rows-1)
	return p.rows >= fewestRows && span <= day && !p.inFifties && max(p.mean, p.step) < absurdlyLongGap
}

func (p tracePace) isFasterThan(gap float64, unit scenario.TimeUnit) bool {
	return unit.InSeconds(p.mean) < gap
}

func (p tracePace) isSlowerThan(gap float64, unit scenario.TimeUnit) bool {
	return unit.InSeconds(p.usual) > gap
}

func (p tracePace) isAbsurdIn(unit scenario.TimeUnit) bool {
	return p.isFasterThan(absurdlyShortGap, unit) || unit.InSeconds(p.usual) >= absurdlyLongGap
}

// likeliestUnit returns the longest unit in which the trace is not too slow to believe.
func (p tracePace) likeliestUnit() scenario.TimeUnit {
	for _, unit := range scenario.TimeUnits {
		if !p.isSlowerThan(longestBelievableGap, unit) {
			return unit
		}
	}
	return scenario.Nanoseconds
}

// epochUnit returns the unit in which a number is a Unix time of our days, or 0.
func epochUnit(n timeNumber) scenario.TimeUnit {
	for _, unit := range scenario.TimeUnits {
		if seconds := unit.InSeconds(float64(n.whole)); seconds >= earliestUnixTime && seconds < latestUnixTime {
			return unit
		}
	}
	return 0
}

// inferTiming decides the unit of a trace that has been read through. The given unit may be 0.
func inferTiming(given scenario.TimeUnit, parser *rowParser, times *timeSurvey) Timing {
	layout := &parser.layout
	pace := times.pace()
	epoch := epochUnit(parser.times.firstNumber)
	var timing Timing
	switch {
	case parser.times.kind == dateTime:
		timing = Timing{Unit: scenario.Nanoseconds, Basis: FromDates}
	case given != 0:
		timing = Timing{Unit: given, Basis: FromFlag}
	case layout.time.unit != 0:
		timing = Timing{Unit: layout.time.unit, Basis: FromName}
		if pace.isAbsurdIn(timing.Unit) {
			timing.Rival = epoch
		}
	case epoch != 0:
		timing = Timing{Unit: epoch, Basis: FromEpoch}
		// A clock that counts from the machine's start passes through the same numbers.
		if pace.isSlowerThan(absurdlyLongGap, epoch) && !layout.isPublishedInSeconds() {
			timing.Rival = pace.likeliestUnit()
		}
	case layout.isPublishedInSeconds():
		timing = Timing{Unit: scenario.Seconds, Basis: FromPublisher}
		if pace.isSlowerThan(impossiblyLongGap, timing.Unit) {
			timing.Rival = pace.likeliestUnit()
		}
	case times.span() == 0:
		timing = Timing{Unit: layout.usualUnit(), Basis: FromCustom}
	default:
		timing = timingByPace(layout, pace, parser.times.hasFractions)
	}
	timing.Column = layout.time.text
	isRelative := timing.Basis != FromDates && epoch == 0
	timing.MayBeDurations = isRelative && layout.time.mayNameDuration() && times.isShuffled()
	// Requests that all have one time are replayed alike in any unit.
	if timing.Rival == timing.Unit || times.span() == 0 {
		timing.Rival = 0
	}
	return timing
}

// timingByPace decides a unit that the file does not state. The usual one stands unless
// it is absurd, or fractions and the rate both speak for seconds.
func timingByPace(layout *traceLayout, pace tracePace, hasFractions bool) Timing {
	usual := layout.usualUnit()
	kept := Timing{Unit: usual, Basis: FromCustom}
	isTooFast := pace.isFasterThan(shortestBelievableGap, usual)
	suitsSeconds := hasFractions && !pace.isSlowerThan(longestFractionalGap, scenario.Seconds)
	// A few rows say little of a rate, and a very busy trace has many.
	isBusy := pace.rows >= 10 && usual.InSeconds(max(pace.mean, pace.step)) < longestBusyGap
	mayBeVeryBusy := pace.rows >= 100 && !pace.isFasterThan(shortestRecordedGap, usual)
	// Hash ids come from the tools that write milliseconds, so a minute of brisk traffic is just that.
	mayBeQuiet := pace.mayBeQuietSeconds() && !layout.hasBlocks
	likeliest := pace.likeliestUnit()
	switch {
	case usual == scenario.Seconds && (isTooFast || suitsSeconds):
		// No unit is longer, so none makes a fast trace more believable.
	case isTooFast && pace.step > longestBelievableGap && !isBusy:
		// These are bursts, which in seconds would be too far apart.
	case suitsSeconds && pace.isAbsurdIn(usual) && !mayBeVeryBusy:
		return Timing{Unit: scenario.Seconds, Basis: FromFractions}
	case suitsSeconds && isTooFast:
		return Timing{Unit: scenario.Seconds, Basis: FromFractions, Rival: usual}
	case pace.isAbsurdIn(usual) && (isTooFast || pace.rows > 2):
		// A single gap, however long, could be a pause.
		return Timing{Unit: likeliest, Basis: FromRate, Rival: usual}
	case suitsSeconds || isTooFast || (isBusy || mayBeQuiet) && usual != scenario.Seconds:
		kept.Rival = scenario.Seconds
	case pace.isAbsurdIn(usual), usual == scenario.Seconds:
		// Units below a millisecond are too rare to suspect for less than an absurd rate.
		kept.Rival = likeliest
	}
	return kept
}
