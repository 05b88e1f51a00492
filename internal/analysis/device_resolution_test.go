package analysis_test

import (
	"slices"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

func TestCoarseReadingsGiveNoRateOrHeadroom(t *testing.T) {
	const inTurn = "concurrency: 1\nsessions: 2\ndevice: nvme0n1\nexpect_cache: disk\n"
	for name, c := range map[string]struct {
		scenario      string
		kind          rundir.CounterKind
		step          time.Duration
		rises, bursts int
		isCoarse      bool
	}{
		"fine":               {fromADisk, rundir.MetricCounter, ms, 20, 2, false},
		"one reading":        {fromADisk, rundir.BlockCounter, time.Second, 1, 1, true},
		"jumps":              {fromADisk, rundir.MetricCounter, ms, 2, 2, true},
		"a rise a load":      {fromADisk, rundir.MetricCounter, 10 * ms, 2, 0, true},
		"a wave of a disk":   {fromADisk, rundir.BlockCounter, 10 * ms, 2, 0, false},
		"a load per reading": {inTurn, rundir.BlockCounter, 10 * ms, 2, 0, true},
	} {
		events := evidence(hits(0, hitTokens), 1000*hitTokens)
		device := events[0].Evidence.Device
		device.Counters = []rundir.Counter{{Name: "nvme0n1", Kind: c.kind}}
		device.Busy = c.step * time.Duration(c.rises)
		device.Resolution = &rundir.Resolution{
			Step: c.step, Rises: c.rises, Bursts: c.bursts, Blur: c.step * time.Duration(c.bursts), IsRemote: true,
		}
		f := testkit.NewRunBuilder(t, c.scenario+givenSize)
		f.Cell(metrics.Cell{}, reads(768, 768), events...)
		l := f.Results().Levels[0]
		warnings := testkit.Codes(l.Warnings)
		for what, got := range map[string]bool{
			"warned":      slices.Contains(warnings, analysis.CoarseDevice),
			"no rate":     l.Cache.Device.Bandwidth == nil,
			"no peak":     l.Cache.Device.Peak == nil,
			"no headroom": l.Headroom == nil,
			"no tie":      !slices.Contains(warnings, analysis.SmallWorkingSet),
		} {
			if got != c.isCoarse || !l.Valid {
				t.Errorf("%s: %s is %v, with %v and %v", name, what, got, warnings, l.Invalid)
			}
		}
	}
}
