package report

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/load"
	"loadgen/internal/report/chart"
	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// sweptParam returns the key of the matrix that suits a chart's axis. There is one only if
// each point has a single load, so that the matrix is what the levels differ in.
func sweptParam(sides []compare.Side) (swept scenario.Param, exists bool) {
	for _, side := range sides {
		if len(side.Target.Levels) > len(side.Target.Sweeps) {
			return scenario.Param{}, false
		}
	}
	most := 1
	for _, param := range sides[0].Target.Settings.Point.Params {
		values := valuesOf(sides, param.Name)
		if len(values) > 1 && load.IsSwept(scenario.Key(param.Name)) {
			return param, true
		}
		// Of two keys with as many values, the later changes faster.
		if len(values) >= max(most, 2) {
			swept = param
			most = len(values)
		}
	}
	return swept, most > 1
}

// valuesOf returns the values that a key of the matrix has, each once. It returns nil if a side lacks the key.
func valuesOf(sides []compare.Side, name string) (values []scenario.Param) {
	for _, side := range sides {
		param, found := side.Target.Settings.Point.Find(name)
		if !found {
			return nil
		}
		if indexOfValue(values, param) < 0 {
			values = append(values, param)
		}
	}
	return values
}

func indexOfValue(values []scenario.Param, param scenario.Param) int {
	return slices.IndexFunc(values, func(p scenario.Param) bool { return p.Canonical == param.Canonical })
}

// curvesAgainst draws against a key of the matrix, with a curve for each combination of the other keys.
func curvesAgainst(swept scenario.Param, sides []compare.Side) curves {
	c := curves{against: swept.Key}
	values := valuesOf(sides, swept.Name)
	var positions []float64
	c.axis, positions = axisOf(swept.Key, values)
	c.position = func(l *analysis.Level) float64 {
		param, _ := l.Of.Settings.Point.Find(swept.Name)
		return positions[indexOfValue(values, param)]
	}
	var names []string
	levels := map[string][]*analysis.Level{}
	for _, side := range sides {
		others := side.Target.Settings.Point
		others.Params = slices.DeleteFunc(slices.Clone(others.Params), func(p scenario.Param) bool {
			return p.Name == swept.Name
		})
		for _, sweep := range side.Target.Sweeps {
			name := words(side.Name, others.String())
			if len(side.Target.Sweeps) > 1 {
				name = words(name, sweep.Lengths)
			}
			if levels[name] == nil {
				names = append(names, name)
			}
			levels[name] = append(levels[name], sweep.Levels...)
		}
	}
	for _, name := range names {
		c.add(name, levels[name])
	}
	return c
}

// axisOf places numbers at their values, and anything else in the order in which it was written.
func axisOf(label string, values []scenario.Param) (axis chart.Axis, positions []float64) {
	for _, param := range values {
		if v, isNumber := numberOf(param); isNumber {
			positions = append(positions, v)
		}
	}
	if len(positions) == len(values) {
		return chart.Axis{Label: label, AtValues: true}, positions
	}
	const longestName = 12
	axis = chart.Axis{Label: label}
	positions = nil
	for i, param := range values {
		axis.Names = append(axis.Names, safe.Clip(param.Brief(), longestName))
		positions = append(positions, float64(i))
	}
	return axis, positions
}

// numberOf reads values such as 0.5 and 32k. Those with a unit, such as 1m for a minute, stay names.
func numberOf(param scenario.Param) (float64, bool) {
	if v, err := units.Number(param.Value); err == nil {
		return v, v >= 0
	}
	if _, err := units.Duration(param.Canonical); err == nil {
		return 0, false
	}
	n, err := units.Count(param.Value)
	return float64(n), err == nil
}
