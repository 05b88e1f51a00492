package chart

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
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
	// End, if set, is where a linear axis ends, unless a value lies beyond it.
	End float64
	// Names, if set, labels the positions 0, 1, 2 and so on.
	Names []string
}

const (
	maxValueTicks  = 12
	maxLinearSteps = 6
	// letterWidth is the share of a phone's axis that one letter of a label takes.
	letterWidth = 0.026

	// An axis turns logarithmic when its highest value is more than this many
	// times its lowest. A sweep's does so sooner, since its values usually double.
	logRatio      = 40
	sweepLogRatio = 6

	// An axis reaches beyond its values by these factors.
	logMargin    = 1.15
	linearMargin = 1.06
)

// A scale is an axis that has been fitted to its values.
type scale struct {
	Axis
	low, high float64
	isLog     bool
	ticks     []float64
}

// fit needs at least one value.
func (a Axis) fit(values []float64) scale {
	s := scale{Axis: a}
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	low, high := distinct[0], distinct[len(distinct)-1]
	switch {
	case a.Names != nil:
		s.low = -0.5
		s.high = float64(len(a.Names)) - 0.5
		for i := range a.Names {
			s.ticks = append(s.ticks, float64(i))
		}
	case a.isLogarithmic(low, high):
		s.isLog = true
		s.low = low / logMargin
		s.high = high * logMargin
		s.ticks = logTicks(s.low, s.high)
	default:
		s.high = a.linearEnd(high)
		s.ticks = linearTicks(s.high)
	}
	if a.AtValues && len(distinct) <= maxValueTicks {
		s.ticks = distinct
	}
	return s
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

func (a Axis) linearEnd(highest float64) float64 {
	switch {
	case a.End > 0 && a.End >= highest:
		return a.End
	case highest <= 0:
		return 1
	}
	return highest * linearMargin
}

// at returns how far along the axis a value lies, from 0 to 1.
func (s scale) at(v float64) float64 {
	v = min(max(v, s.low), s.high)
	if s.isLog {
		return math.Log(v/s.low) / math.Log(s.high/s.low)
	}
	return (v - s.low) / (s.high - s.low)
}

// valueAt is the inverse of at.
func (s scale) valueAt(share float64) float64 {
	if s.isLog {
		return s.low * math.Pow(s.high/s.low, share)
	}
	return s.low + share*(s.high-s.low)
}

func (s scale) title() string {
	if s.isLog {
		return s.Label + ", log scale"
	}
	return s.Label
}

// name labels a value, with thousands as k and millions as M where that is shorter.
func (s scale) name(v float64) string {
	switch {
	case s.Names != nil:
		return s.Names[int(v)]
	case v >= 1e6 && math.Mod(v, 1e5) == 0:
		return plain(v/1e6) + "M"
	case v >= 1e3 && s.high >= 1e4 && math.Mod(v, 100) == 0:
		return plain(v/1e3) + "k"
	}
	return plain(v)
}

// plain rounds to seven digits, which prints 0.30000000000000004 as 0.3.
func plain(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 7, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// drawBelow labels the ticks that have room on a phone. It starts from the end, so that the last is always shown.
func (s scale) drawBelow(c *canvas) {
	c.open("across")
	free := math.Inf(1)
	for _, tick := range slices.Backward(s.ticks) {
		name := s.name(tick)
		half := letterWidth * float64(len([]rune(name))+1) / 2
		if at := s.at(tick); at+half <= free {
			c.text("", "left:"+percent(at), name)
			free = at - half
		}
	}
	c.close()
	c.text("axis", "", s.title())
}

func (s scale) drawBeside(c *canvas) {
	c.open("up")
	for _, tick := range s.ticks {
		c.text("", "top:"+percent(1-s.at(tick)), s.name(tick))
	}
	c.close()
}

// gridLines returns a level line at each tick.
func (s scale) gridLines() string {
	var steps strings.Builder
	for _, tick := range s.ticks {
		fmt.Fprintf(&steps, "M0 %dH%d", unitsOf(1-s.at(tick)), side)
	}
	return steps.String()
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
	if high/low > 200 {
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
