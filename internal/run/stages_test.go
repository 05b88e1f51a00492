package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/report"
	"loadgen/internal/testkit"
	"loadgen/internal/testkit/oracle"
	"loadgen/pkg/metrics"
)

func written(t *testing.T, f *compare.Findings, format report.Format) string {
	var text strings.Builder
	testkit.Must(t, report.Write(&text, f, format))
	return text.String()
}

func judged(t *testing.T, run, base *analysis.Run, gates ...string) *compare.Findings {
	parsed, err := gate.ParseAll(gates)
	testkit.Must(t, err)
	return compare.Judge(run, compare.Options{Gates: parsed, Base: base})
}

func wantOutcomes(t *testing.T, f *compare.Findings, want ...compare.Outcome) {
	t.Helper()
	if len(f.Gates) != len(want) {
		t.Fatalf("got %+v, want %v", f.Gates, want)
	}
	for i, check := range f.Gates {
		if check.Outcome != want[i] {
			t.Errorf("got %+v, want it %s", check, want[i])
		}
	}
}

func TestStagesAreGatedComparedAndExported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const spike = "stages: [2@5s, 30@2s, 2@20s]\narrival: constant\nrepeats: 2"
		slow := queueTrial(spike).run(t).run
		faster := queueTrial(spike)
		faster.engine.Step = 15 * time.Millisecond
		fast := faster.run(t).run

		f := judged(t, slow, nil,
			"ttft.p95{stage=1}<50ms", "ttft.p95{stage=2}<50ms", "recovery<6s", "recovery{stage=1}<6s")
		wantOutcomes(t, f, compare.Passed, compare.Failed, compare.Passed, compare.Undecided)
		testkit.Contains(t, written(t, f, report.Table), "2: 30@2s", "in stage 2 took 4.9")
		testkit.Contains(t, written(t, f, report.OpenMetrics), `stage="2",outcome="ok"} 120`, "loadgen_recovery_ms{")
		testkit.Contains(t, written(t, f, report.HTML), "<h2>Over time", `class="bound"`)
		if rows := strings.Count(written(t, f, report.CSV), "\n"); rows != 5 {
			t.Errorf("the CSV has %d rows, want a header, the level and its three stages", rows)
		}

		wantOutcomes(t, judged(t, fast, slow, "recovery<=-50%", "ttft.p50{stage=1}<=-50%"),
			compare.Passed, compare.Failed)
		// These stages have the same mean rate and length.
		other := queueTrial("stages: 2@20s,30@2s,2@5s\narrival: constant").run(t).run
		if pairs := judged(t, other, slow).Comparisons[0].Levels; len(pairs) > 0 {
			t.Errorf("%s was paired with %s", pairs[0].Candidate, pairs[0].Base)
		}
		// Its recovery is at least 4.75 s.
		wantOutcomes(t, judged(t, other, nil, "recovery<1m", "recovery<2s", "ttft.p50{stage=1}<1s"),
			compare.Undecided, compare.Failed, compare.Passed)
	})
}

func TestASpikeThatTheClientCouldNotSendIsInvalid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := queueTrial("stages: 5@20s,100@200ms,5@20s\narrival: constant\nwarmup: 0")
		c.faults = oracle.Faults{Life: oracle.ClientStalls, At: 19900 * time.Millisecond, For: 300 * time.Millisecond}
		l := c.run(t).level
		if l.Valid || l.Invalid[0].Code != analysis.ClientBottleneck ||
			!strings.Contains(l.Invalid[0].Message, "stage 2") {
			t.Errorf("got %+v, want the client blamed in stage 2", l.Invalid)
		}
	})
}

