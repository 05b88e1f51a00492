// Package run carries out a plan. It brings each group of targets up, measures
// their cells one by one, and writes all that happens to the run directory.
//
// Setup checks the inputs and is the way in. A runner goes through the rounds with
// three helpers: scopes runs the user's commands, a meter sends the load, and a
// publisher keeps the summary recent. All of them write through the journal.
package run

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/plan"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/source"
	"loadgen/internal/support/console"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/version"
	"loadgen/pkg/workload"
)

// A Setup is a scenario whose inputs have all been checked. It can be described, or run once.
type Setup struct {
	Scenario *scenario.Scenario
	// Shard is this process's share of the load.
	Shard workload.Shard

	world    world
	console  *console.Console
	warnings *warnings
	manifest *rundir.Manifest
	judging  compare.Options
	plan     *plan.Plan
	ignored  *ignoredCheck
	// targets has one for each of the plan's, in the same order.
	targets []*target
}

// New checks everything that can be checked without a server, and reports all
// of its mistakes together.
func New(in *scenario.Input, con *console.Console) (*Setup, error) {
	return newSetup(in, con, realWorld)
}

func newSetup(in *scenario.Input, con *console.Console, w world) (s *Setup, err error) {
	s = &Setup{world: w, console: con, warnings: &warnings{console: con, given: map[string]bool{}}}
	in.KnowTraces(source.ReplaysOf)
	if dir := in.ResumeDir(); dir != "" {
		err = s.resolveResumed(in, dir)
	} else {
		err = s.resolveNew(in)
	}
	if err != nil {
		return nil, err
	}
	s.Shard, err = shard.Detect(s.Scenario.Shard, os.Getenv)
	if err != nil {
		return nil, err
	}
	problems := []error{s.openBaseline()}
	if s.isSharded() {
		s.manifest.Shards = s.Shard.Count
		s.manifest.Shard = s.Shard.Index
		problems = append(problems, shard.Check(s.Scenario, s.Shard.Count))
	}
	problems = append(problems, s.openTargets()...)
	if err := joinOnce(problems); err != nil {
		return nil, err
	}
	for _, t := range s.targets {
		for _, class := range t.traffic() {
			class.servers.Prefer(class.Source.Models())
		}
	}
	s.ignored = s.newIgnoredCheck()
	s.ignored.warn()
	return s, nil
}

func (s *Setup) isSharded() bool { return s.Shard.Count > 1 }

func (s *Setup) resolveNew(in *scenario.Input) (err error) {
	secrets := &s.console.Secrets
	s.Scenario, err = in.Resolve(plan.Check)
	// This comes first, since the error may quote a secret.
	s.Scenario.CollectSecrets(secrets)
	if err != nil {
		return err
	}
	s.manifest = &rundir.Manifest{
		Format:   rundir.Format,
		Version:  version.String(),
		Salt:     rundir.NewSalt(),
		Scenario: s.Scenario.Save(secrets),
		Control:  s.Scenario.WantsControl(),
		Resolved: map[string]*scenario.Resolved{},
		Targets:  map[string]*rundir.Target{},
	}
	if hasCommands(s.Scenario) {
		s.manifest.WorkDir, _ = os.Getwd() // without it, a resumed run uses its own
	}
	return nil
}

func (s *Setup) resolveResumed(in *scenario.Input, dir string) (err error) {
	s.manifest, err = rundir.ReadManifest(dir)
	if err != nil {
		return fmt.Errorf("--resume: %w", err)
	}
	if s.manifest.Shards > 0 {
		return exit.Errorf(exit.BadInput, "--resume cannot be sharded, and %s was; start a new run", dir)
	}
	s.Scenario, err = in.Resume(s.manifest.Scenario, s.manifest.Resolved, &s.console.Secrets, plan.Check)
	if err != nil {
		return err
	}
	if out := s.Scenario.Out; out != "" && filepath.Clean(out) != filepath.Clean(dir) {
		return exit.Errorf(exit.BadInput, "--resume continues a run where it is; drop --out")
	}
	return nil
}

// openBaseline reads the run that --baseline names, unless it names a target.
func (s *Setup) openBaseline() (err error) {
	baseline := s.Scenario.Baseline
	s.judging.Baseline = baseline
	s.judging.Gates, err = gate.ParseAll(s.Scenario.Gates)
	if err != nil || baseline == "" || s.Scenario.Target(baseline) != nil {
		return err
	}
	s.manifest.BaselineDir, err = filepath.Abs(cmp.Or(s.manifest.BaselineDir, baseline))
	if err == nil {
		s.judging.Base, err = analysis.Load(s.manifest.BaselineDir, analysis.Options{})
	}
	if err != nil {
		return exit.Errorf(exit.BadInput, "--baseline is neither a target nor a run: %w", err)
	}
	if s.Scenario.Resume == "" {
		s.manifest.BaselineSalt = s.judging.Base.Manifest.Salt
	}
	return s.manifest.CheckBaseline(s.judging.Base.Manifest)
}

// resumesRelease1 can tell because only that release saved nothing of what its settings came to.
func (s *Setup) resumesRelease1() bool {
	return s.Scenario.Resume != "" && len(s.manifest.Resolved) == 0
}

func readsAFile(t *scenario.Target) bool { return t.Dataset != "" || t.Trace != "" }

// openTargets reads every target's files and variables, and makes the plan. It does not connect.
func (s *Setup) openTargets() (problems []error) {
	opener := &source.Opener{
		Salt:            func() string { return s.manifest.Salt },
		Seed:            s.Scenario.Seed,
		Warnf:           s.warnings.add,
		Printf:          printOnce(s.console),
		KeepsTracesFlat: s.resumesRelease1(),
	}
	if s.resumesRelease1() && slices.ContainsFunc(s.Scenario.Targets, readsAFile) {
		s.console.Printf("release 1 began this run, and read some datasets and traces differently; " +
			"a level that now gets other work will be in doubt, so a new run is safer")
	}
	configs := modelConfigs{}
	var sources []source.Source
	for _, settings := range s.Scenario.Targets {
		t := &target{isAlone: len(s.Scenario.Targets) == 1 && !s.Scenario.IsMatrix()}
		s.targets = append(s.targets, t)

		err := s.openServers(t, settings)
		problems = append(problems, err)
		if !s.Scenario.DryRun {
			problems = append(problems, allowFiles(s.Shard.Share(mostConnections(settings))))
		}
		t.found.System, err = configs.system(settings.Hardware)
		var prompts source.Source
		if err == nil {
			prompts, err = opener.Open(settings, t.found.System)
		}
		problems = append(problems, err)
		sources = append(sources, prompts)
	}
	if slices.Contains(sources, nil) {
		return problems
	}
	planned, err := plan.New(s.Scenario, sources, s.isSharded())
	s.plan = planned
	for i, t := range s.targets {
		t.Target = planned.Targets[i]
		problems = append(problems, s.noteResolved(t, configs))
		for j, class := range t.classes {
			class.Target = t.Classes[j]
			class.found.System = t.found.System
			problems = append(problems, class.namedAsClass(s.noteResolved(class, configs)))
		}
	}
	return append(problems, err, planned.CheckGates(s.Scenario, s.judging.Gates))
}

// joinOnce joins errors, and gives one that several targets have only once.
func joinOnce(all []error) error {
	var kept []error
	seen := map[string]bool{}
	for _, err := range all {
		if err != nil && !seen[err.Error()] {
			seen[err.Error()] = true
			kept = append(kept, err)
		}
	}
	return errors.Join(kept...)
}
