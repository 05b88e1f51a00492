package run

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/rundir"
	"loadgen/internal/sim"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
)

// runMix measures a scenario on the simulator, in virtual time.
func runMix(t *testing.T, config sim.Config, yaml string) (findings *compare.Findings) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		in := testkit.Input(t, yaml, "--out", filepath.Join(t.TempDir(), "run"))
		setup, err := newSetup(in, console.New(io.Discard), simulatedWorld(t, config, rundir.Limits{}, nil))
		testkit.Must(t, err)
		result, err := setup.Run(t.Context(), io.Discard)
		testkit.Must(t, err)
		findings = result.Findings
	})
	return findings
}

const (
	chatClass  = "  - {name: chat, input_tokens: 64, output_tokens: 8, slo: ttft=1s, %s}\n"
	batchClass = "  - {name: batch, input_tokens: 2000, output_tokens: 8, %s}\n"
)

func chatAndBatch(chat, batch string) string {
	return "classes:\n" + fmt.Sprintf(chatClass, chat) + fmt.Sprintf(batchClass, batch)
}

func TestASmallClassCannotFailUnseen(t *testing.T) {
	f := runMix(t, sim.Default(), "search: concurrency\nconcurrency: 1-2\nrequests: 100\n"+
		"gate: ['attainment>=95%', 'attainment{class=batch}>=95%']\n"+
		chatAndBatch("share: 97", "share: 3, slo: ttft=20ms"))
	l := f.Levels[0]
	if *l.Attainment != 0.97 || l.MeetsSLO() || !l.Classes[0].InsideSLO || l.Classes[1].InsideSLO {
		t.Errorf("attainment is %v and inside is %v, want 97%% and outside for batch's sake",
			*l.Attainment, l.MeetsSLO())
	}
	testkit.Contains(t, f.Search.Message, "Even the lowest load", "class batch attained 0%")
	if f.Gates[0].Outcome != compare.Passed || f.Gates[len(f.Gates)-1].Outcome != compare.Failed {
		t.Errorf("gates = %+v, want the pooled one to pass and the class's to fail", f.Gates)
	}
}

func TestASearchIsNoSurerThanItsSmallestClass(t *testing.T) {
	s := runMix(t, sim.Default(), "search: concurrency\nconcurrency: 1-2\nrequests: 50\n"+
		chatAndBatch("share: 96", "share: 4, slo: ttft=1m")).Search
	// The confirming step has 4 requests of batch, and Wilson's interval for 4 of 4 starts at 51%.
	testkit.Contains(t, s.Message, "attainment 100% (95% interval 51% to 100%) in class batch")
}

func TestStagesReplaceTheLengthThatTheyWouldInherit(t *testing.T) {
	for _, yaml := range []string{
		"duration: 1m\ntargets: [{name: a, stages: 4@2s}]\n",
		"requests: 99\nconcurrency: 3\nmatrix: {stages: [4@2s]}\n",
	} {
		if l := runMix(t, sim.Default(), yaml+chatAndBatch("", "")).Levels[0]; l.Requests.OK != 8 {
			t.Errorf("%q: got %d requests, want 8", yaml, l.Requests.OK)
		}
	}
}

func TestAClassWithoutARequestHasNotMissedItsSLO(t *testing.T) {
	f := runMix(t, sim.Default(), "concurrency: 2\nrequests: 10\n"+chatAndBatch("share: 99", "share: 1, slo: ttft=1m"))
	testkit.Contains(t, written(t, f, report.HTML), "No level is named the best", "in class batch, no request")
}

func TestAnAddedClassIsOneDifferenceInTheRanking(t *testing.T) {
	const (
		alone = "  - {name: alone, classes: [{name: chat}]}\n"
		mixed = "  - {name: mixed, classes: [{name: chat}, {name: batch, rate: 1}]}\n"
	)
	for _, targets := range []string{alone + mixed, mixed + alone} {
		f := runMix(t, sim.Default(), "concurrency: 1\nduration: 2s\noutput_tokens: 8\ntargets:\n"+targets)
		testkit.Contains(t, written(t, f, report.HTML), "differ in their work (classes)", "classes batch")
	}
}

