package run

import (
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
	warned   map[string]bool
}

func (s *Setup) newIgnoredCheck() *ignoredCheck {
	facts := plan.Facts{Sharded: s.isSharded(), Servers: map[string]plan.ServerFacts{}}
	if base := s.judging.Base; base != nil {
		for _, t := range base.Targets {
			facts.BaselineTargets = append(facts.BaselineTargets, t.Name)
		}
	}
	return &ignoredCheck{
		scenario: s.Scenario,
		plan:     s.plan,
		warnings: s.warnings,
		facts:    facts,
		warned:   map[string]bool{},
	}
}

func (c *ignoredCheck) warn() {
	for _, message := range c.plan.Ignored(c.scenario, c.facts) {
		if !c.warned[message] {
			c.warned[message] = true
			c.warnings.add(analysis.IgnoredSetting, "%s", message)
		}
	}
}

// reached takes in what the leader has found out about a target.
func (c *ignoredCheck) reached(t *target) {
	if _, isKnown := c.facts.Servers[t.Name]; isKnown {
		return
	}
	c.facts.Servers[t.Name] = plan.ServerFacts{
		LacksContextLimit: t.found.ContextLimit() == 0,
		LacksCounters:     t.collectors.IsEmpty(),
	}
	if len(c.facts.Servers) == len(c.plan.Targets) {
		c.warn()
	}
}
