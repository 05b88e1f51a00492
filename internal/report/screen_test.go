package report_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/trend"
	"loadgen/internal/report"
	"loadgen/internal/report/page"
	"loadgen/internal/scenario"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const work = "input_tokens: 1000\noutput_tokens: 11\n"

// sweep builds the levels 1, 2, 3 and so on for each target, where TTFT grows by 50 ms a level.
func sweep(t *testing.T, yaml string, levels, repeats int, targets ...string) *testkit.RunBuilder {
	loads := make([]string, levels)
	for i := range loads {
		loads[i] = fmt.Sprint(i + 1)
	}
	yaml += fmt.Sprintf("\n%sconcurrency: %s\nrepeats: %d\n", work, strings.Join(loads, ","), repeats)
	if len(targets) > 0 {
		yaml += "targets:\n- name: " + strings.Join(targets, "\n- name: ")
	} else {
		targets = []string{scenario.DefaultTarget}
	}
	b := testkit.NewRunBuilder(t, yaml)
	for i, target := range targets {
		for level := range levels {
			for repeat := range repeats {
				ttft := time.Duration((level+1)*50*(i+1)+repeat) * ms
				b.Cell(metrics.Cell{Target: target, Level: level, Repeat: repeat}, tenEach(level+1, ttft))
			}
		}
	}
	return b
}

// tenEach returns ten requests for each slot of a closed loop.
func tenEach(concurrency int, ttft time.Duration) []metrics.Record {
	return testkit.Repeat(10*concurrency, func(i int) metrics.Record {
		return testkit.Success(time.Duration(i/concurrency)*(ttft+100*ms), ttft, 10*ms, 11)
	})
}

func written(t *testing.T, write func(out *strings.Builder) error) string {
	var out strings.Builder
	testkit.Must(t, write(&out))
	return out.String()
}

func wantWithin(t *testing.T, screen string, lines int) {
	t.Helper()
	if got := strings.Count(screen, "\n"); got > lines {
		t.Errorf("%d lines, want at most %d:\n%s", got, lines, screen)
	}
	for line := range strings.SplitSeq(screen, "\n") {
		if utf8.RuneCountInString(line) > page.Width {
			t.Errorf("over %d columns: %s", page.Width, line)
		}
	}
}

// wantShown looks for phrases whatever the widths of the columns.
func wantShown(t *testing.T, screen string, phrases ...string) {
	t.Helper()
	testkit.Contains(t, regexp.MustCompile(" +").ReplaceAllString(screen, " "), phrases...)
}

