package rank_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis/rank"
	"loadgen/internal/load"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const ms = time.Millisecond

// A build makes a run whose SLO is a TTFT of 300 ms.
type build struct {
	*testkit.RunBuilder
	levels map[string]int
	// tweak, if set, changes each record of the next level.
	tweak func(*metrics.Record)
}

func newBuild(t *testing.T, yaml string) *build {
	return &build{RunBuilder: testkit.NewRunBuilder(t, "slo: ttft=300ms\n"+yaml), levels: map[string]int{}}
}

const twoTargets = "repeats: 3\ntargets: [{name: a}, {name: b}]"

// level writes a repeat for each time that a request takes, in milliseconds.
func (b *build) level(target string, at load.Level, ttft int, takes []int, sent func(i, took int) time.Duration) {
	for repeat, took := range takes {
		b.Step(metrics.Cell{Target: target, Level: b.levels[target], Repeat: repeat}, at, false,
			testkit.Repeat(80, func(i int) metrics.Record {
				r := testkit.Success(sent(i, took), time.Duration(ttft)*ms, time.Duration(took-ttft)*ms/10, 11)
				if b.tweak != nil {
					b.tweak(&r)
				}
				return r
			}))
	}
	b.levels[target]++
	b.tweak = nil
}

func (b *build) loop(target string, slots, ttft int, takes ...int) {
	b.level(target, load.Level{Mode: "closed", Concurrency: slots}, ttft, takes, func(i, took int) time.Duration {
		return time.Duration(i/slots*took) * ms
	})
}

func (b *build) rate(target string, rate float64, ttft int, takes ...int) {
	b.level(target, load.Level{Mode: "open", Rate: rate}, ttft, takes, func(i, _ int) time.Duration {
		return time.Duration(float64(i) / rate * float64(time.Second))
	})
}

func (b *build) wave(target string, takes ...int) {
	b.level(target, load.Level{Mode: "wave", Concurrency: 80}, 100, takes, func(int, int) time.Duration { return 0 })
}

// peaked writes a sweep whose best level has 2 slots, and whose next one has more throughput but misses the SLO.
func (b *build) peaked(target string, takes ...int) {
	b.loop(target, 2, 100, takes...)
	b.loop(target, 4, 400, slices.Repeat([]int{500}, len(takes))...)
}

func cutsPrompts(r *metrics.Record) { r.PromptTokens = new(500) }

// describe gives each entry as its target, its level and its standing.
func describe(r rank.Result) string {
	var entries []string
	for _, e := range r.Ranking {
		text := fmt.Sprint(e.Target, e.Index)
		switch {
		case e.Best:
			text += " best"
		case e.Doubt != "":
			text += " in doubt"
		case e.AgainstFirst != nil:
			text += " " + string(e.AgainstFirst.Standing)
		}
		entries = append(entries, text)
	}
	for _, u := range r.Unranked {
		entries = append(entries, u.Target+" out")
	}
	return strings.Join(entries, ", ")
}

