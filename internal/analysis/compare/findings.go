package compare

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/analysis/rank"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// Findings is a run with its ranking, comparisons and gates: all of summary.json.
type Findings struct {
	*analysis.Run
	rank.Result
	Comparisons []*Comparison `json:"comparisons,omitempty"`
	BreakEvens  []*BreakEven  `json:"break_even"`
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
func Saved(run *analysis.Run, scoring analysis.Options) (Options, error) {
	gates, err := gate.ParseAll(run.Scenario.Gates)
	if err != nil {
		return Options{}, exit.Errorf(exit.BadInput, "%s: gate: %w", run.Dir, err)
	}
	opts := Options{Gates: gates, Baseline: run.Scenario.Baseline}
	if dir := run.Manifest.BaselineDir; dir != "" {
		opts.Base, err = analysis.Load(dir, scoring)
		if err != nil {
			opts.Missing = fmt.Sprintf("the baseline cannot be read: %v", err)
		} else if err := run.Manifest.CheckBaseline(opts.Base.Manifest); err != nil {
			opts.Base = nil
			opts.Missing = err.Error()
			run.Warnings = append(run.Warnings, analysis.Note{Code: analysis.IgnoredInput, Message: opts.Missing})
		}
	}
	return opts, nil
}

// Judge compares and gates a run.
func Judge(run *analysis.Run, opts Options) *Findings {
	f := &Findings{Run: run, Result: rank.Of(run), Base: opts.Base}
	for _, name := range run.Scenario.Names() {
		if !slices.ContainsFunc(run.Points(name), hasLevels) {
			continue
		}
		if base, candidate, paired := opts.sidesFor(run, run.Target(name)); paired {
			f.Comparisons = append(f.Comparisons, pairTargets(base, candidate))
		}
	}
	decide(f.Comparisons...)
	f.adoptWarnings()
	f.BreakEvens = f.findBreakEvens()
	f.Gates = []Check{}
	for _, g := range opts.Gates {
		f.Gates = append(f.Gates, f.checkGate(g, opts.Missing)...)
	}
	return f
}

// sidesFor returns a target and what it is compared with, or false if that is nothing.
// Between runs, targets pair by name, unless the base has only one.
func (opts Options) sidesFor(run *analysis.Run, t *analysis.Target) (base, candidate Side, paired bool) {
	candidate = Side{Name: t.Name, Run: run, Target: t}
	if opts.Base == nil {
		first := cmp.Or(run.Target(opts.Baseline), run.Targets[0])
		return Side{Name: first.Name, Run: run, Target: first}, candidate, t != first && opts.Missing == ""
	}
	base = Side{Run: opts.Base, Target: cmp.Or(opts.Base.Target(opts.Baseline), opts.Base.Target(t.Name))}
	baseNames := opts.Base.Scenario.Names()
	if len(baseNames) == 1 {
		base.Target = opts.Base.Targets[0]
	}
	if base.Target == nil {
		return base, candidate, false
	}
	base.Name, candidate.Name = RunNames(opts.Base, run)
	if len(run.Scenario.Names()) > 1 || len(baseNames) > 1 {
		base.Name += " " + base.Target.Name
		candidate.Name += " " + t.Name
	}
	return base, candidate, true
}

// RunNames tells two runs apart by their folders, or else by their roles.
func RunNames(base, candidate *analysis.Run) (baseName, candidateName string) {
	baseName = filepath.Base(base.Dir)
	candidateName = filepath.Base(candidate.Dir)
	if baseName == candidateName {
		return "base", "candidate"
	}
	return baseName, candidateName
}

// Count returns how many of the gates' checks had an outcome.
func (f *Findings) Count(outcome Outcome) (n int) {
	for _, check := range f.Gates {
		if check.Outcome == outcome {
			n++
		}
	}
	return n
}

// Err returns the error, with its exit code, that the findings amount to.
func (f *Findings) Err() error {
	invalid := f.Invalid()
	listed := map[*analysis.Level]bool{}
	for _, l := range invalid {
		listed[l] = true
	}
	for _, c := range f.Comparisons {
		for _, p := range c.Levels {
			if !p.Base.Valid && !listed[p.Base] {
				listed[p.Base] = true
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
