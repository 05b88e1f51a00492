package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
)

// inVirtualTime runs a test against a new fake.
func inVirtualTime(t *testing.T, test func(t *testing.T, f *fake)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newFake(t)) })
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	testkit.Contains(t, fmt.Sprint(err), phrases...)
}

func loadsOf(levels []*analysis.Level) (loads []float64) {
	for _, l := range levels {
		loads = append(loads, l.Load.Value())
	}
	return loads
}

func TestEachShapeSendsItsLoad(t *testing.T) {
	for yaml, want := range map[string]string{
		"concurrency: 4\nrequests: 16":             "16 requests, 40/s, 4 at once",
		"concurrency: 3\nwave: true":               "3 requests, 30/s, 3 at once",
		"rate: 5\narrival: constant\nduration: 1m": "300 requests, 5/s, 1 at once",
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			result, err := f.run(t.Context(), yaml)
			testkit.Must(t, err)
			l := result.Findings.Levels[0]
			got := fmt.Sprintf("%d requests, %.3g/s, %d at once", l.Requests.OK, *l.RequestsPerSecond, l.PeakConcurrency)
			if got != want || !l.Valid || !result.Findings.Complete {
				t.Errorf("%q: got %s with %v, want %s", yaml, got, l.Invalid, want)
			}
		})
	}
}

func TestATraceIsReplayedAtItsSpeed(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		trace := testkit.Write(t, "trace.csv", "TIMESTAMP,ContextTokens,GeneratedTokens\n0,20,1\n4,20,1\n10,20,1\n")
		result, err := f.start(t.Context(), testkit.Input(t, "", "--trace", trace, "--speed", "4", "--out", f.dir))
		testkit.Must(t, err)
		var due []time.Duration
		timeline := result.Findings.Levels[0].Cells[0].Timeline.Spans()
		for _, span := range timeline {
			due = append(due, span.Due-timeline[0].Due)
		}
		if want := []time.Duration{0, time.Second, 2500 * time.Millisecond}; !slices.Equal(due, want) {
			t.Errorf("requests were due at %v, want %v", due, want)
		}
	})
}

func TestRoundsTakeTargetsInTurnAndPopulateEachTime(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		result, err := f.run(t.Context(), `
concurrency: 2
sessions: 2
rounds: 2
before_target: up $TARGET $ROUND
after_target: down $TARGET
targets: [{name: a}, {name: b}]`)
		testkit.Must(t, err)
		f.wantDiary("up a 0, settle a, load a, down a, up b 0, settle b, load b, down b, " +
			"up b 1, settle b, load b, down b, up a 1, settle a, load a, down a")
		if l := result.Findings.Levels[0]; len(l.Cells) != 2 || l.Requests.OK != 4 {
			t.Errorf("got %d repeats with %d requests, want 2 with 4", len(l.Cells), l.Requests.OK)
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(f.prompts))); len(distinct) != 2 {
			t.Errorf("got %d prompts, want the same 2 sessions throughout", len(distinct))
		}
	})
}

func TestASearchFindsTheHighestLoadInsideTheSLO(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.latency = func(inFlight int) time.Duration { return time.Duration(inFlight) * 100 * time.Millisecond }
		result, err := f.run(t.Context(), "search: concurrency\nslo: ttft=550ms\nrequests: 100")
		testkit.Must(t, err)
		levels := result.Findings.Levels
		if got, want := loadsOf(levels), []float64{1, 2, 4, 8, 6, 5, 5}; !slices.Equal(got, want) {
			t.Fatalf("tried %v, want %v", got, want)
		}
		if last := levels[6]; !last.Confirm || last.Requests.OK != 200 || *result.Findings.Search.Best != 5 {
			t.Errorf("%s; its last step has %d requests, want 200", result.Findings.Search.Message, last.Requests.OK)
		}
	})
}

func TestRatesAboveSaturationAreSkippedInEveryRound(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.latency = func(inFlight int) time.Duration { return time.Duration(inFlight) * 200 * time.Millisecond }
		result, err := f.run(t.Context(), "rate: 1,10,20\narrival: constant\nduration: 10s\nstop_saturated: true\nrounds: 2")
		testkit.Must(t, err)
		target := result.Findings.Targets[0]
		if got := fmt.Sprint(loadsOf(target.Levels), target.Skipped); got != "[1 10] [rate 20/s]" {
			t.Errorf("measured and skipped %s, want [1 10] [rate 20/s]", got)
		}
	})
}

