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
	var group *pflag.FlagSet
	for _, k := range allKeys {
		if group == nil || group.Name() != k.group {
			group = newGroup(k.group)
			f.Groups = append(f.Groups, group)
		}
		f.define(group, k)
	}
	return f
}

// commonKeys are those that most runs need.
var commonKeys = []Key{
	"url", "model", "concurrency", "rate", "requests", "duration",
	"input_tokens", "output_tokens", "dataset", "slo", "repeats", "out",
}

// Common returns the flags that most runs need, for the top of help. Each is in one of the Groups too.
func (f *Flags) Common() *pflag.FlagSet {
	common := newGroup("Most runs need only these")
	for _, name := range commonKeys {
		f.define(common, mustLookUp(name))
	}
	return common
}

func newGroup(name string) *pflag.FlagSet {
	group := pflag.NewFlagSet(name, pflag.ContinueOnError)
	group.SortFlags = false
	return group
}

func (f *Flags) define(group *pflag.FlagSet, k key) {
	flag := group.VarPF(flagValue{k, f.values}, strings.TrimPrefix(k.name.Flag(), "--"), "", k.help)
	if k.isSwitch() {
		flag.NoOptDefVal = "true"
	}
}

// A flagValue is the pflag.Value of one key.
type flagValue struct {
	key    key
	values layer
}

func (v flagValue) Set(text string) error {
	earlier := v.values[v.key.name].texts
	dropped := v.values[v.key.name].dropped
	texts := []string{text}
	switch {
	case v.key.is(repeated):
		texts = slices.Concat(earlier, texts)
	case v.key.is(cumulative) && len(earlier) > 0:
		texts = []string{earlier[0] + "," + text}
	default:
		dropped = append(dropped, earlier...)
	}
	v.values[v.key.name] = value{texts: texts, dropped: dropped, origin: v.key.name.Flag()}
	return nil
}

// String returns the default for help, which shows none for a switch that is off.
func (v flagValue) String() string {
	if v.key.isSwitch() && v.key.def == "false" {
		return ""
	}
	return v.key.def
}

func (v flagValue) Type() string {
	if v.key.isSwitch() {
		return "bool"
	}
	return v.key.arg
}
