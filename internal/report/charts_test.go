package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// figureOf returns the markup of the first chart with the given title.
func figureOf(t *testing.T, html, title string) string {
	t.Helper()
	_, rest, found := strings.Cut(html, "<b>"+title+"</b>")
	if !found {
		t.Fatalf("the page has no chart called %q", title)
	}
	figure, _, _ := strings.Cut(rest, "</figure>")
	return figure
}

func wantNone(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q is there, and should not be", phrase)
		}
	}
}

// twoLevels has a TTFT of 100 ms at concurrency 1, and of 400 ms at 4.
func twoLevels(t *testing.T, yaml string) *testkit.RunBuilder {
	b := testkit.NewRunBuilder(t, "concurrency: 1,4\n"+yaml)
	b.Cell(metrics.Cell{}, slots(1, 100*ms))
	b.Cell(metrics.Cell{Level: 1}, slots(4, 400*ms))
	return b
}

func TestTheFirstScreenHasTheAnswerItsCauseAndOneChart(t *testing.T) {
	html := render(t, twoLevels(t, "slo: ttft=300ms"), report.HTML)
	first, rest, _ := strings.Cut(html, "</section>")
	testkit.Contains(t, first,
		"The best level inside the SLO", "<h2>Cause</h2><p>At concurrency 4", ">best inside the SLO<")
	if charts := strings.Count(first, "<figure>"); charts != 1 {
		t.Errorf("the first screen has %d charts", charts)
	}
	wantNone(t, first, "<table")
	wantNone(t, rest, "<b>Throughput and goodput</b>")
}

func TestALimitIsDrawnOnlyOverItsOwnLatency(t *testing.T) {
	titles := map[string]string{
		"ttft": "Time to first token", "tpot": "Time per output token",
		"tbt": "Time between tokens", "e2e": "Time to the end of a reply",
	}
	html := render(t, twoLevels(t, "slo: ttft=1s,tpot=1s,tbt=1s,e2e=1s"), report.HTML)
	for drawn, title := range titles {
		for limited := range titles {
			if has := strings.Contains(figureOf(t, html, title), "SLO "+limited+"="); has != (drawn == limited) {
				t.Errorf("the chart of %s has the limit on %s: %t", drawn, limited, has)
			}
		}
	}
}

func TestNoChartHasGoodputWithoutAnSLO(t *testing.T) {
	html := render(t, twoLevels(t, ""), report.HTML)
	wantNone(t, strings.ToLower(html), "goodput", "attain", "good requests", ">best inside the SLO<")
}

func TestRepeatsGiveErrorBars(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1,2\nrepeats: 3")
	for repeat, ttft := range []time.Duration{100 * ms, 110 * ms, 121 * ms} {
		b.Cell(metrics.Cell{Repeat: repeat}, slots(1, ttft))
		b.Cell(metrics.Cell{Level: 1, Repeat: repeat}, slots(2, ttft))
	}
	// The logarithms have a deviation of ln 1.1, so the interval is 110 ms times or over 1.1^(4.303/√3).
	ttft := figureOf(t, render(t, b, report.HTML), "Time to first token")
	testkit.Contains(t, ttft, "p50: 110ms (86.8ms to 139ms)", `range"`)

	wantNone(t, figureOf(t, render(t, twoLevels(t, ""), report.HTML), "Time to first token"), `range"`)
}

func TestChartsMarkWhatIsInvalidOrInDoubt(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1,2\nrepeats: 2")
	b.Cell(metrics.Cell{}, slots(1, 100*ms))
	failures := testkit.Repeat(100, func(int) metrics.Record { return testkit.Failure(0, "no") })
	b.Cell(metrics.Cell{Level: 1}, append(slots(2, 200*ms), failures...))
	html := render(t, b, report.HTML)
	testkit.Contains(t, figureOf(t, html, "Time to first token"),
		` doubted" style=`, ` invalid" style=`, "p50: 200ms (invalid)")
	testkit.Contains(t, figureOf(t, html, "TTFT distribution"), "concurrency 1 (in doubt)", "concurrency 2 (invalid)")
}

