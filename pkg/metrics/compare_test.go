package metrics

import (
	"math"
	"testing"
)

func exps(logs ...float64) []float64 {
	for i, v := range logs {
		logs[i] = math.Exp(v)
	}
	return logs
}

func TestCompare(t *testing.T) {
	for _, tt := range []struct {
		name            string
		base, candidate []float64
		want            [3]float64 // logarithms of the ratio: low, estimate, high
	}{
		{
			// R's t.test(extra ~ group, data = sleep): t = −1.8608, df = 17.776.
			"Student's sleep data",
			exps(0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2), exps(1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4),
			[3]float64{-0.2054832, 1.58, 3.3654832},
		},
		{"one steady side leaves one degree of freedom", exps(0, 0, 0), exps(0, 0.2), [3]float64{0.1 - 1.2706205, 0.1, 0.1 + 1.2706205}},
		{"no noise", []float64{4, 4}, []float64{3, 3}, [3]float64{math.Log(0.75), math.Log(0.75), math.Log(0.75)}},
	} {
		change, ok := Compare(tt.base, tt.candidate)
		if !ok || change.Interval == nil {
			t.Fatalf("%s: got %+v, %v; want an interval", tt.name, change, ok)
		}
		got := [3]float64{math.Log1p(change.Interval.Low), math.Log1p(change.Estimate), math.Log1p(change.Interval.High)}
		for i := range got {
			if !(math.Abs(got[i]-tt.want[i]) < 1e-6) {
				t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
			}
		}
	}
}

func TestOneUnitGivesNoInterval(t *testing.T) {
	if got, ok := Compare([]float64{2, 8}, []float64{5}); !ok || !near(got.Estimate, 0.25) || got.Interval != nil {
		t.Errorf("got %+v, %v; want 0.25 and no interval", got, ok)
	}
}

func TestCompareRefuses(t *testing.T) {
	good := []float64{1, 2}
	for _, bad := range [][]float64{nil, {1, 0}, {-1}, {math.NaN()}, {1, math.Inf(1)}} {
		_, asBase := Compare(bad, good)
		if _, asCandidate := Compare(good, bad); asBase || asCandidate {
			t.Errorf("%v was accepted as base: %v, as candidate: %v", bad, asBase, asCandidate)
		}
	}
}
