package analysis_test

import (
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func TestALoopOverUnequalURLsIsDoubted(t *testing.T) {
	for secondTakes, want := range map[time.Duration]bool{150 * ms: false, 250 * ms: true} {
		builder := testkit.NewRunBuilder(t, "url: [a, b]\nconcurrency: 2")
		builder.Cell(metrics.Cell{}, testkit.Repeat(20, func(i int) metrics.Record {
			takes := []time.Duration{100 * ms, secondTakes}
			r := testkit.Success(time.Duration(i/2)*secondTakes, takes[i%2], 0, 1)
			r.Endpoint = i % 2
			return r
		}))
		if got := builder.Results().Levels[0].Warned(analysis.UnequalURLs); got != want {
			t.Errorf("100ms against %v: warned is %v, want %v", secondTakes, got, want)
		}
	}
}
