package gate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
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
	// Part is the part of each level that is meant.
	Part analysis.Part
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

// MaySelect reports whether the selector takes in a target's point in the matrix, whatever its levels are.
func (s Selector) MaySelect(t *scenario.Target) bool {
	for name, value := range s.Settings {
		param, isInMatrix := t.Point.Find(name)
		// A point's own concurrency or lengths may be a list, which has the value among others.
		if isInMatrix && param.Canonical != value && !slices.Contains(units.SplitList(param.Canonical), value) {
			return false
		}
	}
	return s.Target == "" || s.Target == t.Name
}

// NamesLoad reports whether the selector picks some of the steps of a target's search.
func (s Selector) NamesLoad(t *scenario.Target) bool {
	return len(s.AtAnyLoad(t).Settings) < len(s.Settings)
}

// AtAnyLoad returns the selector without what a target's search varies.
func (s Selector) AtAnyLoad(t *scenario.Target) Selector {
	s.Settings = maps.Clone(s.Settings)
	maps.DeleteFunc(s.Settings, func(name, _ string) bool { return load.IsSweptBy(t, scenario.Key(name)) })
	return s
}

// errImpossible stands for a value that parses, but that no level can have.
var errImpossible = errors.New("impossible")

// splitSelector splits at commas, except those inside a quoted value.
func splitSelector(text string) (parts []string) {
	isOpen := false
	for _, part := range units.SplitList(text) {
		if isOpen {
			parts[len(parts)-1] += "," + part
		} else {
			parts = append(parts, part)
		}
		last := parts[len(parts)-1]
		isOpen = strings.Count(last, `"`)%2 == 1 || strings.Count(last, "'")%2 == 1
	}
	return parts
}

func parseSelector(text string) (s Selector, err error) {
	for _, part := range splitSelector(text) {
		name, value, _ := strings.Cut(part, "=")
		name, value, err = canonical(strings.TrimSpace(name), strings.Trim(value, `"' `))
		switch {
		case errors.Is(err, errImpossible):
			return Selector{}, fmt.Errorf("%q needs a value that a level can have", part)
		case err != nil:
			return Selector{}, err
		case name == "target":
			s.Target = value
		case name == "class":
			s.Part.Class = value
		case name == "stage":
			s.Part.Stage, _ = strconv.Atoi(value) // canonical has read it already
		case s.Settings == nil:
			s.Settings = map[string]string{name: value}
		default:
			s.Settings[name] = value
		}
	}
	return s, nil
}

// canonical returns a setting and its value as a point's key holds them.
func canonical(written, text string) (name, value string, err error) {
	switch written {
	case "target", "class":
		if text == "" {
			return "", "", errImpossible
		}
		return written, text, nil
	case "stage":
		if n, err := strconv.Atoi(text); err != nil || n < 1 {
			return "", "", fmt.Errorf("%q is not a stage; give its number, counted from 1", text)
		}
		return written, text, nil
	}
	name, value, err = scenario.CanonicalParam(written, text)
	if err != nil {
		return "", "", fmt.Errorf("%q does not select levels; use target, concurrency, rate, input_tokens, "+
			"output_tokens or a key of --matrix, and class or stage for a part of each", written)
	}
	switch name {
	case "concurrency":
		n, countErr := units.Count(text)
		value, err = positive(float64(n), countErr)
	case "rate":
		value, err = positive(units.Number(text))
	case "input_tokens", "output_tokens":
		_, err = lengths.Parse(text)
	}
	return name, value, err
}

func positive(v float64, err error) (string, error) {
	if err == nil && v <= 0 {
		err = errImpossible
	}
	return load.FormatValue(v), err
}
