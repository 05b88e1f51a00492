package trend_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/load"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// A pace is one night's replies, which the model ended after so many of the 100 asked tokens.
type pace struct {
	tokens    int
	ttft, gap time.Duration
}

var usualPace = pace{tokens: 20, ttft: 100 * time.Millisecond, gap: 10 * time.Millisecond}

func withTokens(tokens int) pace { return pace{tokens, usualPace.ttft, usualPace.gap} }

// savePaces writes the shortest usual history, and then the later nights.
func savePaces(t *testing.T, yaml string, later ...pace) (dir string) {
	dir = t.TempDir()
	for day := range trend.FewestNights + len(later) {
		p := usualPace
		if day >= trend.FewestNights {
			p = later[day-trend.FewestNights]
		}
		b := testkit.NewRunBuilderIn(t, filepath.Join(dir, fmt.Sprint("d", day)),
			"concurrency: 1\noutput_tokens: 100\nignore_eos: false\n"+yaml)
		b.Manifest.Started = testkit.Epoch.AddDate(0, 0, day)
		took := p.ttft + time.Duration(p.tokens-1)*p.gap
		b.Step(metrics.Cell{Target: scenario.DefaultTarget}, load.Level{Mode: "closed", Concurrency: 1}, false,
			testkit.Repeat(80, func(i int) metrics.Record {
				r := testkit.Success(time.Duration(i)*took, p.ttft, p.gap, p.tokens)
				return testkit.EndedEarly(r, 100)
			}))
		b.Close()
	}
	return dir
}

func TestTheLengthsOfRepliesFailNoNight(t *testing.T) {
	const notGated = "the mean reply went from 20.0 to "
	check(t, savePaces(t, "", usualPace), exit.Done, "d5 is no worse")
	check(t, savePaces(t, "", withTokens(10)), exit.Done, "Not gated: throughput", notGated+"10.0 tokens")
	check(t, savePaces(t, "", withTokens(40)), exit.Done, "Not gated: throughput", notGated+"40.0 tokens")

	slowStart := pace{tokens: 15, ttft: 9 * usualPace.ttft, gap: usualPace.gap}
	check(t, savePaces(t, "", slowStart), exit.GateFailed, "TTFT p50 at all levels by +800.0%; throughput")
}

func TestALastingChangeInRepliesBecomesTheNorm(t *testing.T) {
	short := withTokens(10)
	check(t, savePaces(t, "", short, short, short, short, short, short), exit.Done,
		"d10 is no worse", "began with d5", "which is in doubt because the mean reply went from 20.0 to 10.0 tokens")
}

func TestLongerRepliesExcuseOnlyWhatTheyCouldSlow(t *testing.T) {
	const search = "search: concurrency\nslo: {ttft: 200ms, e2e: 300ms}"
	check(t, savePaces(t, search, withTokens(30)), exit.Done, "the mean reply went from 20.0 to 30.0 tokens")
	slowStart := pace{tokens: 24, ttft: 9 * usualPace.ttft, gap: usualPace.gap}
	check(t, savePaces(t, search, slowStart), exit.GateFailed, "best load at default search by -100.0%")
}

func TestShorterRepliesPassNoSearch(t *testing.T) {
	slowAndShort := pace{tokens: 5, ttft: usualPace.ttft, gap: 4 * usualPace.gap}
	check(t, savePaces(t, "search: concurrency\nslo: e2e=300ms", slowAndShort), exit.Done,
		"d5 has no figure that can be gated", "the mean reply went from 20.0 to 5.00 tokens")
}

// saveSearch writes a night whose requests start at once up to a load, and wait above it.
func saveSearch(t *testing.T, dir string, day, places, tokens int) {
	b := testkit.NewRunBuilderIn(t, filepath.Join(dir, fmt.Sprint("d", day)),
		"search: concurrency\nconcurrency: 1-2\nslo: ttft=200ms\noutput_tokens: 100\nignore_eos: false")
	b.Manifest.Started = testkit.Epoch.AddDate(0, 0, day)
	for step, slots := range []int{1, 2} {
		ttft := usualPace.ttft
		if slots > places {
			ttft *= 4
		}
		took := ttft + time.Duration(tokens-1)*usualPace.gap
		cell := metrics.Cell{Target: scenario.DefaultTarget, Level: step}
		b.Step(cell, load.Level{Mode: "closed", Concurrency: slots}, false,
			testkit.Repeat(80, func(i int) metrics.Record {
				r := testkit.Success(time.Duration(i/slots)*took, ttft, usualPace.gap, tokens)
				return testkit.EndedEarly(r, 100)
			}))
	}
	b.Close()
}

func TestSlightlyLongerRepliesExcuseNoLossOfCapacity(t *testing.T) {
	dir := t.TempDir()
	for day := range trend.FewestNights {
		saveSearch(t, dir, day, 2, 30)
	}
	saveSearch(t, dir, trend.FewestNights, 1, 31)
	check(t, dir, exit.GateFailed, "best load at default search by -50.0%")
}
