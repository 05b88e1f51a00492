package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"loadgen/internal/scenario/peers"
	"loadgen/internal/support/safe"
)

// longestName limits how much of an unknown name is compared and shown.
const longestName = 60

// ExplainFlags returns an error that says what to use in place of each flag that the run command does not have.
// The flags come with their dashes, and without their values.
func ExplainFlags(flags []string) error {
	var found Mistakes
	for _, flag := range flags {
		found.Add("%s", explainFlag(flag))
	}
	return found.err()
}

func explainFlag(flag string) string {
	problem := "unknown flag " + safe.Clip(flag, longestName)
	if !strings.HasPrefix(flag, "--") {
		return problem + "; " + orElse(equivalents(flag, Key.Flag), "flags have long names and two dashes")
	}
	return problem + "; " + orElse(advise(flag, Key.Flag), "see loadgen run --help")
}

// explainKey says what to use in place of an unknown key. Others are the keys of its place that are no flags.
func explainKey(name string, others ...Key) string {
	return fmt.Sprintf("unknown key %q; %s", safe.Clip(name, longestName), adviseOnKey(name, others...))
}

func adviseOnKey(name string, others ...Key) string {
	quoted := func(k Key) string { return strconv.Quote(string(k)) }
	return orElse(advise(name, quoted, others...), "the keys are the flags of loadgen run --help, with underscores")
}

func orElse(advice []string, otherwise string) string {
	if len(advice) == 0 {
		return otherwise
	}
	return strings.Join(advice, "\n    or, ")
}

// advise returns what may have been meant by a name, if anything. Spell writes a key as the user would have to.
func advise(written string, spell func(Key) string, others ...Key) []string {
	name := strings.TrimLeft(written[:min(len(written), longestName)], "-")
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	var ours []string
	for _, k := range append(Keys(), others...) {
		ours = append(ours, strings.TrimPrefix(k.Flag(), "--"))
	}
	suggest := func(flag string) []string { return []string{"the nearest is " + spell(keyOf(flag))} }

	theirs := equivalents(name, spell)
	near := nearest(name, ours)
	isOursRespelled := strings.ReplaceAll(near, "-", "") == strings.ReplaceAll(name, "-", "")
	switch {
	case near != "" && (len(theirs) == 0 || isOursRespelled):
		return suggest(near)
	case near == name+"s":
		// GuideLLM's target is as likely to be a slip for targets.
		return append(suggest(near), theirs...)
	case len(theirs) > 0:
		return theirs
	}
	if begun := onlyCompletion(name, ours); begun != "" {
		return suggest(begun)
	}
	if near := nearest(name, peers.Names()); near != "" {
		return equivalents(near, spell)
	}
	return nil
}

func keyOf(flag string) Key { return Key(strings.ReplaceAll(flag, "-", "_")) }

// equivalents words what takes the place of another tool's flag, once for each of its meanings.
func equivalents(name string, spell func(Key) string) (advice []string) {
	for _, e := range peers.Find(name) {
		var tools []string
		for _, tool := range e.Tools {
			tools = append(tools, string(tool))
		}
		text := "there is no equivalent"
		if e.Use != "" {
			text = "use " + spell(keyOf(e.Use))
		}
		if len(tools) > 0 {
			text = "coming from " + strings.Join(tools, " or ") + ", " + text
		}
		if e.Note != "" {
			text += ": " + e.Note
		}
		advice = append(advice, text)
	}
	return advice
}

// nearest returns the candidate of which name is most likely a slip of the fingers, or "" if none is close.
func nearest(name string, candidates []string) (best string) {
	// One slip is allowed, and one more for every eight letters.
	fewest := 2 + len(name)/8
	for _, candidate := range candidates {
		slips := levenshtein.ComputeDistance(name, candidate)
		if slips == 2 && haveSameLetters(name, candidate) {
			slips = 1 // two letters changed places
		}
		if slips < fewest {
			best = candidate
			fewest = slips
		}
	}
	return best
}

func haveSameLetters(a, b string) bool {
	sorted := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	return slices.Equal(sorted(a), sorted(b))
}

// onlyCompletion returns the candidate that name abbreviates, or "" unless there is just one.
func onlyCompletion(name string, candidates []string) string {
	const shortest = 4
	begun := slices.DeleteFunc(slices.Clone(candidates), func(c string) bool { return !strings.HasPrefix(c, name) })
	if len(name) < shortest || len(begun) != 1 {
		return ""
	}
	return begun[0]
}
