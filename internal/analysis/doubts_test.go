package analysis_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

const ms = time.Millisecond

// A judgement is one cell, with the reasons and warnings that the analysis should give for it.
type judgement struct {
	name, scenario    string
	records           []metrics.Record
	events            []rundir.Event
	invalid, warnings []analysis.Code
	says              string
}

func (j judgement) check(t *testing.T) {
	t.Run(j.name, func(t *testing.T) {
		f := testkit.NewRunBuilder(t, j.scenario)
		f.Cell(metrics.Cell{}, j.records, j.events...)
		l := f.Results().Levels[0]
		asExpected := slices.Equal(testkit.Codes(l.Invalid), j.invalid) &&
			slices.Equal(testkit.Codes(l.Warnings), j.warnings) &&
			l.Valid == (len(j.invalid) == 0)
		if !asExpected {
			t.Fatalf("invalid %v, warnings %v; want %v and %v", l.Invalid, l.Warnings, j.invalid, j.warnings)
		}
		var said strings.Builder
		for _, note := range slices.Concat(l.Invalid, l.Warnings) {
			said.WriteString(note.Message)
		}
		testkit.Contains(t, said.String(), j.says)
	})
}

func codes(c ...analysis.Code) []analysis.Code { return c }

// serial returns n back-to-back requests of 200 ms each, as changed by change.
func serial(n int, change func(i int, r *metrics.Record)) []metrics.Record {
	return testkit.Repeat(n, func(i int) metrics.Record {
		r := testkit.Success(time.Duration(i)*200*ms, 110*ms, 10*ms, 10)
		if change != nil {
			change(i, &r)
		}
		return r
	})
}

func health(h rundir.Health) []rundir.Event {
	return []rundir.Event{{Kind: rundir.HealthSampled, Health: &rundir.ClientHealth{Health: h, CPUs: 1}}}
}

func failing(n int) func(int, *metrics.Record) {
	return func(i int, r *metrics.Record) {
		if i < n {
			*r = testkit.Failure(r.Due, "HTTP 503: busy")
			r.End = 200 * ms
		}
	}
}

func TestAchievedAgainstAsked(t *testing.T) {
	const one = "concurrency: 1"
	for _, j := range []judgement{
		{name: "as asked", scenario: one, records: serial(20, nil)},
		{
			name:     "failures at the limit",
			scenario: one,
			records:  serial(20, failing(1)),
			warnings: codes(analysis.SomeFailures),
			says:     "1 of 20 requests failed: 1 http_error (HTTP 503: busy)",
		},
		{
			name:     "failures above it",
			scenario: one,
			records:  serial(20, failing(2)),
			invalid:  codes(analysis.TooManyFailures),
			says:     "above --max-error-rate 5%",
		},
		{
			name:     "all failed, though allowed",
			scenario: one + "\nmax_error_rate: 100%",
			records:  serial(3, failing(3)),
			invalid:  codes(analysis.NoRequests),
		},
		{
			name:     "nothing measured",
			scenario: one,
			records:  serial(2, func(_ int, r *metrics.Record) { r.Phase = metrics.Warmup }),
			invalid:  codes(analysis.NoRequests),
		},
		{
			name:     "prompt within 1%",
			scenario: one,
			records:  serial(5, func(_ int, r *metrics.Record) { r.PromptTokens = new(1010) }),
		},
		{
			name:     "prompt shortened",
			scenario: one,
			records:  serial(5, func(i int, r *metrics.Record) { r.PromptTokens = new(1000 - 100*i) }),
			warnings: codes(analysis.PromptLength),
			says:     "4 of 5 prompts were not the asked length (at worst 600 tokens for 1000)",
		},
		{
			name:     "short replies",
			scenario: one,
			records:  serial(5, func(_ int, r *metrics.Record) { r.AskedOutputTokens = 64 }),
			warnings: codes(analysis.ShortOutput),
			says:     "a mean of 10.0 tokens for 64.0",
		},
		{
			name:     "long replies",
			scenario: one,
			records:  serial(5, func(_ int, r *metrics.Record) { r.AskedOutputTokens = 4 }),
			warnings: codes(analysis.LongOutput),
		},
		{
			name:     "no usage",
			scenario: one,
			warnings: codes(analysis.EstimatedTokens),
			records: serial(5, func(_ int, r *metrics.Record) {
				r.Estimated = true
				r.AskedOutputTokens = 20
			}),
		},
		{
			name:     "too few requests for the slots",
			scenario: "concurrency: 8",
			records:  serial(4, nil),
			warnings: codes(analysis.LowConcurrency),
			says:     "4 requests cannot fill 8 slots",
		},
		{
			name:     "ramp and drain",
			scenario: "concurrency: 2",
			records:  serial(4, nil),
			warnings: codes(analysis.RampDrain),
		},
		{
			name:     "one burst",
			scenario: "concurrency: 4",
			warnings: codes(analysis.RampDrain),
			says:     "one burst",
			records: serial(4, func(_ int, r *metrics.Record) {
				r.Due = 0
				r.Sent = 0
			}),
		},
		{
			name:     "thinking is not a shortfall",
			scenario: "concurrency: 2\nturns: 2\nthink_time: 1s",
			records:  testkit.Repeat(8, thinkingUser),
		},
		{
			name:     "a slow wave",
			scenario: "concurrency: 2\nwave: true",
			records:  serial(2, nil),
			warnings: codes(analysis.StartSkew),
			says:     "took 200ms to send",
		},
	} {
		j.check(t)
	}
}

