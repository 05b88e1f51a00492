package run

import (
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/plan"
	"loadgen/internal/scenario"
)

// An ignoredCheck warns of the settings that have no effect: before the run, and
// again once every target has been reached, when more is known.
type ignoredCheck struct {
	scenario *scenario.Scenario
	plan     *plan.Plan
	warnings *warnings
	facts    plan.Facts
}

func (s *Setup) newIgnoredCheck() *ignoredCheck {
	facts := plan.Facts{Sharded: s.isSharded(), Servers: map[string]plan.ServerFacts{}}
	if base := s.judging.Base; base != nil {
		facts.BaselineTargets = base.Scenario.Names()
	}
	return &ignoredCheck{
		scenario: s.Scenario,
		plan:     s.plan,
		warnings: s.warnings,
		facts:    facts,
	}
}

func (c *ignoredCheck) warn() {
	for _, message := range slices.Concat(plan.UnsetVariables(c.scenario), c.plan.Ignored(c.scenario, c.facts)) {
		c.warnings.add(analysis.IgnoredSetting, "%s", message)
	}
}

// reached takes in what the leader has found out about a target.
func (c *ignoredCheck) reached(t *target) {
	c.learn(t.Settings, plan.ServerFacts{
		LacksContextLimit: t.found.ContextLimit() == 0,
		LacksCounters:     t.collectors.IsEmpty(),
	})
}

func (c *ignoredCheck) learn(t *scenario.Target, facts plan.ServerFacts) {
	if _, isKnown := c.facts.Servers[t.ID()]; isKnown {
		return
	}
	c.facts.Servers[t.ID()] = facts
	if len(c.facts.Servers) == len(c.plan.Targets) {
		c.warn()
	}
}
