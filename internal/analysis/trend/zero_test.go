package trend

import (
	"strings"
	"testing"

	"loadgen/internal/analysis"
)

func TestAFallToZeroFailsUntilItIsTheNorm(t *testing.T) {
	// Each letter is a night: x has goodput, 0 has none, and - lacks the figure.
	for nights, want := range map[string]bool{
		"xxxxx0":                            true,
		"xxxxx00":                           true,
		"xx-xxx0":                           true,
		"xxxxx00000":                        true,
		"xxxxx000000":                       false,
		"x0xx0xx0":                          false,
		"0" + strings.Repeat("x", 20) + "0": true,
	} {
		s := newSeries("level", analysis.Goodput, usualFloor)
		for _, night := range nights {
			s.Values = append(s.Values, map[rune]*float64{'x': new(2.0), '0': new(0.0)}[night])
		}
		s.replies = make([]replies, len(nights))
		judge([]*Series{s})
		if s.Regressed != want {
			t.Errorf("%s: regressed is %t, want %t", nights, s.Regressed, want)
		}
	}
}
