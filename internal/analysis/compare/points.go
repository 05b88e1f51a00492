package compare

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/plan/point"
	"loadgen/internal/scenario"
)

// A Counterparts finds, among the points of one target, those that a point of another is compared with.
// Two points are equal if their settings agree on every key that either matrix has. So a run
// without a matrix pairs with the one point that has its settings.
type Counterparts struct {
	names []string
	byKey map[point.Key][]*analysis.Target
}

// CounterpartsAmong indexes the points of a base, for a candidate whose matrix has the keys of the given point.
func CounterpartsAmong(base []*analysis.Target, candidate scenario.Point) Counterparts {
	c := Counterparts{byKey: map[point.Key][]*analysis.Target{}}
	own := base[0].Settings.Point
	for _, param := range slices.Concat(own.Params, candidate.Params) {
		key := scenario.Key(param.Name)
		// What a matrix lists on one side, the other may list as levels. Those pair by themselves.
		isLeftToLevels := isOfLevels(key) && own.Varies(key) != candidate.Varies(key)
		if !isLeftToLevels && !slices.Contains(c.names, param.Name) {
			c.names = append(c.names, param.Name)
		}
	}
	for _, t := range base {
		key := c.keyOf(t)
		c.byKey[key] = append(c.byKey[key], t)
	}
	return c
}

func isOfLevels(key scenario.Key) bool {
	return load.IsSwept(key) || key == "input_tokens" || key == "output_tokens"
}

func (c Counterparts) keyOf(t *analysis.Target) (key point.Key) {
	for _, name := range c.names {
		key = key.With(name, t.Settings.CanonicalValue(name))
	}
	return key
}

// Of returns the base's points that equal the candidate's. There are several only if they differ in their levels.
func (c Counterparts) Of(candidate *analysis.Target) []*analysis.Target {
	return c.byKey[c.keyOf(candidate)]
}

// match returns the base's level that pairs with the candidate's, or nil.
func (c Counterparts) match(candidate *analysis.Level) *analysis.Level {
	for _, t := range c.Of(candidate.Of) {
		if l := t.Match(candidate); l != nil {
			return l
		}
	}
	return nil
}

// PointDifferences is Differences without the lists of levels that one side has in its matrix.
func PointDifferences(base, candidate *analysis.Target) []scenario.Difference {
	return slices.DeleteFunc(Differences(base, candidate), func(d scenario.Difference) bool {
		return isOfLevels(d.Key) && (base.Settings.Point.Varies(d.Key) || candidate.Settings.Point.Varies(d.Key))
	})
}
