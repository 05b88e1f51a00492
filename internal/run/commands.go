package run

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loadgen/internal/load"
	"loadgen/internal/plan"
	"loadgen/internal/run/hook"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/pkg/metrics"
)

// commands works out the user's commands for each scope, with their variables. It runs none.
type commands struct {
	scenario *scenario.Scenario
	manifest *rundir.Manifest
	// out is the run directory, as a command can find it.
	out string
	// workDir is where commands run, or "" for loadgen's own working directory.
	workDir string
}

// newCommands makes a resumed run's commands run where its first ones did, if that folder still exists.
func newCommands(s *scenario.Scenario, manifest *rundir.Manifest, out string) commands {
	c := commands{scenario: s, manifest: manifest, out: out}
	began, beganErr := os.Stat(manifest.WorkDir)
	here, hereErr := os.Stat(".")
	absolute, absoluteErr := filepath.Abs(out)
	if beganErr == nil && hereErr == nil && absoluteErr == nil && !os.SameFile(began, here) {
		c.workDir = manifest.WorkDir
		c.out = absolute
	}
	return c
}

func hasCommands(s *scenario.Scenario) bool {
	return s.BeforeRun+s.AfterRun != "" || slices.ContainsFunc(s.Targets, func(t *scenario.Target) bool {
		return len(t.Serve) > 0 || t.BeforeTarget+t.AfterTarget+t.BeforeLevel+t.AfterLevel != ""
	})
}

func targetScope(t *scenario.Target, round int) rundir.Scope {
	return rundir.Scope{Kind: rundir.TargetScope, Cell: plan.CellOf(t, round)}
}

// targetOf returns the settings of a cell's target, or nil for the cell of the run's scope.
func (c commands) targetOf(cell metrics.Cell) *scenario.Target {
	return c.scenario.TargetAt(cell.Target, cell.Point)
}

func levelScope(c plan.Cell) rundir.Scope {
	return rundir.Scope{Kind: rundir.LevelScope, Cell: c.Name, Load: rundir.Load(c.Level)}
}

// hooks returns the commands that begin and end a scope. Either may have no text.
func (c commands) hooks(scope rundir.Scope) (before, after hook.Command) {
	var beforeText, afterText string
	var timeout time.Duration
	switch t := c.targetOf(scope.Cell); scope.Kind {
	case rundir.RunScope:
		beforeText, afterText = c.scenario.BeforeRun, c.scenario.AfterRun
		for _, t := range c.scenario.Targets {
			timeout = max(timeout, t.HookTimeout)
		}
	case rundir.TargetScope:
		beforeText, afterText = t.BeforeTarget, t.AfterTarget
		timeout = t.HookTimeout
	case rundir.LevelScope:
		beforeText, afterText = t.BeforeLevel, t.AfterLevel
		timeout = t.HookTimeout
	}
	before = c.command("before_"+string(scope.Kind), beforeText, scope)
	before.Timeout = timeout
	after = c.command("after_"+string(scope.Kind), afterText, scope)
	after.Timeout = timeout
	return before, after
}

// servers returns a target's --serve commands.
func (c commands) servers(t *scenario.Target, round int) (all []hook.Command) {
	for i, text := range t.Serve {
		name := "serve"
		if len(t.Serve) > 1 {
			name = fmt.Sprint("serve ", i+1)
		}
		all = append(all, c.command(name, text, targetScope(t, round)))
	}
	return all
}

// owner marks a target's servers, so that a resumed run can find what is left of them.
func (c commands) owner(t *scenario.Target) string {
	return fmt.Sprintf("%s.%d", c.manifest.Salt, slices.Index(c.scenario.Targets, t))
}

func (c commands) command(name, text string, scope rundir.Scope) hook.Command {
	return hook.Command{Name: name, Text: text, Env: c.environment(scope), Dir: c.workDir}
}

// environment returns the variables that the commands of a scope get.
func (c commands) environment(scope rundir.Scope) []string {
	env := []string{"LOADGEN_OUT=" + c.out, hook.RunVariable + "=" + c.manifest.Salt}
	if scope.Kind == rundir.RunScope {
		return append(env, userVariables(c.scenario.SharedVars())...)
	}
	t := c.targetOf(scope.Cell)
	env = append(env,
		"LOADGEN_TARGET="+t.Name,
		"LOADGEN_URL="+t.URLs[0].String(),
		fmt.Sprint("LOADGEN_ROUND=", scope.Cell.Round))
	if scope.Kind != rundir.LevelScope {
		return append(env, userVariables(plan.ServerVars(t))...)
	}
	env = append(env,
		fmt.Sprint("LOADGEN_LEVEL=", scope.Cell.Level),
		fmt.Sprint("LOADGEN_REPEAT=", scope.Cell.Repeat),
		"LOADGEN_CONCURRENCY="+emptyIfZero(float64(scope.Load.Concurrency)),
		"LOADGEN_RATE="+emptyIfZero(scope.Load.Rate),
		"LOADGEN_STAGES="+scope.Load.Stages,
		"LOADGEN_INPUT_TOKENS="+scope.Load.Input,
		"LOADGEN_OUTPUT_TOKENS="+scope.Load.Output)
	return append(env, userVariables(t.Vars)...)
}

func userVariables(vars map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, "LOADGEN_VAR_"+strings.ToUpper(name)+"="+vars[name])
	}
	return env
}

func emptyIfZero(v float64) string {
	if v == 0 {
		return ""
	}
	return load.FormatValue(v)
}