func TestClientHealth(t *testing.T) {
	const one = "concurrency: 1"
	together := func(from int) func(int, *metrics.Record) {
		return func(_ int, r *metrics.Record) {
			for i := from; i < len(r.Chunks); i++ {
				r.Chunks[i] = r.End
			}
			r.SharedStamps = len(r.Chunks) - from - 1
		}
	}
	late := func(own, connect time.Duration) func(int, *metrics.Record) {
		return func(_ int, r *metrics.Record) {
			r.Due = r.Due - own - connect
			r.Connect = connect
		}
	}
	calm := health(rundir.Health{Elapsed: 4 * time.Second, DelayMax: ms})
	for _, j := range []judgement{
		{
			name:     "starved",
			scenario: one,
			records:  serial(20, nil),
			invalid:  codes(analysis.ClientBottleneck),
			says:     "--shard",
			events: health(rundir.Health{
				Elapsed:  4 * time.Second,
				Stalls:   20,
				Stalled:  time.Second,
				DelayMax: 80 * ms,
			}),
		},
		{
			name:     "one hiccup",
			scenario: one,
			records:  serial(20, nil),
			warnings: codes(analysis.ClientBusy),
			events:   health(rundir.Health{Elapsed: 4 * time.Second, Stalls: 1, Stalled: 150 * ms, DelayMax: 150 * ms}),
		},
		{
			name:     "a whole core",
			scenario: one,
			records:  serial(20, nil),
			warnings: codes(analysis.ClientBusy),
			events:   health(rundir.Health{Elapsed: 4 * time.Second, CPU: 3900 * ms}),
		},
		{
			name:     "the server sends several at once",
			scenario: one,
			records:  serial(20, together(6)),
			events:   calm,
			warnings: codes(analysis.SharedStamps),
			says:     "the server sends several",
		},
		{
			name:     "a gateway buffers",
			scenario: one,
			records:  serial(20, together(0)),
			events:   calm,
			warnings: codes(analysis.BufferedStream),
		},
		{
			name:     "slots wait for the client",
			scenario: one,
			records:  serial(20, late(40*ms, 0)),
			invalid:  codes(analysis.ClientBottleneck),
			says:     "slots stood empty",
		},
		{name: "connecting is not the client's doing", scenario: one, records: serial(20, late(0, 40*ms))},
		{
			name:     "an open loop sent late",
			scenario: "rate: 5",
			records:  serial(20, late(40*ms, 0)),
			invalid:  codes(analysis.ClientBottleneck),
			says:     "19 of 19 requests left",
		},
		{
			name:     "waiting under the limit",
			scenario: "rate: 5",
			warnings: codes(analysis.Queued),
			records: serial(20, func(_ int, r *metrics.Record) {
				r.Due -= 40 * ms
				r.Queue = 40 * ms
			}),
		},
		{
			name:     "out of files",
			scenario: one,
			invalid:  codes(analysis.ClientBottleneck),
			warnings: codes(analysis.SomeFailures),
			says:     "ulimit",
			records: serial(40, func(i int, r *metrics.Record) {
				if i == 0 {
					r.Status = "client_error"
					r.HTTPStatus = 0
					r.Chunks = nil
				}
			}),
		},
	} {
		j.check(t)
	}
}

func TestOpenLoop(t *testing.T) {
	arrivals := func(ttft func(i int) time.Duration) []metrics.Record {
		return testkit.Repeat(100, func(i int) metrics.Record {
			return testkit.Success(time.Second+time.Duration(i)*100*ms, ttft(i), 10*ms, 2)
		})
	}
	window := func(start time.Duration) []rundir.Event {
		return []rundir.Event{{Kind: rundir.Window, Window: &metrics.Window{Start: start, End: 11 * time.Second}}}
	}
	for _, j := range []judgement{
		{
			name:     "steady",
			scenario: "rate: 10",
			records:  arrivals(func(i int) time.Duration { return time.Duration(50+i*37%100) * ms }),
			events:   window(time.Second),
		},
		{
			name:     "backlog",
			scenario: "rate: 10",
			records:  arrivals(func(i int) time.Duration { return time.Duration(50+10*i) * ms }),
			events:   window(time.Second),
			warnings: codes(analysis.GrowingBacklog),
			says:     "rose from 210ms to 870ms",
		},
		{
			name:     "cold start",
			scenario: "rate: 10",
			records:  arrivals(func(int) time.Duration { return 3 * time.Second }),
			events:   window(time.Second),
			warnings: codes(analysis.ShortWarmup),
		},
	} {
		j.check(t)
	}
}

// thinkingUser returns request i of two slots, each with conversations of two turns and a second's thought.
func thinkingUser(i int) metrics.Record {
	turn, conversation := i/2%2, i/4
	r := testkit.Success(time.Duration(conversation*1400+turn*1200)*ms, 110*ms, 10*ms, 10)
	r.Turn = &turn
	return r
}
