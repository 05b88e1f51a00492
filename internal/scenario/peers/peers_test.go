package peers

import (
	"path"
	"strings"
	"testing"
)

func TestEveryEntrySaysWhatToDoAndForWhichFlags(t *testing.T) {
	for _, e := range entries() {
		if e.Use == "" && e.Note == "" || e == (entry{Use: e.Use, Note: e.Note}) {
			t.Errorf("this entry is incomplete: %+v", e)
		}
	}
	for _, name := range listed() {
		if _, err := path.Match(name, ""); err != nil || strings.ContainsAny(name, "_,") {
			t.Errorf("%q is neither a flag nor a pattern", name)
		}
	}
}

func TestAToolMeansOneThingByAFlag(t *testing.T) {
	for _, name := range listed() {
		seen := map[Tool]bool{}
		for _, e := range Find(name) {
			for _, tool := range e.Tools {
				if seen[tool] {
					t.Errorf("%s is listed twice for %s", name, tool)
				}
				seen[tool] = true
			}
		}
	}
}

func TestAWholeNameBeatsAPattern(t *testing.T) {
	for name, want := range map[string]string{"hf-split": "dataset", "hf-output-len": "output-tokens"} {
		if got := Find(name); len(got) != 1 || got[0].Use != want {
			t.Errorf("%s: got %+v, want --%s", name, got, want)
		}
	}
}

// Each of these looks like a neighbour whose advice would give another load.
func TestCapsAndFactorsAreNotTakenForValues(t *testing.T) {
	for flag, want := range map[string]string{
		"synthesis-max-osl":             "cannot be capped",
		"synthesis-max-isl":             "input and the output together",
		"conversation-turn-delay-ratio": "multiply",
		"sweep-num-prompts-factor":      "the same at every level",
		"system-idle-gap-cap-seconds":   "heavier",
		"random-range-ratio":            "varies the output too",
		"concurrency-ramp-duration":     "does not ramp",
	} {
		if found := Find(flag); len(found) != 1 || !strings.Contains(found[0].Note, want) {
			t.Errorf("--%s gets %+v, want one note with %q", flag, found, want)
		}
	}
}
