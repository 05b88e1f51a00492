package chart

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// An Axis is a labelled scale. It starts at zero, unless its values span so
// much that it turns logarithmic.
type Axis struct {
	// Label names the quantity and its unit.
	Label string
	// AtValues puts ticks at the data's own values, which suits a sweep.
	AtValues bool
	// Linear keeps it from turning logarithmic.
	Linear bool
	// Names, if set, labels the positions 0, 1, 2 and so on.
	Names []string
}

const mostTicks = 10

func (a Axis) apply(axis *plot.Axis, values []float64) {
	values = distinct(values)
	low, high := values[0], values[len(values)-1]
	axis.Label.Text = a.Label
	logAbove := 40.0
	if a.AtValues {
		logAbove = 6
	}
	switch {
	case a.Names != nil:
		axis.Min, axis.Max = -0.5, float64(len(a.Names))-0.5
		var ticks plot.ConstantTicks
		for i := len(a.Names) - 1; i >= 0; i -= (len(a.Names) + 5) / 6 {
			ticks = append(ticks, plot.Tick{Value: float64(i), Label: a.Names[i]})
		}
		axis.Tick.Marker = ticks
		return
	case !a.Linear && low > 0 && high/low > logAbove:
		axis.Scale, axis.Min, axis.Max = plot.LogScale{}, low/1.15, high*1.15
		if axis.Tick.Marker = ticksAt(logTicks(axis.Min, axis.Max)); !a.AtValues {
			axis.Label.Text += ", log scale"
		}
	default:
		axis.Min, axis.Max = 0, high*1.06
		if high <= 0 {
			axis.Max = 1
		}
		axis.Tick.Marker = ticksAt(linearTicks(axis.Max))
	}
	if a.AtValues && len(values) <= mostTicks && spaced(axis, values) {
		axis.Tick.Marker = ticksAt(values)
	}
}

// spaced reports whether labels at the values would stay apart.
func spaced(axis *plot.Axis, values []float64) bool {
	for i := 1; i < len(values); i++ {
		if axis.Norm(values[i])-axis.Norm(values[i-1]) < 0.06 {
			return false
		}
	}
	return true
}

func linearTicks(high float64) (values []float64) {
	step := math.Pow(10, math.Floor(math.Log10(high/3)))
	for _, factor := range []float64{2, 2.5, 2} {
		if high/step > 7 {
			step *= factor
		}
	}
	for i := 0.0; i*step <= high; i++ {
		values = append(values, i*step)
	}
	return values
}

func logTicks(low, high float64) (values []float64) {
	factors := []float64{1, 2, 5}
	if high/low > 1000 {
		factors = factors[:1]
	}
	for decade := math.Pow(10, math.Floor(math.Log10(low))); decade <= high; decade *= 10 {
		for _, factor := range factors {
			if v := decade * factor; v >= low && v <= high {
				values = append(values, v)
			}
		}
	}
	return values
}

func ticksAt(values []float64) (ticks plot.ConstantTicks) {
	for _, v := range values {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 7, 64), 64)
		ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(rounded, 'f', -1, 64)})
	}
	return ticks
}
