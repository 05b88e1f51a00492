// Package compare sets levels against each other and against gates. It says better or worse
// only of a change that is not trivial, not in doubt, and not the luck of having looked at many.
package compare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/alike"
)

// A Side is a target of a run, with the name that it goes by in a comparison.
type Side struct {
	Name string
	Run  *analysis.Run
	// Target is at the first point of any matrix.
	Target *analysis.Target
}

// Points returns the side's target at each point of its run's matrix. Without one, that is just the target.
func (s Side) Points() []*analysis.Target { return s.Run.Points(s.Target.Name) }

// hasRounds reports whether the side's units are rounds, and not repeats.
func (s Side) hasRounds() bool { return s.Run.Scenario.Rounds > 1 }

// A Comparison is one candidate against its base.
type Comparison struct {
	Base        string                `json:"base"`
	Candidate   string                `json:"candidate"`
	Differences []scenario.Difference `json:"differences"`
	// ServerConfig is nil unless both sides have saved their servers' configuration.
	ServerConfig *ConfigDiff `json:"server_config"`
	Notes        []string    `json:"notes"`
	// Warnings are those that only the two runs together show.
	Warnings []analysis.Note `json:"warnings,omitempty"`
	Levels   []*Pair         `json:"levels"`

	BaseSide      Side `json:"-"`
	CandidateSide Side `json:"-"`
	// unpaired holds the candidate's levels that the base lacks.
	unpaired     []*analysis.Level
	counterparts Counterparts
}

// Targets pairs the levels of two targets by their loads, their lengths and their points in a matrix.
// Its verdicts are those of a comparison that stands alone.
func Targets(base, candidate Side) *Comparison {
	c := pairTargets(base, candidate)
	decide(c)
	return c
}

// pairTargets is Targets without the verdicts.
func pairTargets(base, candidate Side) *Comparison {
	// The lists start empty and not nil, so that JSON never has null for them.
	c := &Comparison{
		Base:          base.Name,
		Candidate:     candidate.Name,
		Differences:   []scenario.Difference{},
		Notes:         []string{},
		Levels:        []*Pair{},
		BaseSide:      base,
		CandidateSide: candidate,
		counterparts:  CounterpartsAmong(base.Points(), candidate.Target.Settings.Point),
	}
	for _, t := range candidate.Points() {
		c.addPoint(t)
	}
	c.noteUnpaired()
	switch {
	case base.hasRounds() && candidate.hasRounds():
	case slices.ContainsFunc(c.Levels, (*Pair).hasOneUnit):
		c.note("One repeat gives no interval, so it decides nothing; use --repeats 5, or better --rounds 5.")
	default:
		c.note("Only repeats were compared, so noise from restarting a server is left out; --rounds 5 measures it.")
	}
	if base.Run.Simulated != candidate.Run.Simulated {
		c.note("One side is simulated and the other is not.")
	}
	return c
}

// addPoint pairs the levels of the candidate at one point. Of a setting that differs at several, it keeps the first.
func (c *Comparison) addPoint(t *analysis.Target) {
	for _, l := range t.Levels {
		if match := c.counterparts.match(l); match != nil {
			c.Levels = append(c.Levels, c.newPair(match, l))
		} else {
			c.unpaired = append(c.unpaired, l)
		}
	}
	equal := c.counterparts.Of(t)
	if len(equal) == 0 || t.Failure != "" || equal[0].Failure != "" {
		return
	}
	c.compareControls(equal[0], t)
	c.addConfig(DiffConfigs(equal[0].Servers, t.Servers))
	known := c.Differences
	for _, d := range PointDifferences(equal[0], t) {
		if !slices.ContainsFunc(known, func(other scenario.Difference) bool { return other.Key == d.Key }) {
			c.Differences = append(c.Differences, d)
		}
	}
}

func withoutRepeats(names []string) []string {
	return alike.Keys(names, func(name string) string { return name })
}

// noteUnpaired names the levels that only the candidate has, and the points that only one side has.
func (c *Comparison) noteUnpaired() {
	var levels []string
	var onlyInCandidate []*analysis.Target
	for _, l := range c.unpaired {
		switch {
		case !c.BaseSide.Run.IsMatrix() && l.Params == nil:
			levels = append(levels, l.Load.String())
		case slices.ContainsFunc(c.counterparts.Of(l.Of), hasLevels):
			levels = append(levels, l.NameAtPoint(l.Load.Shape().Words.Name))
		default:
			onlyInCandidate = slices.Compact(append(onlyInCandidate, l.Of))
		}
	}
	if len(levels) > 0 {
		c.note("%s has no level with the load and lengths of: %s.", c.Base, strings.Join(withoutRepeats(levels), ", "))
	}
	if len(onlyInCandidate) > 0 {
		c.note("Not paired, since %s has no equal point: %s.", c.Base, analysis.ListTargets(onlyInCandidate))
	}
	isPaired := map[*analysis.Target]bool{}
	for _, p := range c.Levels {
		isPaired[p.Base.Of] = true
	}
	onlyInBase := slices.DeleteFunc(slices.Clone(c.BaseSide.Points()), func(t *analysis.Target) bool {
		return isPaired[t] || !hasLevels(t)
	})
	if len(onlyInBase) > 0 && c.BaseSide.Run.IsMatrix() {
		c.note("Not paired, since %s has no equal level: %s.", c.Candidate, analysis.ListTargets(onlyInBase))
	}
}

func hasLevels(t *analysis.Target) bool { return len(t.Levels) > 0 }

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
	if a, b := software(base.Servers), software(candidate.Servers); a != b {
		all = append(all, scenario.Difference{Key: "server", Base: a, Candidate: b})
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

func software(servers []rundir.Server) string {
	return strings.TrimSpace(servers[0].Software + " " + servers[0].Version)
}
