package compare_test

import (
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// endingAt returns a run whose replies could have had 200 tokens.
func endingAt(t *testing.T, tokens int, gap time.Duration) *analysis.Run {
	b := testkit.NewRunBuilder(t, "wave: true\nconcurrency: 1\nrepeats: 3\nignore_eos: false\noutput_tokens: 200")
	for repeat := range 3 {
		r := testkit.Success(0, time.Duration(100+repeat)*ms, gap, tokens)
		r = testkit.EndedEarly(r, 200)
		b.Cell(metrics.Cell{Repeat: repeat}, []metrics.Record{r})
	}
	return b.Results()
}

func judged(t *testing.T, base, candidate *analysis.Run, condition string) *compare.Findings {
	gates, err := gate.ParseAll([]string{condition})
	testkit.Must(t, err)
	return compare.Judge(candidate, compare.Options{Base: base, Gates: gates})
}

func TestTheLengthsOfRepliesDecideNoGate(t *testing.T) {
	base := endingAt(t, 100, 10*ms)
	for _, c := range []struct {
		tokens int
		gap    time.Duration
		gate   string
		want   compare.Outcome
	}{
		{50, 10 * ms, "e2e.p50<=-20%", compare.Undecided},
		{50, 20 * ms, "e2e.p50<=+5%", compare.Undecided},
		{90, 10 * ms, "e2e.p50<=-5%", compare.Undecided},
		{50, 10 * ms, "requests_per_s>=+20%", compare.Undecided},
		{200, 10 * ms, "e2e.p50<=+5%", compare.Undecided},
		{120, 10 * ms, "output_tokens_per_s>=+1%", compare.Undecided},
		{85, 10 * ms, "output_tokens_per_s>=-1%", compare.Undecided},
		{120, 5 * ms, "output_tokens_per_s>=+20%", compare.Passed},
		{50, 10 * ms, "ttft.p50<=+5%", compare.Passed},
		{50, 40 * ms, "e2e.p50<=+5%", compare.Failed},
		{96, 5 * ms, "e2e.p50<=-20%", compare.Passed},
	} {
		if got := judged(t, base, endingAt(t, c.tokens, c.gap), c.gate).Gates[0]; got.Outcome != c.want {
			t.Errorf("%+v: %s: %s", c, got.Outcome, got.Message)
		}
	}
	pair := judged(t, base, endingAt(t, 50, 10*ms), "ttft.p50<=1s").Comparisons[0].Levels[0]
	if change, _ := pair.ChangeIn(analysis.Goodput); change.Reason != compare.InDoubt {
		t.Errorf("shorter replies make goodput %s (%s)", change.Verdict, change.Reason)
	}
}

func TestARunDoesNotVouchForItself(t *testing.T) {
	run := endingAt(t, 200, 10*ms)
	again, err := analysis.Load(run.Dir, analysis.Options{})
	testkit.Must(t, err)
	found := judged(t, run, again, "ttft.p50<=+10%")
	change, _ := found.Comparisons[0].Levels[0].ChangeIn(analysis.TTFTMedian)
	if found.Gates[0].Outcome != compare.Undecided || change.Reason != compare.InDoubt {
		t.Errorf("got the gate %+v and the reason %s", found.Gates[0], change.Reason)
	}
}
