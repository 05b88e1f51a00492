// Package compare sets levels against each other and against gates. It says
// better or worse only when a whole 95% interval does.
package compare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

// A Side is a target of a run, with the name that it goes by in a comparison.
type Side struct {
	Name   string
	Run    *analysis.Run
	Target *analysis.Target
}

// hasRounds reports whether the side's units are rounds, and not repeats.
func (s Side) hasRounds() bool { return s.Run.Scenario.Rounds > 1 }

// A Comparison is one candidate against its base.
type Comparison struct {
	Base        string                `json:"base"`
	Candidate   string                `json:"candidate"`
	Differences []scenario.Difference `json:"differences"`
	Notes       []string              `json:"notes"`
	Levels      []*Pair               `json:"levels"`

	BaseSide      Side `json:"-"`
	CandidateSide Side `json:"-"`
}

// Targets pairs the levels of two targets by their points.
func Targets(base, candidate Side) *Comparison {
	// The lists start empty and not nil, so that JSON never has null for them.
	c := &Comparison{
		Base:          base.Name,
		Candidate:     candidate.Name,
		Differences:   append([]scenario.Difference{}, Differences(base.Target, candidate.Target)...),
		Notes:         []string{},
		Levels:        []*Pair{},
		BaseSide:      base,
		CandidateSide: candidate,
	}
	var unpaired []string
	for _, l := range candidate.Target.Levels {
		if match := base.Target.Match(l); match != nil {
			c.Levels = append(c.Levels, c.newPair(match, l))
		} else {
			unpaired = append(unpaired, l.Load.String())
		}
	}
	if len(unpaired) > 0 {
		c.note("%s has no level with the load and lengths of: %s.", base.Name, strings.Join(unpaired, ", "))
	}
	switch {
	case base.hasRounds() && candidate.hasRounds():
	case slices.ContainsFunc(c.Levels, (*Pair).hasOneUnit):
		c.note("One repeat gives no interval, so it decides nothing; use --repeats 5, or better --rounds 5.")
	default:
		c.note("The unit is the repeat, so the noise of restarting a server is left out; --rounds takes it in.")
	}
	if base.Run.Simulated != candidate.Run.Simulated {
		c.note("One side is simulated and the other is not.")
	}
	return c
}

func (c *Comparison) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// Differences lists the settings in which two targets differ, and what their servers said.
func Differences(base, candidate *analysis.Target) []scenario.Difference {
	all := scenario.Differences(base.Settings, candidate.Settings)
	if base.Model() != candidate.Model() {
		all = append(all,
			scenario.Difference{Key: "model", Base: base.Model(), Candidate: candidate.Model(), Workload: true})
	}
	if len(base.Servers) == 0 || len(candidate.Servers) == 0 {
		return all
	}
	if software(base) != software(candidate) {
		all = append(all, scenario.Difference{Key: "server", Base: software(base), Candidate: software(candidate)})
	}
	if a, b := cutOff(base), cutOff(candidate); a != b && base.Settings.Overlong == candidate.Settings.Overlong {
		all = slices.DeleteFunc(all, func(d scenario.Difference) bool { return d.Key == "context_limit" })
		all = append(all, scenario.Difference{Key: "context_limit", Base: a, Candidate: b, Workload: true})
	}
	return all
}

// cutOff returns the context above which a target's prompts were skipped or clipped, or "" if none were.
func cutOff(t *analysis.Target) string {
	found := rundir.Target{Servers: t.Servers}
	if t.Settings.Overlong == scenario.Refuse || found.ContextLimit() == 0 {
		return ""
	}
	return strconv.Itoa(found.ContextLimit())
}

func software(t *analysis.Target) string {
	return strings.TrimSpace(t.Servers[0].Software + " " + t.Servers[0].Version)
}
