package metrics_test

import (
	"fmt"
	"time"

	"loadgen/pkg/metrics"
)

func Example() {
	slo, err := metrics.ParseSLO("ttft=500ms")
	if err != nil {
		fmt.Println(err)
		return
	}
	const ms = time.Millisecond
	tally := metrics.NewTally(slo, metrics.Window{})
	for _, record := range []metrics.Record{
		{Phase: metrics.Measure, Status: metrics.OK, Chunks: []time.Duration{200 * ms, 250 * ms}, OutputTokens: 2},
		{Phase: metrics.Measure, Status: metrics.OK, Chunks: []time.Duration{950 * ms, 1000 * ms}, OutputTokens: 2},
		{Phase: metrics.Measure, Status: "http_error"},
	} {
		tally.Add(&record)
	}
	s := metrics.Summarize(tally)
	fmt.Printf("TTFT p50 %g ms, %g requests/s, goodput %g/s, attainment %.2f\n",
		s.TTFT.P50, *s.RequestsPerSecond, *s.GoodputPerSecond, *s.Attainment)
	// Output: TTFT p50 200 ms, 2 requests/s, goodput 1/s, attainment 0.33
}

func ExampleCompare() {
	change, _ := metrics.Compare([]float64{400, 410, 390}, []float64{300, 305, 295})
	fmt.Printf("%+.0f%% (%+.0f%% to %+.0f%%)\n", 100*change.Estimate, 100*change.Interval.Low, 100*change.Interval.High)
	// Output: -25% (-29% to -21%)
}