func TestAClassKeepsItsOwnLoadAtEveryLevel(t *testing.T) {
	for _, load := range []string{"concurrency: 1,4\nduration: 10s", "rate: 5,10\nduration: 10s", "stages: 5@5s,9@5s"} {
		for _, l := range runMix(t, sim.Default(), load+"\n"+chatAndBatch("", "rate: 2, arrival: constant")).Levels {
			batch := l.Classes[1]
			if batch.Requests.OK != 20 || *batch.Rate != 2 || len(l.Warnings) > 0 {
				t.Errorf("%s: batch had %d requests, want 20; warnings: %v", l, batch.Requests.OK, l.Warnings)
			}
		}
	}
}

func TestEveryClassMayHaveItsOwnLoad(t *testing.T) {
	f := runMix(t, sim.Default(), "duration: 20s\n"+chatAndBatch("rate: 5", "concurrency: 2"))
	l := f.Levels[0]
	chat, batch := l.Classes[0], l.Classes[1]
	if len(f.Levels) != 1 || l.Concurrency != nil || l.Rate != nil || len(l.Warnings) > 0 {
		t.Errorf("got %d levels, the first %s with %v; want one without a load of its own",
			len(f.Levels), l, l.Warnings)
	}
	if chat.Requests.OK < 99 || chat.Requests.OK > 101 || *batch.MeanConcurrency < 1.99 {
		t.Errorf("chat had %d requests and batch %v in flight, want 100 and 2",
			chat.Requests.OK, *batch.MeanConcurrency)
	}
}

func TestSharesHoldInEachStage(t *testing.T) {
	l := runMix(t, sim.Default(), "stages: 4@5s,16@5s\n"+chatAndBatch("share: 3/4", "")).Levels[0]
	var got []int
	for _, class := range l.Classes {
		got = append(got, class.Stages[0].Requests.OK, class.Stages[1].Requests.OK)
	}
	if want := []int{15, 60, 5, 20}; !slices.Equal(got, want) || len(l.Warnings) > 0 {
		t.Errorf("the classes' stages had %v requests, want %v; warnings: %v", got, want, l.Warnings)
	}
}

func TestOnlyTheClassThatGoesLastIsDoubtedForItsBacklog(t *testing.T) {
	config := sim.Default()
	config.MaxBatch = 1
	config.ByPriority = true
	l := runMix(t, config, "rate: 12\narrival: constant\nduration: 10s\n"+chatAndBatch("", "priority: 5")).Levels[0]
	chat, batch := l.ClassLevels()[0], l.ClassLevels()[1]
	if !l.Saturated() || batch.Backlog != analysis.Growing || batch.Doubt(analysis.TTFTMedian) == "" {
		t.Errorf("batch's backlog is %q, with %v", batch.Backlog, batch.Warnings)
	}
	if doubt := chat.Doubt(analysis.TTFTMedian); doubt != "" || !chat.MeetsSLO() {
		t.Errorf("chat attained %v, with the doubt %q", *chat.Attainment, doubt)
	}
}

func TestAStarvedClassIsCutOffAndMisses(t *testing.T) {
	config := sim.Default()
	config.MaxBatch = 1
	config.ByPriority = true
	classes := chatAndBatch("", "rate: 1, priority: 5, slo: ttft=2s")
	l := runMix(t, config, "concurrency: 4\nduration: 5s\n"+classes).Levels[0]
	batch := l.Classes[1]
	if !l.Warned(analysis.StarvedClass) || l.MeetsSLO() || batch.Attainment == nil || *batch.Attainment != 0 {
		t.Errorf("batch had %+v and the level %v, want it starved and outside", batch.Requests, l.Warnings)
	}
}

