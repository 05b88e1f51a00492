package trend

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/analysis/compare"
)

// A Series is one figure of one level, night by night.
type Series struct {
	// Level is AllLevels for the geometric mean over them.
	Level  string `json:"level"`
	Figure string `json:"figure"`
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

	Measure compare.Measure `json:"-"`
	floor   noise
	lengths string // which a session set can change without any setting changing
}

// AllLevels is the level of a series that pools the others.
const AllLevels = "all levels"

// A Shift is a change that has lasted.
type Shift struct {
	// Night indexes the first night after it, and Run names that night.
	Night  int     `json:"night"`
	Run    string  `json:"run"`
	Change float64 `json:"change"`
	Worse  bool    `json:"worse"`
}

// The chance that a quiet night fails is at most the sum of these. Most of it
// goes to the three pooled figures, since a real regression seldom keeps to one
// level, and tests of single levels would dilute it.
const (
	pooledChance = 0.004 // for each of three
	singleChance = 0.005 // over all other series
)

var pooledMeasures = []compare.Measure{compare.TTFTMedian, compare.TPOTMedian, compare.Throughput}

const usualFloor noise = 0.01

// sign turns a logarithm so that more is worse.
func (s *Series) sign() float64 {
	if s.Measure.HigherIsBetter {
		return -1
	}
	return 1
}

// logs returns the signed logarithms of the values that have one, and their nights.
func (s *Series) logs() (logs []float64, nights []int) {
	for night, v := range s.Values {
		if v != nil && *v > 0 {
			logs, nights = append(logs, s.sign()*math.Log(*v)), append(nights, night)
		}
	}
	return logs, nights
}

// pool returns the geometric mean, night by night, of the levels that have had
// a figure on every night.
func pool(m compare.Measure, all []*Series) *Series {
	pooled := &Series{Level: AllLevels, Figure: m.Name, Measure: m, floor: usualFloor}
	members := slices.DeleteFunc(slices.Clone(all), func(s *Series) bool {
		logs, _ := s.logs()
		return s.Figure != m.Name || len(logs) < len(s.Values)
	})
	if len(members) == 0 {
		return nil
	}
	for night := range members[0].Values {
		values := make([]float64, len(members))
		for i, s := range members {
			values[i] = *s.Values[night]
		}
		pooled.Values = append(pooled.Values, new(stat.GeometricMean(values, nil)))
	}
	return pooled
}

// judge gates the last value of each series, and returns them with the pooled ones first.
func judge(singles []*Series) (all []*Series) {
	for _, m := range pooledMeasures {
		if pooled := pool(m, singles); pooled != nil {
			pooled.judge(pooledChance)
			all = append(all, pooled)
		}
	}
	for _, s := range singles {
		s.judge(singleChance / float64(len(singles)))
	}
	return append(all, singles...)
}

func (s *Series) judge(chance float64) {
	logs, nights := s.logs()
	settled := logs
	from, at := s.floor.lastChange(settled, 1)
	for at > 0 && len(settled)-at < lasting { // too young to call lasting
		settled = settled[:at]
		from, at = s.floor.lastChange(settled, 1)
	}
	if at > 0 {
		shift := stat.Mean(settled[at:], nil) - stat.Mean(settled[from:at], nil)
		s.Shift = &Shift{Night: nights[at], Change: math.Expm1(s.sign() * shift), Worse: shift > 0}
	}
	newest := s.Values[len(s.Values)-1]
	if newest != nil && *newest > 0 {
		logs = logs[:len(logs)-1]
	}
	if newest == nil || len(logs) < FewestNights {
		return
	}
	usual := s.floor.usual(logs)
	mean, sd := stat.MeanStdDev(usual, nil)
	s.Usual, s.Spread = new(math.Exp(s.sign()*mean)), &sd
	s.Change = new(*newest / *s.Usual - 1)
	if *newest > 0 {
		s.Regressed = s.floor.surprise(usual, s.sign()*math.Log(*newest)) < chance
	} else {
		// Nothing at all, where there always was something.
		s.Regressed = s.Measure.HigherIsBetter && len(logs) == len(s.Values)-1
	}
}
