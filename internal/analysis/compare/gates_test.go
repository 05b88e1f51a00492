package compare_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const ms = time.Millisecond

// wave returns ten requests with one TTFT, in milliseconds.
func wave(ttft int) []metrics.Record {
	return testkit.Repeat(10, func(int) metrics.Record { return testkit.Success(0, time.Duration(ttft)*ms, 10*ms, 5) })
}

// runOf returns a run of one level with a repeat for each wave.
func runOf(t *testing.T, more string, waves ...[]metrics.Record) *analysis.Run {
	f := testkit.NewRunBuilder(t, fmt.Sprintf("wave: true\nconcurrency: 10\nrepeats: %d\n%s", len(waves), more))
	for repeat, records := range waves {
		f.Cell(metrics.Cell{Repeat: repeat}, records)
	}
	return f.Results()
}

func changed(records []metrics.Record, n int, change func(*metrics.Record)) []metrics.Record {
	for i := range n {
		change(&records[i])
	}
	return records
}

func TestGates(t *testing.T) {
	fail := func(r *metrics.Record) { *r = testkit.Failure(0, "no") }
	lag := func(r *metrics.Record) { r.Due -= 50 * ms }
	buffer := func(r *metrics.Record) { r.Chunks = []time.Duration{r.End, r.End, r.End, r.End, r.End} }
	base := runOf(t, "", wave(98), wave(100), wave(102))
	faster := runOf(t, "", wave(69), wave(70), wave(71))
	buffered := runOf(t, "", changed(wave(100), 10, buffer), changed(wave(101), 10, buffer))
	for _, c := range []struct {
		gate      string
		base, run *analysis.Run
		code      exit.Code
		says      string
	}{
		{"ttft.p50<=100ms", nil, base, exit.Done, "ttft.p50 is 100ms"},
		{"ttft.p50<100ms", nil, base, exit.GateFailed, "ttft.p50 is 100ms"},
		{"ttft.p50<=120ms", nil, runOf(t, "", changed(wave(100), 10, lag)), exit.GateFailed, "is 150ms"},
		{
			gate: "ttft.p95<=1s",
			run:  runOf(t, "max_error_rate: 10%", changed(wave(100), 1, fail)),
			code: exit.GateFailed,
			says: "falls on a failed request",
		},
		{"ttft.p90<=1s", nil, runOf(t, "max_error_rate: 10%", changed(wave(100), 1, fail)), exit.Done, "is 100ms"},
		{"ttft.p50<=1s", nil, runOf(t, "", changed(wave(100), 1, fail)), exit.Invalid, "but the level is invalid"},
		{"ttft.p50{concurrency=3}<=1s", nil, base, exit.Undecided, "selects no level"},
		{"tbt.p99<=1s", nil, buffered, exit.Undecided, "bursts"},
		{"tpot.p50<=+10%", base, buffered, exit.Undecided, "bursts"},

		{"ttft.p50<=-25%", base, faster, exit.Done, "changed by -30.0% (95% interval -32.8% to -27.1%)"},
		{"ttft.p50<=-35%", base, faster, exit.GateFailed, "changed by -30.0%"},
		{"ttft.p50<=-28%", base, faster, exit.Undecided, "about 5 repeats on each side would decide (--repeats 5)"},
		{"ttft.p50<=-30%", base, faster, exit.Undecided, "so near the bound"},
		{"output_tokens_per_s>=+20%", base, faster, exit.Done, "changed by +27.3%"},
		{
			gate: "goodput_per_s>=-10%",
			base: runOf(t, "slo: ttft=2s", wave(98), wave(100), wave(102)),
			run:  runOf(t, "slo: ttft=1s", wave(98), wave(100), wave(102)),
			code: exit.Undecided,
			says: "different SLOs",
		},
		{"ttft.p50<=+10%", base, runOf(t, "", wave(10)), exit.Undecided, "one repeat gives no interval"},
		{
			gate: "ttft.p50<=+10%",
			base: runOf(t, "", changed(wave(100), 5, fail), wave(100)),
			run:  faster,
			code: exit.Invalid,
			says: "the base is invalid",
		},
		{"attainment>=95%", nil, runOf(t, "slo: tpot=1ms", changed(wave(100), 10, buffer)), exit.Undecided, "bursts"},
		{
			gate: "cache_hit_ratio<=1%",
			run:  runOf(t, "", changed(wave(100), 1, func(r *metrics.Record) { r.CachedTokens = nil })),
			code: exit.Undecided,
			says: "only some replies",
		},
		{
			gate: "ttft.p50<=+10%",
			base: base,
			run:  runOf(t, "", changed(wave(100), 10, lag), changed(wave(101), 10, lag)),
			code: exit.GateFailed,
			says: "changed by +50.5%",
		},
		{
			gate: "ttft.p95<=+10%",
			base: base,
			run:  runOf(t, "max_error_rate: 10%", changed(wave(100), 1, fail), changed(wave(100), 1, fail)),
			code: exit.GateFailed,
			says: "ttft.p95 falls on a failed request, unlike the base's",
		},
		{
			gate: "ttft.p95<=+10%",
			base: base,
			run:  runOf(t, "max_error_rate: 10%", changed(wave(100), 1, fail), wave(100)),
			code: exit.Undecided,
			says: "fell on a failure",
		},
		{"goodput_per_s>=-10%", base, runOf(t, "slo: ttft=1ms", wave(100), wave(100)), exit.GateFailed, "-100.0%"},
	} {
		g, err := gate.Parse(c.gate)
		testkit.Must(t, err)
		f := compare.Judge(c.run, compare.Options{Gates: []gate.Gate{g}, Base: c.base})
		if got := exit.CodeOf(f.Err()); got != c.code {
			t.Errorf("%s: exit %d (%v), want %d", c.gate, got, f.Gates, c.code)
		}
		testkit.Contains(t, f.Gates[0].Message, c.says)
	}
}

