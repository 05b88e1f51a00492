package trend

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/analysis"
	"loadgen/internal/plan/point"
)

// A Series is one figure of one level, night by night.
type Series struct {
	// Level is AllLevels for the geometric mean over them.
	Level string `json:"level"`
	Name  string `json:"figure"`
	// Values has an entry for each night, nil where it has no such figure.
	Values []*float64 `json:"values"`
	// Usual is the geometric mean of the nights that the newest is gated
	// against, and Spread their standard deviation as a share of it.
	Usual  *float64 `json:"usual"`
	Spread *float64 `json:"spread"`
	// Change is the newest night's, from Usual.
	Change    *float64 `json:"change"`
	Regressed bool     `json:"regressed"`
	// Shift is the latest lasting change, if there is one.
	Shift *Shift `json:"lasting_change"`
	// Echo is set if it has only been a multiple of another of the level's series, whose verdict it shares.
	Echo bool `json:"mirrors_another,omitempty"`

	Figure *analysis.Figure `json:"-"`
	floor  noise
	point  point.Key
	// inMatrix is set for a point of a matrix. It is Level without the point, whose spelling may change.
	inMatrix string
	// doubt says why the figure of one night may not be followed, or is "".
	doubt string
	// isFlattered is set if the truth can only be worse than the figure.
	isFlattered bool
	// isOfPart is set for a class or a stage, whose requests are in its level's series too.
	isOfPart bool
	// replies has those of each night, and effect says how their length bears on the figure.
	// hasLimit is set if the figure rests on an SLO.
	replies  []replies
	effect   analysis.ReplyEffect
	hasLimit bool
	// usualNights are those that the newest is gated against.
	usualNights []int
}

func newSeries(level string, figure *analysis.Figure, floor noise, values ...*float64) *Series {
	return &Series{Level: level, Name: figure.Name, Figure: figure, floor: floor, Values: values}
}

// NewestDoubt says why the newest night's value is in doubt, or returns "". No earlier value is in doubt.
func (s *Series) NewestDoubt() string { return s.doubt }

// AllLevels is the level of a series that pools the others.
const AllLevels = "all levels"

// A Shift is a change that has lasted.
type Shift struct {
	// Night indexes the first night after it, and Run names that night.
	Night  int     `json:"night"`
	Run    string  `json:"run"`
	Change float64 `json:"change"`
	Worse  bool    `json:"worse"`
	// Doubt says what but the server could have made the change, if anything.
	Doubt string `json:"doubt,omitempty"`
}

// The chance that a quiet night fails is at most the sum of these. Most of it goes
// to the figures that are pooled over all levels, since a real regression seldom
// keeps to one level, and tests of single levels would dilute it.
const (
	pooledChance = 0.012
	singleChance = 0.005
)

// The least noise that a series is taken to have.
const (
	usualFloor noise = 0.01
	// A p99 can jump with one hiccup, which a normal spread would not allow for.
	tailFloor noise = 0.05
	// A search has no finer resolution than this.
	searchFloor noise = 0.05
)

// sign turns a logarithm so that more is worse.
func (s *Series) sign() float64 {
	if s.Figure.HigherIsBetter {
		return -1
	}
	return 1
}

// resolved returns a value as it is judged. A time to recover is often 0, which
// has no logarithm, and anything under a second of it is as good as that.
func (s *Series) resolved(v *float64) *float64 {
	if v == nil || s.Figure != analysis.RecoveryTime {
		return v
	}
	return new(max(*v, 1000))
}

// logs returns the signed logarithms of the values that have one, and their nights.
func (s *Series) logs() (logs []float64, nights []int) {
	for night, v := range s.Values {
		if v = s.resolved(v); v != nil && *v > 0 {
			logs = append(logs, s.sign()*math.Log(*v))
			nights = append(nights, night)
		}
	}
	return logs, nights
}