func TestScreensStayShort(t *testing.T) {
	const slo = "slo: ttft=220ms,tpot=50ms"
	for name, c := range map[string]struct {
		run     func(t *testing.T) *testkit.RunBuilder
		lines   int
		phrases []string
	}{
		"a sweep": {
			func(t *testing.T) *testkit.RunBuilder { return sweep(t, slo, 8, 1) },
			22,
			[]string{"\n* 4 ", "\n 8 ", "at 5, ttft 0%, tpot 100%.", "is concurrency 4", "At concurrency 5: "},
		},
		"a priced sweep": {
			func(t *testing.T) *testkit.RunBuilder { return sweep(t, slo+"\ngpus: 8\ngpu_hour_cost: 2", 6, 1) },
			22,
			[]string{"TBT p99", "attain total/GPU cost/1M"},
		},
		"a long sweep keeps its best level and its limit": {
			func(t *testing.T) *testkit.RunBuilder { return sweep(t, slo, 25, 1) },
			34,
			[]string{"\n* 4 ", "\n 5 ", "\n 25 ", "--verbose prints 5 more rows."},
		},
		"gates": {
			func(t *testing.T) *testkit.RunBuilder { return sweep(t, "gate: [ttft.p50<120ms]", 12, 1) },
			36,
			[]string{"concurrency 3 failed", "--verbose prints 2 more rows.", "Gate checks: 10 failed, 2 passed."},
		},
		"three targets": {
			func(t *testing.T) *testkit.RunBuilder { return sweep(t, "", 3, 3, "local", "array", "recompute") },
			32,
			[]string{"target conc ok", "recompute 3 90"},
		},
		"columns that need a table apart": {
			func(t *testing.T) *testkit.RunBuilder {
				return sweep(t, slo+"\ngpus: 8\ngpu_hour_cost: 2", 5, 1, "the-first-target", "the-second-target")
			},
			45,
			[]string{"for 2 of those 10 rows\n target conc total/GPU cost/1M"},
		},
		"thirty targets": {
			func(t *testing.T) *testkit.RunBuilder { return manyTargets(t, 30) },
			38,
			[]string{"Ranking: t0 leads", "--verbose prints the 30 levels.", "--verbose prints 26 more comparisons."},
		},
		"a ranked matrix": {
			func(t *testing.T) *testkit.RunBuilder { return matrix(t, "temperature", 100) },
			24,
			[]string{"1 temperature=0.01", "summary.json has 90 more", "--verbose prints the 200 levels."},
		},
		"a matrix of unlike work": {
			func(t *testing.T) *testkit.RunBuilder { return matrix(t, "output_tokens", 100) },
			34,
			[]string{"--verbose prints 180 more rows.", "they differ in their work"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			screen := render(t, c.run(t), report.Brief)
			wantWithin(t, screen, c.lines)
			wantShown(t, screen, c.phrases...)
		})
	}
}

func TestVerboseHasEveryRowThatTheScreenCounts(t *testing.T) {
	table := render(t, matrix(t, "output_tokens", 30), report.Table)
	_, table, _ = strings.Cut(table, "\nMatrix: ")
	table, _, _ = strings.Cut(table, "\nratio is")
	if rows := strings.Count(table, "\n") - 1; rows != 60 {
		t.Errorf("%d rows, want 60:\n%s", rows, table)
	}
}

func TestNoGoodputIsShownWithoutAnSLO(t *testing.T) {
	for _, format := range []report.Format{report.Brief, report.Table, report.Markdown} {
		for _, b := range []*testkit.RunBuilder{sweep(t, "gpus: 2", 2, 1), sweep(t, "gpus: 2", 2, 3, "a", "b")} {
			text := render(t, b, format)
			testkit.Contains(t, text, "req/s")
			if regexp.MustCompile("goodput|attain|good req").MatchString(text) {
				t.Errorf("%s speaks of an SLO that was not given:\n%s", format, text)
			}
		}
	}
}

func TestATargetWithoutAnSLOHasNoAttainmentBesideOneWith(t *testing.T) {
	b := testkit.NewRunBuilder(t, work+"concurrency: 1\ntargets:\n- {name: a, slo: ttft=1s}\n- {name: b}")
	b.Cell(metrics.Cell{Target: "a"}, slots(1, 100*ms))
	b.Cell(metrics.Cell{Target: "b"}, slots(1, 100*ms))
	wantShown(t, render(t, b, report.Brief), "55.0 5.00 100%", "55.0 - -")
}

func TestAComparisonStaysShort(t *testing.T) {
	run := sweep(t, "", 10, 3, "a", "b").Results()
	judging, err := compare.Saved(run, analysis.Options{})
	testkit.Must(t, err)
	screen := written(t, func(out *strings.Builder) error {
		return report.WriteComparison(out, compare.Judge(run, judging), report.Brief)
	})
	wantWithin(t, screen, 30)
	wantShown(t, screen, "conc 1 TTFT p50", "throughput", "more rows.")
}

