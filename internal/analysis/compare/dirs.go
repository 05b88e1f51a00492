package compare

import (
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/support/exit"
)

// CompareDirs compares the second of two runs with the first, or the targets of
// one run with each other. It fails if nothing can be paired.
func CompareDirs(dirs []string, baseline string, gates []gate.Gate, scoring analysis.Options) (*Findings, error) {
	runs := make([]*analysis.Run, len(dirs))
	for i, dir := range dirs {
		var err error
		if runs[i], err = analysis.Load(dir, scoring); err != nil {
			return nil, err
		}
	}
	base, run, opts := runs[0], runs[len(runs)-1], Options{Gates: gates, Baseline: baseline}
	switch {
	case baseline != "" && base.Target(baseline) == nil:
		return nil, exit.Errorf(exit.BadInput, "--baseline: %s has no target %q; it has %s", base.Dir, baseline, describe(base, false))
	case len(runs) > 1:
		opts.Base = base
	case len(run.Targets) == 1:
		return nil, exit.Errorf(exit.BadInput, "%s has one target; name a second run to compare with it", run.Dir)
	case baseline == "":
		opts.Baseline = run.Scenario.Baseline
	}
	f := Judge(run, opts)
	if !slices.ContainsFunc(f.Comparisons, func(c *Comparison) bool { return len(c.Levels) > 0 }) {
		var lines []string
		for _, r := range runs {
			lines = append(lines, r.Dir+": "+describe(r, true))
		}
		return nil, exit.Errorf(exit.BadInput, "no two levels have the same target, load and lengths; run both sides alike, or name a --baseline\n%s", strings.Join(lines, "\n"))
	}
	return f, nil
}

func describe(run *analysis.Run, levels bool) string {
	var parts []string
	for _, t := range run.Targets {
		text := t.Name
		if levels {
			for _, l := range t.Levels[:min(len(t.Levels), 6)] {
				text += " [" + strings.TrimSuffix(l.Load.String()+", "+l.Load.Lengths(), ", ") + "]"
			}
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}
