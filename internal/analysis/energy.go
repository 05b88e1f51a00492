package analysis

import (
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// The warnings about energy. They touch no other figure.
const (
	CoarseEnergy    Code = "coarse_energy"
	PartialEnergy   Code = "partial_energy"
	GPUCountDiffers Code = "gpu_count_differs"
)

// Energy is what the GPUs drew during a level's window, idle power included.
type Energy struct {
	Joules    float64 `json:"joules"`
	MeanWatts float64 `json:"mean_watts"`
	// PerToken is over input and output tokens, cached ones included. Each of the two bears all of the energy.
	PerToken       *float64 `json:"joules_per_token"`
	PerOutputToken *float64 `json:"joules_per_output_token"`
	// GPUs is how many the exporters showed.
	GPUs int `json:"gpus"`
	// RefreshSeconds is the time between an exporter's new readings, if that showed.
	RefreshSeconds *float64 `json:"refresh_s"`

	// These cover the repeats whose energy is known.
	knownJoules, knownSeconds float64
}

// The figures of energy.
var (
	EnergyPerToken = energyFigure("joules_per_token", "energy per token", Figure{
		Unit: Joules, In: Comparisons | Trends | Exports, basis: TotalRate.basis,
	}, func(e *Energy) *float64 { return e.PerToken })
	EnergyPerOutputToken = energyFigure("joules_per_output_token", "energy per output token", Figure{
		Unit: Joules, In: Comparisons | Trends | Exports, Echoes: EnergyPerToken, basis: Throughput.basis,
	}, func(e *Energy) *float64 { return e.PerOutputToken })
	// A faster server may draw more, and so these two are kept out of trends, where a rise fails the night.
	MeanPower = energyFigure("mean_watts", "GPU power", Figure{
		Unit: Watts, In: Comparisons | Exports,
	}, func(e *Energy) *float64 { return &e.MeanWatts })
	TotalEnergy = energyFigure("joules", "GPU energy", Figure{
		Unit: Joules, In: Comparisons | Exports, Echoes: EnergyPerToken, basis: onWindow,
	}, func(e *Energy) *float64 { return &e.Joules })
)

func energyFigure(name, label string, f Figure, value func(*Energy) *float64) *Figure {
	f.Name = name
	f.Alias = "energy." + name
	f.Label = label
	f.basis |= onEnergy
	f.value = func(s *Stats) *float64 {
		if s.Energy == nil {
			return nil
		}
		return value(s.Energy)
	}
	return &f
}

// An energyAnalyzer sets the exporters' readings against a group's window. It needs no records.
type energyAnalyzer struct{}

func (*energyAnalyzer) add(*Group, *metrics.Record) {}

// A draw is the power inside a window.
type draw struct {
	watts float64
	// covered is the part of the window that lies between readings. The rest is taken to be like it.
	window, covered time.Duration
}

// drawOf returns false if a group's power is unknown.
func drawOf(g *Group) (d draw, known bool) {
	window := g.tally.Window()
	d.window = window.End - window.Start
	if g.evidence == nil || g.evidence.Energy == nil {
		return d, false
	}
	e := g.evidence.Energy
	if len(e.Series) == 0 || lacksGPUs(g, e) {
		return d, false
	}
	from := max(window.Start-g.evidence.Began, e.Series[0].At)
	to := min(window.End-g.evidence.Began, e.Series[len(e.Series)-1].At)
	if to <= from {
		return d, false
	}
	d.covered = to - from
	d.watts = (e.Series.JoulesAt(to) - e.Series.JoulesAt(from)) / d.covered.Seconds()
	return d, d.watts > 0
}

// lacksGPUs reports whether some GPUs gave no reading, unless --gpus says that they are not the target's.
func lacksGPUs(g *Group, e *rundir.Energy) bool {
	return e.UnreadGPUs+e.SilentExporters > 0 && (e.GPUs == 0 || e.GPUs != g.settings.GPUs)
}

// contribute uses the window and the rates of the level's other figures, so that they all speak of the same work.
func (*energyAnalyzer) contribute(g *Group, s *Stats) {
	d, known := drawOf(g)
	if !known || g.WindowSeconds <= 0 {
		return
	}
	if s.Energy == nil {
		s.Energy = new(Energy)
	}
	e, read := s.Energy, g.evidence.Energy
	e.knownJoules += d.watts * g.WindowSeconds
	e.knownSeconds += g.WindowSeconds
	e.MeanWatts = e.knownJoules / e.knownSeconds
	e.Joules = e.MeanWatts * s.WindowSeconds
	e.PerToken = ratio(e.MeanWatts, valueOr(s.TotalTokensPerSecond, 0))
	e.PerOutputToken = ratio(e.MeanWatts, valueOr(s.OutputTokensPerSecond, 0))
	e.GPUs = max(e.GPUs, read.GPUs)
	if read.Refresh > 0 {
		e.RefreshSeconds = higher(e.RefreshSeconds, read.Refresh.Seconds())
	}
}

const (
	// leastRefreshes is how many an exporter must have in a window, and leastBlurs how many
	// times longer than the doubt about their moments the time between them must be.
	leastRefreshes = 3
	leastBlurs     = 10
	// mostWatts is several times what any GPU draws.
	mostWatts = 5000

	refreshRemedy = "lengthen the level, or make the exporter refresh more often (dcgm-exporter -c 1000)"
)

func (*energyAnalyzer) judge(g *Group, n *notes) {
	if !g.complete || g.evidence == nil || g.evidence.Energy == nil || g.Requests.OK == 0 {
		return
	}
	e := g.evidence.Energy
	d, known := drawOf(g)
	coarse := flaw{basis: onEnergy, brief: "the level is short beside the GPU exporter's refresh"}
	partial := flaw{basis: onEnergy, brief: "the GPU exporter's readings are incomplete"}
	window := units.Time(d.window)
	switch {
	case !known && e.SilentExporters > 0:
		n.warn(PartialEnergy, "energy is unknown, since %s showed no GPU during the level; see its log",
			units.Plural(e.SilentExporters, "GPU exporter")).touching(partial)
	case !known && e.UnreadGPUs > 0 && e.GPUs > 0:
		n.warn(PartialEnergy, "energy is unknown, since the readings of %d of %d GPUs were blank or did not move; "+
			"if those are not the target's, give --gpus %d", e.UnreadGPUs, e.UnreadGPUs+e.GPUs, e.GPUs).touching(partial)
	case !known:
		n.warn(CoarseEnergy, "energy is unknown, since the GPU exporter's readings were blank, or did not change "+
			"twice in %s; DCGM's refreshes every 30 s, so "+refreshRemedy, window).touching(coarse)
	case e.Refresh == 0:
		n.warn(CoarseEnergy, "the GPUs' power hardly changed in %s, so it may have been read before the load; "+
			refreshRemedy, window).touching(coarse)
	case d.window < leastRefreshes*e.Refresh:
		n.warn(CoarseEnergy, "energy is rough, since the GPU exporter refreshes every %s and the window is %s; "+
			refreshRemedy, units.Time(e.Refresh), window).touching(coarse)
	case d.window-d.covered > 2*(e.Refresh+e.Blur)+d.window/20:
		n.warn(PartialEnergy, "the GPU exporter's readings cover only %s of the window of %s, and stand for all "+
			"of it; see whether it stopped", units.Time(d.covered), window).touching(partial)
	case e.Series[len(e.Series)-1].At-e.Series[0].At < leastBlurs*e.Blur:
		n.warn(CoarseEnergy, "energy is rough, since the GPU exporter's refreshes are timed only to %s; "+
			"lengthen the level, or lower --scrape-interval", units.Time(e.Blur)).touching(coarse)
	case e.WasReset:
		n.warn(PartialEnergy, "a GPU's energy counter went back, as when its driver is reloaded; "+
			"its mean power stands for that moment").touching(partial)
	case d.watts > mostWatts*float64(e.GPUs):
		n.warn(PartialEnergy, "the exporter's readings come to %s a GPU, which none draws; a counter jumped, "+
			"or is in other units", Watts.Format(d.watts/float64(e.GPUs))).touching(partial)
	}
	if known {
		judgeGPUCount(e.GPUs, g.settings.GPUs, n)
	}
}

func judgeGPUCount(shown, given int, n *notes) {
	switch {
	case given == 0:
	case shown > given:
		n.warn(GPUCountDiffers, "energy covers the %d GPUs that the exporters show, but --gpus is %d; "+
			"limit the exporter to the server's GPUs", shown, given).
			touching(flaw{basis: onEnergy, bias: harms, brief: "the exporters show more GPUs than --gpus"})
	case shown < given:
		n.warn(GPUCountDiffers, "energy covers only the %s that the exporters show, but --gpus is %d; "+
			"give a --metrics-url for each machine's exporter", units.Plural(shown, "GPU"), given).
			touching(flaw{basis: onEnergy, bias: flatters, brief: "the exporters show fewer GPUs than --gpus"})
	}
}
