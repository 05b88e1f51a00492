package run

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
)

// TestNoDeviceGainsMoreThanTheHeadroom measures each set-up again with a disk that takes no time.
func TestNoDeviceGainsMoreThanTheHeadroom(t *testing.T) {
	for number := *firstTrial; number < *firstTrial+*contests; number++ {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { checkHeadroom(t, number) })
		})
	}
}

func checkHeadroom(t *testing.T, number int) {
	p := &planting{trial: trial{random: rand.New(rand.NewPCG(uint64(number), 4))}}
	p.config = withDisk(p.between(1e9, 100e9))
	p.config.StepTime = time.Duration(p.between(5e6, 30e6))
	p.config.CopyBandwidth = int64(p.between(5e9, 200e9))
	p.config.MaxBatch = pick(&p.trial, 2, 256, 256)
	p.config.RequestTimings = p.oneIn(2)
	p.input = int(p.between(1000, 5000))
	p.output = int(p.between(2, 32))
	p.setLengths()
	concurrency := pick(&p.trial, 1, 2, 4, 8)
	p.set("sessions: 8\nhit_ratio: %s\ncontrol: false", pick(&p.trial, "100%", "100%", "50%"))
	switch number % 3 {
	case 0:
		p.set("concurrency: %d\nwave: true", max(concurrency, 2))
	case 1:
		p.set("concurrency: %d\nrequests: %d", concurrency, 6*concurrency)
	default:
		p.set("rate: %.3g\nrequests: 16\nwarmup: 0", p.between(1, 12))
	}
	if !p.oneIn(3) {
		p.set("%s", onDisk)
	}
	unlimited := p.config
	unlimited.DiskBandwidth = 1e17
	levels := machines{"a": {config: p.config}, "b": {config: unlimited}}.run(t, append(p.keys, twoTargets)...).Levels
	now, best := levels[0], levels[1]

	const rounding = 0.005
	for figure, gained := range map[*analysis.Figure]float64{
		analysis.TTFTHeadroom:       1 - best.TTFT.Mean/now.TTFT.Mean,
		analysis.ThroughputHeadroom: *best.OutputTokensPerSecond / *now.OutputTokensPerSecond - 1,
	} {
		bound, exists := figure.Of(&now.Stats)
		isSound := exists && now.Doubt(figure) == "" && best.Doubt(figure) == ""
		t.Logf("%s: gained %.3f, bound %.3f, sound %v", figure.Name, gained, bound, isSound)
		if isSound && gained > bound+rounding {
			t.Errorf("%s is %.3f, but an unlimited disk gained %.3f\n%s", figure.Name, bound, gained, p)
		}
	}
}

func TestTheHeadroomOfALoneRequestIsExact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keys = "sessions: 2\nconcurrency: 1\nrequests: 4\ninput_tokens: 2100\noutput_tokens: 4"
		for bandwidth, says := range map[float64]string{
			1e9:  "93% less TTFT and 7 times the throughput",
			1e8:  "could at best give 6", // The bound on TTFT would be 100%.
			1e12: "It would not pay",
		} {
			f := machines{"default": {config: withDisk(bandwidth)}}.run(t, keys)
			l := f.Levels[0]
			loading := 1000 * 2048 * 131072 / bandwidth
			if got, want := *l.Headroom.TTFT, loading/l.TTFT.Mean; math.Abs(got-want) > 1e-3 {
				t.Errorf("at %g bytes/s, the headroom is %g, want %g", bandwidth, got, want)
			}
			testkit.Contains(t, tableOf(t, f), says)
		}
		if l := (machines{"default": {config: sim.Default()}}).run(t, keys).Levels[0]; l.Headroom != nil {
			t.Errorf("hits in the GPU have a headroom of %+v", l.Headroom)
		}
	})
}

const sweepOfLengths = "sessions: 2\nconcurrency: 1\nrequests: 2\noutput_tokens: 2\nrepeats: 3\nexpect_cache: external"

