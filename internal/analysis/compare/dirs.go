package compare

import (
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// Dirs compares the second of two runs with the first, or the targets of one run
// with each other. It fails if nothing can be paired.
func Dirs(dirs []string, baseline string, gates []gate.Gate, scoring analysis.Options) (*Findings, error) {
	var runs []*analysis.Run
	for _, dir := range dirs {
		run, err := analysis.Load(dir, scoring)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	base := runs[0]
	candidate := runs[len(runs)-1]
	opts := Options{Gates: gates, Baseline: baseline}
	switch {
	case baseline != "" && base.Target(baseline) == nil:
		return nil, exit.Errorf(exit.BadInput,
			"--baseline: %s has no target %q; it has %s", base.Dir, baseline,
			strings.Join(base.Scenario.Names(), "; "))
	case len(runs) > 1:
		opts.Base = base
	case len(candidate.Scenario.Names()) == 1:
		return nil, exit.Errorf(exit.BadInput, "%s has one target; name a second run to compare with it", candidate.Dir)
	case baseline == "":
		opts.Baseline = candidate.Scenario.Baseline
	}
	f := Judge(candidate, opts)
	if slices.ContainsFunc(f.Comparisons, func(c *Comparison) bool { return len(c.Levels) > 0 }) {
		return f, nil
	}
	var lines []string
	for _, run := range runs {
		lines = append(lines, run.Dir+": "+listLevels(run))
	}
	return nil, exit.Errorf(exit.BadInput,
		"no two levels have the same target, load and lengths; run both sides alike, or name a --baseline\n%s",
		strings.Join(lines, "\n"))
}

// listLevels names each target with its first few levels.
func listLevels(run *analysis.Run) string {
	var targets []string
	for _, t := range run.Targets {
		text := t.String()
		for _, l := range t.Levels[:min(len(t.Levels), 6)] {
			name := l.Load.String()
			if lengths := l.Load.Lengths(); lengths != "" {
				name += ", " + lengths
			}
			text += " [" + name + "]"
		}
		targets = append(targets, text)
	}
	if run.IsMatrix() {
		return units.FirstFew(targets) + " (points pair only with equal ones)"
	}
	return strings.Join(targets, "; ")
}
