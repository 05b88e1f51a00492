package analysis_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func gathered(e rundir.Evidence) []rundir.Event {
	return []rundir.Event{{Kind: rundir.EvidenceGathered, Evidence: &e}}
}

// readings returns one a second, from the given watts in each second.
func readings(watts ...float64) rundir.EnergySeries {
	series := rundir.EnergySeries{{}}
	for i, w := range watts {
		series = append(series, rundir.EnergyReading{At: time.Duration(i+1) * time.Second, Joules: series[i].Joules + w})
	}
	return series
}

func wantNear(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is unknown, want %v", what, want)
	} else if math.Abs(*got-want) > want/1000 {
		t.Errorf("%s = %v, want %v", what, *got, want)
	}
}

func TestEnergyIsOfTheMeasuredWork(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1\nrepeats: 2\ngpus: 2")
	// Each repeat warms up for 2 s and measures for 4 s, at 50 output and 5,000 input tokens a second.
	records := serial(30, func(i int, r *metrics.Record) {
		if i < 10 {
			r.Phase = metrics.Warmup
		}
	})
	for repeat, w := range []float64{400, 600} {
		b.Cell(metrics.Cell{Repeat: repeat}, records, gathered(rundir.Evidence{
			Began:  time.Duration(repeat) * 6 * time.Second,
			Energy: &rundir.Energy{GPUs: 2, Refresh: time.Second, Series: readings(900, 900, w, w, w, w, 100)},
		})...)
	}
	l := b.Results().Levels[0]
	wantNear(t, "watts", &l.Energy.MeanWatts, 500)
	wantNear(t, "joules", &l.Energy.Joules, 4000)
	wantNear(t, "joules a token", l.Energy.PerToken, 500./5050)
	wantNear(t, "joules an output token", l.Energy.PerOutputToken, 10)
	if len(l.Warnings) > 0 {
		t.Errorf("warnings: %v", l.Warnings)
	}
}

func TestDoubtsOfEnergyTouchNothingElse(t *testing.T) {
	whole := readings(slices.Repeat([]float64{500}, 10)...)
	for name, c := range map[string]struct {
		energy  rundir.Energy
		code    analysis.Code
		isKnown bool
	}{
		"short":      {rundir.Energy{GPUs: 2, Refresh: 4 * time.Second, Series: whole}, analysis.CoarseEnergy, true},
		"steady":     {rundir.Energy{GPUs: 2, Series: whole}, analysis.CoarseEnergy, true},
		"stale":      {rundir.Energy{UnreadGPUs: 2}, analysis.CoarseEnergy, false},
		"stopped":    {rundir.Energy{GPUs: 2, Refresh: time.Second, Series: whole[:5]}, analysis.PartialEnergy, true},
		"half blank": {rundir.Energy{GPUs: 1, UnreadGPUs: 1, Series: whole}, analysis.PartialEnergy, false},
		"silent":     {rundir.Energy{GPUs: 1, SilentExporters: 1, Series: whole}, analysis.PartialEnergy, false},
		"more GPUs":  {rundir.Energy{GPUs: 8, Refresh: time.Second, Series: whole}, analysis.GPUCountDiffers, true},
		"fewer GPUs": {rundir.Energy{GPUs: 1, Refresh: time.Second, Series: whole}, analysis.GPUCountDiffers, true},
	} {
		b := testkit.NewRunBuilder(t, "concurrency: 1\ngpus: 2")
		b.Cell(metrics.Cell{}, serial(50, nil), gathered(rundir.Evidence{Energy: &c.energy})...)
		l := b.Results().Levels[0]
		if !slices.Equal(testkit.Codes(l.Warnings), codes(c.code)) || (l.Energy != nil) != c.isKnown ||
			l.Doubt(analysis.EnergyPerToken) == "" || l.Doubt(analysis.Throughput) != "" {
			t.Errorf("%s: energy %+v with %v", name, l.Energy, l.Warnings)
		}
	}
}

func TestWorkersAndDraftsPoolOverRepeats(t *testing.T) {
	b := testkit.NewRunBuilder(t, "concurrency: 1\nrepeats: 2")
	for repeat, n := range []float64{10, 30} {
		worker := rundir.Sample{rundir.QueueSeconds: 1, rundir.QueueCount: n, rundir.Waiting: n}
		e := rundir.Evidence{
			Server:  rundir.Sample{rundir.Drafts: n, rundir.DraftTokens: 4 * n, rundir.AcceptedTokens: 20},
			Workers: []rundir.Worker{{Name: "a", Sample: worker, Scrapes: 5, ScrapesWithQueue: 4}, {Name: "b"}},
		}
		if repeat == 0 {
			e.Lost = []rundir.Metric{rundir.Preemptions}
		} else {
			e.Server[rundir.Preemptions] = 0
		}
		b.Cell(metrics.Cell{Repeat: repeat}, serial(20, nil), gathered(e)...)
	}
	l := b.Results().Levels[0]
	wantNear(t, "acceptance", l.Speculation.Acceptance, 0.25)
	wantNear(t, "accepted length", l.Speculation.AcceptedLength, 2)
	wantNear(t, "mean queue", l.Workers[0].MeanQueue, 50)
	wantNear(t, "peak waiting", l.Workers[0].PeakWaiting, 30)
	wantNear(t, "queued share", l.Workers[0].QueuedShare, 0.8)
	if _, isKnown := l.Cache.Server[rundir.Preemptions]; isKnown || l.Workers[1].Requests != nil {
		t.Errorf("what is unknown has a value: %v, %+v", l.Cache.Server, l.Workers[1])
	}
}

func TestSomeOfTheHitsProveNothing(t *testing.T) {
	left := rundir.Evidence{Server: rundir.Sample{rundir.LMCacheHit: 1536}, Lost: []rundir.Metric{rundir.LocalTokens}}
	judgement{
		name:     "the engine's page is lost",
		scenario: "wave: true\nconcurrency: 2\nsessions: 2\nexpect_cache: external",
		records:  reads(768, 768),
		events:   gathered(left),
		invalid:  codes(analysis.CacheUnconfirmed),
	}.check(t)
}