// pool returns the geometric mean, night by night, of the levels that have had a
// figure on every night. It returns nil if none has.
func pool(figure *analysis.Figure, all []*Series) *Series {
	members := slices.DeleteFunc(slices.Clone(all), func(s *Series) bool {
		logs, _ := s.logs()
		return s.Figure != figure || s.isOfPart || len(logs) < len(s.Values)
	})
	if len(members) == 0 {
		return nil
	}
	pooled := newSeries(AllLevels, figure, usualFloor)
	for night := range members[0].Values {
		values := make([]float64, len(members))
		behind := make([]replies, len(members))
		for i, s := range members {
			values[i] = *s.Values[night]
			behind[i] = s.replies[night]
			pooled.effect |= s.effect
		}
		pooled.replies = append(pooled.replies, poolReplies(behind))
		pooled.Values = append(pooled.Values, new(stat.GeometricMean(values, nil)))
	}
	return pooled
}

// judge gates the last value of each series, and returns them with the pooled ones first.
func judge(singles []*Series) (all []*Series) {
	overall := analysis.FiguresIn(analysis.OverallTrends)
	for _, figure := range overall {
		if pooled := pool(figure, singles); pooled != nil {
			pooled.judge(pooledChance / float64(len(overall)))
			all = append(all, pooled)
		}
	}
	// An echo is no further test, so it takes no part of the chance.
	echoed := findEchoes(singles)
	for _, s := range singles {
		s.judge(singleChance / float64(len(singles)-len(echoed)))
	}
	for _, s := range singles {
		if source := echoed[s]; source != nil {
			s.Echo = true
			s.Regressed = source.Regressed && s.Change != nil
		}
	}
	all = append(all, singles...)
	for _, s := range all {
		s.doubtNewest()
	}
	return all
}

// judge calls the newest night a regression if a usual one is as bad with less than the given chance.
func (s *Series) judge(chance float64) {
	s.Shift = s.lastingShift()
	newest := s.resolved(s.Values[len(s.Values)-1])
	if newest == nil {
		return
	}
	earlier, nights := s.logs()
	if *newest > 0 {
		earlier = earlier[:len(earlier)-1]
	}
	if len(earlier) < FewestNights {
		return
	}
	usual := s.floor.usual(earlier)
	for i, log := range earlier {
		if _, isUsual := slices.BinarySearch(usual, log); isUsual {
			s.usualNights = append(s.usualNights, nights[i])
		}
	}
	mean, deviation := stat.MeanStdDev(usual, nil)
	s.Usual = new(math.Exp(s.sign() * mean))
	s.Spread = &deviation
	s.Change = new(*newest / *s.Usual - 1)
	if *newest > 0 {
		s.Regressed = s.floor.surprise(usual, s.sign()*math.Log(*newest)) < chance
	} else {
		s.Regressed = s.Figure.HigherIsBetter && !s.isZeroUsual()
	}
}

// isZeroUsual stands in for the test of a newest night of zero, which has no logarithm. Like any change, zero becomes
// the norm once it has lasted FewestNights. Before such a stretch, a rare zero is an outlier.
func (s *Series) isZeroUsual() bool {
	const rare = 0.1
	earlier := slices.DeleteFunc(slices.Clone(s.Values[:len(s.Values)-1]), func(v *float64) bool { return v == nil })
	lasted := 0
	for len(earlier) > 0 && *earlier[len(earlier)-1] == 0 {
		earlier = earlier[:len(earlier)-1]
		lasted++
	}
	earlier = earlier[max(len(earlier)-mostNights, 0):]
	zeros := 0
	for _, v := range earlier {
		if *v == 0 {
			zeros++
		}
	}
	return lasted >= FewestNights || float64(zeros) > rare*float64(len(earlier))
}

// lastingShift returns the latest change that is old enough to call lasting, or nil.
func (s *Series) lastingShift() *Shift {
	logs, nights := s.logs()
	from, at := s.floor.lastChange(logs, 1)
	for at > 0 && len(logs)-at < lasting {
		logs = logs[:at]
		from, at = s.floor.lastChange(logs, 1)
	}
	if at == 0 {
		return nil
	}
	size := stat.Mean(logs[at:], nil) - stat.Mean(logs[from:at], nil)
	shift := &Shift{Night: nights[at], Change: math.Expm1(s.sign() * size), Worse: size > 0}
	shift.Doubt = s.doubtOfShift(shift, nights[from:at], nights[at:len(logs)])
	return shift
}
