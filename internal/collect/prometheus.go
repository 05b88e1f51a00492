package collect

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"loadgen/internal/collect/storage"
)

// wanted holds the plain name of every series that is read.
var wanted = func() map[string]bool {
	all := slices.Concat([]string{storage.DiskSeries}, gpuSeries())
	for _, table := range []table{whereToFind, atFrontend} {
		for _, choices := range table {
			all = append(all, slices.Concat(choices...)...)
		}
	}
	names := map[string]bool{}
	for _, selector := range all {
		name, _, _ := strings.Cut(selector, "?")
		names[plainName(name)] = true
	}
	return names
}()

// plainName undoes what relays and settings do to a name. Some turn vllm: into
// vllm_, and AMD's exporter may put amd_ before its own.
func plainName(name string) string {
	return strings.TrimPrefix(strings.ReplaceAll(name, ":", "_"), "amd_")
}

// A series is one line of a page.
type series struct {
	labels map[string]string
	// value is NaN if the line has no finite number, or cannot be read.
	value float64
}

// A page is what we read of one Prometheus page.
type page struct {
	// series holds the wanted ones by their plain names.
	series map[string][]series
	// awaited is set if it has no sample yet of something that a request would make it count.
	awaited bool
}

// labelsAndValue matches what follows a name, up to the timestamp and the exemplar. OpenMetrics
// writes those in ways that the parser of the older format refuses.
var labelsAndValue = regexp.MustCompile(`^(?:\s*\{(?:"(?:[^"\\]|\\.)*"|[^"}])*\})?\s*\S+`)

func parsePage(text string) page { return parseOnly(text, wanted) }

// parseOnly skips the lines that have other names. They are most of a page, and parsing them would
// take milliseconds from the load's readers. A bad line spoils only its own series.
func parseOnly(text string, plainNames map[string]bool) page {
	p := page{series: map[string][]series{}}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line, isDeclaration := strings.CutPrefix(strings.TrimSpace(line), "# TYPE ")
		end := strings.IndexAny(line, "{ \t")
		if end <= 0 {
			continue
		}
		name := plainName(line[:end])
		switch {
		case isDeclaration:
			p.awaited = p.awaited || isCounted(name)
		case plainNames[name]:
			p.series[name] = append(p.series[name], parseSeries(&parser, line[end:]))
		case strings.HasPrefix(name, "lmcache_"):
			// LMCache declares a counter only when it first counts.
			p.awaited = true
		}
	}
	return p
}

// isCounted reports whether a family that a page declares has a server's series that we read.
func isCounted(family string) bool {
	return family != storage.DiskSeries && (wanted[family] || wanted[family+"_total"] || wanted[family+"_sum"])
}

// parseSeries reads what follows the name on a line.
func parseSeries(parser *expfmt.TextParser, rest string) series {
	const name = "series"
	s := series{value: math.NaN()}
	families, err := parser.TextToMetricFamilies(strings.NewReader(name + labelsAndValue.FindString(rest) + "\n"))
	samples := families[name].GetMetric()
	if err != nil || len(samples) != 1 {
		return s
	}
	s.labels = map[string]string{}
	for _, pair := range samples[0].GetLabel() {
		s.labels[pair.GetName()] = pair.GetValue()
	}
	if value := samples[0].GetUntyped().GetValue(); !math.IsInf(value, 0) {
		s.value = value
	}
	return s
}

// find returns the series that some selectors name. A line whose labels could not be read may be any of its name.
func (p page) find(selectors ...string) (found []series) {
	for _, selector := range selectors {
		name, filter, _ := strings.Cut(selector, "?")
		label, want, _ := strings.Cut(filter, "=")
		prefix, anyRest := strings.CutSuffix(want, "*")
		for _, s := range p.series[plainName(name)] {
			got := s.labels[label]
			if s.labels == nil || got == want || anyRest && strings.HasPrefix(got, prefix) {
				found = append(found, s)
			}
		}
	}
	return found
}

// label returns the value of the first of some labels that the series has, or "".
func (s series) label(names ...string) string {
	for _, name := range names {
		if value := s.labels[name]; value != "" {
			return value
		}
	}
	return ""
}
