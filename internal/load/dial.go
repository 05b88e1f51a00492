package load

import (
	"slices"

	"loadgen/internal/scenario"
)

// A Dial is the setting that a shape's levels differ in.
type Dial struct {
	Key scenario.Key
	// Unit follows a value, as in "2.5/s".
	Unit string
	// Whole is set if its values are counts.
	Whole bool
	// Highest bounds a search that was given only its start. It is 0 for a dial
	// that takes one value, and so cannot be swept or searched.
	Highest float64
	// Values returns the values that a target sweeps.
	Values func(t *scenario.Target) []float64

	get func(Level) float64
	set func(*Level, float64)
}

var concurrencyDial = &Dial{
	Key:     "concurrency",
	Whole:   true,
	Highest: 4096,
	Values: func(t *scenario.Target) (values []float64) {
		for _, n := range t.Concurrency {
			values = append(values, float64(n))
		}
		return values
	},
	get: func(l Level) float64 { return float64(l.Concurrency) },
	set: func(l *Level, v float64) { l.Concurrency = int(v) },
}

var rateDial = &Dial{
	Key:     "rate",
	Unit:    "/s",
	Highest: 100_000,
	Values:  func(t *scenario.Target) []float64 { return t.Rates },
	get:     func(l Level) float64 { return l.Rate },
	set:     func(l *Level, v float64) { l.Rate = v },
}

var speedDial = &Dial{
	Key:    "speed",
	Unit:   "x",
	Values: func(t *scenario.Target) []float64 { return []float64{t.Speed} },
	get:    func(l Level) float64 { return l.Speed },
	set:    func(l *Level, v float64) { l.Speed = v },
}

// IsSwept reports whether a key lists the levels of some shape, as --concurrency does.
func IsSwept(name scenario.Key) bool {
	return slices.ContainsFunc(shapes, func(s *Shape) bool { return s.Dial.Key == name && s.Dial.Highest > 0 })
}
