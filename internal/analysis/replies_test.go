package analysis_test

import (
	"math"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func TestTheAdvantageOfUnlikeReplies(t *testing.T) {
	length := func(mean, asked float64) analysis.Replies {
		return analysis.Replies{Mean: mean, OfAsked: mean / asked}
	}
	short, long := length(10, 100), length(20, 100)
	const open, closed = "rate: 10", "concurrency: 4"
	for name, c := range map[string]struct {
		load          string
		figure        *analysis.Figure
		winner, loser analysis.Replies
		want          float64
	}{
		"shorter ones end sooner":          {closed, analysis.RequestRate, short, long, 2},
		"longer ones do not":               {closed, analysis.RequestRate, long, short, 1},
		"longer ones have more tokens":     {open, analysis.TotalRate, long, short, 2},
		"shorter ones ease an open loop":   {open, analysis.TTFTMedian, short, long, 2},
		"longer ones never do":             {open, analysis.TTFTMedian, long, short, 1},
		"longer ones spare a loop prefill": {closed, analysis.TTFTMedian, long, short, 2},
		"a lone request starts alike":      {"concurrency: 1", analysis.TTFTMedian, short, long, 1},
		"limits that were not reached":     {closed, analysis.Throughput, short, length(10, 200), 1},
		"limits that were":                 {closed, analysis.Throughput, length(10, 10), length(20, 20), 1},
	} {
		b := testkit.NewRunBuilder(t, c.load)
		b.Cell(metrics.Cell{}, []metrics.Record{testkit.Success(0, time.Second, time.Millisecond, 10)})
		got := math.Exp(b.Results().Levels[0].ReplyEffect(c.figure).Advantage(c.winner, c.loser))
		if math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got an advantage of %g, want %g", name, got, c.want)
		}
	}
}
