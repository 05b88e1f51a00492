package workload

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
)

var goodLengths = []struct {
	text, canonical string
	least, greatest int
	mean, sd        float64
}{
	{"64", "64", 64, 64, 64, 0},
	{" 30K ", "30720", 30720, 30720, 30720, 0},
	{"uniform(1,2)", "uniform(1,2)", 1, 2, 1.5, 0.5},
	{"Uniform( 1k, 8k )", "uniform(1024,8192)", 1024, 8192, 4608, 2069.5},
	{"normal(4000,500)", "normal(4000,500)", 2500, 5500, 4000, 500},
	{"normal(9,0)", "normal(9,0)", 9, 9, 9, 0},
	{"lognormal(4000,1000)", "lognormal(4000,1000)", 1854, 8123, 4000, 1000},
}

func TestLengths(t *testing.T) {
	for _, tt := range goodLengths {
		l, err := ParseLengths(tt.text)
		least, greatest := l.Bounds()
		if err != nil || l.String() != tt.canonical || least != tt.least || greatest != tt.greatest {
			t.Errorf("%q = %v from %d to %d, %v; want %s from %d to %d",
				tt.text, l, least, greatest, err, tt.canonical, tt.least, tt.greatest)
		}
		random, draws := newRand("test", 1, 0), make([]float64, 20_000)
		for i := range draws {
			draws[i] = float64(l.Draw(random))
		}
		if mean, sd := stat.MeanStdDev(draws, nil); math.Abs(mean-tt.mean) > tt.mean/100 || math.Abs(sd-tt.sd) > tt.sd/30 {
			t.Errorf("%q draws %v ± %v, want %v ± %v", tt.text, mean, sd, tt.mean, tt.sd)
		}
	}
}

func TestBadLengths(t *testing.T) {
	for _, text := range []string{"", "0", "-1", "1.5", "many", "9e99", "uniform(8,1)", "uniform(0,1)", "uniform(1)", "normal(4k,-1)", "zipf(1,2)"} {
		if l, err := ParseLengths(text); err == nil || !strings.Contains(err.Error(), `"`+text+`"`) {
			t.Errorf("ParseLengths(%q) = %v, %v; want an error that quotes it", text, l, err)
		}
	}
}

func FuzzParseLengths(f *testing.F) {
	for _, tt := range goodLengths {
		f.Add(tt.text)
	}
	f.Add("normal(1,1024m)")
	f.Add("lognormal(1,1024m)")
	f.Fuzz(func(t *testing.T, text string) {
		l, err := ParseLengths(text)
		if err != nil {
			return
		}
		if again, err := ParseLengths(l.String()); err != nil || again != l {
			t.Errorf("%q prints as %q, which reads as %v, %v", text, l, again, err)
		}
		least, greatest := l.Bounds()
		random := newRand("test", 1, 0)
		for range 100 {
			if n := l.Draw(random); n < least || n > greatest || least < 1 {
				t.Fatalf("%q drew %d, with bounds %d and %d", text, n, least, greatest)
			}
		}
	})
}

// lengthsOf parses a distribution that is known to be good.
func lengthsOf(text string) Lengths {
	l, err := ParseLengths(text)
	if err != nil {
		panic(err)
	}
	return l
}
