package plan

import (
	"slices"

	"loadgen/internal/scenario"
	"loadgen/internal/source"
)

// Facts are what decides whether a setting acts, beside the plan itself.
type Facts struct {
	Sharded bool
	// BaselineTargets names the targets of the run that --baseline gives, if it gives one.
	BaselineTargets []string
	// Servers has what was found out about each target, by its ID. It is empty before they are reached.
	Servers map[string]ServerFacts
}

// ServerFacts are what a target's servers turned out to lack.
type ServerFacts struct {
	LacksContextLimit, LacksCounters bool
}

// A situation is one target of a run, as a rule sees it.
type situation struct {
	*scenario.Target
	planned *Target
	run     *scenario.Scenario
	facts   Facts
}

// A rule says whether a key that was given acts, or else whether each of its parts does.
type rule func(s situation) []scenario.Effect

// always is the rule of a key that acts wherever it is accepted.
func always(situation) []scenario.Effect { return []scenario.Effect{{}} }

// unless returns the rule of a key that acts unless one of the functions gives a reason.
func unless(reasons ...func(s situation) (whyNone string)) rule {
	return func(s situation) []scenario.Effect {
		for _, reason := range reasons {
			if why := reason(s); why != "" {
				return []scenario.Effect{{WhyNone: why}}
			}
		}
		return always(s)
	}
}

// because returns the reason if the condition holds, or else "".
func because(condition bool, reason string) string {
	if condition {
		return reason
	}
	return ""
}

// Ignored returns a message for each setting that was given and has no effect.
func (p *Plan) Ignored(s *scenario.Scenario, facts Facts) []string {
	planned := map[*scenario.Target]*Target{}
	for _, t := range p.WithClasses() {
		planned[t.Settings] = t
	}
	return s.Ignored(func(t *scenario.Target, name scenario.Key) []scenario.Effect {
		for _, ignore := range slices.Concat(planned[t].Shape.Ignores, source.UsageOf(t).Ignores) {
			if ignore.Key == name && (ignore.When == nil || ignore.When(t)) {
				return []scenario.Effect{{WhyNone: ignore.Why}}
			}
		}
		if rule := rules[name]; rule != nil {
			return rule(situation{Target: t, planned: planned[t], run: s, facts: facts})
		}
		return nil
	})
}
