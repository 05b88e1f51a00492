package run

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/rank"
	"loadgen/internal/report"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/sim"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
	"loadgen/pkg/stream"
)

var contests = flag.Int("contests", 12, "how many simulated storage comparisons to run")

const (
	twoTargets = "targets: [{name: a}, {name: b}]"
	smallWave  = "sessions: 2\nconcurrency: 2\nwave: true\ninput_tokens: 2100\noutput_tokens: 4\nrepeats: 3"
	fasterGate = "gate: ttft.p50<=-3%"
)

func changeOf(f *compare.Findings, figure *analysis.Figure) compare.Change {
	changes := f.Comparisons[0].Levels[0].Changes
	return changes[slices.IndexFunc(changes, func(c compare.Change) bool { return c.Figure == figure })]
}

func controlDiffers(f *compare.Findings) bool {
	return slices.Contains(testkit.Codes(f.Warnings), analysis.ControlDiffers)
}

func tableOf(t *testing.T, f *compare.Findings) string {
	var table bytes.Buffer
	testkit.Must(t, report.Write(&table, f, report.Table))
	return strings.Join(strings.Fields(table.String()), " ")
}

// TestDriftNeverPassesForStorage gives b a faster disk, a faster machine, both or neither.
func TestDriftNeverPassesForStorage(t *testing.T) {
	for number := *firstTrial; number < *firstTrial+*contests; number++ {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { runContest(t, number) })
		})
	}
}

func runContest(t *testing.T, number int) {
	p := &planting{trial: trial{random: rand.New(rand.NewPCG(uint64(number), 3))}}
	bandwidth := p.between(0.3e9, 1.5e9)
	noise := pick(&p.trial, 0, 0.02, 0.08)
	a := &machine{config: withDisk(bandwidth), noise: noise, seed: uint64(2 * number)}
	b := &machine{config: withDisk(bandwidth), noise: noise, seed: uint64(2*number + 1)}
	isGain, isEqual := false, false
	slowdown := p.between(1.04, 4)
	switch number % 6 {
	case 0:
		isEqual = true
		a.noise = pick(&p.trial, noise, 0.15, 0.3)
		b.noise = a.noise
	case 1:
		a.config = slowed(a.config, slowdown)
	case 2:
		a.drift = slowdown
	case 3:
		// Only the arithmetic is slower, and the misses show it.
		a.config.PrefillRate /= slowdown
		p.set("hit_ratio: 50%%")
	case 4:
		isGain = true
		b.config.DiskBandwidth *= 4
		a.config = slowed(a.config, p.between(1, 1.1))
	case 5:
		isGain = true
		b.config.DiskBandwidth *= 8
		b.config = slowed(b.config, p.between(1, 1.5))
	}
	concurrency := pick(&p.trial, 2, 4)
	p.set("sessions: 4\nconcurrency: %d\ninput_tokens: %d\noutput_tokens: 4", concurrency, int(p.between(2000, 4000)))
	p.set("%s", pick(&p.trial, "wave: true", "requests: 8"))
	p.set("repeats: 5")
	f := machines{"a": a, "b": b}.run(t, append(p.keys, onDisk, twoTargets, fasterGate)...)

	change := changeOf(f, analysis.TTFTMedian)
	isBest := slices.ContainsFunc(f.Ranking, func(e *rank.Entry) bool { return e.Best })
	pair := f.Comparisons[0].Levels[0]
	doubts := []string{pair.Base.Doubt(change.Figure), pair.Candidate.Doubt(change.Figure)}
	isOnlyDoubted := change.Undecided != "" && slices.Contains(doubts, change.Undecided)
	switch {
	case isEqual && controlDiffers(f):
		t.Errorf("equal targets got a warning: %v", f.Warnings)
	case isEqual, isGain && isOnlyDoubted:
	case isGain && (change.Verdict != compare.Better || f.Count(compare.Passed) != 1):
		t.Errorf("a real gain lost its verdict: %+v\n%+v", change, f.Gates)
	case isGain:
	case change.Verdict == compare.Better || f.Count(compare.Passed) > 0 || isBest:
		t.Errorf("a machine that is %.2f times slower passed for storage: %+v\n%+v\n%s",
			slowdown, change, f.Gates, f.Groups[0].Message)
	case slowdown > 2 && !controlDiffers(f):
		t.Errorf("a machine that is %.2f times slower got no warning", slowdown)
	}
}

func TestTheHeadlineTheGateAndTheRankingSayWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := machines{"a": {config: slowed(withDisk(1e9), 3)}, "b": {config: withDisk(1e9)}}
		f := all.run(t, smallWave, onDisk, twoTargets, fasterGate)
		const why = "a was also 3.0 times slower at work that touches no cache"
		testkit.Contains(t, tableOf(t, f), "-66.7% in TTFT p50", "TTFT p50 is in doubt because "+why)
		testkit.Contains(t, f.Gates[0].Message, why)
		testkit.Contains(t, f.Groups[0].Message, "the ranking is undecided, since "+why)
		if change := changeOf(f, analysis.TTFTMedian); change.Verdict != compare.Unclear || change.Undecided != why {
			t.Errorf("the change is %+v", change)
		}
	})
}