func TestClassesShareNoTextAndProveTheirOwnCacheStates(t *testing.T) {
	l := runMix(t, sim.Default(), `
concurrency: 1
requests: 16
input_tokens: 600
output_tokens: 8
settle: 0s
verify_cache: true
classes:
  - {name: a, sessions: 4, expect_cache: hit}
  - {name: b, sessions: 4, populate: never, expect_cache: miss}
  - {name: c, prefix_tokens: 512, expect_cache: hit}
  - {name: d, prefix_tokens: 512, populate: never}
`).Levels[0]
	var hits []int
	for _, class := range l.Classes {
		hits = append(hits, class.Cache.Hits)
	}
	if want := []int{4, 0, 4, 3}; !l.Valid || !slices.Equal(hits, want) {
		t.Errorf("hits = %v, want %v; invalid: %v", hits, want, l.Invalid)
	}
	if l.Integrity == nil || l.Integrity.Checked != 4 || l.Classes[2].Integrity != nil {
		t.Errorf("integrity = %+v, want only a's 4 hits checked", l.Integrity)
	}
}

func TestAMissInOneClassVoidsTheLevel(t *testing.T) {
	l := runMix(t, sim.Default(), "concurrency: 1\nrequests: 8\n"+chatAndBatch("", "expect_cache: hit")).Levels[0]
	if l.Valid || !strings.HasPrefix(l.Invalid[0].Message, "class batch: ") {
		t.Errorf("invalid = %v, want a reason that names batch", l.Invalid)
	}
}

func TestMistakesInClassesAreNamed(t *testing.T) {
	for yaml, want := range map[string]string{
		"classes: [{name: a, url: b}]":                                    ":1: url cannot differ by class",
		"classes: [{name: a, shares: 1}]":                                 `the nearest is "share"`,
		"classes: [{name: a}, {name: a}]":                                 "two classes are named",
		"classes: [{name: 'a,b'}]":                                        "cannot name a class",
		"classes: [{name: a, share: 0}]":                                  "not a share above 0",
		"classes: [{name: a, share: 50%}, {name: b, share: 20%}]":         "add up to 70%",
		"classes: [{name: a, share: 100%}, {name: b}]":                    "leaves nothing",
		"classes: [{name: a, share: 50%}, {name: b, share: 2}]":           "cannot be mixed",
		"classes: [{name: a, share: 1, rate: 2}]":                         "takes no share",
		"classes: [{name: a, rate: '1,2'}]":                               "one value, not a list",
		"input_tokens: 1k,2k\nclasses: [{name: a}]":                       "--matrix input_tokens",
		"rate: 1\nclasses: [{name: a, arrival: constant}]":                "paced together",
		"think_time: 1s\nclasses: [{name: a}, {name: b}]":                 "--think-time needs --turns",
		"classes: [{name: a, trace: 'builtin:trace.jsonl'}]":              "can replay only agents",
		"search: rate\nslo: ttft=1s\nclasses: [{name: a, rate: 1}]":       "no load to vary",
		"gate: 'ttft.p50{class=b}<=1s'\nclasses: [{name: a}]":             "names under classes",
		"session_set: s\nclasses: [{name: a}, {name: b}]":                 "reads that set too",
		"classes: [{name: a, dataset: x, sessions: 2}]":                   "class a: ",
		"shard: 0/2\nout: x\nrequests: 9\nclasses: [{name: a, rate: 1}]":  "use --duration",
		"matrix: {sessions: [2, 4]}\nclasses: [{name: a}]":                "working set cannot be searched or varied",
		"context_limit: 100\nclasses: [{name: a, input_tokens: 200}]":     "class a: 200 input",
		"classes: [{name: a, api_key_env: LOADGEN_UNSET, priority: now}]": "not a priority",
	} {
		_, err := newSetup(testkit.Input(t, yaml), console.New(io.Discard), newFake(t).world())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", yaml, err, want)
		}
	}
}