func TestConversationsKeepToTheirStages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := queueTrial("stages: 3@10s,30@1s,0@5s,1@10s\nturns: 3\nthink_time: 2s").run(t)
		for i, want := range []int{30, 30, 0, 10} {
			if got := a.level.Stages[i].Requests; got != (metrics.Counts{OK: want}) {
				t.Errorf("stage %d has %+v, want %d", i+1, got, want)
			}
		}
		ended := map[int]time.Duration{}
		for _, r := range a.all {
			if *r.Turn > 0 && r.Due < ended[*r.Conversation]+2*time.Second {
				t.Errorf("%s was due %v after its conversation's last reply", r.ID, r.Due-ended[*r.Conversation])
			}
			ended[*r.Conversation] = r.Sent + r.End
		}
	})
}

func TestASmallClassShowsInItsStageAndItsRecovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The spike leaves 22 waiting, which drain at 7/s. The large class never waits longer than it may.
		a := queueTrial("stages: 2.5@20s,20@2s,2.5@20s\narrival: constant\nclasses:\n" +
			"  - {name: large, slo: ttft=1m}\n  - {name: small, rate: 0.5, slo: ttft=150ms}").run(t)
		f := judged(t, a.run, nil, "recovery{class=large}<1ms", "recovery{class=small}>2s", "recovery>2s",
			"attainment{class=small,stage=1}>=1", "attainment{class=small,stage=3}>=1")
		wantOutcomes(t, f, compare.Passed, compare.Passed, compare.Passed, compare.Passed, compare.Failed)
		testkit.Contains(t, written(t, f, report.HTML), "was missed in stage", "of small)")
	})
}

func TestAClassThatWasNotSeenToRecoverLeavesTheOthersTheirTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The queue drains in about 3 s, after which the small class has too few requests to show it.
		a := queueTrial("stages: 2.5@20s,20@2s,2.5@8s\narrival: constant\nslo: ttft=150ms\nclasses:\n" +
			"  - {name: large}\n  - {name: small, rate: 0.5}").run(t)
		f := judged(t, a.run, nil, "recovery{class=large}<5s", "recovery{class=small}<5s", "recovery<5s")
		wantOutcomes(t, f, compare.Passed, compare.Undecided, compare.Undecided)
		testkit.Contains(t, written(t, f, report.HTML), "class small had not been seen to recover")
	})
}

func TestAnInterruptedStagedLevelIsMeasuredAgain(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		interrupted := errors.New("interrupted")
		ctx, stop := context.WithTimeoutCause(t.Context(), 3*time.Second, interrupted)
		defer stop()
		_, err := f.run(ctx, "stages: 5@2s,20@2s,5@2s,0@1s\nrounds: 2\nwarmup: 500ms")
		if !errors.Is(err, interrupted) {
			t.Fatalf("got %v, want the interruption", err)
		}
		cut, err := analysis.Load(f.dir, analysis.Options{})
		testkit.Must(t, err)
		l := cut.Levels[0]
		if l.Stages[0].Requests.OK != 10 || l.Stages[2].RequestsPerSecond != nil || l.Spikes != nil {
			t.Errorf("got %+v, want figures only as far as it came", l.Stages)
		}
		result, err := f.resume()
		testkit.Must(t, err)
		for i, want := range []struct{ requests, seconds int }{{20, 4}, {80, 4}, {20, 4}, {0, 2}} {
			got := result.Findings.Levels[0].Stages[i]
			if got.Requests.OK != want.requests || got.WindowSeconds != float64(want.seconds) {
				t.Errorf("stage %d has %+v in %g s, want %+v", i+1, got.Requests, got.WindowSeconds, want)
			}
		}
	})
}

func TestTheReportOfALargeMatrixStaysSmall(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		var values []string
		for i := range 100 {
			values = append(values, fmt.Sprintf(`"2@1s,%d@20ms,2@1s"`, 100+i))
		}
		result, err := f.run(t.Context(), "matrix:\n  stages: ["+strings.Join(values, ", ")+"]")
		testkit.Must(t, err)
		page := written(t, result.Findings, report.HTML)
		if folds := strings.Count(page, "<b>Request rate"); len(page) > 2e6 || folds != 100 {
			t.Errorf("the report has %d bytes and %d levels over time, want under 2 MB and 100", len(page), folds)
		}
	})
}
