// Package gate parses the pass-or-fail conditions that a run can be held to.
package gate

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/support/units"
)

// A Gate is a condition on one figure at every level that it selects.
type Gate struct {
	Text string
	// Condition is the text without its selector.
	Condition string
	Figure    *analysis.Figure
	// AtMost is set for <= and <, and Strict for < and >.
	AtMost, Strict bool
	// Relative makes Bound a change from the baseline: −0.25 for −25%.
	// Otherwise it is in the figure's unit.
	Relative bool
	Bound    float64
	Selector Selector
}

// Holds reports whether a value, or a change for a relative gate, meets the gate.
// NaN meets none.
func (g Gate) Holds(v float64) bool {
	const rounding = 1e-12 // 19 of 20 is 95%, however the two were computed
	switch {
	case math.Abs(v-g.Bound) < rounding:
		return !g.Strict
	case g.AtMost:
		return v < g.Bound
	}
	return v > g.Bound
}

// syntax matches a figure, a selector in braces, and a comparison with a bound.
var syntax = regexp.MustCompile(`^([\w.]+)\s*(?:\{((?:[^{}]|\{.*\})*)\})?(\s*([<>])(=?)\s*(\S.*))$`)

// Parse reads a gate such as "ttft.p95<=400ms" or "ttft.p50{target=array}<=-25%".
func Parse(text string) (Gate, error) {
	text = strings.TrimSpace(text)
	match := syntax.FindStringSubmatch(text)
	if match == nil {
		return Gate{}, fmt.Errorf(
			"%q is not a gate; write one like 'ttft.p95<=400ms', 'attainment>=95%%' or 'ttft.p50<=-25%%'", text)
	}
	name, selector, comparison := match[1], match[2], match[3]
	direction, orEqual, bound := match[4], match[5], match[6]
	// A latency may be named as in summary.json, such as ttft_ms.p50.
	figure, err := analysis.FigureNamed(strings.ReplaceAll(strings.ToLower(name), "_ms.", "."))
	if err != nil {
		return Gate{}, err
	}
	g := Gate{Text: text, Condition: name + comparison, Figure: figure, AtMost: direction == "<", Strict: orEqual == ""}
	g.Selector, err = parseSelector(selector)
	if err == nil {
		err = g.parseBound(bound)
	}
	if err != nil {
		return Gate{}, fmt.Errorf("in %q: %w", text, err)
	}
	return g, nil
}

// ParseAll reads several gates, and stops at the first that is none.
func ParseAll(texts []string) ([]Gate, error) {
	gates := make([]Gate, len(texts))
	for i, text := range texts {
		var err error
		gates[i], err = Parse(text)
		if err != nil {
			return nil, err
		}
	}
	return gates, nil
}

func (g *Gate) parseBound(text string) (err error) {
	digits, isPercent := strings.CutSuffix(text, "%")
	g.Relative = text[0] == '+' || text[0] == '-'
	if g.Relative {
		percent, err := units.Number(digits)
		if err != nil || !isPercent || percent <= -100 {
			return fmt.Errorf("%q is not a change; write a percentage above -100%%, like -25%% or +10%%", text)
		}
		g.Bound = percent / 100
		return nil
	}
	if isPercent && g.Figure.Unit != analysis.Share {
		return fmt.Errorf("a change needs a sign, such as +%s or -%s", text, text)
	}
	g.Bound, err = g.Figure.Unit.Parse(text)
	return err
}
