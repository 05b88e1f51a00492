package scenario

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
)

func parseConcurrency(s string) ([]int, error) { return parseLevels(s, countUpTo(1, maxConcurrency)) }

func parseRates(s string) ([]float64, error) { return parseLevels(s, number(minRate, maxRate)) }

// parseLevels reads a list whose items are values, doubling ranges (1-16) or
// stepping ranges (1-16:3). A range always ends with its end.
func parseLevels[T int | float64](s string, parse func(string) (T, error)) ([]T, error) {
	var levels []T
	for _, item := range units.SplitList(s) {
		r, err := parseRange(item, parse)
		if err != nil {
			return nil, err
		}
		for v := r.low; v < r.high && len(levels) <= MaxLevels; v = r.after(v) {
			levels = append(levels, v)
		}
		levels = append(levels, r.high)
		if len(levels) > MaxLevels {
			return nil, fmt.Errorf("%q makes more than the limit of %d levels", s, MaxLevels)
		}
	}
	if len(levels) == 0 {
		return nil, fmt.Errorf("%q lists no level; write levels like 1,2,4 or 1-16", s)
	}
	return levels, nil
}

// A levelRange doubles if it has no step. A single value is a range whose ends are equal.
type levelRange[T int | float64] struct{ low, high, step T }

func parseRange[T int | float64](item string, parse func(string) (T, error)) (levelRange[T], error) {
	ends, stepText, hasStep := strings.Cut(item, ":")
	lowText, highText, hasDash := strings.Cut(ends, "-")
	// A dash can also be a sign, as in -1 or 1e-3.
	_, notANumber := units.Number(item)
	if !hasDash || lowText == "" || notANumber == nil {
		value, err := parse(item)
		return levelRange[T]{low: value, high: value}, err
	}
	var r levelRange[T]
	var lowErr, highErr, stepErr error
	r.low, lowErr = parse(lowText)
	r.high, highErr = parse(highText)
	if hasStep {
		r.step, stepErr = parse(stepText)
	}
	if err := cmp.Or(lowErr, highErr, stepErr); err != nil {
		return r, err
	}
	if r.high < r.low {
		return r, fmt.Errorf("%q runs backwards; write the low end first, or list the levels", item)
	}
	return r, nil
}

// after returns the level that follows v. It rounds, so that 0.1 + 0.2 is 0.3.
func (r levelRange[T]) after(v T) T {
	next := v + cmp.Or(r.step, v)
	return T(math.Round(float64(next)*1e6) / 1e6)
}

func parseLengths(text string) (lengths.Distribution, error) {
	parsed, err := lengths.Parse(text)
	if err != nil {
		return parsed, err
	}
	if strings.HasPrefix(text, "0") && !strings.HasPrefix(text, "0.") {
		return parsed, fmt.Errorf("%q starts with a zero; a comma separates lengths, so write 1024 and not 1,024", text)
	}
	if _, longest := parsed.Bounds(); longest > MaxTokens {
		return parsed, errTooManyTokens
	}
	return parsed, nil
}
