package analysis_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func near(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is null, want %g", what, want)
	} else if math.Abs(*got-want) > 1e-3*math.Abs(want) {
		t.Errorf("%s = %g, want %g", what, *got, want)
	}
}

func TestRepeatsPoolAndTheBestLevelHasTheMostGoodput(t *testing.T) {
	f := testkit.NewRunBuilder(t, "concurrency: 1,2\nrepeats: 2\nslo: ttft=150ms")
	for repeat := range 2 {
		f.Cell(metrics.Cell{Repeat: repeat}, serial(10*(repeat+1), nil))
		// Twice the throughput, but three in four are too slow.
		f.Cell(metrics.Cell{Level: 1, Repeat: repeat}, testkit.Repeat(20, func(i int) metrics.Record {
			return testkit.Success(time.Duration(i/2)*200*ms, time.Duration(100+min(i%4, 1)*90)*ms, 10*ms, 2)
		}))
	}
	levels := f.Results().Levels
	near(t, "requests/s", levels[0].RequestsPerSecond, 5)
	near(t, "goodput of the faster level", levels[1].GoodputPerSecond, 2.5)
	if !levels[0].Best || levels[1].Best || levels[0].TTFT.N != 30 ||
		len(levels[0].Cells) != 2 || levels[0].Cells[1].Requests.OK != 20 {
		t.Errorf("levels = %+v, %+v", levels[0], levels[1])
	}
}

func TestALaterAttemptReplacesACell(t *testing.T) {
	f := testkit.NewRunBuilder(t, "concurrency: 1")
	f.Cell(metrics.Cell{}, serial(7, failing(7)))
	f.Cell(metrics.Cell{Attempt: 1}, serial(3, nil))
	run := f.Results()
	counted := 0
	testkit.Must(t, run.Records(func(*analysis.Level, *analysis.Cell, *metrics.Record) { counted++ }))
	if l := run.Levels[0]; l.Requests != (metrics.Counts{OK: 3}) || !l.Valid || counted != 3 {
		t.Errorf("requests = %+v, valid %v, %d records", l.Requests, l.Valid, counted)
	}
}

func TestACellWhoseRecordsAreCutIsIncomplete(t *testing.T) {
	f := testkit.NewRunBuilder(t, "concurrency: 1")
	f.Cell(metrics.Cell{}, serial(4, nil))
	f.Close()
	log := filepath.Join(f.Dir, rundir.RequestsFile)
	testkit.Must(t, os.Truncate(log, int64(len(testkit.Read(t, log))-9)))
	reader, err := analysis.Open(f.Dir, analysis.Options{})
	testkit.Must(t, err)
	run := reader.Run()
	attempt, needed := reader.NextAttempt(metrics.Cell{Target: scenario.DefaultTarget})
	if l := run.Levels[0]; l.Complete || l.Requests.OK != 3 || run.Complete || attempt != 1 || !needed {
		t.Errorf("complete %v with %d requests; next attempt %d, %v", l.Complete, l.Requests.OK, attempt, needed)
	}
	if got := testkit.Codes(run.Warnings); !slices.Equal(got, codes(analysis.Incomplete, analysis.DamagedLog)) {
		t.Errorf("warnings = %v", run.Warnings)
	}
}

func TestShardsAreCountedWhereTheirWindowsOverlap(t *testing.T) {
	f := testkit.NewRunBuilder(t, "concurrency: 1\nduration: 2s")
	f.Manifest.Shards = 2
	window := func(start time.Duration) rundir.Event {
		return rundir.Event{Kind: rundir.Window, Window: &metrics.Window{Start: start, End: start + 2*time.Second}}
	}
	f.Cell(metrics.Cell{}, serial(20, nil), window(100*ms), window(500*ms), rundir.Event{Kind: rundir.End, Shard: 1},
		rundir.Event{
			Kind: rundir.HealthSampled,
			Health: &rundir.ClientHealth{
				Health: rundir.Health{Elapsed: time.Second},
				Late:   30 * ms,
				Skew:   -2 * time.Second,
			},
		})
	l := f.Results().Levels[0]
	near(t, "window", &l.WindowSeconds, 1.6)
	near(t, "requests/s", l.RequestsPerSecond, 5)
	near(t, "skew", l.Client.Skew, 2000)
	if !l.Complete || !l.Warned(analysis.ShardLate) || !l.Warned(analysis.ClockSkew) {
		t.Errorf("complete %v, warnings %v", l.Complete, l.Warnings)
	}
}

