package export

import (
	"cmp"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/analysis/hardware"
	"loadgen/internal/support/safe"
)

// plainFigures lists a level's figures that are not distributions.
func plainFigures(l *analysis.Level) []statistic {
	device, use := cmp.Or(l.Cache.Device, new(analysis.Device)), cmp.Or(l.Utilization, new(hardware.Utilization))
	return []statistic{
		{"tokens_per_chunk", l.TokensPerChunk}, {"offered_per_s", l.OfferedRate}, {"requests_per_s", l.RequestsPerSecond},
		{"output_tokens_per_s", l.OutputTokensPerSecond}, {"goodput_per_s", l.GoodputPerSecond}, {"goodput_tokens_per_s", l.GoodputTokensPerSecond},
		{"slo_attainment", l.Attainment}, {"cache_hit_ratio", l.CacheHitRatio}, {"mean_concurrency", l.MeanConcurrency},
		{"read_bytes_per_s", device.Bandwidth}, {"mfu_estimate", use.MFU}, {"mbu_estimate", use.MBU},
	}
}

// gauges gathers samples by name, in the order first seen.
type gauges struct{ families []*dto.MetricFamily }

func (g *gauges) add(name string, value *float64, labels ...string) {
	if value == nil {
		return
	}
	if stem, rate := strings.CutSuffix(name, "_per_s"); rate {
		name = stem + "_per_second"
	}
	name = "loadgen_" + name
	i := slices.IndexFunc(g.families, func(f *dto.MetricFamily) bool { return f.GetName() == name })
	if i < 0 {
		i, g.families = len(g.families), append(g.families, &dto.MetricFamily{Name: &name, Type: dto.MetricType_GAUGE.Enum()})
	}
	sample := &dto.Metric{Gauge: &dto.Gauge{Value: value}}
	for pair := range slices.Chunk(labels, 2) {
		if pair[1] != "" {
			sample.Label = append(sample.Label, &dto.LabelPair{Name: &pair[0], Value: new(safe.Line(pair[1]))})
		}
	}
	g.families[i].Metric = append(g.families[i].Metric, sample)
}

func truth(b bool) *float64 { return new(map[bool]float64{true: 1}[b]) }

var notInLabelName = regexp.MustCompile(`\W`)

// OpenMetrics writes gauges without timestamps, as a textfile collector needs
// them. The user's labels are on loadgen_run_info alone, so that a new commit
// starts no new series.
func OpenMetrics(w io.Writer, f *compare.Findings) error {
	var g gauges
	run := []string{"scenario", f.Name}
	own := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(f.Labels)) {
		own["label_"+notInLabelName.ReplaceAllString(name, "_")] = f.Labels[name]
	}
	info := append(slices.Clone(run), "version", f.Version, "simulated", strconv.FormatBool(f.Simulated))
	for _, name := range slices.Sorted(maps.Keys(own)) {
		info = append(info, name, own[name])
	}
	g.add("run_info", new(1.0), info...)
	g.add("run_start_timestamp_seconds", new(float64(f.Started.Unix())), run...)
	g.add("run_complete", truth(f.Complete), run...)
	for _, outcome := range []compare.Outcome{compare.Passed, compare.Failed, compare.Undecided} {
		n := len(slices.DeleteFunc(slices.Clone(f.Gates), func(c compare.Check) bool { return c.Outcome != outcome }))
		g.add("gate_checks", asFloat(&n), "scenario", f.Name, "outcome", string(outcome))
	}
	for _, t := range f.Targets {
		if t.Search != nil {
			g.add("search_best", t.Search.Best, "scenario", f.Name, "target", t.Name, "over", string(t.Search.Over))
		}
	}
	for _, l := range f.Levels {
		g.addLevel(l, slices.Concat(run, []string{
			"target", l.Target, "level", strconv.Itoa(l.Index), "mode", string(l.Mode),
			"load", strconv.FormatFloat(l.Load.Load(), 'f', -1, 64), "input_tokens", l.Input, "output_tokens", l.Output,
		}))
	}
	for _, family := range g.families {
		if _, err := expfmt.MetricFamilyToOpenMetrics(w, family); err != nil {
			return err
		}
	}
	_, err := expfmt.FinalizeOpenMetrics(w)
	return err
}

func (g *gauges) addLevel(l *analysis.Level, labels []string) {
	with := func(more ...string) []string { return slices.Concat(labels, more) }
	g.add("level_valid", truth(l.Valid), labels...)
	g.add("level_complete", truth(l.Complete), labels...)
	g.add("level_warnings", new(float64(len(l.Warnings))), labels...)
	g.add("requests", asFloat(&l.Requests.OK), with("outcome", "ok")...)
	g.add("requests", asFloat(&l.Requests.Failed), with("outcome", "failed")...)
	for _, d := range latencies(l) {
		for _, stat := range d.statistics() {
			if stat.value != nil {
				g.add(d.name+"_seconds", new(*stat.value/1000), with("stat", stat.name)...)
			}
		}
	}
	for _, figure := range plainFigures(l) {
		g.add(figure.name, figure.value, labels...)
	}
}
