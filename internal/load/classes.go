package load

import (
	"math"
	"time"

	"loadgen/internal/scenario"
)

// ownLoads is the shape of a level whose classes each have their own load, which leaves it none to pace.
var ownLoads = &Shape{
	Mode: "classes",
	Dial: &Dial{
		Key:    "classes",
		Unit:   " at once",
		Whole:  true,
		Values: func(t *scenario.Target) []float64 { return []float64{float64(len(t.Classes))} },
		get:    func(l Level) float64 { return float64(l.Classes) },
		set:    func(l *Level, v float64) { l.Classes = int(v) },
	},
	Words: Words{Name: "classes", Short: "classes", Axis: "classes, each with its own load"},
	Measure: func(t *scenario.Target, level Level, _ Traffic) scenario.Limit {
		limit, _ := askedLimit(t, level)
		return limit
	},
	Warmup: func(*scenario.Target, Level, Traffic) Warmup { return Warmup{} },
}

// OwnLevel returns the load of a class that has its own.
func OwnLevel(class *scenario.Target, input, output string) Level {
	shape := Of(class)
	return shape.At(shape.Dial.Values(class)[0], input, output)
}

// MeasureClasses adapts what a shape would measure to a target's classes, unless the user has said how much.
func MeasureClasses(t *scenario.Target, level Level, traffic Traffic, usual scenario.Limit) scenario.Limit {
	const fewestOfAClass = 8
	_, isAsked := askedLimit(t, level)
	switch {
	case isAsked || usual.Duration > 0 || traffic.Pass > 0 || level.Shape().Simultaneous:
	case level.Shape().KeepsAgentsAtWork:
	case t.HasOwnLoads():
		// A count of quick requests could pass between two of another class.
		return scenario.Limit{Duration: 30 * time.Second}
	default:
		for _, class := range t.Classes {
			needed := math.Ceil(fewestOfAClass * float64(Traffic{}.usualTurns(class)) / class.Class.Share)
			usual.Requests = max(usual.Requests, int(needed))
		}
	}
	return usual
}

// WarmBeside returns the warm-up of one of several loads that share a window. They agree on a time,
// and on whether the window waits for their replies, as an open loop does.
func WarmBeside(t *scenario.Target, traffic Traffic) Warmup { return warmOpenLoop(t, Level{}, traffic) }