func TestOnlyAClearWinnerIsTheBest(t *testing.T) {
	slowAndFast := func(b *build) {
		b.peaked("a", 1000, 1010, 990)
		b.peaked("b", 500, 505, 495)
	}
	for name, tt := range map[string]struct {
		yaml       string
		measure    func(*build)
		want, says string
	}{
		"clear": {twoTargets, slowAndFast, "b0 best, a0 behind",
			"b is the best set-up inside the SLO, with 4.00 good requests/s at concurrency 2; a is next, at -50.0%."},
		"noisy": {twoTargets, func(b *build) {
			b.peaked("a", 500, 700, 600)
			b.peaked("b", 450, 650, 550)
		}, "b0, a0 tied", "cannot be told apart from a"},
		"quiet and close": {twoTargets, func(b *build) {
			b.peaked("a", 510, 510, 510)
			b.peaked("b", 500, 500, 500)
		}, "b0, a0 tied", "cannot be told apart"},
		"as far apart as a comparison needs": {twoTargets, func(b *build) {
			b.peaked("a", 513, 513, 513)
			b.peaked("b", 500, 500, 500)
		}, "b0 best, a0 behind", "a is next, at -2.5%"},
		"one repeat": {"targets: [{name: a}, {name: b}]", func(b *build) {
			b.peaked("a", 1000)
			b.peaked("b", 500)
		}, "b0, a0 untested", "one repeat cannot tell the gap to a (-50.0%) from noise"},
		"per GPU": {"repeats: 3\ntargets: [{name: a, gpus: 2}, {name: b, gpus: 8}]", slowAndFast,
			"a0 best, b0 behind", "1.00 good requests/s per GPU"},
		"GPUs for some": {"repeats: 3\ntargets: [{name: a, gpus: 2}, {name: b}]", slowAndFast,
			"b0, a0 behind", "only some set-ups have --gpus"},
		"cheaper GPUs": {
			"repeats: 3\ngpus: 1\ntargets: [{name: a, gpu_hour_cost: 1}, {name: b, gpu_hour_cost: 3}]", slowAndFast,
			"b0, a0 behind", "a has cheaper GPUs, and its goodput for the money is +50.0%"},
		"other SLOs": {"repeats: 3\ntargets: [{name: a, slo: ttft=200ms}, {name: b}]", slowAndFast, "b0, a0", ""},
		"other work": {"repeats: 3\ntargets: [{name: a, prefix_tokens: 9}, {name: b}]", slowAndFast, "b0, a0", ""},
		"shorter replies": {"ignore_eos: false\n" + twoTargets, func(b *build) {
			b.peaked("a", 1000, 1010, 990)
			b.tweak = func(r *metrics.Record) {
				r.Chunks = r.Chunks[5:]
				r.OutputTokens = 6
			}
			b.peaked("b", 400, 404, 396)
		}, "b0, a0 doubted", "the replies of a had a mean of 11.0 tokens"},
		"a rival has not peaked": {twoTargets, func(b *build) {
			b.loop("a", 2, 100, 1000, 1010, 990)
			b.peaked("b", 500, 505, 495)
		}, "b0, a0 behind", "a may do more at a higher load"},
		"one wave has no peak to find": {"wave: true\nconcurrency: 80\n" + twoTargets, func(b *build) {
			b.wave("a", 1000, 1010, 990)
			b.wave("b", 500, 505, 495)
		}, "b0 best, a0 behind", "at wave 80; a is next"},
		"a rival has levelled off": {twoTargets, func(b *build) {
			b.loop("a", 1, 100, 520, 520, 520)
			b.loop("a", 2, 100, 1000, 1010, 990)
			b.loop("b", 2, 100, 500, 505, 495)
		}, "b0 best, a1 behind", "with at least 4.00"},
		"the fastest is in doubt": {twoTargets, func(b *build) {
			b.peaked("a", 1000, 1010, 990)
			b.tweak = cutsPrompts
			b.peaked("b", 500, 505, 495)
		}, "a0, b0 in doubt", "b is not ranked, since the prompts were not the asked length"},
		"a doubted level gives way to a sure one": {twoTargets, func(b *build) {
			b.peaked("a", 1000, 1010, 990)
			b.loop("b", 1, 100, 800, 800, 800)
			b.tweak = cutsPrompts
			b.peaked("b", 500, 505, 495)
		}, "a0, b0 behind", "b may well be better: it seems to reach 4.00"},
		"incomplete": {twoTargets, func(b *build) {
			b.peaked("a", 1000, 1010, 990)
			b.peaked("b", 500)
		}, "a0, b out", "the run has not finished"},
		"only one inside": {twoTargets, func(b *build) {
			b.peaked("a", 1000, 1010, 990)
			b.loop("b", 2, 400, 500, 500, 500)
		}, "a0 best, b out", "a is the only set-up with a valid level inside the SLO"},
		"none inside": {twoTargets, func(b *build) {
			b.loop("a", 2, 400, 500, 500, 500)
			b.loop("b", 2, 400, 500, 500, 500)
		}, "a out, b out", "None of the 2 set-ups"},
		"all keep up": {"rate: 1\n" + twoTargets, func(b *build) {
			b.rate("a", 10, 100, 900, 900, 900)
			b.rate("b", 10, 100, 200, 200, 200)
		}, "b0, a0 tied", "each kept up"},
		"one falls behind a trace": {"trace: t.jsonl\ntargets: [{name: a}, {name: b}]", func(b *build) {
			for target, took := range map[string]int{"a": 8000, "b": 200} {
				b.level(target, load.Level{Mode: "trace", Speed: 1}, 100, []int{took}, func(i, _ int) time.Duration {
					return time.Duration(100*i) * ms
				})
			}
		}, "b0, a0 untested", "b leads"},
		"one fails at a rate that the other meets": {"rate: 1\n" + twoTargets, func(b *build) {
			b.rate("a", 1, 100, 200, 200, 200)
			b.rate("a", 2, 400, 500, 500, 500)
			b.rate("b", 2, 100, 200, 200, 200)
		}, "b0 best, a0 behind", "at least"},
		"the rates are too far apart for the GPUs": {
			"rate: 1\nrepeats: 3\ntargets: [{name: a, gpus: 3}, {name: b, gpus: 2}]", func(b *build) {
				for _, target := range []string{"a", "b"} {
					b.rate(target, 1, 100, 200, 200, 200)
					b.rate(target, 2, 400, 500, 500, 500)
				}
			}, "b0, a0 tied", "use --search"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuild(t, tt.yaml)
			tt.measure(b)
			result := rank.Of(b.Results())
			if got := describe(result); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
			testkit.Contains(t, result.Groups[0].Message, tt.says)
			_, err := json.Marshal(result)
			testkit.Must(t, err)
		})
	}
}

