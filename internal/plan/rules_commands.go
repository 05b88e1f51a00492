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
	commands := strings.Join(append([]string{s.targetHooks(), s.runHooks()}, s.Serve...), "\n")
	mayBeRead := mayReadAnyVariable(commands)
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		variable := "LOADGEN_VAR_" + strings.ToUpper(name)
		isNamed := slices.Contains(variableName.FindAllString(commands, -1), variable)
		why := because(!isNamed && !mayBeRead, "no command uses $"+variable)
		effects = append(effects, scenario.Effect{Part: name, WhyNone: why})
	}
	return effects
}

var (
	variableName = regexp.MustCompile(`LOADGEN_VAR_\w+`)
	// program matches the word with which each simple command of a script begins, after any assignments.
	program = regexp.MustCompile("(?:^|[\n;|(`]|&&|& )\\s*(?:\\w+=\\S*\\s+)*([^\\s;|&()`]+)")
)

// plainPrograms are known to read none of the user's variables by themselves.
var plainPrograms = strings.Fields(`: [ cat cd cp curl date echo exit false kill lmcache ls mkdir mv pkill printf
	rm sleep sync tee test touch true vllm wget`)

// mayReadAnyVariable reports whether commands run something, such as a script, that could read a
// variable which they do not name.
func mayReadAnyVariable(commands string) bool {
	return slices.ContainsFunc(program.FindAllStringSubmatch(commands, -1), func(match []string) bool {
		return !slices.Contains(plainPrograms, match[1])
	})
}
