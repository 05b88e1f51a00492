package run

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
	"loadgen/internal/testkit/screen"
)

// A film is a screen that keeps every picture.
type film struct {
	*screen.Screen
	pictures []string
}

func (f *film) Write(text []byte) (int, error) {
	n, err := f.Screen.Write(text)
	f.pictures = append(f.pictures, f.String())
	return n, err
}

// matches returns each text that has matched, in the order of its first appearance.
func (f *film) matches(pattern string) (found []string) {
	for _, text := range regexp.MustCompile(pattern).FindAllString(strings.Join(f.pictures, "\n"), -1) {
		if !slices.Contains(found, text) {
			found = append(found, text)
		}
	}
	return found
}

// rows returns the labels of the rows that are left on the screen.
func (f *film) rows() (labels []string) {
	for _, match := range regexp.MustCompile(`(?m)^(\S.*?)  +\d+ +\d+  `).FindAllStringSubmatch(f.String(), -1) {
		labels = append(labels, match[1])
	}
	return labels
}

func (f *fake) film(ctx context.Context, in *scenario.Input) *film {
	watched := &film{Screen: screen.New(f.t, 120, 24)}
	setup, err := newSetup(in, console.NewTerminal(watched, watched.Size), f.world())
	testkit.Must(f.t, err)
	if _, err := setup.Run(ctx, io.Discard); ctx.Err() == nil {
		testkit.Must(f.t, err)
	}
	watched.Lacks("in flight", "this load")
	return watched
}

func (f *fake) tiny(yaml string) *scenario.Input {
	return testkit.Input(f.t, "input_tokens: 20\noutput_tokens: 1\nwarmup: 0\ncontrol: false\n"+yaml, "--out", f.dir)
}

func wantTexts(t *testing.T, what string, got []string, want string) {
	t.Helper()
	if text := strings.Join(got, "; "); text != want {
		t.Errorf("the %s are\n     %s\nwant %s", what, text, want)
	}
}

const titles = `(?m)^(level \d+ of|step \d).*`

func TestEveryModeIsShown(t *testing.T) {
	for name, c := range map[string]struct{ yaml, titles, rows, shown string }{
		"repeats": {
			yaml: "concurrency: 1,2\nrepeats: 2\nduration: 1s",
			titles: "level 1 of 2: concurrency 1, repeat 1/2; level 1 of 2: concurrency 1, repeat 2/2; " +
				"level 2 of 2: concurrency 2, repeat 1/2; level 2 of 2: concurrency 2, repeat 2/2",
			rows: "concurrency 1; concurrency 2",
		},
		"rounds": {
			yaml:   "concurrency: 1\nrounds: 2\nduration: 1s",
			titles: "level 1 of 2: concurrency 1, round 1/2; level 2 of 2: concurrency 1, round 2/2",
			rows:   "concurrency 1; concurrency 1, 2 rounds",
		},
		"matrix": {
			yaml:   "concurrency: 1\nduration: 1s\nmatrix: {temperature: [0, 1]}",
			titles: "level 1 of 2: temperature=0, concurrency 1; level 2 of 2: temperature=1, concurrency 1",
			rows:   "temperature=0, concurrency 1; temperature=1, concurrency 1",
		},
		"search": {
			yaml:   "search: concurrency\nconcurrency: 1-2\nduration: 2s\nslo: ttft=1s",
			titles: "step 1: concurrency 1; step 2: concurrency 2; step 3: concurrency 2 (confirming)",
			rows:   "concurrency 1; concurrency 2; concurrency 2 (confirming)",
			shown:  "attainment 100%",
		},
		"stages": {
			yaml:   "stages: 5@2s,20@2s",
			titles: "level 1 of 1: stages 5@2s,20@2s",
			shown:  `stage 2 of 2 \(20@2s\)`,
		},
		"classes": {
			yaml:   "concurrency: 2\nduration: 1s\nclasses: [{name: a, share: 100%}, {name: b, concurrency: 3}]",
			titles: "level 1 of 1: concurrency 2",
			shown:  "5 in flight",
		},
		"populate": {
			yaml:   "sessions: 9\nconcurrency: 1\nrequests: 9",
			titles: "level 1 of 1: concurrency 1",
			shown:  `populating 9 sessions\n\d+%`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFake(t)
				f.latency = func(int) time.Duration { return 110 * time.Millisecond }
				watched := f.film(t.Context(), f.tiny(c.yaml))
				wantTexts(t, "titles", watched.matches(titles), c.titles)
				wantTexts(t, "rows", watched.rows(), c.rows)
				if len(watched.matches(c.shown)) == 0 {
					t.Errorf("no picture has %q:\n%s", c.shown, strings.Join(watched.pictures, "\n"))
				}
			})
		})
	}
}

func TestAResumedRunCountsOnFromWhereItWas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		ctx, interrupt := context.WithTimeout(t.Context(), 15*time.Second)
		defer interrupt()
		first := f.film(ctx, f.tiny("concurrency: 1,2,4\nduration: 10s"))
		wantTexts(t, "first rows", first.rows(), "concurrency 1")
		wantTexts(t, "first time left", first.matches(`about \d+s left`)[:1], "about 30s left")

		second := f.film(t.Context(), testkit.Input(t, "", "--resume", f.dir))
		wantTexts(t, "titles", second.matches(titles), "level 2 of 3: concurrency 2; level 3 of 3: concurrency 4")
		wantTexts(t, "rows", second.rows(), "concurrency 2; concurrency 4")
		wantTexts(t, "first share and time", second.matches(`\d+% \||about \d+s left`)[:2], "34% |; about 20s left")
	})
}

func TestAgentsThatPauseAreNotInFlight(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		in := testkit.Input(t, "trace: traces\nconcurrency: 1,2\nduration: 20s\ncontrol: false", "--out", p.dir)
		watched := p.film(t.Context(), in)
		wantTexts(t, "titles", watched.matches(titles), "level 1 of 2: agents 1; level 2 of 2: agents 2")
		wantTexts(t, "rows", watched.rows(), "agents 1; agents 2")
		wantTexts(t, "pauses", watched.matches(`\b0 in flight`), "0 in flight")
	})
}
