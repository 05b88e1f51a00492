package rank

import (
	"cmp"
	"fmt"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/chance"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// isInside reports whether a level is one that its set-up could be run at. Without an SLO, the
// question is what a server can do at most, and an overloaded level shows that.
func isInside(l *analysis.Level) bool {
	isSustained := !l.Saturated() || !l.Of.HasSLO()
	return l.Valid && l.Complete && l.MeetsSLO() && isSustained && goodputOf(l) > 0
}

func goodputOf(l *analysis.Level) float64 {
	goodput, _ := analysis.Goodput.Of(&l.Stats)
	return goodput
}

// doubtOf says why a level may be worse than it seems, or returns "".
func doubtOf(l *analysis.Level) string {
	return cmp.Or(l.DoubtOfVerdict(analysis.Attainment, true), l.DoubtOfVerdict(analysis.Goodput, true))
}

// bestLevel returns the step that a search found, or else the level with the most goodput inside
// the SLO, or nil. It is a doubted one only if all of those are.
func bestLevel(sweep *analysis.Sweep) *analysis.Level {
	if search := sweep.Target.Search; search != nil {
		if search.Level == nil || !isInside(search.Level) {
			return nil
		}
		return search.Level
	}
	levels := slices.DeleteFunc(slices.Clone(sweep.Levels), func(l *analysis.Level) bool { return !isInside(l) })
	if len(levels) == 0 {
		return nil
	}
	sure := slices.DeleteFunc(slices.Clone(levels), func(l *analysis.Level) bool { return doubtOf(l) != "" })
	if len(sure) > 0 {
		levels = sure
	}
	return slices.MaxFunc(levels, func(a, b *analysis.Level) int { return cmp.Compare(goodputOf(a), goodputOf(b)) })
}

func newEntry(setup Setup, sweep *analysis.Sweep, l *analysis.Level, by *analysis.Figure, byRound bool) *Entry {
	e := &Entry{
		Setup:         setup,
		Index:         l.Index,
		Goodput:       goodputOf(l),
		GoodputPerGPU: l.GoodRequestsPerGPU,
		Cost:          l.PerMillionTokens,
		Doubt:         doubtOf(l),
		Level:         l,
		limit:         limitAbove(l, sweep),
	}
	e.score, _ = by.Of(&l.Stats)
	e.gpus = e.Goodput / e.score
	if len(l.Cells) > 1 {
		for _, unit := range l.Units(byRound) {
			score, _ := by.Of(unit)
			e.scores = append(e.scores, score)
		}
	}
	most := (1 + resolution) * e.Goodput
	for _, other := range sweep.Levels {
		if isInside(other) && doubtOf(other) != "" && goodputOf(other) > most {
			e.doubtedBetter = other
			most = goodputOf(other)
		}
	}
	hasPeaked := e.limit != nil || l.Saturated() || hasLevelledOff(l, sweep) || e.ownsItsLoad()
	e.AtLeast = e.doubtedBetter != nil || !hasPeaked
	return e
}

// ownsItsLoad reports whether the matrix sets the load, so that a higher one would be another set-up.
func (e *Entry) ownsItsLoad() bool {
	return len(e.Of.Levels) == len(e.Of.Sweeps) && e.Of.Settings.Point.Varies(e.Level.Load.Shape().Dial.Key)
}

// limitAbove returns the level of the lowest higher load at which the server surely did no better, or nil.
func limitAbove(best *analysis.Level, sweep *analysis.Sweep) (limit *analysis.Level) {
	for _, l := range sweep.Levels {
		isHigher := l.Load.Value() > best.Load.Value()
		isNoBetter := hasSurelyMissed(l) ||
			isInside(l) && goodputOf(l) <= goodputOf(best) && l.DoubtOfVerdict(analysis.Goodput, false) == ""
		if isHigher && isNoBetter && (limit == nil || l.Load.Value() < limit.Load.Value()) {
			limit = l
		}
	}
	return limit
}

// hasSurelyMissed reports whether a level is outside the SLO through the server's own doing.
func hasSurelyMissed(l *analysis.Level) bool {
	if !l.Complete || !l.IsServersFault() {
		return false
	}
	return l.Saturated() || !l.MeetsSLO() && l.DoubtOfSLO() == ""
}

// hasLevelledOff reports whether goodput grew by under a tenth as much as the load did since some lower level.
func hasLevelledOff(best *analysis.Level, sweep *analysis.Sweep) bool {
	return slices.ContainsFunc(sweep.Levels, func(l *analysis.Level) bool {
		loadGrowth := best.Load.Value()/l.Load.Value() - 1
		// A step of less than this could hide its gain in the noise.
		const leastStep = 0.25
		return loadGrowth >= leastStep && isInside(l) && doubtOf(l) == "" &&
			goodputOf(best)/goodputOf(l)-1 < min(loadGrowth, 1)/10
	})
}

// resolution is how exact a steady rate is, as a share.
const resolution = 0.03

// isCloseTo reports whether the entry ties with one above it, however quiet their repeats. At one load that
// takes what a comparison calls the same. Rates at two loads are estimated with errors of their own.
func (e *Entry) isCloseTo(above *Entry) bool {
	band := resolution
	if e.Level.Load == above.Level.Load {
		band = chance.Band
	}
	return e.score/above.score > 1-band
}

// settleGaps lets all gaps among sorted entries share one risk. Those that are never shown count too, since
// sorting has picked the first entry as the luckiest of them all.
func settleGaps(entries []*Entry) {
	var family chance.Family
	for i, e := range entries {
		e.differences = map[*Entry]*chance.Difference{}
		for _, above := range entries[:i] {
			if d := chance.Between(above.scores, e.scores); d != nil && e.Doubt == "" {
				d.IsRuledOut = e.isCloseTo(above)
				e.differences[above] = d
				family = append(family, d)
			}
		}
	}
	chance.Settle(family)
}

// against says how the entry stands to one that is ranked above it.
func (e *Entry) against(above *Entry) *Gap {
	gap := &Gap{Change: metrics.Change{Estimate: e.score/above.score - 1}}
	if d := e.differences[above]; d != nil {
		gap.Interval = new(d.Interval())
	}
	switch {
	case e.isCloseTo(above) || e.mayCarryAsMuchAs(above):
		gap.Standing = Tied
	case e.Level.DoubtOfVerdict(analysis.Goodput, false) != "":
		gap.Standing = Doubted
	case min(len(e.scores), len(above.scores)) < 2:
		gap.Standing = Untested
	case gap.Interval != nil && gap.Interval.High < 0:
		gap.Standing = Behind
	default:
		gap.Standing = Tied
	}
	if gap.Standing == Tied {
		return gap
	}
	lead := above.score / e.score
	if gap.Standing == Behind {
		lead = 1 / (1 + gap.Interval.High)
	}
	// Latencies can be set side by side only at one load.
	level := cmp.Or(e.Of.Match(above.Level), e.Level)
	contest := analysis.Contest{Winner: above.Level, Loser: level, LoserName: e.String()}
	gap.Undecided = contest.OtherCause(analysis.Goodput, lead)
	if gap.Undecided != "" {
		gap.Standing = Doubted
	}
	return gap
}

// keepsUp reports whether the entry's goodput is just what an open loop offered it.
func (e *Entry) keepsUp() bool {
	l := e.Level
	shape := l.Load.Shape()
	if shape.Recorded && l.OfferedRate != nil {
		// A trace's rate changes, so no backlog is judged. A server that falls behind finishes it late.
		return *l.RequestsPerSecond >= 0.9**l.OfferedRate
	}
	return shape.Scheduled && !l.Saturated()
}

// mayCarryAsMuchAs reports whether an entry that kept up has failed at no load as low as the other's.
// Its goodput then says what it was offered, and nothing of how the two compare.
func (e *Entry) mayCarryAsMuchAs(other *Entry) bool {
	if !e.keepsUp() {
		return false
	}
	if e.ownsItsLoad() {
		return e.Level.Load.Value()/e.gpus >= other.Level.Load.Value()/other.gpus
	}
	if e.limit == nil {
		return true
	}
	carried := other.Level.Load.Value() / other.gpus
	if offered := other.Level.OfferedRate; !other.keepsUp() && offered != nil {
		carried *= other.Goodput / *offered
	}
	const rounding = 1e-9
	return e.limit.Load.Value()/e.gpus > carried*(1+rounding)
}

func newUnranked(setup Setup, sweep *analysis.Sweep) *Unranked {
	u := &Unranked{Setup: setup}
	if sweep.Target.Failure != "" {
		u.Reason = "it could not be measured"
		return u
	}
	if len(sweep.Levels) == 0 {
		u.Reason = "it was not measured"
		u.isOpen = true
		return u
	}
	// The lowest load has the best chance, so it speaks for the others.
	lowest := slices.MinFunc(sweep.Levels, func(a, b *analysis.Level) int {
		return cmp.Compare(a.Load.Value(), b.Load.Value())
	})
	u.Reason = fmt.Sprintf("at %s, %s", lowest.Load, whyOutside(lowest))
	u.isOpen = !hasSurelyMissed(lowest)
	return u
}

func whyOutside(l *analysis.Level) string {
	switch doubt := l.DoubtOfSLO(); {
	case !l.Valid:
		return fmt.Sprintf("the level is invalid (%s)", l.Invalid[0].Code)
	case !l.Complete:
		return "the level is incomplete"
	case l.Saturated():
		return "the backlog kept growing"
	case doubt != "":
		return doubt
	case l.DescribeMisses() != "":
		return l.DescribeMisses()
	case l.Attainment != nil && !l.MeetsSLO():
		return "attainment was " + units.Percent(*l.Attainment)
	case goodputOf(l) == 0:
		return "no request finished inside the window"
	}
	return "its search has no answer"
}
