package collect

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"loadgen/internal/rundir"
)

// An exporter returns its page at some seconds into a cell.
type exporter func(at float64) string

// energyOf scrapes some exporters four times a second.
func energyOf(length time.Duration, exporters ...exporter) *rundir.Energy {
	curves := map[string]*energyCurve{}
	for i, pageAt := range exporters {
		var times []time.Duration
		var scrapes []gpuScrape
		for at := time.Duration(0); at <= length; at += time.Second / 4 {
			times = append(times, at)
			scrapes = append(scrapes, parsePage(pageAt(at.Seconds())).readGPUs(fmt.Sprint(i)))
		}
		addCurves(curves, times, scrapes)
	}
	return sumCurves(curves)
}

func meanWatts(e *rundir.Energy) float64 {
	if len(e.Series) < 2 {
		return 0
	}
	last := e.Series[len(e.Series)-1]
	return last.Joules / (last.At - e.Series[0].At).Seconds()
}

// drawing returns an exporter in whose lines $mJ and $uJ count the energy of a GPU at 250 W.
func drawing(lines ...string) exporter {
	return func(at float64) string {
		joules := 1e6 + 250*at
		values := strings.NewReplacer("$mJ", fmt.Sprint(joules*1e3), "$uJ", fmt.Sprint(joules*1e6))
		return values.Replace(strings.Join(lines, "\n"))
	}
}

// every makes an exporter refresh only now and then, the last time at some seconds before the cell.
func (e exporter) every(seconds, age float64) exporter {
	return func(at float64) string { return e(math.Floor((at+age)/seconds)*seconds - age) }
}

const (
	dcgmEnergy = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"
	dcgmPower  = "DCGM_FI_DEV_POWER_USAGE"
)

func TestEachGPUCountsOnce(t *testing.T) {
	gpuA := drawing(dcgmEnergy + `{gpu="0",UUID="GPU-a"} $mJ`)
	nameless := drawing(dcgmEnergy + `{gpu="0"} $mJ`)
	for name, c := range map[string]struct {
		exporters    []exporter
		gpus, unread int
	}{
		"the counter before the gauge": {gpus: 1, exporters: []exporter{drawing(
			dcgmEnergy+`{gpu="0"} $mJ`, dcgmPower+`{gpu="0"} 999`,
		)}},
		"MIG instances and pods": {gpus: 2, exporters: []exporter{drawing(
			dcgmEnergy+`{gpu="0",UUID="GPU-a",GPU_I_PROFILE="3g.40gb",GPU_I_ID="1"} $mJ`,
			dcgmEnergy+`{gpu="0",UUID="GPU-a",GPU_I_PROFILE="3g.40gb",GPU_I_ID="2"} $mJ`,
			dcgmEnergy+`{gpu="1",UUID="GPU-b",pod="x"} $mJ`,
			dcgmEnergy+`{gpu="1",UUID="GPU-b",pod="y"} $mJ`,
		)}},
		"AMD's partitions": {gpus: 2, exporters: []exporter{drawing(
			`amd_gpu_energy_consumed{gpu_id="0",gpu_partition_id="0",hostname="h",serial_number="a"} $uJ`,
			`amd_gpu_energy_consumed{gpu_id="1",gpu_partition_id="1",hostname="h",serial_number="a"} $uJ`,
			`amd_gpu_package_power{gpu_id="1",gpu_partition_id="1",hostname="h",serial_number="a"} 0`,
			`amd_gpu_energy_consumed{gpu_id="2",gpu_partition_id="NA",hostname="h",serial_number="b"} $uJ`,
		)}},
		"AMD's two gauges": {gpus: 1, exporters: []exporter{drawing(
			`gpu_power_usage{gpu_id="0"} 251`, `gpu_package_power{gpu_id="0"} 250`,
		)}},
		"one exporter under two names": {gpus: 1, exporters: []exporter{gpuA, gpuA}},
		"two machines":                 {gpus: 2, exporters: []exporter{nameless, nameless.every(2, 1)}},
		"counters that are blank or stuck": {gpus: 2, unread: 1, exporters: []exporter{drawing(
			dcgmEnergy+`{gpu="0"} 9223372036854775794`, dcgmPower+`{gpu="0"} 250`,
			dcgmEnergy+`{gpu="1"} 12345`, dcgmPower+`{gpu="1"} 250`,
			dcgmPower+`{gpu="2"} 140737488355330`,
		)}},
	} {
		e := energyOf(10*time.Second, c.exporters...)
		if e.GPUs != c.gpus || e.UnreadGPUs != c.unread || math.Abs(meanWatts(e)-250*float64(c.gpus)) > 1 {
			t.Errorf("%s: %.0f W from %d GPUs and %d unread", name, meanWatts(e), e.GPUs, e.UnreadGPUs)
		}
	}
}

func TestAReadingBelongsToItsRefresh(t *testing.T) {
	counter := drawing(dcgmEnergy + `{gpu="0"} $mJ`)
	// The gauge showed an idle GPU until its first refresh in the cell.
	var gauge exporter = func(at float64) string {
		if at < 0 {
			return dcgmPower + " 70"
		}
		return fmt.Sprint(dcgmPower, " ", 250+math.Sin(at))
	}
	for _, age := range []float64{0.1, 7.3, 29.9} {
		for _, live := range []exporter{counter, gauge} {
			e := energyOf(100*time.Second, live.every(30, age))
			if math.Abs(meanWatts(e)-250) > 2 || (e.Refresh-30*time.Second).Abs() > time.Second/2 {
				t.Errorf("%v s old: %.1f W, refreshed every %v", age, meanWatts(e), e.Refresh)
			}
		}
		// One change holds the energy of an unknown time.
		if e := energyOf(20*time.Second, counter.every(30, age)); len(e.Series) > 0 || e.UnreadGPUs != 1 {
			t.Errorf("%v s old, in a short cell: %+v", age, e)
		}
	}
}

func TestPowerByTrapezoids(t *testing.T) {
	// It climbs from 100 W to 300 W in 10 s, and stays there for 20 s.
	e := energyOf(30*time.Second, func(at float64) string { return fmt.Sprint(dcgmPower, " ", min(100+20*at, 300)) })
	if got := e.Series.JoulesAt(30 * time.Second); math.Abs(got-8000) > 40 || !e.FromPower {
		t.Errorf("got %.0f J, want 8,000", got)
	}
}

func TestACounterThatIsReset(t *testing.T) {
	e := energyOf(10*time.Second, func(at float64) string {
		return fmt.Sprint(dcgmEnergy, " ", 250_000*(1+math.Mod(at, 6)))
	})
	if math.Abs(meanWatts(e)-250) > 1 || !e.WasReset {
		t.Errorf("got %.0f W in %+v", meanWatts(e), e)
	}
}
