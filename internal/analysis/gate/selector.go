package gate

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"loadgen/internal/load"
	"loadgen/internal/plan/point"
	"loadgen/internal/scenario"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
)

// A Selector narrows a gate to some levels. The zero Selector takes in all.
type Selector struct {
	// Target is "" for any.
	Target string
	// Settings holds the values that a level's point must have.
	Settings map[string]string
}

// Selects reports whether the selector takes in a point of a target.
func (s Selector) Selects(target string, key point.Key) bool {
	for name, value := range s.Settings {
		if key.Get(name) != value {
			return false
		}
	}
	return s.Target == "" || s.Target == target
}

// NamesLoad reports whether the selector picks a concurrency or a rate.
func (s Selector) NamesLoad() bool { return len(s.AtAnyLoad().Settings) < len(s.Settings) }

// AtAnyLoad returns the selector without its concurrency or rate.
func (s Selector) AtAnyLoad() Selector {
	s.Settings = maps.Clone(s.Settings)
	maps.DeleteFunc(s.Settings, func(name, _ string) bool { return load.IsSwept(scenario.Key(name)) })
	return s
}

// errImpossible stands for a value that parses, but that no level can have.
var errImpossible = errors.New("impossible")

func parseSelector(text string) (s Selector, err error) {
	for _, part := range units.SplitList(text) {
		name, value, _ := strings.Cut(part, "=")
		name = strings.TrimSpace(name)
		value, err = canonical(name, strings.Trim(value, `"' `))
		switch {
		case errors.Is(err, errImpossible):
			return Selector{}, fmt.Errorf("%q needs a value that a level can have", part)
		case err != nil:
			return Selector{}, err
		case name == "target":
			s.Target = value
		case s.Settings == nil:
			s.Settings = map[string]string{name: value}
		default:
			s.Settings[name] = value
		}
	}
	return s, nil
}

// canonical returns a setting's value as a point's key holds it.
func canonical(name, value string) (string, error) {
	switch name {
	case "target":
		if value == "" {
			return "", errImpossible
		}
		return value, nil
	case "concurrency":
		n, err := units.Count(value)
		return positive(float64(n), err)
	case "rate":
		return positive(units.Number(value))
	case "input_tokens", "output_tokens":
		parsed, err := lengths.Parse(value)
		return parsed.String(), err
	}
	return "", fmt.Errorf(
		"%q does not select levels; use target, concurrency, rate, input_tokens or output_tokens", name)
}

func positive(v float64, err error) (string, error) {
	if err == nil && v <= 0 {
		err = errImpossible
	}
	return load.FormatValue(v), err
}
