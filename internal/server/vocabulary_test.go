package server

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"loadgen/pkg/workload"
)

func TestPromptsHaveTheAskedLengthWhateverTheTokenizer(t *testing.T) {
	matches := func(pattern string) func(string) int {
		token := regexp.MustCompile(pattern)
		return func(text string) int { return len(token.FindAllStringIndex(text, -1)) }
	}
	for _, c := range []struct {
		name          string
		tokens        func(string) int
		smallestGroup int
		slack         float64
		mostProbes    int
	}{
		{"words", matches(` ?\w+`), 10, 0, 3},
		{"a few costly words", matches(` moth| ?\w+`), 10, 0, 16},
		{"short words only", matches(` ?\w{1,4}`), 1, 0, 600},
		{"bytes", func(text string) int { return len(text) }, 10, 0, 5},
		{"a quarter of the characters", func(text string) int { return len(text) / 4 }, 10, 0, 6},
		{"pairs of characters", matches(`\w{1,2}| `), 10, 2, 6},
	} {
		probes := map[string]bool{}
		v, err := learn(func(text string) (int, error) {
			if probes[text] {
				t.Errorf("%s: a probe was sent twice", c.name)
			}
			probes[text] = true
			return 30 + c.tokens(text), nil
		}, c.smallestGroup)
		if err != nil {
			t.Fatal(c.name, err)
		}
		corpus, err := workload.NewCorpus(workload.Vocabulary(v), "salt")
		if err != nil {
			t.Fatal(c.name, err)
		}
		got := c.tokens(strings.Join(corpus.Text("a", 0, 5000), ""))
		if math.Abs(float64(got-5000)) > c.slack || len(probes) > c.mostProbes {
			t.Errorf("%s: %d tokens for 5000, after %d probes", c.name, got, len(probes))
		}
	}
}