func TestTheTimelineCoversTheWholeLevel(t *testing.T) {
	timeline := func(requests int) string {
		b := testkit.NewRunBuilder(t, "concurrency: 1")
		b.Cell(metrics.Cell{}, testkit.Repeat(requests, func(i int) metrics.Record {
			ttft := 100 * ms
			if i >= requests*9/10 {
				ttft = 700 * ms
			}
			return testkit.Success(time.Duration(i)*time.Second, ttft, 10*ms, 2)
		}))
		return figureOf(t, render(t, b, report.HTML), "Timeline, concurrency 1")
	}
	if rows := strings.Count(timeline(150), "data-tip"); rows != 150 {
		t.Errorf("%d of 150 requests are drawn", rows)
	}
	testkit.Contains(t, timeline(2000), "TTFT 700ms", "A sample of 200, from start to end, of the 2000")
}

func TestAMatrixOfAHundredPointsStaysUnder2MBAndDrawsItsWinner(t *testing.T) {
	const points, levels, winner = 100, 7, 41
	values := make([]string, points)
	for i := range values {
		values[i] = fmt.Sprint(100 + i)
	}
	b := testkit.NewRunBuilder(t, "concurrency: 1-64\nslo: ttft=5s\ngpus: 8\ngate: [ttft.p50<=1s, error_rate<=1%]\n"+
		"serve: server $LOADGEN_VAR_SEQS\nmatrix:\n  var.seqs: ["+strings.Join(values, ", ")+"]")
	for point := range points {
		ttft := time.Duration(100+5*((point-winner+points)%points)) * ms
		for level := range levels {
			b.Cell(metrics.Cell{Point: point, Level: point*levels + level}, tenEach(1<<level, ttft)[:10])
		}
	}
	html := render(t, b, report.HTML)
	if len(html) > 2e6 {
		t.Errorf("the page has %d bytes", len(html))
	}
	testkit.Contains(t, figureOf(t, html, "Throughput"), fmt.Sprintf("var.seqs=%d:", 100+winner))
	wantNone(t, html, "more rows are in")
}

func TestAFailedGateIsAtTheTop(t *testing.T) {
	run := twoLevels(t, "gate: [ttft.p50<=200ms]").Results()
	judging, err := compare.Saved(run, analysis.Options{})
	testkit.Must(t, err)
	findings := compare.Judge(run, judging)
	for _, html := range []string{
		written(t, func(out *strings.Builder) error { return report.Write(out, findings, report.HTML) }),
		written(t, func(out *strings.Builder) error { return report.WriteComparison(out, findings, report.HTML) }),
	} {
		header, _, _ := strings.Cut(html, "</header>")
		testkit.Contains(t, header, "1 gate check failed")
		wantNone(t, header, "No warnings")
	}
}

func TestPromptsOfVariedLengthLieAtTheirMean(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1\ninput_tokens: [1000, 'lognormal(4000,2000)']")
	b.Cell(metrics.Cell{}, slots(1, 100*ms))
	b.Cell(metrics.Cell{Level: 1}, slots(1, 400*ms))
	html := render(t, b, report.HTML)
	testkit.Contains(t, html, "Against prompt length")
	// The lengths are clipped, which takes a little off the mean.
	testkit.Contains(t, figureOf(t, html, "Time to first token"), "mean prompt length (tokens): 39")
}

func TestALevelAtWhichAllFailedIsMarkedAndNotBridged(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1,2,4")
	b.Cell(metrics.Cell{}, slots(1, 100*ms))
	b.Cell(metrics.Cell{Level: 1}, []metrics.Record{testkit.Failure(0, "no")})
	b.Cell(metrics.Cell{Level: 2}, slots(4, 400*ms)[:20])
	ttft := figureOf(t, render(t, b, report.HTML), "Time to first token")
	testkit.Contains(t, ttft, ">all failed<", "At 1 of 3 levels, p99 is merely the maximum")
	wantNone(t, ttft, "NaN", "invalid")
	if starts := strings.Count(ttft, "l0 0"); starts != 4 {
		t.Errorf("two lines with a gap each begin %d times", starts)
	}
}