func TestASearchIsRankedByTheStepThatItFound(t *testing.T) {
	b := newBuild(t, "search: concurrency\n"+twoTargets)
	b.loop("a", 1, 100, 200, 200, 200)
	b.peaked("a", 1000, 1010, 990)
	b.peaked("b", 500, 505, 495)
	if got := describe(rank.Of(b.Results())); got != "b0 best, a1 behind" {
		t.Errorf("got %q", got)
	}
}

func TestShorterRepliesWinNoSearch(t *testing.T) {
	b := newBuild(t, "search: concurrency\nignore_eos: false\n"+twoTargets)
	b.tweak = func(r *metrics.Record) { *r = testkit.Success(r.Sent, 400*ms, 5*ms, 64) }
	b.loop("a", 1, 400, 900, 900, 900)
	endsEarly := func(r *metrics.Record) {
		*r = testkit.EndedEarly(*r, 64)
	}
	for slots := 1; slots <= 2; slots++ {
		b.tweak = endsEarly
		b.loop("b", slots, 200, 500, 505, 495)
	}
	testkit.Contains(t, rank.Of(b.Results()).Groups[0].Message, "the ranking is undecided", "which is other work")
}

func TestSlightlyLongerRepliesExcuseNoLossOfCapacity(t *testing.T) {
	b := newBuild(t, "search: concurrency\nignore_eos: false\n"+twoTargets)
	step := func(target string, slots, ttft, tokens int) {
		b.tweak = func(r *metrics.Record) {
			*r = testkit.Success(r.Sent, time.Duration(ttft)*ms, 10*ms, tokens)
			*r = testkit.EndedEarly(*r, 64)
		}
		took := ttft + 10*tokens
		b.loop(target, slots, ttft, took, took+1, took+2)
	}
	step("a", 1, 100, 31)
	step("a", 2, 500, 31)
	for slots := 1; slots <= 4; slots *= 2 {
		step("b", slots, 100, 30)
	}
	testkit.Contains(t, rank.Of(b.Results()).Groups[0].Message, "b is the best set-up")
}

// searchRates writes the steps of a server that has so many places, and takes 10 ms for each token of a reply.
func (b *build) searchRates(target string, places, tokens int, rates ...float64) {
	takes := time.Duration(tokens) * 10 * ms
	for _, rate := range rates {
		var ends []time.Duration
		b.tweak = func(r *metrics.Record) {
			if r.Sent == 0 {
				ends = nil
			}
			admitted := r.Sent
			if len(ends) >= places {
				admitted = max(admitted, ends[len(ends)-places])
			}
			ends = append(ends, admitted+takes)
			*r = testkit.Success(r.Sent, admitted-r.Sent+10*ms, 10*ms, tokens)
			*r = testkit.EndedEarly(*r, 64)
		}
		b.rate(target, rate, 10, 20, 20, 20)
	}
}

func TestLongerRepliesExcuseOnlyTheCapacityThatTheyTake(t *testing.T) {
	for places, want := range map[int]string{4: "the ranking is undecided", 2: "a is the best set-up"} {
		b := newBuild(t, "search: rate\nignore_eos: false\n"+twoTargets)
		b.searchRates("a", 4, 20, 4, 8, 20, 40)
		b.searchRates("b", places, 22, 4, 8, 20)
		testkit.Contains(t, rank.Of(b.Results()).Groups[0].Message, want)
	}
}

func TestTiesAreNotTransitive(t *testing.T) {
	b := newBuild(t, "repeats: 3\ntargets: [{name: a}, {name: b}, {name: c}]")
	b.peaked("a", 500, 500, 500)
	b.peaked("b", 510, 510, 510)
	b.peaked("c", 520, 520, 520)
	result := rank.Of(b.Results())
	gap := result.Ranking[2].AgainstPrevious
	if got := describe(result); got != "a0, b0 tied, c0 behind" || gap.Standing != rank.Tied {
		t.Errorf("got %q, and c against b is %+v", got, gap)
	}
}

func TestAFrontierHasTheSureLevelsThatNoOtherBeats(t *testing.T) {
	b := newBuild(t, "gpus: 2\ntargets: [{name: a}, {name: b}]")
	b.loop("a", 1, 50, 500)
	b.loop("a", 2, 200, 600)
	b.loop("a", 4, 400, 1000)
	b.loop("b", 2, 100, 550)
	b.tweak = cutsPrompts
	b.loop("b", 8, 10, 100)
	frontiers := rank.Of(b.Results()).Frontiers
	for i, want := range []string{"a0 50 1011, b0 100 1838, a2 400 2022", "a1 25 1685, b0 22 1838, a2 17 2022"} {
		var points []string
		for _, p := range frontiers[i].Points {
			points = append(points, fmt.Sprintf("%s%d %.0f %.0f", p.Target, p.Index, p.X, p.Y))
		}
		if got := strings.Join(points, ", "); got != want || frontiers[i].Y != "total_tokens_per_s_per_gpu" {
			t.Errorf("%s against %s: got %q, want %q", frontiers[i].Y, frontiers[i].X, got, want)
		}
	}
}
