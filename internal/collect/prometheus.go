package collect

import (
	"math"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"loadgen/internal/rundir"
)

// wanted holds the name of every series that is read.
var wanted = func() map[string]bool {
	names := map[string]bool{diskSeries: true}
	for _, choices := range whereToFind {
		for _, series := range slices.Concat(choices...) {
			name, _, _ := strings.Cut(series, "?")
			names[name] = true
		}
	}
	return names
}()

// A page is the wanted series of one Prometheus page.
type page map[string]*dto.MetricFamily

// parsePage drops the other lines first. They are most of a page, and parsing
// them would take milliseconds from the load's readers.
func parsePage(text string) (page, error) {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if end := strings.IndexAny(line, "{ "); end > 0 && wanted[line[:end]] {
			kept.WriteString(strings.TrimRight(line, "\r\n") + "\n")
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(kept.String()))
}

// values returns the finite samples of one series.
func (p page) values(series string) (values []float64) {
	name, filter, _ := strings.Cut(series, "?")
	label, want, _ := strings.Cut(filter, "=")
	prefix, anyRest := strings.CutSuffix(want, "*")
	for _, sample := range p[name].GetMetric() {
		got := labelOf(sample, label)
		matches := got == want || anyRest && strings.HasPrefix(got, prefix)
		value := sample.GetUntyped().GetValue()
		if matches && !math.IsNaN(value) && !math.IsInf(value, 0) {
			values = append(values, value)
		}
	}
	return values
}

// labelOf returns the value of a sample's label, or "".
func labelOf(sample *dto.Metric, name string) string {
	for _, pair := range sample.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

// sample takes each metric from the best place in which the page has it.
func (p page) sample() rundir.Sample {
	s := rundir.Sample{}
	for metric, choices := range whereToFind {
		for _, choice := range choices {
			for _, series := range choice {
				for _, value := range p.values(series) {
					addTo(s, metric, value)
				}
			}
			if hasAny(s, metric) {
				break
			}
		}
	}
	return s
}

// addTo sums over engines and instances. For the share of KV in use, it keeps the fullest.
func addTo(s rundir.Sample, metric rundir.Metric, value float64) {
	if metric == rundir.KVUsage {
		s[metric] = max(s[metric], value)
	} else {
		s[metric] += value
	}
}
