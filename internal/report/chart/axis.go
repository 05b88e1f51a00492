package chart

import (
	"math"
	"slices"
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

const (
	maxValueTicks  = 10
	maxNameTicks   = 6
	maxLinearSteps = 7
	// minTickGap is the share of the axis that must lie between two labels.
	minTickGap = 0.06

	// An axis turns logarithmic when its highest value is more than this many
	// times its lowest. A sweep's does so sooner, since its values usually double.
	logRatio      = 40
	sweepLogRatio = 6

	// An axis reaches beyond its values by these factors.
	logMargin    = 1.15
	linearMargin = 1.06
)

// apply sets the label, range and ticks of a plot's axis, so that it shows the values.
func (a Axis) apply(axis *plot.Axis, values []float64) {
	axis.Label.Text = a.Label
	if a.Names != nil {
		setNamedScale(axis, a.Names)
		return
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	low, high := distinct[0], distinct[len(distinct)-1]
	if a.isLogarithmic(low, high) {
		setLogScale(axis, low, high)
		if !a.AtValues {
			axis.Label.Text += ", log scale"
		}
	} else {
		setLinearScale(axis, high)
	}
	if a.AtValues && labelsFit(axis, distinct) {
		axis.Tick.Marker = ticksAt(distinct)
	}
}

func (a Axis) isLogarithmic(low, high float64) bool {
	if a.Linear || low <= 0 {
		return false
	}
	if a.AtValues {
		return high/low > sweepLogRatio
	}
	return high/low > logRatio
}

// setNamedScale counts its ticks from the end, so that the last name is always shown.
func setNamedScale(axis *plot.Axis, names []string) {
	var ticks plot.ConstantTicks
	for i := len(names) - 1; i >= 0; i -= tickStride(len(names), maxNameTicks) {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: names[i]})
	}
	axis.Min = -0.5
	axis.Max = float64(len(names)) - 0.5
	axis.Tick.Marker = ticks
}

func setLogScale(axis *plot.Axis, low, high float64) {
	axis.Scale = plot.LogScale{}
	axis.Min = low / logMargin
	axis.Max = high * logMargin
	axis.Tick.Marker = ticksAt(logTicks(axis.Min, axis.Max))
}

func setLinearScale(axis *plot.Axis, high float64) {
	axis.Min = 0
	axis.Max = high * linearMargin
	if high <= 0 {
		axis.Max = 1
	}
	axis.Tick.Marker = ticksAt(linearTicks(axis.Max))
}

// tickStride returns how many positions apart ticks must be for there to be at most maxTicks.
func tickStride(positions, maxTicks int) int { return (positions + maxTicks - 1) / maxTicks }

// labelsFit reports whether labels at the sorted values would be few enough and stay apart.
func labelsFit(axis *plot.Axis, values []float64) bool {
	if len(values) > maxValueTicks {
		return false
	}
	for i := 1; i < len(values); i++ {
		if axis.Norm(values[i])-axis.Norm(values[i-1]) < minTickGap {
			return false
		}
	}
	return true
}

// linearTicks goes from zero in steps of 1, 2 or 5 times a power of ten.
func linearTicks(high float64) (values []float64) {
	step := math.Pow(10, math.Floor(math.Log10(high/3)))
	for _, factor := range []float64{2, 2.5, 2} {
		if high/step > maxLinearSteps {
			step *= factor
		}
	}
	for i := 0.0; i*step <= high; i++ {
		values = append(values, i*step)
	}
	return values
}

// logTicks returns 1, 2 and 5 times each power of ten, or only the powers if the range is wide.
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
		// Rounding to seven digits labels 0.30000000000000004 as 0.3.
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 7, 64), 64)
		ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(rounded, 'f', -1, 64)})
	}
	return ticks
}
