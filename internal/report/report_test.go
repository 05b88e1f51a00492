package report_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const ms = time.Millisecond

func render(t *testing.T, f *testkit.RunBuilder, format report.Format) string {
	run := f.Results()
	judging, err := compare.Saved(run, analysis.Options{})
	testkit.Must(t, err)
	var out strings.Builder
	testkit.Must(t, report.Write(&out, compare.Judge(run, judging), format))
	return out.String()
}

// slots returns a closed loop of 200 requests with one TTFT.
func slots(concurrency int, ttft time.Duration) []metrics.Record {
	return testkit.Repeat(200, func(i int) metrics.Record {
		return testkit.Success(time.Duration(i/concurrency)*(ttft+100*ms), ttft, 10*ms, 11)
	})
}

func TestTable(t *testing.T) {
	f := testkit.NewRunBuilder(t,
		"concurrency: 1,4,8,16\nslo: ttft=300ms,tpot=50ms\ninput_tokens: 1000\noutput_tokens: 11")
	f.Cell(metrics.Cell{}, slots(1, 100*ms))
	f.Cell(metrics.Cell{Level: 1}, slots(4, 150*ms)[:20])
	f.Cell(metrics.Cell{Level: 2}, slots(8, 400*ms))
	f.Cell(metrics.Cell{Level: 3}, []metrics.Record{testkit.Failure(0, "no")})
	testkit.Contains(t, render(t, f, report.Table), `
m, 1000 in, 11 out, SLO ttft=300ms,tpot=50ms
  conc   ok  fail  TTFT p50     p99  ratio  TBT p50     p99    TPOT  tok/s  goodput  attain  cache
  1     200     0     100ms   100ms   1.00   10.0ms  10.0ms  10.0ms   55.0     5.00    100%     0%
* 4      20     0     150ms  150ms^   1.00   10.0ms  10.0ms  10.0ms    176     16.0    100%     0%
  8     200     0     400ms   400ms   1.00   10.0ms  10.0ms  10.0ms    176        0      0%     0%
! 16      0     1         -       -      -        -       -       -      -        -      0%      -
Attainment of each limit: at 8, ttft 0%, tpot 100%; at 16, ttft 0%, tpot 0%.
`,
		"* best goodput; ! invalid; ^ merely the maximum",
		"for 95% of requests) is concurrency 4: 16.0 good\n  requests/s")
}

func TestWideFiguresStillFit(t *testing.T) {
	f := testkit.NewRunBuilder(t, "concurrency: 100000\noutput_tokens: 2")
	f.Cell(metrics.Cell{}, testkit.Repeat(10_000, func(i int) metrics.Record {
		r := testkit.Success(0, 12340*time.Microsecond, 12340*time.Microsecond, 2)
		r.Estimated = true
		r.CachedTokens = new(i % 999)
		return r
	}))
	for line := range strings.Lines(render(t, f, report.Table)) {
		if utf8.RuneCountInString(line) > 101 {
			t.Errorf("over 100 columns: %s", line)
		}
	}
}

func TestThePageDoesNotGrowWithTheRequests(t *testing.T) {
	size := func(requests int) int {
		f := testkit.NewRunBuilder(t, "concurrency: 1,2\nslo: ttft=1s")
		for level := range 2 {
			f.Cell(metrics.Cell{Level: level}, testkit.Repeat(requests, func(i int) metrics.Record {
				return testkit.Success(time.Duration(i)*time.Second, time.Duration(100+i*7919%800)*ms, 10*ms, 2)
			}))
		}
		page := render(t, f, report.HTML)
		testkit.Contains(t, page,
			"The best level inside the SLO", "SLO ttft=1s",
			"TTFT (ms)", "Throughput and goodput", "one user", "TTFT distribution",
			"Timeline, concurrency 2", "loadgen run --url localhost:8000 --concurrency 1,2 --slo ttft=1s")
		return len(page)
	}
	if small, large := size(500), size(10_000); large > small*11/10 || large > 500<<10 {
		t.Errorf("%d bytes for 1,000 requests, and %d for 20,000", small, large)
	}
}

func TestAlikeWarningsShareALine(t *testing.T) {
	f := testkit.NewRunBuilder(t, "concurrency: 1,1,1")
	for level, words := range []string{"HTTP 503: busy", "HTTP 503: busy", "HTTP 500: busy"} {
		failures := testkit.Repeat(level+2, func(int) metrics.Record { return testkit.Failure(0, words) })
		f.Cell(metrics.Cell{Level: level}, failures)
	}
	doubts := report.Doubts(compare.Judge(f.Results(), compare.Options{}))
	if len(doubts) != 2 || !strings.HasSuffix(doubts[0].Text, "at: concurrency 1 #2, with other numbers") ||
		doubts[1].Where != "concurrency 1 #3" {
		t.Errorf("doubts = %+v", doubts)
	}
}
