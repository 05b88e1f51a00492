package compare

import (
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A Measure is one number that can be taken of any group of cells.
type Measure struct {
	// Name is for programs and Label for people.
	Name, Label    string
	HigherIsBetter bool
	Format         func(float64) string

	of func([]*analysis.Cell) (float64, bool)
}

// Distorted reports whether the measure rests on the gaps of a stream that
// arrived in bursts, itself or through the level's SLO.
func (m Measure) Distorted(l *analysis.Level) bool {
	gaps := func(text string) bool { return strings.Contains(text, "tbt") || strings.Contains(text, "tpot") }
	bySLO := m.Name == "attainment" || strings.HasPrefix(m.Name, "goodput")
	return l.Warned(analysis.BufferedStream) && (gaps(m.Name) || bySLO && gaps(l.Of.SLO))
}

// felt returns a gate's measure, which includes lag and ranks failures as slowest.
func felt(f metrics.Figure) Measure {
	m := measureOf(f, "")
	m.of = func(cells []*analysis.Cell) (float64, bool) { return f.Felt(analysis.Tallies(cells)...) }
	return m
}

// Of returns the measure of a whole level, if it exists.
func (m Measure) Of(l *analysis.Level) (float64, bool) { return m.of(l.Cells) }

func measureOf(f metrics.Figure, label string) Measure {
	name := f.String()
	format := gate.UnitOf(f).Format
	if strings.HasSuffix(name, "tokens_per_s") {
		format = func(v float64) string { return units.Round(v) + " tok/s" }
	}
	return Measure{
		Name: name, Label: label, Format: format,
		HigherIsBetter: gate.UnitOf(f) != gate.Latency && name != "error_rate",
		of:             func(cells []*analysis.Cell) (float64, bool) { return f.Of(analysis.Tallies(cells)...) },
	}
}

func named(name, label string) Measure {
	f, _ := metrics.ParseFigure(name) // the names below are valid
	return measureOf(f, label)
}

// The measures that comparisons and trends show.
var (
	TTFTMedian = named("ttft.p50", "TTFT p50")
	TTFTTail   = named("ttft.p99", "TTFT p99")
	TBTMedian  = named("tbt.p50", "TBT p50")
	TBTTail    = named("tbt.p99", "TBT p99")
	TPOTMedian = named("tpot.p50", "TPOT p50")
	Throughput = named("output_tokens_per_s", "throughput")
	Goodput    = named("goodput_per_s", "goodput")

	tailRatio = Measure{Name: "ttft.p99/p50", Label: "TTFT p99/p50", Format: units.Round, of: func(cells []*analysis.Cell) (float64, bool) {
		median, _ := TTFTMedian.of(cells)
		tail, ok := TTFTTail.of(cells)
		return tail / median, ok && median > 0
	}}
	readBandwidth = Measure{
		Name: "read_bytes_per_s", Label: "read bandwidth", HigherIsBetter: true,
		Format: func(v float64) string { return units.Size(v) + "/s" },
		of: func(cells []*analysis.Cell) (float64, bool) {
			if device := analysis.CacheOf(cells).Device; device != nil && device.Bandwidth != nil {
				return *device.Bandwidth, true
			}
			return 0, false
		},
	}

	shown = []Measure{TTFTMedian, TTFTTail, tailRatio, TBTMedian, TBTTail, Throughput, Goodput, readBandwidth}
)