func TestHitsThatRiseFromZeroHaveNoPercentage(t *testing.T) {
	b := testkit.NewRunBuilder(t, work+"concurrency: 1\nturns: 2\nrepeats: 2\ntargets: [{name: cold}, {name: warm}]")
	for i, target := range []string{"cold", "warm"} {
		cached := 512 * i
		for repeat := range 2 {
			records := tenEach(1, 100*ms)
			for i := range records {
				records[i].Conversation = new(i / 2)
				records[i].Turn = new(i % 2)
				records[i].ReusableTokens = new(i % 2 * 512)
				records[i].CachedTokens = new(i % 2 * cached)
			}
			b.Cell(metrics.Cell{Target: target, Repeat: repeat}, records)
		}
	}
	text := render(t, b, report.Table)
	wantShown(t, text, "hits of the ideal 0% 100% +100.0 points -")
	if strings.Contains(text, "9999") {
		t.Errorf("a rise from zero has a percentage:\n%s", text)
	}
}

func TestATrendStaysShort(t *testing.T) {
	dir := t.TempDir()
	for night := range 20 {
		b := testkit.NewRunBuilderIn(t, filepath.Join(dir, fmt.Sprint("n", night)), work+"name: nightly\nconcurrency: 1")
		b.Manifest.Started = testkit.Epoch.AddDate(0, 0, night)
		b.Cell(metrics.Cell{}, slots(1, time.Duration(100+night/19*100)*ms)[:20])
		b.Close()
	}
	found, err := trend.Load(dir, trend.Options{})
	testkit.Must(t, err)
	screen := written(t, func(out *strings.Builder) error { return report.WriteTrend(out, found, report.Brief) })
	wantWithin(t, screen, 28)
	wantShown(t, screen, "n13 2026-01-14", "the latest of 20 nights", "+100.0% regressed", "n19 is worse")
}

func TestBriefDoubtsLeaveNoneOut(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1,2,3,4,5,6,7,8,9,10")
	for level := range 10 {
		words := "HTTP 503: busy"
		if level < 3 {
			words = "HTTP 500: broken"
		}
		b.Cell(metrics.Cell{Level: level}, []metrics.Record{testkit.Failure(0, words)})
	}
	f := compare.Judge(b.Results(), compare.Options{})
	brief := report.BriefDoubts(f)
	if len(brief) != 2 || len(report.Doubts(f)) != 2 {
		t.Fatalf("doubts = %+v", brief)
	}
	testkit.Contains(t, brief[0].Where+": "+brief[0].Text, "concurrency 1 (likewise 2, 3): ", "broken")
	testkit.Contains(t, brief[1].Where+": "+brief[1].Text, "concurrency 4 (and 6 more): ", "busy")
}

// matrix builds two levels at each of some values of a key. The first point is the fastest.
func matrix(t *testing.T, key string, points int) *testkit.RunBuilder {
	values := make([]string, points)
	for i := range values {
		values[i] = fmt.Sprint(i + 2)
		if key == "temperature" {
			values[i] = fmt.Sprint(float64(i+1) / 100)
		}
	}
	b := testkit.NewRunBuilder(t, fmt.Sprintf("input_tokens: 1000\nconcurrency: 1,2\nslo: ttft=1s\nmatrix:\n  %s: [%s]",
		key, strings.Join(values, ", ")))
	for point := range points {
		for level := range 2 {
			cell := metrics.Cell{Point: point, Level: 2*point + level}
			b.Cell(cell, tenEach(level+1, time.Duration(100+point)*ms))
		}
	}
	return b
}

func TestATrendNamesWhatASearchOfSessionsFinds(t *testing.T) {
	dir := t.TempDir()
	b := testkit.NewRunBuilderIn(t, filepath.Join(dir, "n1"),
		work+"concurrency: 1\nsearch: sessions\nsessions: 4-8\nslo: ttft=50ms")
	b.Cell(metrics.Cell{}, tenEach(1, 100*ms))
	b.Close()
	found, err := trend.Load(dir, trend.Options{})
	testkit.Must(t, err)
	screen := written(t, func(out *strings.Builder) error { return report.WriteTrend(out, found, report.Brief) })
	wantShown(t, screen, "most sessions")
}