func TestLevelsPairByLoadAndDifferencesAreNamed(t *testing.T) {
	sweep := func(scenario string, ttfts ...int) *analysis.Run {
		f := testkit.NewRunBuilder(t, "wave: true\n"+scenario)
		for level, ttft := range ttfts {
			f.Cell(metrics.Cell{Level: level}, wave(ttft))
		}
		return f.Results()
	}
	base := sweep("concurrency: 2,4,4", 100, 200, 300)
	candidate := sweep("concurrency: 4,4,8\ntemperature: 0", 100, 600, 1)
	c := compare.Judge(candidate, compare.Options{Base: base}).Comparisons[0]
	got := fmt.Sprintf("%.1f %.1f %v %v",
		c.Levels[0].Changes[0].Estimate, c.Levels[1].Changes[0].Estimate, c.Differences, c.Notes[0])
	want := "-0.5 1.0 [{temperature  0 true} {concurrency 2,4,4 4,4,8 true}] " +
		"base has no level with the load and lengths of: wave 8."
	if got != want || len(c.Levels) != 2 {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	g, err := gate.Parse("ttft.p50{concurrency=8}<=+10%")
	testkit.Must(t, err)
	base.Complete = false
	findings := compare.Judge(candidate, compare.Options{Base: base, Gates: []gate.Gate{g}})
	testkit.Contains(t, findings.Gates[0].Message, "the base run did not finish")
	unrelated := sweep("concurrency: 2\ninput_tokens: 9", 1)
	_, err = compare.Dirs([]string{base.Dir, unrelated.Dir}, "", nil, analysis.Options{})
	if exit.CodeOf(err) != exit.BadInput {
		t.Errorf("runs with no level in common: %v", err)
	}
}

func TestFailingTheSlowestIsNotBetter(t *testing.T) {
	const lax = "max_error_rate: 10%"
	slow := func(r *metrics.Record) { *r = testkit.Success(0, time.Second, 10*ms, 5) }
	fail := func(r *metrics.Record) { *r = testkit.Failure(0, "HTTP 504") }
	side := func(change func(*metrics.Record)) compare.Side {
		run := runOf(t, lax, changed(wave(100), 1, change), changed(wave(101), 1, change), changed(wave(102), 1, change))
		return compare.Side{Run: run, Target: run.Targets[0]}
	}
	for _, c := range []*compare.Comparison{
		compare.Targets(side(slow), side(fail)), compare.Targets(side(fail), side(slow)),
	} {
		i := slices.IndexFunc(c.Levels[0].Changes, func(c compare.Change) bool { return c.Name == "ttft.p99" })
		if verdict := c.Levels[0].Changes[i].Verdict; verdict != compare.Unclear {
			t.Errorf("TTFT p99 is %s", verdict)
		}
		testkit.Contains(t, c.Levels[0].Changes[i].Undecided, "had more failures")
	}
}
