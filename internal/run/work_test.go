package run

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
)

// wordyFile returns a dataset with a prompt of each of some lengths.
func wordyFile(t *testing.T, lengths []int) string {
	var text strings.Builder
	for _, words := range lengths {
		fmt.Fprintln(&text, strings.Repeat("cat ", words))
	}
	return testkit.Write(t, "prompts.txt", text.String())
}

func TestALevelUnlikeItsDatasetIsMarked(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shuffled := make([]int, 200)
	for i := range shuffled {
		shuffled[i] = int(math.Exp(5 + random.NormFloat64()))
	}
	sorted := slices.Sorted(slices.Values(shuffled))
	for _, c := range []struct {
		name     string
		lengths  []int
		requests int
		want     bool
	}{
		{"the start of a sorted file", sorted, 20, true},
		{"most of it", sorted, 150, true},
		{"all of it", sorted, 200, false},
		{"the start of a shuffled one", shuffled, 20, false},
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			flags := fmt.Sprint("--concurrency 1 --dataset ", wordyFile(t, c.lengths), " --requests ", c.requests)
			level := f.measured(f.dir, flags).Levels[0]
			i := slices.Index(testkit.Codes(level.Warnings), analysis.SkewedSample)
			if got := i >= 0 && len(level.Warnings[i].Touches) > 0; got != c.want {
				t.Errorf("%s: got %v, want marked to be %v", c.name, level.Warnings, c.want)
			}
		})
	}
}

func TestLaterTurnsUnlikeTheirDatasetAreMarked(t *testing.T) {
	// Every first turn is alike. An entry with 0 words in its later turns has none.
	chats := func(laterWords ...int) string {
		var text strings.Builder
		for _, words := range laterWords {
			const later = `,{"role":"assistant","content":"yes"},{"role":"user","content":%q}`
			more := strings.Repeat(fmt.Sprintf(later, strings.Repeat("cat ", words)), min(words, 1)*3)
			fmt.Fprintf(&text, `{"messages":[{"role":"user","content":"hello there"}%s]}`+"\n", more)
		}
		return text.String()
	}
	sorted := func(first, rest int) string {
		return chats(slices.Concat(slices.Repeat([]int{first}, 20), slices.Repeat([]int{rest}, 20))...)
	}
	for says, file := range map[string]string{
		"":                                  chats(slices.Repeat([]int{5, 400, 0}, 20)...),
		"mean prompt length of later turns": sorted(5, 400),
		"mean number of turns":              sorted(0, 5),
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			flags := "--concurrency 1 --turns 4 --output-tokens 4 --requests 18 --dataset "
			level := f.measured(f.dir, flags+testkit.Write(t, "chats.jsonl", file)).Levels[0]
			if level.Warned(analysis.SkewedSample) != (says != "") {
				t.Errorf("%q: got the warnings %v", says, level.Warnings)
			}
			testkit.Contains(t, fmt.Sprint(level.Warnings), says)
		})
	}
}

func TestAStageUnlikeItsDatasetIsMarked(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		sorted := slices.Concat(slices.Repeat([]int{20}, 20), slices.Repeat([]int{400}, 20))
		level := f.measured(f.dir, "--stages 5@4s,5@4s --warmup 0 --dataset "+wordyFile(t, sorted)).Levels[0]
		if first := level.Stages[0]; !slices.Contains(testkit.Codes(first.Warnings), analysis.SkewedSample) {
			t.Errorf("the stage of short prompts has only the warnings %v", first.Warnings)
		}
	})
}

func TestARunIsNamedForTheModelsThatItSendsTo(t *testing.T) {
	for entries, want := range map[string]string{
		`{"prompt":"a","model":"sql"}`:                "sql",
		`{"prompt":"a","model":"sql"} {"prompt":"b"}`: "m, sql",
		`{"prompt":"a","model":"unlisted"}`:           "m",
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			f.models = []string{"m", "sql"}
			run := f.measured(f.dir, "--concurrency 1 --requests 2 --dataset "+testkit.Write(t, "d", entries))
			if got := run.Targets[0].Model(); got != want {
				t.Errorf("%s: got %q, want %q", entries, got, want)
			}
		})
	}
}

func TestAResumedRunCutsPromptsAsItBeganOrWarns(t *testing.T) {
	for _, c := range []struct {
		began, now int
		isWarned   bool
	}{{1000, 100, true}, {0, 100, true}, {100, 1000, false}, {100, 0, false}, {1000, 500, false}} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			trace := filepath.Join(t.TempDir(), "trace.csv")
			put(t, trace, otherTrace)
			f.context = c.began
			f.failAt("pause")
			flags := "--overlong clip --repeats 2 --after-level pause --out " + f.dir + " --trace " + trace
			_, err := f.start(t.Context(), testkit.Input(t, "", strings.Fields(flags)...))
			wantError(t, err)
			f.context = c.now
			_, err = f.resume()
			testkit.Must(t, err)
			run, _ := recordsIn(t, f.dir)
			isWarned := slices.Contains(testkit.Codes(run.Warnings), analysis.ServerChanged)
			first, again := len(strings.Fields(f.prompts[1])), len(strings.Fields(f.prompts[3]))
			if isWarned != c.isWarned || (again < first) != c.isWarned || again > first {
				t.Errorf("%+v: got prompts of %d and then %d words, with the warnings %v", c, first, again, run.Warnings)
			}
		})
	}
}