func TestAChartOwnsUpToLagThatItsLimitCounts(t *testing.T) {
	b := testkit.NewRunBuilder(t, "rate: 1,2\nslo: ttft=300ms,tpot=1s")
	b.Cell(metrics.Cell{}, slots(1, 100*ms))
	late := slots(1, 100*ms)
	for i := range late {
		late[i].Sent += 2 * time.Second
	}
	b.Cell(metrics.Cell{Level: 1}, late)
	html := render(t, b, report.HTML)
	const caption = "the wait to be sent, which is not drawn. Its p99 reached 2.00s"
	testkit.Contains(t, figureOf(t, html, "Time to first token"), caption)
	testkit.Contains(t, figureOf(t, html, "TTFT distribution"), caption)
	wantNone(t, figureOf(t, html, "Time per output token"), caption)
}

// twoTargets returns the chart of changes from a TTFT of 400 ms to the second target's, over five repeats.
func twoTargets(t *testing.T, yaml string, levels int, ofSecond func(level int) time.Duration) string {
	b := testkit.NewRunBuilder(t, yaml+"\nrepeats: 5\ntargets: [{name: a, url: a}, {name: b, url: b}]")
	for level := range levels {
		for repeat := range 5 {
			noise := time.Duration(repeat) * ms
			b.Cell(metrics.Cell{Target: "a", Level: level, Repeat: repeat}, tenEach(level+1, 400*ms+noise))
			b.Cell(metrics.Cell{Target: "b", Level: level, Repeat: repeat}, tenEach(level+1, ofSecond(level)+noise))
		}
	}
	return figureOf(t, render(t, b, report.HTML), "b against a")
}

func TestTheOneLevelThatGotWorseIsAmongTheChanges(t *testing.T) {
	for worse := 2; worse < 6; worse++ {
		changes := twoTargets(t, "concurrency: 1-8:1", 8, func(level int) time.Duration {
			if level == worse {
				return 1600 * ms
			}
			return 100 * ms
		})
		testkit.Contains(t, changes, fmt.Sprintf("TTFT p50, conc %d<", worse+1), "worse", "better", "6 of 8 levels")
	}
}

func TestAChangeInDoubtIsDrawnSoThoughItsLevelsAreSound(t *testing.T) {
	b := testkit.NewRunBuilder(t, "wave: true\nconcurrency: 1\nrepeats: 3\noutput_tokens: 100\nignore_eos: false\n"+
		"targets: [{name: a, url: a}, {name: b, url: b}]")
	for repeat := range 3 {
		for target, tokens := range map[string]int{"a": 20, "b": 40} {
			r := testkit.Success(0, time.Duration(400+repeat)*ms, 10*ms, tokens)
			r = testkit.EndedEarly(r, 100)
			b.Cell(metrics.Cell{Target: target, Repeat: repeat}, []metrics.Record{r})
		}
	}
	changes := figureOf(t, render(t, b, report.HTML), "b against a")
	testkit.Contains(t, changes, "dot grey doubted", "which is other work")
}

func TestAChartGivesNoPercentageFromZero(t *testing.T) {
	changes := twoTargets(t, "concurrency: 1\nslo: ttft=300ms", 1, func(int) time.Duration { return 100 * ms })
	testkit.Contains(t, changes, "from zero")
	wantNone(t, changes, "0000")
}

func TestALevelThatMeasuredNothingMakesNoCurve(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1,2")
	b.Cell(metrics.Cell{}, slots(1, 100*ms))
	warmup := testkit.Success(0, 100*ms, 10*ms, 11)
	warmup.Phase = metrics.Warmup
	b.Cell(metrics.Cell{Level: 1}, []metrics.Record{warmup})
	wantNone(t, render(t, b, report.HTML), "Against load")
}

func TestTheHeadlineMarksEachFigureThatIsInDoubt(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1\nslo: ttft=5s")
	short := slots(1, 100*ms)
	for i := range short {
		short[i].AskedOutputTokens *= 10
		short[i].AskedPromptTokens *= 10
	}
	b.Cell(metrics.Cell{}, short)
	_, answer, _ := strings.Cut(render(t, b, report.HTML), "<h2>Answer")
	answer, _, _ = strings.Cut(answer, "<figure>")
	testkit.Contains(t, answer, "? good requests/s", "TTFT p50 100ms? and p99 100ms?, where ? marks a doubt")
}
