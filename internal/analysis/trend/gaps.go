package trend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/plan/point"
	"loadgen/internal/support/alike"
)

// A Gap is a figure of the newest night that was not gated.
type Gap struct {
	Level  string `json:"level"`
	Figure string `json:"figure"`
	Reason string `json:"reason"`

	label string
}

// A seriesKey is the same for a figure of a level on every night. The point is needed besides
// the level's name, since a session set can change the lengths without any setting changing.
type seriesKey struct {
	level, figure string
	point         point.Key
}

func (s *Series) key() seriesKey { return seriesKey{s.levelKey().level, s.Name, s.point} }

// levelKey is key without the figure.
func (s *Series) levelKey() seriesKey {
	return seriesKey{level: cmp.Or(s.inMatrix, s.Level), point: s.point}
}

// gapsOf lists what the last of some nights was not gated on. The judged series are that night's.
func gapsOf(nights []Night, judged []*Series) []Gap {
	newest := nights[len(nights)-1]
	gaps := []Gap{}
	covered := map[seriesKey]bool{}
	levels := map[seriesKey]bool{}
	add := func(s *Series, reason string) {
		gaps = append(gaps, Gap{Level: s.Level, Figure: s.Name, Reason: reason, label: s.Figure.Label})
	}
	for _, s := range slices.Concat(newest.doubted, judged) {
		covered[s.key()] = true
		levels[s.levelKey()] = true
		switch {
		case s.doubt != "" && !s.Regressed:
			add(s, s.doubt)
		case s.Change == nil && s.Level != AllLevels && hasGated(judged):
			add(s, fmt.Sprintf("fewer than %d earlier nights have a sound value above zero, from enough samples",
				FewestNights))
		}
	}
	// A level that has been gone for longer was dropped on purpose.
	for _, earlier := range nights[max(len(nights)-1-FewestNights, 0) : len(nights)-1] {
		for _, s := range earlier.series {
			switch {
			case covered[s.key()]:
			case levels[s.levelKey()]:
				add(s, "earlier nights have it, but this one has no samples or too few")
			default:
				add(s, "earlier nights have the level, but this one lacks it")
			}
			covered[s.key()] = true
		}
	}
	return gaps
}

func hasGated(all []*Series) bool {
	return slices.ContainsFunc(all, func(s *Series) bool { return s.Change != nil })
}

// areAllInDoubt is also true if there is no series.
func areAllInDoubt(all []*Series) bool {
	return !slices.ContainsFunc(all, func(s *Series) bool { return s.doubt == "" && s.Level != AllLevels })
}

// describeGaps returns a phrase for each level and reason, such as "TPOT p50, TBT p99 at wave 8 (why)".
func describeGaps(gaps []Gap) (phrases []string) {
	type group struct{ level, reason string }
	for _, same := range alike.Groups(gaps, func(gap Gap) group { return group{gap.Level, gap.Reason} }) {
		labels := strings.Join(alike.Keys(same, func(gap Gap) string { return gap.label }), ", ")
		phrases = append(phrases, fmt.Sprintf("%s at %s (%s)", labels, same[0].Level, same[0].Reason))
	}
	return phrases
}
