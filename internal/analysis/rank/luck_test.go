package rank

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/analysis"
)

func TestEqualSetupsAreSeldomToldApart(t *testing.T) {
	const trials, repeats = 400, 3
	random := rand.New(rand.NewPCG(1, 2))
	for _, setups := range []int{2, 12} {
		toldApart := 0
		for range trials {
			entries := make([]*Entry, setups)
			for i := range entries {
				e := &Entry{Level: new(analysis.Level)}
				for range repeats {
					e.scores = append(e.scores, math.Exp(0.2*random.NormFloat64()))
				}
				e.score = stat.Mean(e.scores, nil)
				entries[i] = e
			}
			slices.SortFunc(entries, bestFirst)
			settleGaps(entries)
			if slices.ContainsFunc(entries[1:], func(e *Entry) bool { return e.differences[entries[0]].IsClear() }) {
				toldApart++
			}
		}
		if toldApart > trials/20 {
			t.Errorf("of %d equal set-ups, one was behind in %d of %d runs", setups, toldApart, trials)
		}
	}
}