func TestAResumedRunMeasuresOnlyWhatIsLeft(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		// Each level takes 500 ms, so this is inside the second.
		interrupted := errors.New("interrupted")
		ctx, stop := context.WithTimeoutCause(t.Context(), 750*time.Millisecond, interrupted)
		defer stop()
		_, err := f.run(ctx, "concurrency: 1,1,1\nrequests: 4\nbefore_level: level $LEVEL")
		if !errors.Is(err, interrupted) {
			t.Fatalf("got %v, want the interruption", err)
		}
		result, err := f.resume()
		testkit.Must(t, err)
		f.wantDiary("level 1, load default, level 2, load default")
		for i, l := range result.Findings.Levels {
			if attempt := l.Cells[0].Attempt; !l.Complete || l.Requests.OK != 4 || (attempt == 1) != (i == 1) {
				t.Errorf("level %d: got %d requests in attempt %d", i, l.Requests.OK, attempt)
			}
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(f.prompts))); len(distinct) != len(f.prompts) {
			t.Errorf("%d of %d prompts were sent before", len(f.prompts)-len(distinct), len(f.prompts))
		}
		_, err = f.resume()
		testkit.Must(t, err)
		f.wantDiary("")
	})
}

func TestAResumedSearchGoesOnFromItsLastStep(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.latency = func(inFlight int) time.Duration { return time.Duration(inFlight) * 100 * time.Millisecond }
		f.failAt("try 4")
		_, err := f.run(t.Context(), "search: concurrency\nslo: ttft=250ms\nrequests: 100\nbefore_level: try $CONCURRENCY")
		wantError(t, err, "try 4 failed")
		_, err = f.resume()
		testkit.Must(t, err)
		f.wantDiary("try 4, load default, try 3, load default, try 2, load default")
	})
}

// publishedLevels returns how many levels summary.json has now.
func publishedLevels(t *testing.T, dir string) int {
	return int(gjson.Get(testkit.Read(t, dir, rundir.SummaryFile), "levels.#").Int())
}

func TestTheSummaryStaysRecentAndIsWrittenLessAsTheRunGrows(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		const levels = 80
		var published []int
		f.on = func(entry string) error {
			if entry == "level" && len(f.diary) > 1 || entry == "end" {
				published = append(published, publishedLevels(t, f.dir))
			}
			return nil
		}
		list := strings.Repeat("1,", levels-1) + "1"
		_, err := f.run(t.Context(), "wave: true\nbefore_level: level\nafter_run: end\nconcurrency: "+list)
		testkit.Must(t, err)
		for i, got := range published {
			if finished := i + 1; got < finished && (finished <= firstLevels || float64(got)*growth < float64(finished)) {
				t.Errorf("after %d levels, the summary has %d", finished, got)
			}
		}
		if last := published[len(published)-1]; last != levels {
			t.Errorf("after_run saw %d levels, want all %d", last, levels)
		}
		if writes := len(slices.Compact(published)); writes > firstLevels+6 {
			t.Errorf("the summary was written %d times", writes)
		}
	})
}

func TestASlowRepeatIsPublishedBeforeItsLevelEnds(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.on = func(entry string) error {
			if entry == "repeat 1" && publishedLevels(t, f.dir) != 1 {
				t.Error("the first repeat is not in the summary")
			}
			return nil
		}
		_, err := f.run(t.Context(), "concurrency: 1\nduration: 11s\nrepeats: 2\nbefore_level: repeat $REPEAT")
		testkit.Must(t, err)
		f.wantDiary("repeat 0, load default, repeat 1, load default")
	})
}

func TestEveryTargetOfALargeRunIsInItsManifest(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		yaml := "wave: true\nconcurrency: 1\ntargets:\n"
		for i := range promptSaves + 2 {
			yaml += fmt.Sprintf("- name: t%d\n", i)
		}
		killed := f.killAt("load t0")
		_, err := f.run(t.Context(), yaml)
		testkit.Must(t, err)
		wantAll := func() {
			manifest, err := rundir.ReadManifest(f.dir)
			testkit.Must(t, err)
			if len(manifest.Targets) != promptSaves+2 {
				t.Errorf("%s has %d targets, want %d", f.dir, len(manifest.Targets), promptSaves+2)
			}
		}
		wantAll()
		f.dir = killed
		_, err = f.resume()
		testkit.Must(t, err)
		wantAll()
	})
}
