package search

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	m.Run()
}

func walk(r Range, outcome func(Step) Outcome) (steps []Step) {
	for step, more := Next(r, nil); more && len(steps) < 1000; step, more = Next(r, steps) {
		step.Outcome = outcome(step)
		steps = append(steps, step)
	}
	return steps
}

func upTo(knee float64) func(Step) Outcome {
	return func(s Step) Outcome {
		if s.Load <= knee {
			return Passed
		}
		return Failed
	}
}

func TestSteps(t *testing.T) {
	for _, c := range []struct {
		name    string
		r       Range
		outcome func(Step) Outcome
		want    []float64
	}{
		{"bracket, bisect, confirm", Range{1, 100, true}, upTo(6), []float64{1, 2, 4, 8, 6, 7, 6}},
		{"the lowest fails", Range{4, 100, true}, upTo(3), []float64{4}},
		{"the highest passes", Range{1, 5, true}, upTo(9), []float64{1, 2, 4, 5, 5}},
		{"rates", Range{1, 100, false}, upTo(2.9), []float64{1, 2, 4, 3, 2.5, 2.75, 2.88, 2.88}},
		{
			name: "luck does not last",
			r:    Range{1, 100, true},
			outcome: func(s Step) Outcome {
				if s.Confirm {
					return upTo(5)(s)
				}
				return upTo(6)(s)
			},
			want: []float64{1, 2, 4, 8, 6, 7, 6, 5, 5},
		},
	} {
		var got []float64
		for _, s := range walk(c.r, c.outcome) {
			got = append(got, s.Load)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: tried %v, want %v", c.name, got, c.want)
		}
	}
}

func TestFindsAnyKnee(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := Range{1, 4096, rapid.Bool().Draw(t, "whole")}
		knee := float64(rapid.IntRange(1, 4096).Draw(t, "knee"))
		steps := walk(r, upTo(knee))
		best := steps[BracketOf(steps).Best]
		missedKnee := best.Load > knee || r.Whole && best.Load != knee || best.Load*(1+resolution) < knee
		if !best.Confirm || missedKnee || len(steps) > 26 {
			t.Fatalf("knee %g: best %+v after %d steps", knee, best, len(steps))
		}
	})
}

func TestEndsWhateverTheOutcomes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps := walk(Range{0.001, 1000, false}, func(Step) Outcome {
			return rapid.SampledFrom([]Outcome{Passed, Passed, Failed, Unknown}).Draw(t, "outcome")
		})
		if len(steps) >= 1000 {
			t.Fatal("the search did not end")
		}
	})
}
