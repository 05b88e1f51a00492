package testkit

import (
	"testing"

	"github.com/spf13/pflag"

	"loadgen/internal/scenario"
)

// Input reads flags over the text of a scenario, which may be "".
func Input(t testing.TB, yaml string, args ...string) *scenario.Input {
	t.Helper()
	flags := scenario.NewFlags()
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	for _, group := range flags.Groups {
		set.AddFlagSet(group)
	}
	Must(t, set.Parse(args))
	if yaml == "" {
		return scenario.Read("", flags)
	}
	return scenario.Parse("test", []byte(yaml), flags)
}
