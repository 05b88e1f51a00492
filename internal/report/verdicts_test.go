package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

// A reply makes one of the ten requests of a repeat.
type reply func(repeat, i int) metrics.Record

func replyIn(ttft time.Duration) reply {
	return func(repeat, _ int) metrics.Record {
		return testkit.Success(0, ttft+time.Duration(repeat)*ms/10, 10*ms, 11)
	}
}

// A rival is a target, with any further keys of its own.
type rival struct {
	name, keys string
	reply      reply
}

// screensOf returns what run and compare print for three waves on each target, with white space evened out.
func screensOf(t *testing.T, rivals ...rival) (ofRun, ofComparison string) {
	yaml := work + "wave: true\nconcurrency: 10\nrepeats: 3\ntargets:\n"
	for _, r := range rivals {
		yaml += fmt.Sprintf("- {name: %q, %s}\n", r.name, r.keys)
	}
	b := testkit.NewRunBuilder(t, yaml)
	for _, r := range rivals {
		for repeat := range 3 {
			records := testkit.Repeat(10, func(i int) metrics.Record { return r.reply(repeat, i) })
			b.Cell(metrics.Cell{Target: r.name, Repeat: repeat}, records)
		}
	}
	f := compare.Judge(b.Results(), compare.Options{})
	ofRun = written(t, func(out *strings.Builder) error { return report.Write(out, f, report.Brief) })
	ofComparison = written(t, func(out *strings.Builder) error { return report.WriteComparison(out, f, report.Brief) })
	return strings.Join(strings.Fields(ofRun), " "), strings.Join(strings.Fields(ofComparison), " ")
}

var (
	steadyBase = rival{name: "a", reply: replyIn(100 * ms)}
	failing    = func(int, int) metrics.Record { return testkit.Failure(0, "no") }
)

// slowFew delays the first tokens of some requests to five seconds. The last reply ends
// after any other, so throughput stays the same.
func slowFew(slow int, others time.Duration) reply {
	return func(repeat, i int) metrics.Record {
		if i == 9 {
			return testkit.Success(0, others, time.Second-others/10, 11)
		}
		if i < slow {
			return testkit.Success(0, 5*time.Second+time.Duration(repeat)*ms, 10*ms, 11)
		}
		return replyIn(others)(repeat, i)
	}
}

func TestAnAnswerDoesNotPassOverATail(t *testing.T) {
	base := rival{name: "a", reply: slowFew(0, 100*ms)}
	for want, candidate := range map[string]reply{
		"It is worse in TTFT p99":          slowFew(3, 50*ms),
		"It may be much worse in TTFT p99": slowFew(1, 100*ms),
	} {
		ofRun, ofComparison := screensOf(t, base, rival{name: "b", reply: candidate})
		testkit.Contains(t, ofRun, want)
		testkit.Contains(t, ofComparison, want, "TTFT p99^ 100ms 5.00s")
	}
}

func TestAScreenNamesTheBadNewsInComparisonsThatItLeavesOut(t *testing.T) {
	same := steadyBase.reply
	ofRun, ofComparison := screensOf(t, steadyBase, rival{"b", "", same}, rival{"c", "", same}, rival{"d", "", same},
		rival{"slow", "", replyIn(200 * ms)}, rival{"broken", "", failing})
	for _, screen := range []string{ofRun, ofComparison} {
		testkit.Contains(t, screen, "Worse in some figure: slow. Not compared at some level: broken.")
	}
}

func TestEachCaveatSaysWhichComparisonsItIsOf(t *testing.T) {
	const unlike = "temperature: 0.5"
	ofRun, ofComparison := screensOf(t, steadyBase,
		rival{"b", unlike, steadyBase.reply}, rival{"c", unlike, steadyBase.reply}, rival{"d", "", failing})
	testkit.Contains(t, ofRun, "c against a: the workloads differ in: temperature", "d against a: not compared at")
	if n := strings.Count(ofComparison, "The workloads differ in: temperature"); n != 2 {
		t.Errorf("%d comparisons have the note, want 2:\n%s", n, ofComparison)
	}
	testkit.Contains(t, ofComparison, "In each of these comparisons Only repeats were compared")
}

func TestAScreenSaysWhyAVerdictDiffersFromTheTable(t *testing.T) {
	uneven := func(repeat, i int) metrics.Record {
		return replyIn([]time.Duration{160, 160, 250}[repeat]*ms)(0, i)
	}
	ofRun, _ := screensOf(t, steadyBase, rival{name: "b", reply: uneven})
	testkit.Contains(t, ofRun, "is +59.8% pooled and +85.5% averaged")
	ofRun, _ = screensOf(t, steadyBase, rival{name: "b", reply: replyIn(160 * ms)})
	if strings.Contains(ofRun, "pooled") {
		t.Errorf("a gap is explained where there is none:\n%s", ofRun)
	}
}

func TestLongNamesStayApart(t *testing.T) {
	_, ofComparison := screensOf(t,
		rival{name: "storage-array-model-1", reply: steadyBase.reply},
		rival{name: "storage-array-model-2", reply: steadyBase.reply})
	testkit.Contains(t, ofComparison, "model-2 against storage-array-model-1 level figure base candidate change")
}

func TestAnAnswerSaysThatOneSideFailedMore(t *testing.T) {
	shedding := func(repeat, i int) metrics.Record {
		if i < 4 {
			return failing(repeat, i)
		}
		return steadyBase.reply(repeat, i)
	}
	_, ofComparison := screensOf(t, steadyBase, rival{"b", "max_error_rate: 50%", shedding})
	testkit.Contains(t, ofComparison,
		"At wave 10, 40% of its requests failed, against 0% of the base's. The change in TTFT p50 is in doubt because")
}
