package collect

import (
	"context"
	"slices"
	"strings"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
)

// A gpuMeter is a series in which an exporter gives each GPU's energy or power.
type gpuMeter struct {
	name string
	// scale turns its values into joules or watts.
	scale float64
	// blank is the least of the values that the exporter uses for no reading.
	blank float64
}

// The meters of DCGM's exporter and of AMD's, the best first.
var (
	energyMeters = []gpuMeter{
		{name: "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", scale: 1e-3, blank: 1 << 47},
		{name: "gpu_energy_consumed", scale: 1e-6, blank: 1 << 63},
	}
	powerMeters = []gpuMeter{
		{name: "DCGM_FI_DEV_POWER_USAGE", scale: 1, blank: 1<<16 - 1},
		{name: "DCGM_FI_DEV_POWER_USAGE_INSTANT", scale: 1, blank: 1<<16 - 1},
		{name: "gpu_package_power", scale: 1, blank: 1<<16 - 1},
		{name: "gpu_power_usage", scale: 1, blank: 1<<16 - 1},
		{name: "gpu_average_package_power", scale: 1, blank: 1<<16 - 1},
	}
)

func gpuSeries() (names []string) {
	for _, meter := range slices.Concat(energyMeters, powerMeters) {
		names = append(names, meter.name)
	}
	return names
}

func (p page) showsGPUs() bool { return len(p.find(gpuSeries()...)) > 0 }

// A gpuScrape is what one scrape showed of each GPU, by its identity. A blank reading is 0.
type gpuScrape struct{ joules, watts map[string]float64 }

func (p page) readGPUs(exporter string) gpuScrape {
	return gpuScrape{joules: p.readMeters(energyMeters, exporter), watts: p.readMeters(powerMeters, exporter)}
}

// readMeters takes each GPU's reading from the best meter that has one. Exporter names the page.
func (p page) readMeters(meters []gpuMeter, exporter string) map[string]float64 {
	readings := map[string]float64{}
	for _, meter := range meters {
		for _, s := range p.find(meter.name) {
			// A board has one sensor, which its first partition reports. A second die reports 0.
			partition := s.label("gpu_partition_id", "partition_id")
			if s.labels == nil || s.value == 0 || rankNumber(partition) > 0 {
				continue
			}
			// Each MIG instance of a GPU, and each pod that shares it, repeats the whole GPU's reading.
			id := gpuIdentity(s, exporter)
			if readings[id] > 0 {
				continue
			}
			readings[id] = 0
			if s.value > 0 && s.value < meter.blank {
				readings[id] = s.value * meter.scale
			}
		}
	}
	return readings
}

// gpuIdentity is the same wherever a GPU is shown, if the exporter says which it is.
func gpuIdentity(s series, exporter string) string {
	index := s.label("gpu", "gpu_id")
	machine := s.label("Hostname", "hostname", "instance", "node")
	if uuid := s.label("UUID", "uuid"); uuid != "" && !strings.HasPrefix(uuid, "MIG-") {
		return uuid
	}
	if serial := s.label("serial_number"); serial != "" && machine != "" {
		// Virtual machines may give all of their GPUs one serial number.
		return strings.Join([]string{machine, serial, index}, "\n")
	}
	return strings.Join([]string{exporter, machine, index, s.label("gpu_uuid", "pci_bus_id")}, "\n")
}

// gpus collects the energy that the GPUs of some exporters draw.
type gpus struct {
	settings  *scenario.Target
	web       *server.Web
	exporters []*source
}

func findGPUs(_ context.Context, from surroundings) (collector, error) {
	g := &gpus{settings: from.settings, web: from.web}
	for _, s := range from.sources {
		// An exporter's page is empty until its first refresh.
		if s.hasGPUs || !s.isKnown {
			g.exporters = append(g.exporters, s)
		}
	}
	if len(g.exporters) == 0 {
		return nil, nil
	}
	return g, nil
}

// watch gives each exporter a sampler of its own, so that one that hangs holds up nothing else.
func (g *gpus) watch(ctx context.Context, began time.Time) finish {
	// The moment of a refresh is known only as well as the scrapes around it.
	interval := g.settings.ScrapeInterval / 4
	var samplers []*sampler[gpuScrape]
	var stops []func() bool
	for _, exporter := range g.exporters {
		s, stop := startSampler(ctx, began, interval, func(ctx context.Context) (gpuScrape, error) {
			p, err := scrape(ctx, g.web, exporter.address)
			return p.readGPUs(exporter.name), err
		})
		samplers = append(samplers, s)
		stops = append(stops, stop)
	}
	return func(e *rundir.Evidence, _ rundir.Sample) {
		meters := map[string]*energyCurve{}
		silent := 0
		for i, s := range samplers {
			if stops[i]() {
				s.take(ctx)
			}
			if !addCurves(meters, s.times, s.values) && g.exporters[i].hasGPUs {
				silent++
			}
			if g.exporters[i].hasGPUs {
				e.Problems = append(e.Problems, s.problems(ctx)...)
			}
		}
		if ctx.Err() == nil && len(meters)+silent > 0 {
			e.Energy = sumCurves(meters)
			e.Energy.SilentExporters = silent
		}
	}
}
