package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis/search"
	"loadgen/internal/load"
	"loadgen/internal/plan"
	"loadgen/pkg/metrics"
)

// progress is what a test says has been measured.
type progress struct {
	plan.NoProgress
	// attempts holds the next attempt of some cells, or -1 for one that is complete.
	attempts  map[metrics.Cell]int
	saturated []load.Level
	steps     []search.Step
}

func (p *progress) NextAttempt(name metrics.Cell) (int, bool) {
	return p.attempts[name], p.attempts[name] >= 0
}
func (p *progress) Saturated(string) []load.Level { return p.saturated }
func (p *progress) Steps(string) []search.Step    { return p.steps }

// order names each cell by its target and load, with "|" after each group.
func order(p *plan.Plan, done plan.Progress) string {
	var names []string
	for group := range p.Groups() {
		for c := range group.Cells(done) {
			name := fmt.Sprint(c.Name.Target, c.Level.Value())
			if c.Skip {
				name += "-skipped"
			}
			names = append(names, name+strings.Repeat("'", c.Name.Attempt))
		}
		names = append(names, "|")
	}
	return strings.Join(names, " ")
}

func TestTheOrderOfCells(t *testing.T) {
	for _, c := range []struct{ name, yaml, want string }{
		{"targets alternate", "concurrency: 1,2\nrepeats: 2\ntargets: [{name: a}, {name: b}]", "a1 b1 b1 a1 a2 b2 b2 a2 |"},
		{"so do rounds", "concurrency: 1\nrounds: 3\ntargets: [{name: a}, {name: b}]", "a1 b1 | b1 a1 | a1 b1 |"},
		{
			"each keeps its own order and repeats",
			"targets: [{name: a, concurrency: '1,4'}, {name: b, concurrency: '1,2,4', repeats: 2}]",
			"a1 b1 b1 b2 b2 a4 b4 b4 |",
		},
		{
			"one that starts a server is alone",
			"concurrency: 1,2\nrounds: 2\ntargets: [{name: a, serve: x}, {name: b}, {name: c}]",
			"a1 a2 | b1 c1 b2 c2 | c1 b1 c2 b2 | a1 a2 |",
		},
	} {
		if got := order(mustPlan(t, c.yaml, ""), plan.NoProgress{}); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestOnlyUnfinishedCellsAreLeft(t *testing.T) {
	p := mustPlan(t, "concurrency: 1,2\ntargets: [{name: a}, {name: b}]", "")
	done := &progress{attempts: map[metrics.Cell]int{{Target: "a"}: -1, {Target: "a", Level: 1}: -1, {Target: "b"}: 2}}
	if got, want := order(p, done), "b1'' b2 |"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for group := range p.Groups() {
		unfinished, finished := group.Split(done)
		if !slices.Equal(unfinished.Targets, p.Targets[1:]) || !slices.Equal(finished.Targets, p.Targets[:1]) {
			t.Errorf("got %d unfinished and %d finished, want b and a", len(unfinished.Targets), len(finished.Targets))
		}
	}
}

func TestHigherRatesAreSkippedAtTheSaturatedLengthsAlone(t *testing.T) {
	p := mustPlan(t, "rate: 2,1,4\ninput_tokens: 10,20\nrepeats: 2\nstop_saturated: true\ntargets: [{name: a}]", "")
	done := &progress{saturated: []load.Level{p.Targets[0].Points[0].Level}}
	if got, want := order(p, done), "a2 a2 a1 a1 a4-skipped a2 a2 a1 a1 a4 a4 |"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestADryRunOfASearchShowsItsFirstStep(t *testing.T) {
	p := mustPlan(t, "search: concurrency\nconcurrency: 3\nslo: e2e=1s\ntargets: [{name: a}]", "")
	if got, want := order(p, &progress{}), "a3 |"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