func TestAMissingControlDecidesNothing(t *testing.T) {
	both := []rundir.Kind{rundir.ControlBefore, rundir.ControlAfter}
	for _, tt := range []struct {
		target string
		passes []rundir.Kind
	}{{"a", both}, {"b", both}, {"a", both[1:]}} {
		synctest.Test(t, func(t *testing.T) {
			all := machines{"a": {config: withDisk(1e9), drift: 3}, "b": {config: withDisk(1e9)}}
			all[tt.target].failsControl = tt.passes
			f := all.run(t, smallWave, onDisk, twoTargets, "gate: [ttft.p50<=-3%, ttft.p50<=+5%]")
			testkit.Contains(t, changeOf(f, analysis.TTFTMedian).Undecided, "failed or is missing")
			testkit.Contains(t, f.Groups[0].Message, "the ranking is undecided")
			if f.Count(compare.Undecided) != 2 {
				t.Errorf("%v: the gates are %+v", tt, f.Gates)
			}
		})
	}
}

func TestAGateMustHoldWithoutTheSlowerMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The disk is worth -49%, and the machine makes that -57%.
		all := machines{"a": {config: slowed(withDisk(0.5e9), 1.2)}, "b": {config: withDisk(1e9)}}
		f := all.run(t, smallWave, onDisk, twoTargets, "gate: [ttft.p50<=-40%, ttft.p50<=-53%, ttft.p50<=-70%]")
		for i, want := range []compare.Outcome{compare.Passed, compare.Undecided, compare.Failed} {
			if f.Gates[i].Outcome != want {
				t.Errorf("want %s: %+v", want, f.Gates[i])
			}
		}
	})
}

func TestADeviceThatHardlyReadExplainsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The time goes in copying to the GPU, which the control does not do.
		slowCopy := withDisk(20e9)
		slowCopy.CopyBandwidth = 0.3e9
		f := machines{"a": {config: slowCopy}, "b": {config: withDisk(20e9)}}.run(t, smallWave, onDisk, twoTargets, fasterGate)
		for _, figure := range []*analysis.Figure{analysis.TTFTMedian, analysis.Throughput} {
			testkit.Contains(t, changeOf(f, figure).Undecided, "the device of a was reading for")
		}
		if f.Count(compare.Undecided) != 1 || controlDiffers(f) {
			t.Errorf("the gates are %+v, and the warnings %v", f.Gates, f.Warnings)
		}
	})
}

const againstRecompute = "targets: [{name: a}, {name: b, populate: never, expect_cache: miss, device: null}]"

func TestRecomputingMayBeALittleFasterAtTheControl(t *testing.T) {
	for times, want := range map[float64]compare.Verdict{1.2: compare.Better, 2: compare.Unclear} {
		synctest.Test(t, func(t *testing.T) {
			all := machines{"a": {config: slowed(withDisk(4e9), times)}, "b": {config: withoutCache()}}
			f := all.run(t, smallWave, onDisk, againstRecompute)
			change := changeOf(f, analysis.Throughput)
			if change.Verdict != want || controlDiffers(f) != (want == compare.Unclear) {
				t.Errorf("at %g times, the change is %+v, and the warnings are %v", times, change, f.Warnings)
			}
		})
	}
}

func TestTheControlIsNoPartOfALevel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The disk holds the two sessions and nothing more.
		full := withDisk(1e9)
		full.DiskBytes = 2 * 2048 * full.KVBytesPerToken
		f := machines{"a": {config: full}, "b": {config: full}}.run(t, smallWave, onDisk, twoTargets, "rounds: 2")
		for _, l := range f.Levels {
			bytes := 12 * 2048 * float64(full.KVBytesPerToken)
			if !l.Valid || len(l.Warnings) > 0 || l.Cache.Sent.Requests != 12 || l.Cache.Device.ReadBytes > bytes+1 {
				t.Errorf("%s: %v, %v, %+v", l, l.Invalid, l.Warnings, l.Cache)
			}
			// A step takes 8 ms, and 200 tokens take 6.7 ms.
			if ttft := *l.Control.TTFT; ttft < 14.6 || ttft > 14.8 {
				t.Errorf("%s: the control's TTFT is %g ms", l, ttft)
			}
		}
	})
}

