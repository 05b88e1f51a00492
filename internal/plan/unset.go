package plan

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"loadgen/internal/scenario"
)

// bareReference matches the use of a variable that has no fallback, unlike ${LOADGEN_VAR_X:-1}.
var bareReference = regexp.MustCompile(`\$(?:(LOADGEN_VAR_\w+)|\{(LOADGEN_VAR_\w+)(?:\}|:?\?))`)

// UnsetVariables returns a message for each variable that a command uses and that seems to be misspelt.
// The shell would put nothing in its place, and the server might start with a setting that nobody chose.
//
// A target may lack a variable that another one has, since that is how only some get an extra flag.
// That counts as a slip only if the target has a variable of its own which no command names.
func UnsetVariables(s *scenario.Scenario) (messages []string) {
	var ofAnyTarget []string
	for _, t := range s.Targets {
		ofAnyTarget = append(ofAnyTarget, environmentNames(t)...)
	}
	for _, t := range s.Targets {
		commands := strings.Join([]string{serverCommands(t), t.BeforeLevel, t.AfterLevel, s.BeforeRun, s.AfterRun}, "\n")
		named := variableName.FindAllString(commands, -1)
		own := environmentNames(t)
		hasSpare := slices.ContainsFunc(own, func(name string) bool { return !slices.Contains(named, name) })
		for _, match := range bareReference.FindAllStringSubmatch(commands, -1) {
			name := match[1] + match[2]
			_, isInherited := os.LookupEnv(name)
			if isInherited || slices.Contains(own, name) || strings.Contains(commands, name+"=") {
				continue
			}
			switch {
			case !slices.Contains(ofAnyTarget, name):
				messages = append(messages, unsetMessage(name, "nothing sets", own))
			case hasSpare:
				messages = append(messages, unsetMessage(name, "target "+t.Name+" does not set", own))
			}
		}
	}
	return messages
}

func environmentNames(t *scenario.Target) (names []string) {
	for variable := range t.Vars {
		names = append(names, environmentName(variable))
	}
	slices.Sort(names)
	return names
}

func unsetMessage(name, lack string, others []string) string {
	remedy := fmt.Sprintf("give --var %s=VALUE", strings.ToLower(strings.TrimPrefix(name, variablePrefix)))
	if len(others) > 0 {
		remedy += ", or check its spelling against $" + strings.Join(others, ", $")
	}
	return fmt.Sprintf("a command uses $%s, which %s, so it will be empty; %s", name, lack, remedy)
}
