package chart

import (
	"strings"
	"testing"
)

func TestAnIntervalThatIsCutOffHasNoCap(t *testing.T) {
	bar := func(r Range) Chart { return Bars{Rows: []Row{{Values: []float64{10}, Range: &r}}} }
	change := func(r Range) Chart { return Changes{Rows: []Change{{Range: &r}}} }
	for _, c := range []struct {
		chart Chart
		class string
	}{
		{bar(Range{9, 11}), "whisker"},
		{bar(Range{1, 100}), "whisker cut-high"},
		{change(Range{-0.1, 0.1}), "whisker"},
		{change(Range{-0.9, 0.1}), "whisker cut-low"},
		{change(Range{-0.9, 9}), "whisker cut-low cut-high"},
	} {
		if figure, _ := c.chart.Draw(); !strings.Contains(string(figure.Drawing), `"`+c.class+`"`) {
			t.Errorf("there is no %q in %s", c.class, figure.Drawing)
		}
	}
}
