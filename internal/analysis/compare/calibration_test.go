package compare_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// A noise is the standard deviation of the logarithm of TTFT that is shared by
// a round, shared by a wave, and a request's own.
type noise struct{ round, wave, request float64 }

// verdicts counts the verdicts on TTFT p50 of 1,000 seeded comparisons, through the saved files.
func verdicts(t *testing.T, rounds, repeats int, n noise, change float64) map[compare.Verdict]int {
	const runs, levels, wave = 10, 100, 3
	random := rand.New(rand.NewPCG(1, uint64(rounds)))
	counts := map[compare.Verdict]int{}
	for range runs {
		const scenario = "wave: true\nconcurrency: 1-%d:1\nrounds: %d\nrepeats: %d\ntargets: [{name: a}, {name: b}]"
		f := testkit.NewRunBuilder(t, fmt.Sprintf(scenario, levels, rounds, repeats))
		for i := range 2 * levels * rounds {
			cell := metrics.Cell{Target: "ab"[i%2 : i%2+1], Level: i / 2 % levels, Round: i / 2 / levels}
			roundLuck := n.round*random.NormFloat64() + float64(i%2)*math.Log1p(change)
			for cell.Repeat = range repeats {
				waveLuck := roundLuck + n.wave*random.NormFloat64()
				f.Cell(cell, testkit.Repeat(wave, func(int) metrics.Record {
					seconds := math.Exp(waveLuck + n.request*random.NormFloat64())
					return testkit.Success(0, time.Duration(1e9*seconds), 0, 1)
				}))
			}
		}
		for _, pair := range compare.Judge(f.Results(), compare.Options{}).Comparisons[0].Levels {
			counts[pair.Changes[0].Verdict]++
		}
	}
	t.Logf("%d rounds of %d repeats, noise %+v, change %g: %v", rounds, repeats, n, change, counts)
	return counts
}

func TestEqualTargetsAreRarelyCalledDifferent(t *testing.T) {
	for _, c := range []struct {
		rounds, repeats int
		noise           noise
	}{{5, 2, noise{0.05, 0.03, 0.01}}, {1, 5, noise{0, 0.05, 0.01}}} {
		if same := verdicts(t, c.rounds, c.repeats, c.noise, 0)[compare.Unclear]; same < 940 {
			t.Errorf("%+v: %d of 1,000 were called different, want at most 60", c, 1000-same)
		}
	}
}

func TestARealChangeIsFound(t *testing.T) {
	if found := verdicts(t, 5, 1, noise{0.05, 0, 0.01}, 0.25)[compare.Worse]; found < 950 {
		t.Errorf("a change of 25%% was found in %d of 1,000, want at least 950", found)
	}
}
