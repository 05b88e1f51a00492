package metrics

import (
	"math"
	"strings"
	"testing"
)

func mixedTally() *Tally {
	return tallyOf("ttft=250ms", Window{},
		success(0, 100, 110).prompt(new(10), new(5)), success(300, 200, 220).late(300), success(670, 300, 330).late(30),
		failure(0), success(0).as(Measure, Cancelled))
}

var figureCases = []struct {
	name     string
	of, felt float64
}{
	{"ttft.p25", 100, 100},
	{"ttft.p50", 200, 330},
	{"ttft.p75", 300, 500},
	{"ttft.p75.1", 300, math.Inf(1)},
	{"ttft.max", 300, math.Inf(1)},
	{"ttft.mean", 200, math.Inf(1)},
	{"e2e.p50", 220, 360},
	{"tpot.p60", 20, 30},
	{"lag.p50", 30, 30},
	{"tbt.max", 30, 30},
	{"tbt.mean", 20, 20},
	{"requests_per_s", 3, 3},
	{"output_tokens_per_s", 6, 6},
	{"goodput_per_s", 1, 1},
	{"goodput_tokens_per_s", 2, 2},
	{"attainment", 0.25, 0.25},
	{"error_rate", 0.25, 0.25},
	{"cache_hit_ratio", 0.5, 0.5},
}

func TestFigures(t *testing.T) {
	for _, tt := range figureCases {
		f, err := ParseFigure(tt.name)
		of, hasOf := f.Of(mixedTally())
		felt, hasFelt := f.Felt(mixedTally())
		if err != nil || f.String() != tt.name || !hasOf || !hasFelt || !near(of, tt.of) || !near(felt, tt.felt) {
			t.Errorf("%s is %v (%v), felt as %v (%v), error %v; want %v and %v", tt.name, of, hasOf, felt, hasFelt, err, tt.of, tt.felt)
		}
		if v, ok := f.Felt(tallyOf("", Window{})); ok {
			t.Errorf("%s of no requests is %v, want none", tt.name, v)
		}
	}
}

func TestFigureOfOnlyFailures(t *testing.T) {
	f, _ := ParseFigure("ttft.p50")
	tally := tallyOf("", Window{}, failure(0, 1))
	if v, ok := f.Of(tally); ok {
		t.Errorf("Of = %v, want none", v)
	}
	if v, ok := f.Felt(tally); !ok || !math.IsInf(v, 1) {
		t.Errorf("Felt = %v, %v; want +Inf", v, ok)
	}
}

func TestBadFigures(t *testing.T) {
	for _, name := range []string{"", "ttft", "ttft.", "ttft.95", "ttft.p0", "ttft.p101", "ttft.median", "speed.p50", "attainment.mean"} {
		if _, err := ParseFigure(name); err == nil || !strings.Contains(err.Error(), `"`+name+`" is not a figure`) {
			t.Errorf("ParseFigure(%q) = %v, want an error that quotes it", name, err)
		}
	}
}

func FuzzParseFigure(f *testing.F) {
	for _, tt := range figureCases {
		f.Add(tt.name)
	}
	tally := mixedTally()
	f.Fuzz(func(t *testing.T, name string) {
		figure, err := ParseFigure(name)
		if err != nil {
			return
		}
		of, hasOf := figure.Of(tally)
		if felt, hasFelt := figure.Felt(tally); !hasOf || !hasFelt || math.IsNaN(of+felt) || of < 0 || felt < of {
			t.Errorf("%q is %v (%v), felt as %v (%v)", name, of, hasOf, felt, hasFelt)
		}
	})
}
