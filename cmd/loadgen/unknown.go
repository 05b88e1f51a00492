package main

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

// explainFlags returns the handler of errors in flags. Parsing stops at the first unknown flag, so it looks at
// the arguments itself: a command pasted from another tool gets all of its equivalents at once.
func explainFlags(args []string) func(*cobra.Command, error) error {
	return func(cmd *cobra.Command, err error) error {
		unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
		flags := unknownFlags(cmd.Flags(), args)
		switch {
		case isUnknown && cmd.Name() == "run" && len(flags) > 0:
			return scenario.ExplainFlags(flags)
		case isUnknown && unknown.GetSpecifiedShortnames() != "":
			// The error itself would quote the whole argument, which may hold a key.
			return exit.Errorf(exit.BadInput, "unknown flag -%s; flags have long names and two dashes, see %s --help",
				unknown.GetSpecifiedName(), cmd.CommandPath())
		case isUnknown && !cmd.HasParent():
			return exit.Errorf(exit.BadInput, "%w; flags follow a command, as in: loadgen run --help", err)
		}
		return exit.Errorf(exit.BadInput, "%w; see %s --help", err, cmd.CommandPath())
	}
}

// unknownFlags returns the flags that are not among the known ones. It leaves out their values, which may be secret.
func unknownFlags(known *pflag.FlagSet, args []string) (unknown []string) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, hasValue := strings.Cut(args[i], "=")
		name, isLong := strings.CutPrefix(name, "--")
		switch flag := known.Lookup(name); {
		case !isLong:
			if short := shortFlag.FindString(args[i]); short != "" && known.ShorthandLookup(short[1:]) == nil {
				unknown = append(unknown, short)
			}
		case flag == nil:
			unknown = append(unknown, "--"+name)
		case flag.NoOptDefVal == "" && !hasValue:
			i++ // the next argument is its value, whatever it looks like
		}
	}
	return unknown
}

// shortFlag does not match a negative number, which is the value of the flag before it.
var shortFlag = regexp.MustCompile(`^-[A-Za-z]`)
