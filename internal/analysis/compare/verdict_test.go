package compare_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// sideOf takes each level's TTFT in each repeat, in milliseconds.
func sideOf(t *testing.T, levels ...[]float64) compare.Side {
	scenario := fmt.Sprintf("wave: true\nconcurrency: 1-%d:1\nrepeats: %d", len(levels), len(levels[0]))
	f := testkit.NewRunBuilder(t, scenario)
	for level, repeats := range levels {
		for repeat, ttft := range repeats {
			f.Cell(metrics.Cell{Level: level, Repeat: repeat}, testkit.Repeat(level+1, func(int) metrics.Record {
				return testkit.Success(0, time.Duration(ttft*float64(ms)), 10*ms, 5)
			}))
		}
	}
	return sideIn(f.Results())
}

func sideIn(run *analysis.Run) compare.Side { return compare.Side{Run: run, Target: run.Targets[0]} }

func TestEachVerdictHasAReasonAndASentence(t *testing.T) {
	steady := []float64{99.9, 100, 100.1}
	for _, c := range []struct {
		base, candidate []float64
		verdict         compare.Verdict
		reason          compare.Reason
		says            string
	}{
		{steady, []float64{65, 66, 67}, compare.Better, compare.Clear, "b starts replies 34% sooner (31% to 36%)."},
		{steady, []float64{124, 125, 126}, compare.Worse, compare.Clear, "b starts replies 25% later (23% to 27%)."},
		{steady, []float64{780, 794, 808}, compare.Worse, compare.Clear, "7.9 times as long to start replies (7.6 to 8.3)"},
		{steady, []float64{100.9, 101, 101.1}, compare.Unclear, compare.Same, "b has the same TTFT p50, within ±2%."},
		{steady, []float64{101.5, 101.8, 102.1}, compare.Unclear, compare.Trivial, "differs too little in TTFT p50"},
		{[]float64{.21, .21, .21}, []float64{.23, .23, .23}, compare.Unclear, compare.Trivial, "differs too little"},
		{steady, []float64{95, 110, 125}, compare.Unclear, compare.TooNoisy, "too noisy to tell. About"},
		{[]float64{100}, []float64{794}, compare.Unclear, compare.TooFew,
			"b shows +694.0% in TTFT p50, from too few repeats to tell. It takes at least 3 repeats on each side"},
		{[]float64{95, 105}, []float64{110, 125}, compare.Unclear, compare.TooFew, "too few repeats to tell. About"},
	} {
		comparison := compare.Targets(sideOf(t, c.base), sideOf(t, c.candidate))
		change := comparison.Levels[0].Changes[0]
		if change.Verdict != c.verdict || change.Reason != c.reason || disagreesWithItsInterval(change) {
			t.Errorf("%v to %v: got %+v, want %s, %s", c.base, c.candidate, change, c.verdict, c.reason)
		}
		testkit.Contains(t, comparison.Sentence("b", change.Figure)+". "+comparison.Advice(change.Figure), c.says)
	}
}

