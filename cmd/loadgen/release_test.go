package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

// format1 was saved by the first release. Nothing in it may ever be edited.
const format1 = "testdata/format1"

// prose holds the fields whose wording may change.
var prose = []string{"message", "notes", "refused"}

// sameNumber reports whether both values are numbers that differ by no more than rounding.
func sameNumber(released, now gjson.Result) bool {
	bothNumbers := released.Type == gjson.Number && now.Type == gjson.Number
	return bothNumbers && math.Abs(now.Num-released.Num) <= 1e-9*math.Abs(released.Num)
}

// checkKept fails for each value of a released document that is missing or different now.
func checkKept(t *testing.T, path string, released, now gjson.Result) {
	switch {
	case released.IsObject():
		released.ForEach(func(key, value gjson.Result) bool {
			if !slices.Contains(prose, key.Str) {
				checkKept(t, path+"."+key.Str, value, now.Get(gjson.Escape(key.Str)))
			}
			return true
		})
	case released.IsArray() && len(now.Array()) >= len(released.Array()):
		for i, value := range released.Array() {
			checkKept(t, path+"[]", value, now.Array()[i])
		}
	case sameNumber(released, now):
	case released.Raw != now.Raw:
		t.Errorf("%s was %.80s, and is now %.80q", path, released.Raw, now.Raw)
	}
}

func TestAFormat1RunOpensWhole(t *testing.T) {
	dir := filepath.Join(format1, "run")
	now := loadgen(t, "report", dir, "--format", "json").Exits(0)
	checkKept(t, "summary", gjson.Parse(testkit.Read(t, dir, "summary.json")), gjson.Parse(now.Stdout))
	for name, text := range everyOutput(t, testkit.Result{Dir: dir}) {
		if text == "" && name != "terminal" {
			t.Errorf("%s is empty", name)
		}
	}
	copied := t.TempDir()
	testkit.Must(t, os.CopyFS(copied, os.DirFS(dir)))
	loadgen(t, "run", "--resume", copied).Exits(0).Says("nothing is left")
}

func TestAFormat1ScenarioAndSessionSetStillRun(t *testing.T) {
	s := serve(t, tiered(1e8), nil)
	set := testkit.Write(t, "set.json", testkit.Read(t, format1, "sessions.json"))
	flags := "--node-exporter " + s.URL + " --reset lmcache=" + s.URL + " --session-set " + set + " --populate always"
	result := measure(t, s.URL, flags, filepath.Join(format1, "scenario.yaml"))
	// On a busy machine these tokens can run together, which rightly leaves the gate undecided.
	if result.Code != int(exit.Undecided) || !strings.Contains(result.Stderr, "attainment is 100%, but") {
		result.Exits(0)
	}
	equal(t, "successes", each(result.Levels(), succeeded), 4, 8)
	firstTwoBodies := s.seen()[0].body.Raw + s.seen()[1].body.Raw
	testkit.Contains(t, firstTwoBodies, strings.TrimSpace(testkit.Read(t, format1, "session-0.txt")))
}

func TestEveryReleasedFlagIsStillThere(t *testing.T) {
	root := app{}.root()
	for line := range strings.Lines(testkit.Read(t, format1, "flags.txt")) {
		words := strings.Fields(line)
		cmd, _, err := root.Find(words[:1])
		for _, name := range words[1:] {
			if err != nil || cmd.Flags().Lookup(strings.TrimPrefix(name, "--")) == nil {
				t.Errorf("loadgen %s has lost %s", words[0], name)
			}
		}
	}
}
