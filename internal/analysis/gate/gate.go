// Package gate parses the pass-or-fail conditions that a run can be held to.
package gate

import (
	"fmt"
	"regexp"
	"strings"

	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
	"loadgen/pkg/workload"
)

// A Gate is a condition on one figure at every level that it selects.
type Gate struct {
	Text   string
	Figure metrics.Figure
	// AtMost is set for <= and <, and Strict for < and >.
	AtMost, Strict bool
	// Relative makes Bound a change from the baseline: −0.25 for −25%.
	// Otherwise it is in the figure's unit: milliseconds, a rate or a share.
	Relative bool
	Bound    float64
	Selector Selector
}

// A Selector narrows a gate to some levels. A zero field matches any.
type Selector struct {
	Target        string
	Concurrency   int
	Rate          float64
	Input, Output string
}

// A Unit is the kind of quantity that a figure is.
type Unit int

// The units.
const (
	Latency Unit = iota
	Rate
	Share
)

// UnitOf returns a figure's unit.
func UnitOf(f metrics.Figure) Unit {
	switch {
	case strings.Contains(f.String(), "."):
		return Latency
	case strings.HasSuffix(f.String(), "_per_s"):
		return Rate
	}
	return Share
}

// Format prints a value of the unit for people.
func (u Unit) Format(v float64) string {
	switch u {
	case Latency:
		return units.Millis(v)
	case Share:
		return units.Percent(v)
	default:
		return units.Round(v) + "/s"
	}
}

// Holds reports whether a value, or a change for a relative gate, meets the gate.
// NaN meets none.
func (g Gate) Holds(v float64) bool {
	const rounding = 1e-12 // 19 of 20 is 95%, however the two were computed
	if gap := v - g.Bound; gap > -rounding && gap < rounding {
		return !g.Strict
	}
	if g.AtMost {
		return v < g.Bound
	}
	return v > g.Bound
}

var syntax = regexp.MustCompile(`^([\w.]+)\s*(?:\{([^{}]*)\})?\s*([<>])(=?)\s*(\S.*)$`)

// aliases lets a gate use the names in summary.json and everyday ones.
var aliases = strings.NewReplacer("_ms.", ".", "slo_attainment", "attainment")

// Parse reads a gate such as "ttft.p95<=400ms" or "ttft.p50{target=array}<=-25%".
func Parse(text string) (Gate, error) {
	text = strings.TrimSpace(text)
	match := syntax.FindStringSubmatch(text)
	if match == nil {
		return Gate{}, fmt.Errorf("%q is not a gate; write one like 'ttft.p95<=400ms', 'attainment>=95%%' or 'ttft.p50<=-25%%'", text)
	}
	g := Gate{Text: text, AtMost: match[3] == "<", Strict: match[4] == ""}
	name := aliases.Replace(strings.ToLower(match[1]))
	if name == "goodput" {
		name = "goodput_per_s"
	}
	var err error
	if g.Figure, err = metrics.ParseFigure(name); err != nil {
		return Gate{}, err
	}
	if g.Selector, err = parseSelector(match[2]); err == nil {
		err = g.parseBound(match[5])
	}
	if err != nil {
		return Gate{}, fmt.Errorf("in %q: %w", text, err)
	}
	return g, nil
}

func (g *Gate) parseBound(text string) (err error) {
	if g.Relative = text[0] == '+' || text[0] == '-'; g.Relative {
		digits, percent := strings.CutSuffix(text, "%")
		if g.Bound, err = units.Number(digits); err != nil || !percent || g.Bound <= -100 {
			return fmt.Errorf("%q is not a change; write a percentage above -100%%, like -25%% or +10%%", text)
		}
		g.Bound /= 100
		return nil
	}
	unit := UnitOf(g.Figure)
	if unit != Share && strings.HasSuffix(text, "%") {
		return fmt.Errorf("a change needs a sign, such as +%s or -%s", text, text)
	}
	switch unit {
	case Latency:
		d, err := units.Duration(text)
		g.Bound = units.ToMillis(d)
		return err
	case Share:
		g.Bound, err = units.Share(text)
	default:
		g.Bound, err = units.Number(strings.TrimSuffix(text, "/s"))
	}
	return err
}

func parseSelector(text string) (s Selector, err error) {
	for _, part := range units.SplitList(text) {
		name, value, _ := strings.Cut(part, "=")
		value = strings.Trim(value, `"' `)
		var lengths workload.Lengths
		possible := value != ""
		switch strings.TrimSpace(name) {
		case "target":
			s.Target = value
		case "concurrency":
			s.Concurrency, err = units.Count(value)
			possible = s.Concurrency > 0
		case "rate":
			s.Rate, err = units.Number(value)
			possible = s.Rate > 0
		case "input_tokens":
			lengths, err = workload.ParseLengths(value)
			s.Input = lengths.String()
		case "output_tokens":
			lengths, err = workload.ParseLengths(value)
			s.Output = lengths.String()
		default:
			err = fmt.Errorf("%q does not select levels; use target, concurrency, rate, input_tokens or output_tokens", name)
		}
		if err == nil && !possible {
			err = fmt.Errorf("%q needs a value that a level can have", part)
		}
		if err != nil {
			return Selector{}, err
		}
	}
	return s, nil
}
