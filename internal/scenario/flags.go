package scenario

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Flags collects the values of the run command's flags, unparsed, so that all
// mistakes can be reported together.
type Flags struct {
	values layer
	// Groups holds the flags by topic, for help.
	Groups []*pflag.FlagSet
}

// NewFlags defines a flag for every key.
func NewFlags() *Flags {
	f := &Flags{values: layer{}}
	for _, k := range allKeys {
		if n := len(f.Groups); n == 0 || f.Groups[n-1].Name() != k.group {
			group := pflag.NewFlagSet(k.group, pflag.ContinueOnError)
			group.SortFlags = false
			f.Groups = append(f.Groups, group)
		}
		flag := f.Groups[len(f.Groups)-1].VarPF(flagValue{k, f.values}, k.flag(), "", k.help)
		if k.arg == "" {
			flag.NoOptDefVal = "true"
		}
	}
	return f
}

// NearestFlag returns the run flag that a mistyped one most resembles.
func NearestFlag(name string) string {
	return "--" + strings.ReplaceAll(nearestKey(name, allKeys[0].name), "_", "-")
}

type flagValue struct {
	key    key
	values layer
}

func (v flagValue) Set(text string) error {
	texts := []string{text}
	if earlier, given := v.values[v.key.name]; given && v.key.is(repeated) {
		texts = slices.Concat(earlier.texts, texts)
	} else if given && v.key.name == "slo" {
		texts[0] = earlier.texts[0] + "," + text
	}
	v.values[v.key.name] = value{texts: texts, origin: "--" + v.key.flag()}
	return nil
}

func (v flagValue) String() string {
	if v.key.def == "false" {
		return "" // help then shows no default
	}
	return v.key.def
}

func (v flagValue) Type() string {
	if v.key.arg == "" {
		return "bool"
	}
	return v.key.arg
}
