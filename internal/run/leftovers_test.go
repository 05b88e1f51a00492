package run

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
)

func TestACellWaitsForTheLeftoversOfTheLast(t *testing.T) {
	// Each of 4 slots has a request of 2 s under way when the first level ends, at 10 s.
	const ended = 10 * time.Second
	falling := func(from, each time.Duration) func(time.Duration) float64 {
		return func(since time.Duration) float64 { return float64(max(from-since, 0) / each) }
	}
	for _, tt := range []struct {
		name        string
		gauge       func(since time.Duration) float64
		least, most time.Duration
		isMarked    bool
	}{
		{name: "no gauges", least: 2 * time.Second, most: 3 * time.Second},
		{name: "idle at once", gauge: falling(0, 1)},
		{name: "a stale gauge", gauge: falling(time.Hour, 25*time.Minute), least: 2 * time.Second, most: 3 * time.Second},
		{name: "slow to drain", gauge: falling(time.Minute, time.Second), least: 59 * time.Second, most: time.Minute},
		{name: "too slow", gauge: falling(time.Hour, time.Second), least: idleLimit, most: idleLimit, isMarked: true},
	} {
		t.Run(strings.ReplaceAll(tt.name, " ", "_"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				f := newFake(t)
				f.latency = func(int) time.Duration { return 2 * time.Second }
				if tt.gauge != nil {
					f.gauge = func() float64 { return tt.gauge(time.Since(began) - ended) }
				}
				result, err := f.run(t.Context(), "concurrency: 4,4\nduration: 9s\nwarmup: 0")
				testkit.Must(t, err)
				second := result.Findings.Levels[1]
				waited := second.Cells[0].Started.Sub(began).Round(time.Millisecond) - ended
				if waited < tt.least || waited > tt.most {
					t.Errorf("it waited %v, want %v to %v", waited, tt.least, tt.most)
				}
				if second.Warned(analysis.ForeignTraffic) != tt.isMarked {
					t.Errorf("the second level has the warnings %v", second.Warnings)
				}
			})
		})
	}
}
