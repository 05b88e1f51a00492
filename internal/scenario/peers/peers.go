// Package peers knows the flags of other load generators, so that a command pasted from one of them
// gets loadgen's equivalents in its error. None of those flags is accepted, since few mean just the same.
package peers

import (
	"bytes"
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// A Tool is another load generator, by the name that its users know.
type Tool string

// The tools whose flags are known.
const (
	VLLM     Tool = "vllm bench serve"
	RustVLLM Tool = "vllm-bench"
	AIPerf   Tool = "AIPerf"
	GuideLLM Tool = "GuideLLM"
)

// An Equivalent says what to do in place of another tool's flag.
type Equivalent struct {
	// Tools have the flag with this meaning. There are none for a flag that people merely try.
	Tools []Tool
	// Use is loadgen's flag without its dashes, or "" if it has none.
	Use string
	// Note gives a difference in meaning or unit, or the reason why there is no flag. It may be "".
	Note string
}

// An entry is one meaning, with each tool's flags for it. The head of flags.yaml describes it.
type entry struct {
	Use, Note                           string
	VLLM, Rust, AIPerf, GuideLLM, Guess string
}

// toolFlags are the flags of one tool, with spaces between them.
type toolFlags struct {
	tool  Tool
	flags string
}

func (e entry) byTool() []toolFlags {
	return []toolFlags{{VLLM, e.VLLM}, {RustVLLM, e.Rust}, {AIPerf, e.AIPerf}, {GuideLLM, e.GuideLLM}, {"", e.Guess}}
}

func isNoTool(tool Tool) bool { return tool == "" }

//go:embed flags.yaml
var table []byte

// entries is parsed only when a flag is unknown, so that no run pays for it.
var entries = sync.OnceValue(func() (all []entry) {
	decoder := yaml.NewDecoder(bytes.NewReader(table))
	decoder.KnownFields(true)
	if err := decoder.Decode(&all); err != nil {
		panic("flags.yaml: " + err.Error())
	}
	return all
})

// Find returns the equivalents of a long flag without its dashes, or of a short one with its dash.
// There are several if the tools mean different things by it.
func Find(name string) []Equivalent {
	if found := find(func(listed string) bool { return listed == name }); len(found) > 0 {
		return found
	}
	return find(func(listed string) bool {
		matches, _ := path.Match(listed, name) // a test sees that the patterns are valid
		return matches
	})
}

func find(isWanted func(listed string) bool) (found []Equivalent) {
	for _, e := range entries() {
		var tools []Tool
		for _, own := range e.byTool() {
			if slices.ContainsFunc(strings.Fields(own.flags), isWanted) {
				tools = append(tools, own.tool)
			}
		}
		if len(tools) > 0 {
			found = append(found, Equivalent{Tools: slices.DeleteFunc(tools, isNoTool), Use: e.Use, Note: e.Note})
		}
	}
	return found
}

// Names lists the long flags that are known by their whole names.
func Names() []string {
	return slices.DeleteFunc(listed(), func(name string) bool {
		return strings.HasPrefix(name, "-") || strings.Contains(name, "*")
	})
}

// listed returns every name and pattern in the table.
func listed() (names []string) {
	for _, e := range entries() {
		for _, own := range e.byTool() {
			names = append(names, strings.Fields(own.flags)...)
		}
	}
	return names
}
