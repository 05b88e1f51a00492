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

// release2 was saved by the second release, in the same format. It has a scenario and a run for each
// kind of work that was new in it. Nothing in it may ever be edited either.
const release2 = "testdata/release2"

// prose holds the fields whose wording may change.
var prose = []string{
	"message", "notes", "refused", "caveat", "doubt", "from_writes_doubt", "undecided", "unknown_because", "work",
}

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
	case released.Type == gjson.String && now.Type == gjson.String && released.Str == now.Str:
	case released.Raw != now.Raw:
		t.Errorf("%s was %.80s, and is now %.80q", path, released.Raw, now.Raw)
	}
}

// checkOpensWhole holds a released run to its own summary. The flags name the input files that have moved.
func checkOpensWhole(t *testing.T, dir string, flags ...string) {
	now := loadgen(t, "report", dir, "--format", "json").Exits(0)
	checkKept(t, "summary", gjson.Parse(testkit.Read(t, dir, "summary.json")), gjson.Parse(now.Stdout))
	for name, text := range everyOutput(t, testkit.Result{Dir: dir}) {
		if text == "" && name != "terminal" {
			t.Errorf("%s is empty", name)
		}
	}
	copied := t.TempDir()
	testkit.Must(t, os.CopyFS(copied, os.DirFS(dir)))
	loadgen(t, append([]string{"run", "--resume", copied}, flags...)...).Exits(0).Says("nothing is left")
}

func TestAFormat1RunOpensWhole(t *testing.T) { checkOpensWhole(t, filepath.Join(format1, "run")) }

func TestRelease2RunsOpenWhole(t *testing.T) {
	for name, flags := range map[string][]string{
		"tuning":      nil,
		"storage":     nil,
		"mix":         nil,
		"agents":      {"--trace", filepath.Join(release2, "agents.jsonl")},
		"working-set": {"--text", filepath.Join(release2, "text.txt")},
	} {
		t.Run(name, func(t *testing.T) { checkOpensWhole(t, filepath.Join(release2, "runs", name), flags...) })
	}
}

// Each line of columns.txt has a command, a format, and the header that the release gave them.
func TestReleasedColumnsKeepTheirPlaces(t *testing.T) {
	run := filepath.Join(format1, "run")
	for _, file := range []string{"testdata/release1-columns.txt", filepath.Join(release2, "columns.txt")} {
		for line := range strings.Lines(testkit.Read(t, file)) {
			words := strings.Fields(line)
			command, format, released := words[0], words[1], words[2]
			args := []string{command, run, "--format", format}
			if command == "compare" {
				args = append(args, run)
			}
			header, _, _ := strings.Cut(loadgen(t, args...).Exits(0).Stdout, "\n")
			if !strings.HasPrefix(header+",", released+",") {
				t.Errorf("%s --format %s has the columns\n%s\nbut they must begin\n%s", command, format, header, released)
			}
		}
	}
}

func TestRelease2ScenariosStillPlan(t *testing.T) {
	s := serve(t, quick(), nil)
	for name, plan := range map[string]string{
		"tuning":      "matrix: 2 points, 4 cells, 2 server starts",
		"storage":     "fast: control after",
		"mix":         "class batch: 25%",
		"agents":      "2 tasks",
		"working-set": "search: sessions from 2 to 4",
	} {
		file := filepath.Join(release2, name+".yaml")
		loadgen(t, "run", file, "--dry-run", "--url", s.URL).Exits(0).Shows(plan)
	}
}

// A saved answer is found by the digest of its prompt, so a hit is checked only if the text is still the same.
func TestARelease2SessionSetStillHasItsTextAndAnswers(t *testing.T) {
	s := serve(t, quick(), nil)
	dir := t.TempDir()
	for _, name := range []string{"sessions.json", "sessions.answers"} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(testkit.Read(t, release2, name)), 0o600))
	}
	flags := "--output-tokens 7 --wave --concurrency 2 --populate never --session-set " + dir + "/sessions.json"
	// The first run fills the cache and keeps no answers, so those of the second can only be the saved ones.
	measure(t, s.URL, flags)
	result := measure(t, s.URL, flags+" --verify-cache")
	integrity := gjson.Get(testkit.Read(t, result.Dir, "summary.json"), "levels.0.integrity")
	if integrity.Get("checked").Int() != 2 {
		t.Errorf("got %s, want 2 hits checked\n%s", integrity.Raw, result.Stderr)
	}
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
	for line := range strings.Lines(testkit.Read(t, format1, "flags.txt") + testkit.Read(t, release2, "flags.txt")) {
		words := strings.Fields(line)
		cmd, _, err := root.Find(words[:1])
		for _, name := range words[1:] {
			if err != nil || cmd.Flags().Lookup(strings.TrimPrefix(name, "--")) == nil {
				t.Errorf("loadgen %s has lost %s", words[0], name)
			}
		}
	}
}
