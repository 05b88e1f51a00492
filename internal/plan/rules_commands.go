package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"loadgen/internal/scenario"
)

// The rules here are about the user's commands.

func (s situation) targetHooks() string {
	return strings.Join([]string{s.BeforeTarget, s.AfterTarget, s.BeforeLevel, s.AfterLevel}, "\n")
}

func (s situation) runHooks() string { return s.run.BeforeRun + "\n" + s.run.AfterRun }

func hasNoHook(s situation) string {
	// A reset that is a request is tried again for at most that long.
	isRequest := func(r scenario.Reset) bool { return r.Kind != scenario.ResetPageCache }
	hasNone := strings.TrimSpace(s.targetHooks()+s.runHooks()) == "" && !slices.ContainsFunc(s.Resets, isRequest)
	return because(hasNone, "there is no hook or --reset to wait for")
}

// eachVariable is the rule of --var.
func eachVariable(s situation) (effects []scenario.Effect) {
	own := serverCommands(s.Target) + "\n" + s.targetHooks()
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		commands := own
		// The run's hooks get only the variables that have one value throughout.
		if !s.Point.VariesVar(name) {
			commands += "\n" + s.runHooks()
		}
		isInDevice := slices.Contains(variableName.FindAllString(strings.Join(s.Devices, " "), -1), environmentName(name))
		why := because(!isInDevice && !maySee(commands, name),
			"no command uses $"+environmentName(name)+" (on a command line, that takes single quotes)")
		effects = append(effects, scenario.Effect{Part: name, WhyNone: why})
	}
	return effects
}

// serverCommands returns, as one script, the commands that run as a target's server starts and stops.
func serverCommands(t *scenario.Target) string {
	return strings.Join(slices.Concat([]string{t.BeforeTarget}, t.Serve, []string{t.AfterTarget}), "\n")
}

// ServerVars returns the variables for the commands that start and stop a target's server. It leaves
// out those of the matrix that the commands cannot read, which may change while the server is up.
func ServerVars(t *scenario.Target) map[string]string {
	commands := serverCommands(t)
	vars := maps.Clone(t.Vars)
	maps.DeleteFunc(vars, func(name, _ string) bool { return t.Point.VariesVar(name) && !maySee(commands, name) })
	return vars
}

const variablePrefix = "LOADGEN_VAR_"

func environmentName(variable string) string { return variablePrefix + strings.ToUpper(variable) }

// maySee reports whether commands name one of the user's variables, or could read it without that.
func maySee(commands, variable string) bool {
	return slices.Contains(variableName.FindAllString(commands, -1), environmentName(variable)) ||
		mayReadAnyVariable(commands)
}

var (
	variableName = regexp.MustCompile(`LOADGEN_VAR_\w+`)
	// program matches the word with which each simple command of a script begins, after any assignments.
	program = regexp.MustCompile("(?:^|[\n;|(`]|&&|& )\\s*(?:\\w+=\\S*\\s+)*([^\\s;|&()`]+)")
	// installFolder matches what comes before the name of an installed program, as in .venv/bin/vllm.
	installFolder = regexp.MustCompile(`^.*/bin/`)
)

// plainPrograms are known to read none of the user's variables by themselves.
var plainPrograms = strings.Fields(`: [ cat cd cp curl date echo exit false kill llama-server lmcache ls mkdir mv
	pkill printf rm sleep sync tee test touch true vllm wget`)

// mayReadAnyVariable reports whether commands run something, such as a script, that could read a
// variable which they do not name.
func mayReadAnyVariable(commands string) bool {
	return slices.ContainsFunc(program.FindAllStringSubmatch(commands, -1), func(match []string) bool {
		return !slices.Contains(plainPrograms, installFolder.ReplaceAllString(match[1], ""))
	})
}