func TestLoadingPaysFromWhereItsFixedCostIsMadeUp(t *testing.T) {
	for _, lengths := range []string{"input_tokens: [6145, 513, 2049]", "matrix: {input_tokens: [513, 2049, 6145]}"} {
		synctest.Test(t, func(t *testing.T) {
			// Loading saves a token 33.3 µs less 21.8 µs and 5.2 µs, and has 25 ms to make up.
			all := machines{"a": {config: withDisk(6e9), lookup: 25 * time.Millisecond}, "b": {config: withoutCache()}}
			f := all.run(t, sweepOfLengths, lengths, againstRecompute)
			b := f.BreakEvens[0]
			if len(f.BreakEvens) != 1 || b.Answer != compare.From || math.Abs(*b.Tokens-4003) > 10 {
				t.Fatalf("%s: got %+v", lengths, b)
			}
			testkit.Contains(t, tableOf(t, f), "pays from about 4000 tokens (between the measured 2049 and 6145)")
		})
	}
}

func TestNoBreakEvenIsExtrapolated(t *testing.T) {
	for bandwidth, want := range map[float64]compare.Answer{1e9: compare.Never, 20e9: compare.BelowShortest} {
		synctest.Test(t, func(t *testing.T) {
			all := machines{"a": {config: withDisk(bandwidth)}, "b": {config: withoutCache()}}
			b := all.run(t, sweepOfLengths, "input_tokens: [1025, 2049]", againstRecompute).BreakEvens[0]
			if b.Answer != want || b.Tokens != nil {
				t.Errorf("at %g bytes/s, want %s: %+v", bandwidth, want, b)
			}
		})
	}
}

func TestASlowerMachineMakesNoBreakEven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := machines{"a": {config: withDisk(3e9)}, "b": {config: slowed(withoutCache(), 3)}}
		b := all.run(t, sweepOfLengths, "input_tokens: [1025, 2049]", againstRecompute).BreakEvens[0]
		testkit.Contains(t, b.Message, "is not shown to pay", "b was also 3.0 times slower")
	})
}

func TestTheCostOfStoring(t *testing.T) {
	const keys = "sessions: 4\noutput_tokens: 2\nexpect_cache: external\n"
	const populatesToo = "targets: [{name: a}, {name: b, url: other, expect_cache: miss}]"
	const neverPopulates = "targets: [{name: a}, {name: b, url: other, populate: never, expect_cache: miss}]"
	for _, c := range []struct {
		name, yaml string
		slower     float64
		isKnown    bool
	}{
		{"a level of one at a time", "concurrency: 1\n" + neverPopulates, 1, true},
		{"lengths that vary", "concurrency: 1\ninput_tokens: uniform(600,3000)\n" + neverPopulates, 1, true},
		{"the other's populating", "concurrency: 2\n" + populatesToo, 1, true},
		{"no request alone", "concurrency: 2\n" + neverPopulates, 1, false},
		{"populating in parallel", "concurrency: 1\npopulate_concurrency: 2\n" + neverPopulates, 1, false},
		{"one server for both", "concurrency: 1\n" + againstRecompute, 1, false},
		{"a slower machine", "concurrency: 1\n" + neverPopulates, 1.5, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			all := machines{"a": {config: withDisk(6e9), storing: 0.2}, "b": {config: slowed(withoutCache(), c.slower)}}
			f := all.run(t, keys+c.yaml)
			switch s := f.Levels[0].Storing; {
			case (s != nil) != c.isKnown:
				t.Errorf("%s: got %+v", c.name, s)
			case s == nil:
			case math.Abs(s.Share-0.2) > 1e-3 || !s.IsClear:
				t.Errorf("%s: got %+v, want 20%%", c.name, s)
			default:
				testkit.Contains(t, tableOf(t, f), "storing adds", "(+20.0%) on a")
			}
		})
	}
}
