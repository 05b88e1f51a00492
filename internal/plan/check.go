package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/analysis/recovery"
	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/source"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
)

// Check is the scenario.Check for all that a plan needs: a shape and a source that
// suit each target's settings, and gates that select some level.
func Check(s *scenario.Scenario, found *scenario.Mistakes) {
	var gates []gate.Gate
	for _, text := range s.Gates {
		g, err := gate.Parse(text)
		if err != nil {
			found.AddUnparsed("%s: %v", s.Origin("gate"), err)
		}
		gates = append(gates, g)
	}
	if !found.AllParsed() {
		return
	}
	levels := 0
	for _, t := range s.Targets {
		levels += countLevels(t)
		r := s.Rules(t, found)
		for _, traffic := range t.Traffic() {
			load.Check(s.Rules(traffic, found))
			source.Check(s.Rules(traffic, found))
		}
		checkSearch(r, s.Rounds)
		r.Require(countLevels(t) <= scenario.MaxLevels,
			fmt.Sprintf("the lists of lengths and loads make more than the limit of %d levels", scenario.MaxLevels))
	}
	if s.IsMatrix() && levels > maxMatrixLevels {
		found.Add("--matrix and the lists of lengths and loads make %d levels, above the limit of %d; "+
			"drop some values, or split the run", levels, maxMatrixLevels)
		return
	}
	for _, g := range gates {
		checkGate(s, g, found)
	}
}

// maxMatrixLevels limits the levels of all points and targets together.
const maxMatrixLevels = 10_000

func countLevels(t *scenario.Target) int {
	return max(len(t.Input), 1) * max(len(t.Output), 1) * len(load.Of(t).Dial.Values(t))
}

func checkSearch(r scenario.Rules, rounds int) {
	if r.Search == "" {
		return
	}
	swept := load.Of(r.Target).Dial.Key
	if r.SearchesSessions() {
		checkSessionSearch(r)
	} else {
		hasSLO := slices.ContainsFunc(r.Traffic(), func(t *scenario.Target) bool { return t.SLO.String() != "" })
		r.Need(hasSLO, "an --slo to search against", "search")
		r.Require(r.Search == swept || !load.IsSwept(swept),
			fmt.Sprintf("--search %s takes its range from %s, not %s", r.Search, r.Search.Flag(), swept.Flag()))
	}
	r.Require(len(r.Input) <= 1 && len(r.Output) <= 1, "--search takes one input and one output length, not a list")
	r.Require(rounds == 1, "--search cannot be combined with --rounds; use --repeats")
}

func checkGate(s *scenario.Scenario, g gate.Gate, found *scenario.Mistakes) {
	baselineIsATarget := s.Baseline == "" || s.Target(s.Baseline) != nil
	if g.Relative && len(s.Names()) == 1 && baselineIsATarget {
		found.Add("--gate %q tests a change, which needs a second target or --baseline DIR", g.Text)
		return
	}
	hasSpike := func(t *scenario.Target) bool { return len(recovery.Spikes(t.Stages)) > 0 }
	if g.Figure == analysis.RecoveryTime && !slices.ContainsFunc(s.Targets, hasSpike) {
		found.Add("--gate %q needs a spike with a stage after it, as in --stages 5@30s,60@10s,5@1m", g.Text)
		return
	}
	selected := slices.ContainsFunc(s.Targets, func(t *scenario.Target) bool {
		inputs := lengths.Names(t.Input)
		if t.SessionSet != "" && !t.Given("input_tokens") {
			// The set has not been read yet, so it may have any length. CheckGates looks again.
			inputs = []string{g.Selector.Settings["input_tokens"]}
		}
		return selectsAny(s, g, t, inputs)
	})
	if !selected {
		found.Add("%s", selectsNothing(s, g))
	}
}

func selectsNothing(s *scenario.Scenario, g gate.Gate) string {
	message := fmt.Sprintf("--gate %q selects no level of this run; check its target and load", g.Text)
	if names := s.Names(); len(names) > 1 {
		message += " (the targets are " + strings.Join(names, ", ") + ")"
	}
	if stage := g.Selector.Part.Stage; stage > 0 {
		message += fmt.Sprintf(", and that --stages has a stage %d", stage)
	}
	if g.Selector.Part.Class != "" {
		message += ", and the names under classes"
	}
	if s.IsMatrix() {
		message += ", and the keys and values of --matrix"
	}
	return message
}

// CheckGates refuses a gate that selects none of the lengths that the sources really have.
func (p *Plan) CheckGates(s *scenario.Scenario, gates []gate.Gate) error {
	for _, g := range gates {
		selected := slices.ContainsFunc(p.Targets, func(t *Target) bool {
			return selectsAny(s, g, t.Settings, t.Source.Inputs())
		})
		if !selected {
			return exit.Errorf(exit.BadInput, "%s", selectsNothing(s, g))
		}
	}
	return nil
}

func selectsAny(s *scenario.Scenario, g gate.Gate, t *scenario.Target, inputs []string) bool {
	if g.Relative && t.Name == cmp.Or(s.Baseline, s.Targets[0].Name) {
		return false // the baseline has no change of its own
	}
	selector := g.Selector
	if name := selector.Part.Class; name != "" && t.ClassNamed(name) == nil {
		return false
	}
	if countLevels(t) > scenario.MaxLevels {
		return true // that is a mistake already, and they are too many to list
	}
	if t.Search != "" {
		selector = selector.AtAnyLoad(t) // the loads that it will try are not known yet
	}
	return slices.ContainsFunc(Levels(t, inputs), func(l load.Level) bool {
		return selector.Selects(t.Name, analysis.KeyOf(l, t.Point)) && selector.Part.Stage <= len(t.Stages)
	})
}
