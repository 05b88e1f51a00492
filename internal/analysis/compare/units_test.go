package compare_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// verdictsOverRounds counts the verdicts on TTFT p50 at 40 levels, through the saved files. The repeats of a
// round share most of their luck, so taking them for units would give many false verdicts.
func verdictsOverRounds(t *testing.T, change float64) map[compare.Verdict]int {
	const levels, rounds, repeats = 40, 5, 3
	random := rand.New(rand.NewPCG(1, 2))
	const scenario = "wave: true\nconcurrency: 1-%d:1\nrounds: %d\nrepeats: %d\ntargets: [{name: a}, {name: b}]"
	f := testkit.NewRunBuilder(t, fmt.Sprintf(scenario, levels, rounds, repeats))
	for i := range 2 * levels * rounds {
		cell := metrics.Cell{Target: "ab"[i%2 : i%2+1], Level: i / 2 % levels, Round: i / 2 / levels}
		roundLuck := 0.05*random.NormFloat64() + float64(i%2)*math.Log1p(change)
		for cell.Repeat = range repeats {
			seconds := math.Exp(roundLuck + 0.005*random.NormFloat64())
			f.Cell(cell, []metrics.Record{testkit.Success(0, time.Duration(1e9*seconds), 0, 1)})
		}
	}
	counts := map[compare.Verdict]int{}
	for _, pair := range compare.Judge(f.Results(), compare.Options{}).Comparisons[0].Levels {
		counts[pair.Changes[0].Verdict]++
		if slices.ContainsFunc(pair.Changes, disagreesWithItsInterval) {
			t.Errorf("a verdict disagrees with its interval: %+v", pair.Changes)
		}
	}
	return counts
}

func disagreesWithItsInterval(c compare.Change) bool {
	i := c.VerdictInterval
	holdsZero := i == nil || i.Low <= 0 && i.High >= 0
	return c.Reason == compare.Clear && holdsZero || c.Reason == compare.TooNoisy && !holdsZero
}

func TestTheRoundIsTheUnit(t *testing.T) {
	if counts := verdictsOverRounds(t, 0); counts[compare.Unclear] != 40 {
		t.Errorf("between equal targets: %v", counts)
	}
	if counts := verdictsOverRounds(t, 0.25); counts[compare.Worse] != 40 {
		t.Errorf("with a change of 25%%: %v", counts)
	}
}
