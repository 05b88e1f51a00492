package export

import (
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
	"loadgen/internal/load"
	"loadgen/internal/support/safe"
)

// labels are those of one sample.
type labels []*dto.LabelPair

// with returns the labels with one more, unless its value is blank.
func (l labels) with(name, value string) labels {
	if value == "" {
		return l
	}
	return append(slices.Clip(l), &dto.LabelPair{Name: &name, Value: new(safe.Line(value))})
}

// gauges gathers samples by name, in the order first seen.
type gauges struct{ families []*dto.MetricFamily }

func (g *gauges) add(name string, value float64, own labels) {
	if stem, isRate := strings.CutSuffix(name, "_per_s"); isRate {
		name = stem + "_per_second"
	}
	name = strings.Replace(name, "_per_s_per_", "_per_second_per_", 1)
	family := g.family("loadgen_" + name)
	family.Metric = append(family.Metric, &dto.Metric{Label: own, Gauge: &dto.Gauge{Value: &value}})
}

func (g *gauges) family(name string) *dto.MetricFamily {
	for _, family := range g.families {
		if family.GetName() == name {
			return family
		}
	}
	family := &dto.MetricFamily{Name: &name, Type: dto.MetricType_GAUGE.Enum()}
	g.families = append(g.families, family)
	return family
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// OpenMetrics writes gauges without timestamps, as a textfile collector needs them.
func OpenMetrics(w io.Writer, f *compare.Findings) error {
	var g gauges
	run := labels{}.with("scenario", f.Name)
	g.add("run_info", 1, infoLabels(f.Run, run))
	g.add("run_start_timestamp_seconds", float64(f.Started.Unix()), run)
	g.add("run_complete", oneIf(f.Complete), run)
	g.add("run_warnings", float64(len(f.Warnings)), run)
	for _, code := range codesOf(f.Warnings) {
		g.add("run_warning", 1, run.with("code", code))
	}
	for _, outcome := range []compare.Outcome{compare.Passed, compare.Failed, compare.Undecided} {
		g.add("gate_checks", float64(f.Count(outcome)), run.with("outcome", string(outcome)))
	}
	for _, t := range f.FailedPoints() {
		g.add("point_failed", 1, run.with("target", t.Name).withParams(t.Settings.Point))
	}
	for _, t := range f.Targets {
		if t.Search != nil && t.Search.Best != nil {
			search := run.with("target", t.Name).with("over", string(t.Search.Over)).withParams(t.Settings.Point)
			g.add("search_best", *t.Search.Best, search)
			if w := t.Search.WorkingSet; w != nil {
				g.add("search_best_tokens", float64(w.Tokens), search)
			}
			if w := t.Search.WorkingSet; w != nil && w.Bytes != nil {
				g.add("search_best_bytes", *w.Bytes, search)
			}
			g.add("search_at_least", oneIf(t.Search.AtLeast), search)
			g.add("search_confirmed", oneIf(t.Search.Confirmed), search)
		}
	}
	for _, l := range f.Levels {
		for _, part := range l.WithParts() {
			g.addLevel(part, run)
		}
	}
	for _, family := range g.families {
		if _, err := expfmt.MetricFamilyToOpenMetrics(w, family); err != nil {
			return err
		}
	}
	_, err := expfmt.FinalizeOpenMetrics(w)
	return err
}

var notInLabelName = regexp.MustCompile(`\W`)

// infoLabels adds the user's labels, which no other gauge has, so that a new commit starts no new series.
func infoLabels(run *analysis.Run, own labels) labels {
	own = own.with("version", run.Version).with("simulated", strconv.FormatBool(run.Simulated))
	// Two of the user's names may become one, and then the later counts.
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(run.Labels)) {
		values["label_"+notInLabelName.ReplaceAllString(name, "_")] = run.Labels[name]
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		own = own.with(name, values[name])
	}
	return own
}

func (g *gauges) addLevel(l *analysis.Level, run labels) {
	level := run.
		with("target", l.Target).
		with("level", strconv.Itoa(l.Index)).
		with("mode", string(l.Mode)).
		with("load", load.FormatValue(l.Load.Pacing().Value())).
		with("input_tokens", l.Input).
		with("output_tokens", l.Output).
		with("class", l.Part.Class).
		with("stage", l.Part.StageText()).
		withParams(l.Of.Settings.Point)
	g.add("level_valid", oneIf(l.Valid), level)
	g.add("level_complete", oneIf(l.Complete), level)
	g.add("level_warnings", float64(len(l.Warnings)), level)
	for _, code := range codesOf(l.Invalid, l.Warnings) {
		g.add("level_warning", 1, level.with("code", code))
	}
	if l.Part.IsWhole() {
		g.add("level_bottleneck", 1, level.with("code", string(l.Bottleneck.Code)))
	}
	for _, name := range doubtfulFigures(l) {
		g.add("figure_doubtful", 1, level.with("figure", name))
	}
	g.add("requests", float64(l.Requests.OK), level.with("outcome", "ok"))
	g.add("requests", float64(l.Requests.Failed), level.with("outcome", "failed"))
	for _, latency := range analysis.Latencies {
		for _, statistic := range analysis.Statistics {
			if ms := latency.Statistic(&l.Summary, statistic); ms != nil {
				g.add(latency.Name+"_seconds", *ms/1000, level.with("stat", statistic))
			}
		}
	}
	for _, figure := range analysis.FiguresIn(analysis.Exports) {
		if value, exists := figure.Of(&l.Stats); exists {
			g.add(figure.Name, value, level)
		}
	}
}
