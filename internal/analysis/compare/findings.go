package compare

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// Findings is a run with its comparisons and gates: all of summary.json.
type Findings struct {
	*analysis.Run
	Comparisons []*Comparison `json:"comparisons,omitempty"`
	Gates       []Check       `json:"gates"`

	// Base is the other run, if the comparisons are with one.
	Base *analysis.Run `json:"-"`
}

// Options says what a run is held against.
type Options struct {
	Gates []gate.Gate
	// Base is another run to compare with. Without one, the run's targets are
	// compared with the one named Baseline, or with the first.
	Base     *analysis.Run
	Baseline string
	// Missing says why there is no Base, though there should be.
	Missing string
}

// Saved returns the options that a run was made with.
func Saved(run *analysis.Run, scoring analysis.Options) Options {
	opts := Options{Gates: run.Scenario.Gates, Baseline: run.Scenario.Baseline}
	if dir := run.Manifest.BaselineDir; dir != "" {
		var err error
		if opts.Base, err = analysis.Load(dir, scoring); err != nil {
			opts.Missing = fmt.Sprintf("the baseline cannot be read: %v", err)
		}
	}
	return opts
}

// Judge compares and gates a run.
func Judge(run *analysis.Run, opts Options) *Findings {
	f := &Findings{Run: run, Base: opts.Base}
	for _, t := range run.Targets {
		if base, candidate, ok := opts.arms(run, t); ok && len(t.Levels) > 0 {
			f.Comparisons = append(f.Comparisons, Compare(base, candidate))
		}
	}
	f.Gates = checkGates(opts.Gates, run, f.Comparisons, opts.Missing)
	return f
}

// arms returns what target t is compared with. Between runs, targets pair by
// name, unless the base has only one.
func (opts Options) arms(run *analysis.Run, t *analysis.Target) (base, candidate Arm, ok bool) {
	if opts.Base == nil {
		first := cmp.Or(run.Target(opts.Baseline), run.Targets[0])
		return Arm{first.Name, run, first}, Arm{t.Name, run, t}, t != first && opts.Missing == ""
	}
	other := cmp.Or(opts.Base.Target(opts.Baseline), opts.Base.Target(t.Name))
	if other == nil && len(opts.Base.Targets) == 1 {
		other = opts.Base.Targets[0]
	}
	if other == nil {
		return base, candidate, false
	}
	baseName, name := RunNames(opts.Base, run)
	if len(run.Targets)+len(opts.Base.Targets) > 2 {
		baseName, name = baseName+" "+other.Name, name+" "+t.Name
	}
	return Arm{baseName, opts.Base, other}, Arm{name, run, t}, true
}

// RunNames tells two runs apart by their folders, or else by their roles.
func RunNames(base, candidate *analysis.Run) (string, string) {
	if a, b := filepath.Base(base.Dir), filepath.Base(candidate.Dir); a != b {
		return a, b
	}
	return "base", "candidate"
}

// Err returns the error, with its exit code, that the findings amount to.
func (f *Findings) Err() error {
	invalid := f.Invalid()
	for _, c := range f.Comparisons {
		for _, p := range c.Levels {
			if !p.Base.Valid && !slices.Contains(invalid, p.Base) {
				invalid = append(invalid, p.Base)
			}
		}
	}
	if len(invalid) > 0 {
		names := make([]string, len(invalid))
		for i, l := range invalid {
			names[i] = l.String()
		}
		return exit.Errorf(exit.Invalid, "%s invalid: %s", units.Plural(len(invalid), "level"), strings.Join(names, "; "))
	}
	return cmp.Or(f.gateError(Failed, exit.GateFailed), f.gateError(Undecided, exit.Undecided))
}

func (f *Findings) gateError(outcome Outcome, code exit.Code) error {
	var lines []string
	for _, c := range f.Gates {
		if c.Outcome == outcome {
			lines = append(lines, fmt.Sprintf("gate %s %s at %s: %s", c.Gate, outcome, c.Level, c.Message))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return exit.Errorf(code, "%s", strings.Join(lines, "\n"))
}
