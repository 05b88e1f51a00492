package scenario

import (
	"fmt"
	"strings"
)

// A Key is the name of a setting in a scenario file, such as "input_tokens".
type Key string

// Flag returns the flag with the same name, such as "--input-tokens".
func (k Key) Flag() string { return "--" + strings.ReplaceAll(string(k), "_", "-") }

// A key defines one setting. The files keys_*.go list them all.
type key struct {
	name Key
	// arg names the value in help. A switch has none.
	arg string
	// def is the default. Those that depend on other keys are in implied.go.
	def    string
	help   string
	bind   binding
	traits trait
	// conceal is set if a value can hold a secret, which is never saved.
	conceal concealer
	// joiner is set if a scenario may write the value as a mapping. It goes between
	// each entry's name and value, to give what would be typed after the flag.
	joiner string

	// The key's group sets these.
	group   string
	runWide bool
}

type trait int

// How a value is written.
const (
	// A repeated key takes several values.
	repeated trait = 1 << iota
	// An additive key's values are named, and a later layer adds to them.
	additive
	// A list is one value with commas, which a scenario may write as a sequence.
	list
	// A cumulative flag adds to its list each time that it is given.
	cumulative
	// A path names a file, relative to the scenario.
	path
	// A jsonObject may be written as a YAML mapping.
	jsonObject
	// freeText may hold a secret by accident.
	freeText
	// givesLengths marks a file that has its own output lengths.
	givesLengths
	// A spelledOut key is shown as it was parsed, so that 1-4 reads 1,2,4.
	spelledOut
	// A shapesMode key is the parameter of a mode that is off by default, and does not turn it on.
	shapesMode

	// Keys that have one of these three in common exclude each other.

	// A setsLoad key says how much load a level has.
	setsLoad
	// A choosesShape key asks for a load shape other than the closed loop.
	choosesShape
	// A givesPrompts key says what the prompts are.
	givesPrompts

	// The rest say how little a key matters. One with none of them is part of the
	// workload, so runs that differ in it are unlike.

	// A setup key is worth naming in a comparison.
	setup
	// A comparedElsewhere key is not compared as text. Models are compared as the
	// servers resolved them, and gates are no part of a measurement.
	comparedElsewhere
	// An incidental key may change even on resuming.
	incidental
	// A descriptive key is only ever shown, so a secret in it need not be given again.
	descriptive
	// An unsaved key belongs to one invocation.
	unsaved
)

func (k key) is(t trait) bool { return k.traits&t != 0 }

func (k key) isWorkload() bool { return !k.is(setup | incidental | unsaved) }

func (k key) isSwitch() bool { return k.arg == "" }

// rivals are sets of keys that exclude each other. Setting one clears the others
// in earlier layers, so that --duration can override a file's requests.
var rivals = [][]Key{
	{"requests", "duration"},
	keysWith(setsLoad),
	keysWith(choosesShape),
	keysWith(givesPrompts),
	{"sessions", "session_bytes"},
}

func keysWith(t trait) (names []Key) {
	for _, k := range allKeys {
		if k.is(t) {
			names = append(names, k.name)
		}
	}
	return names
}

// All keys of these groups may differ by class.
const (
	promptsGroup  = "Prompts"
	sessionsGroup = "Sessions"
)

// keys returns every key, bound to the given settings.
func keys(run *RunSettings, t *Target) (all []key) {
	add := func(group string, runWide bool, members []key) {
		for _, k := range members {
			k.group = group
			k.runWide = runWide
			all = append(all, k)
		}
	}
	add("Server", false, serverKeys(&t.Server))
	add("Load", false, loadKeys(&t.Load))
	add(promptsGroup, false, promptKeys(&t.Prompts))
	add(sessionsGroup, false, sessionKeys(&t.Prompts))
	add("SLO", false, sloKeys(t))
	add("Cache evidence", false, cacheKeys(&t.Cache))
	add("Servers and hooks", false, hookKeys(&t.Hooks))
	add("Hardware", false, hardwareKeys(&t.Hardware))
	add("Whole run", true, runKeys(run))
	return all
}

// allKeys serves code that needs only the keys' definitions.
var allKeys = keys(new(RunSettings), new(Target))

// keyIndex holds each key's place in allKeys.
var keyIndex = func() map[Key]int {
	index := map[Key]int{}
	for i, k := range allKeys {
		index[k.name] = i
	}
	return index
}()

func lookUp(name Key) (key, bool) {
	i, known := keyIndex[name]
	return allKeys[i], known
}

// mustLookUp is for a name that is written in the code, where an unknown one is a bug.
func mustLookUp(name Key) key {
	k, known := lookUp(name)
	if !known {
		panic(fmt.Sprintf("there is no scenario key %q", name))
	}
	return k
}