func TestTurnsAndUtilization(t *testing.T) {
	f := testkit.NewRunBuilder(t, "concurrency: 1\nturns: 2\n"+
		"params: 1B\nattention_size: 1000\nkv_bytes_per_token: 1000\npeak_tflops: 20\npeak_bandwidth: 1TB")
	f.Cell(metrics.Cell{}, serial(2, func(i int, r *metrics.Record) {
		r.Turn = &i
		r.CachedTokens = new(900 * i)
		r.ReusableTokens = new(900 * i)
	}))
	l := f.Results().Levels[0]
	near(t, "the second turn's hits", l.Turns[1].CacheHitRatio, 0.9)
	// 1,100 tokens prefilled and 18 decoded, over these query–key pairs, in 0.4 s.
	const decodePairs = 2 * 9 * 1005
	const pairs = 500_500 + 95_050 + decodePairs
	near(t, "MFU", l.Utilization.MFU, (2*1e9*1118+4*1000*pairs)/0.4/20e12)
	near(t, "MBU", l.Utilization.MBU, (18*2e9+decodePairs*1000)/0.4/1e12)
}

func TestTimelineShowsStalls(t *testing.T) {
	f := testkit.NewRunBuilder(t, "concurrency: 1")
	f.Cell(metrics.Cell{}, serial(500, func(_ int, r *metrics.Record) {
		r.Chunks = []time.Duration{10 * ms, 12 * ms, 62 * ms, 112 * ms, 114 * ms}
	}))
	spans := f.Results().Levels[0].Cells[0].Timeline.Spans()
	want := []metrics.Window{{Start: 12 * ms, End: 112 * ms}}
	if len(spans) != 200 || !slices.Equal(spans[0].Stalls, want) {
		t.Errorf("%d spans, the first %+v; want 200, with the stalls %v", len(spans), spans[0], want)
	}
}

func TestSearchAnswers(t *testing.T) {
	type step struct {
		load    int
		slow    int // of 20 requests
		starved bool
		confirm bool
	}
	for _, c := range []struct {
		steps []step
		want  string
	}{
		{
			steps: []step{{load: 1}, {load: 2, slow: 2}, {load: 1, slow: 1, confirm: true}},
			want: "The highest concurrency that meets ttft=150ms for 95% of requests is 1 (0.25 per GPU), " +
				"with attainment 95% (95% interval 76.4% to 99.1%); at 2 attainment was 90%.",
		},
		{
			steps: []step{{load: 1}, {load: 2, slow: 20, starved: true}},
			want: "is at least 1 (0.25 per GPU), with attainment 100% (95% interval 83.9% to 100%); " +
				"at 2 the client was the limit. It has not been confirmed",
		},
		{
			steps: []step{{load: 1, slow: 20}},
			want:  "Even the lowest load does not meet ttft=150ms for 95% of requests: at 1 attainment was 0%.",
		},
	} {
		f := testkit.NewRunBuilder(t, "search: concurrency\nslo: ttft=150ms\ngpus: 4")
		for i, s := range c.steps {
			records := serial(20, func(i int, r *metrics.Record) {
				if i < s.slow {
					*r = testkit.Success(r.Due, 190*ms, 10*ms, 2)
				}
			})
			var events []rundir.Event
			if s.starved {
				events = health(rundir.Health{Elapsed: time.Second, Stalls: 9, Stalled: time.Second})
			}
			cell := metrics.Cell{Target: scenario.DefaultTarget, Level: i}
			f.Step(cell, load.Level{Mode: "closed", Concurrency: s.load}, s.confirm, records, events...)
		}
		testkit.Contains(t, f.Results().Search.Message, c.want)
	}
}
