package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A TimeUnit is what the numbers in a trace's time column count. The zero TimeUnit is none.
type TimeUnit time.Duration

// The units of a trace's times.
const (
	Seconds      = TimeUnit(time.Second)
	Milliseconds = TimeUnit(time.Millisecond)
	Microseconds = TimeUnit(time.Microsecond)
	Nanoseconds  = TimeUnit(time.Nanosecond)
)

// TimeUnits lists them from the longest to the shortest.
var TimeUnits = []TimeUnit{Seconds, Milliseconds, Microseconds, Nanoseconds}

// timeUnitSpellings starts each list with the symbol and the full name. The micro
// sign and the Greek letter mu look alike, and both are in use.
var timeUnitSpellings = map[TimeUnit][]string{
	Seconds:      {"s", "seconds", "second", "sec", "secs"},
	Milliseconds: {"ms", "milliseconds", "millisecond", "msec", "msecs", "milli", "millis"},
	Microseconds: {"us", "microseconds", "microsecond", "usec", "usecs", "micro", "micros", "\u00b5s", "\u03bcs"},
	Nanoseconds:  {"ns", "nanoseconds", "nanosecond", "nsec", "nsecs", "nano", "nanos"},
}

// ParseTimeUnit reads a unit in any of its usual spellings.
func ParseTimeUnit(s string) (TimeUnit, error) {
	word := strings.ToLower(strings.TrimSpace(s))
	for _, unit := range TimeUnits {
		if slices.Contains(timeUnitSpellings[unit], word) {
			return unit, nil
		}
	}
	return 0, fmt.Errorf("%q is not one of s, ms, us, ns", s)
}

// String returns the unit's symbol, such as "ms".
func (u TimeUnit) String() string { return u.spelling(0) }

// Name returns the unit in words, such as "milliseconds".
func (u TimeUnit) Name() string { return u.spelling(1) }

func (u TimeUnit) spelling(index int) string {
	if u == 0 {
		return ""
	}
	return timeUnitSpellings[u][index]
}

// InSeconds returns how many seconds a number of the unit is.
func (u TimeUnit) InSeconds(n float64) float64 { return n * float64(u) / float64(time.Second) }