func TestASentenceAccountsForEveryLevel(t *testing.T) {
	steady := []float64{99.9, 100, 100.1}
	base := sideOf(t, steady, steady, steady, steady)
	candidate := sideOf(t, []float64{50, 50, 50}, []float64{70, 70, 70}, steady, []float64{130, 130, 130})
	const want = "b starts replies 30% to 50% sooner at 2 of 4 levels (at least 30%, allowing for noise); " +
		"but starts replies 30% later at wave 4 (30% to 30%); the same, within ±2% at wave 3"
	if got := compare.Targets(base, candidate).Sentence("b", analysis.TTFTMedian); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestATouchedFigureIsNotCalledTheSame(t *testing.T) {
	buffered := func() []metrics.Record {
		return changed(wave(100), 10, func(r *metrics.Record) {
			r.Chunks = []time.Duration{r.End, r.End, r.End, r.End, r.End}
		})
	}
	side := sideIn(runOf(t, "", buffered(), buffered(), buffered()))
	change, _ := compare.Targets(side, side).Levels[0].ChangeIn(analysis.TTFTMedian)
	if change.Reason != compare.InDoubt || change.Undecided == "" {
		t.Errorf("got %+v, want it in doubt", change)
	}
}

func TestAGateSaysWhyItDiffersFromTheTable(t *testing.T) {
	late := func(ttft int) []metrics.Record {
		return changed(wave(ttft), 10, func(r *metrics.Record) { r.Due -= 10 * ms })
	}
	base := runOf(t, "", late(100), late(100), late(100))
	candidate := runOf(t, "", late(176), late(176), late(176))
	gates, err := gate.ParseAll([]string{"ttft.p50<=+10%", "ttft.p50<=1s"})
	testkit.Must(t, err)
	checks := compare.Judge(candidate, compare.Options{Base: base, Gates: gates}).Gates
	testkit.Contains(t, checks[0].Message, "changed by +69.1%", "a gate counts send lag, without which it is +76.0%")
	testkit.Contains(t, checks[1].Message, "is 186ms; a gate counts send lag, without which it is 176ms")
}

func TestASentenceDoesNotSpeakForLevelsThatOneSideLacks(t *testing.T) {
	steady := []float64{99.9, 100, 100.1}
	half := []float64{50, 50, 50}
	base := sideOf(t, steady, steady, steady)
	for want, candidate := range map[string]compare.Side{
		"50% sooner at wave 1 (":                  sideOf(t, half),
		"50% sooner at the 2 levels compared (":   sideOf(t, half, half),
		"; too noisy to tell at wave 3 (+300.0%)": sideOf(t, half, half, []float64{100, 400, 1600}),
	} {
		testkit.Contains(t, compare.Targets(base, candidate).Sentence("b", analysis.TTFTMedian), want)
	}
}

func TestATailNeedsMoreRepeatsUnlessOtherRequestsBearItOut(t *testing.T) {
	sideWith := func(slow, repeats int) compare.Side {
		var waves [][]metrics.Record
		for repeat := range repeats {
			records := slices.Concat(wave(500 + repeat)[:slow], wave(100 + repeat)[slow:])
			// The wave ends at one time whatever its TTFTs, so that throughput stays the same.
			records[9] = testkit.Success(0, 100*ms, 200*ms, 5)
			waves = append(waves, records)
		}
		return sideIn(runOf(t, "", waves...))
	}
	for _, c := range []struct {
		slow, repeats int
		want          compare.Reason
	}{{1, 3, compare.TooFew}, {2, 4, compare.TooFew}, {3, 3, compare.Clear}, {1, 5, compare.Clear}} {
		for _, change := range compare.Targets(sideWith(0, c.repeats), sideWith(c.slow, c.repeats)).Levels[0].Changes {
			isOfTTFTTail := strings.HasPrefix(change.Name, "ttft.p99")
			if isOfTTFTTail && (change.Reason != c.want || c.want == compare.TooFew && change.UnitsNeeded != 5) {
				t.Errorf("%d slow requests in each of %d repeats: got %+v, want %s", c.slow, c.repeats, change, c.want)
			}
		}
	}
}

func TestATailKeepsItsVerdictWhereTheSidesPlainlyDiffer(t *testing.T) {
	faster := slices.Concat(wave(500)[:1], wave(50)[1:])
	base := sideIn(runOf(t, "", wave(99), wave(100), wave(101)))
	changes := compare.Targets(base, sideIn(runOf(t, "", faster, faster, faster))).Levels[0].Changes
	if changes[0].Verdict != compare.Better || changes[1].Verdict != compare.Worse {
		t.Errorf("got %+v, want a better median and a worse p99", changes[:2])
	}
}

func TestGoodputUnderAnotherSLOGetsNoVerdict(t *testing.T) {
	base := sideIn(runOf(t, "slo: ttft=1s,tpot=1s", wave(100), wave(100), wave(100)))
	for slo, want := range map[string]compare.Reason{"ttft=1ms": compare.InDoubt, "tpot=1s,ttft=1s": compare.Same} {
		candidate := sideIn(runOf(t, "slo: "+slo, wave(100), wave(100), wave(100)))
		if change, _ := compare.Targets(base, candidate).Levels[0].ChangeIn(analysis.Goodput); change.Reason != want {
			t.Errorf("under %s: got %+v, want %s", slo, change, want)
		}
	}
}