func TestTheControlIsOnWhereStorageIsCompared(t *testing.T) {
	for yaml, want := range map[string]bool{
		"expect_cache: external\n" + twoTargets:                 true,
		"expect_cache: external\ncontrol: false\n" + twoTargets: false,
		"expect_cache: hit\n" + twoTargets:                      false,
		"expect_cache: external":                                false,
		"control: true":                                         true,
	} {
		setup, err := newSetup(testkit.Input(t, "sessions: 8\n"+yaml), console.New(io.Discard), newFake(t).world())
		testkit.Must(t, err)
		text, err := setup.Describe(t.Context())
		testkit.Must(t, err)
		if strings.Contains(text, "control before") != want || strings.Contains(text, "control after") != want {
			t.Errorf("%q: want the control to be %v in:\n%s", yaml, want, text)
		}
	}
}

func TestTwoRunsAreHeldToTheirControls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		measure := func(c sim.Config, control bool) string {
			return machines{"default": {config: c}}.run(t, smallWave, onDisk, fmt.Sprint("control: ", control)).Dir
		}
		fast := measure(withDisk(1e9), true)
		against := func(base string) *compare.Findings {
			f, err := compare.Dirs([]string{base, fast}, "", nil, analysis.Options{})
			testkit.Must(t, err)
			return f
		}
		f := against(measure(slowed(withDisk(1e9), 2), true))
		if change := changeOf(f, analysis.TTFTMedian); change.Undecided == "" || !controlDiffers(f) {
			t.Errorf("the change is %+v, and the warnings are %v", change, f.Warnings)
		}
		notes := against(measure(withDisk(1e9), false)).Comparisons[0].Notes
		testkit.Contains(t, strings.Join(notes, " "), "Only one side has a control")
	})
}

func TestEachPointOfAMatrixHasItsOwnControl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The drift begins with the first point, and the second has it throughout.
		all := machines{"a": {config: withDisk(1e9), drift: 2}, "b": {config: withDisk(1e9)}}
		f := all.run(t, smallWave, onDisk, twoTargets, "matrix: {temperature: [0, 1]}")
		for i, want := range []string{"the machine drifted", "a was also"} {
			testkit.Contains(t, f.Comparisons[0].Levels[i].Changes[0].Undecided, want)
		}
	})
}

func TestOnlyTheFirstShardSendsTheControl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := machines{"a": {config: slowed(withDisk(1e9), 2)}, "b": {config: withDisk(1e9)}}.world(t)
		out := filepath.Join(t.TempDir(), "run")
		var shards errgroup.Group
		for _, share := range []string{"0/2", "1/2"} {
			in := testkit.Input(t, strings.Join([]string{smallWave, onDisk, twoTargets}, "\n"), "--out", out, "--shard", share)
			setup, err := newSetup(in, console.New(io.Discard), w)
			testkit.Must(t, err)
			shards.Go(func() error {
				_, err := setup.Run(t.Context(), io.Discard)
				return err
			})
		}
		testkit.Must(t, shards.Wait())
		testkit.Must(t, shard.Merge(out))
		f, err := compare.Dirs([]string{out}, "", nil, analysis.Options{})
		testkit.Must(t, err)
		sent := strings.Count(testkit.Read(t, filepath.Join(out, "requests.jsonl")), `"phase":"control"`)
		if sent != 4*controlRequests || changeOf(f, analysis.TTFTMedian).Undecided == "" {
			t.Errorf("%d requests were of the control, and the change is %+v", sent, changeOf(f, analysis.TTFTMedian))
		}
	})
}

func TestAResumedRunMeasuresItsControlAgain(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.failAt("level 2")
		_, err := f.run(t.Context(), "control: true\nconcurrency: 1,2\nrequests: 2\nbefore_level: level $CONCURRENCY")
		if err == nil {
			t.Fatal("the hook did not stop the run")
		}
		f.latency = func(int) time.Duration { return 300 * time.Millisecond }
		result, err := f.resume()
		testkit.Must(t, err)
		for i, want := range []float64{100, 300} {
			if got := *result.Findings.Levels[i].Control.TTFT; math.Abs(got-want) > 1e-6 {
				t.Errorf("level %d has a control of %g ms, want %g", i, got, want)
			}
		}
	})
}

func TestAFailedControlIsAWarning(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.status = stream.HTTPError
		f.on = func(string) error {
			f.status = ""
			return nil
		}
		// A literal prompt has no vocabulary for the control to use.
		in := testkit.Input(t, "control: true\nprompt: hello\noutput_tokens: 1\nconcurrency: 1", "--out", f.dir)
		result, err := f.start(t.Context(), in)
		testkit.Must(t, err)
		run := result.Findings.Run
		if !run.Levels[0].Valid || run.Levels[0].Control.TTFT == nil || len(run.Warnings) != 1 {
			t.Fatalf("the level is %+v, and the warnings are %v", run.Levels[0], run.Warnings)
		}
		testkit.Contains(t, run.Warnings[0].Message, "the control failed")
	})
}
