package server

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

const (
	// configTimeout bounds the reading of all of a target's configuration. It is long because
	// vLLM lists its machine's packages and drivers before it first answers.
	configTimeout = 15 * time.Second
	// maxConfigBytes bounds a page of settings, and the lines that are kept of a Prometheus page.
	maxConfigBytes = 4 << 20
)

// A process is a server or a cache whose configuration is being read.
type process struct {
	web *Web
	// at returns the address of one of its pages.
	at      func(path string) string
	metrics metricsPage

	config flatConfig
	limits rundir.Limits
}

// ReadConfig fills in the configuration and limits of servers that are ready, one for each URL.
// What the processes behind --metrics-url say is kept with the first. A page that is missing is no error.
func (s *Servers) ReadConfig(ctx context.Context, servers []rundir.Server) {
	ctx, cancel := context.WithTimeout(ctx, configTimeout)
	defer cancel()
	var reading sync.WaitGroup
	var own, others []*process
	for i, endpoint := range s.settings.URLs {
		p := s.newProcess(endpoint.At)
		own = append(own, p)
		var pages []string
		if !slices.Contains(s.settings.MetricsURLs, scenario.MetricsOff) {
			pages = []string{endpoint.At("/metrics"), endpoint.At("/prometheus/metrics")}
		}
		reading.Go(func() {
			if isKnown := p.read(ctx, servers[i].Software, pages...); !isKnown && pages != nil {
				// A gateway may hide an engine's name and its metrics, and still pass on this page.
				readVLLM(ctx, p)
			}
		})
	}
	for _, page := range s.otherPages() {
		p := s.newProcess(besidePage(page))
		others = append(others, p)
		reading.Go(func() { p.read(ctx, "", page.String()) })
	}
	reading.Wait()

	for i, p := range own {
		servers[i].Config = rundir.MergeConfigs(p.config.values)
		servers[i].Limits = p.limits
	}
	configs := []map[string]string{servers[0].Config}
	for _, p := range others {
		configs = append(configs, p.config.values)
	}
	servers[0].Config = rundir.MergeConfigs(configs...)
	if total, hasWorkers := limitsOfWorkers(others); hasWorkers && len(own) == 1 {
		// The URL is a router's, whose own page may mirror one of the workers.
		servers[0].Limits = total
	}
}

func (s *Servers) newProcess(at func(path string) string) *process {
	return &process{web: s.Web, at: at, config: flatConfig{secrets: s.Web.secrets, values: map[string]string{}}}
}

// otherPages returns the pages of --metrics-url that are not the servers' own, each once.
func (s *Servers) otherPages() (pages []*url.URL) {
	canonical := strings.NewReplacer("//localhost:", "//127.0.0.1:").Replace
	seen := map[string]bool{}
	for _, endpoint := range s.settings.URLs {
		seen[canonical(endpoint.String())+"/metrics"] = true
		seen[canonical(endpoint.String())+"/prometheus/metrics"] = true
	}
	for _, address := range s.settings.MetricsURLs {
		page, err := url.Parse(address)
		name := strings.TrimSuffix(canonical(SafeAddress(address)), "/")
		if err == nil && address != scenario.MetricsOff && !seen[name] {
			seen[name] = true
			pages = append(pages, page)
		}
	}
	return pages
}

// besidePage returns how to address the pages that lie beside a Prometheus page.
func besidePage(page *url.URL) func(path string) string {
	folder, isUsual := strings.CutSuffix(strings.TrimSuffix(page.Path, "/"), "/metrics")
	if !isUsual {
		folder = ""
	}
	return func(path string) string {
		beside := *page
		beside.Path = folder + path
		return beside.String()
	}
}

// limitsOfWorkers sums the limits of the processes that have any. One that a worker lacks is unknown.
func limitsOfWorkers(all []*process) (total rundir.Limits, hasWorkers bool) {
	add := func(sum, one int) int {
		if hasWorkers && min(sum, one) == 0 {
			return 0
		}
		return sum + one
	}
	for _, p := range all {
		if p.limits == (rundir.Limits{}) {
			continue
		}
		total.KVTokens = add(total.KVTokens, p.limits.KVTokens)
		total.MaxRunning = add(total.MaxRunning, p.limits.MaxRunning)
		total.MaxBatchTokens = add(total.MaxBatchTokens, p.limits.MaxBatchTokens)
		total.KVBlocks = add(total.KVBlocks, p.limits.KVBlocks)
		total.GPUsPerEngine = p.limits.GPUsPerEngine
		total.KVBytesPerToken = p.limits.KVBytesPerToken
		hasWorkers = true
	}
	return total, hasWorkers
}

// read asks for the pages of each kind of software that the process has shown itself to be,
// by its model list or by the first of some Prometheus pages that names any. It reports whether there was one.
func (p *process) read(ctx context.Context, software string, pages ...string) (isKnown bool) {
	var text string
	for _, address := range pages {
		reply, err := p.web.Get(ctx, askTimeout/2, address)
		if err == nil && reply.OK() && slices.ContainsFunc(kinds, func(k kind) bool { return k.wrote(reply.Body) }) {
			text = reply.Body
			break
		}
	}
	p.metrics = parseConfigSeries(text)
	for _, k := range kinds {
		if k.wrote(text) || software != "" && software == k.software {
			k.read(ctx, p)
			isKnown = true
		}
	}
	return isKnown
}

// object returns the JSON object on a page, or a result that does not exist.
func (p *process) object(ctx context.Context, path, query string) gjson.Result {
	address := p.at(path)
	if query != "" && strings.Contains(address, "?") {
		address += "&" + query
	} else if query != "" {
		address += "?" + query
	}
	reply, err := p.web.Get(ctx, configTimeout, address)
	if err != nil || !reply.OK() || len(reply.Body) > maxConfigBytes {
		return gjson.Result{}
	}
	page := gjson.Parse(reply.Body)
	if !page.IsObject() || page.Get("error").Exists() {
		return gjson.Result{}
	}
	return page
}

// A metricsPage is the series of a Prometheus page that tell of the configuration.
type metricsPage map[string]*dto.MetricFamily

func parseConfigSeries(text string) metricsPage {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		end := strings.IndexAny(line, "{ ")
		if end > 0 && kept.Len()+len(line) < maxConfigBytes && configSeries.MatchString(line[:end]) {
			kept.WriteString(strings.TrimRight(line, "\r\n") + "\n")
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	page, err := parser.TextToMetricFamilies(strings.NewReader(kept.String()))
	if err != nil {
		return nil
	}
	return page
}

func (m metricsPage) names() []string { return slices.Sorted(maps.Keys(m)) }

// labels returns the labels of each of a series' samples.
func (m metricsPage) labels(series string) (samples []map[string]string) {
	for _, sample := range m[series].GetMetric() {
		labels := map[string]string{}
		for _, pair := range sample.GetLabel() {
			labels[pair.GetName()] = pair.GetValue()
		}
		samples = append(samples, labels)
	}
	return samples
}

// count returns the value that all of a gauge's samples have, or 0.
func (m metricsPage) count(series string) (value int) {
	for i, sample := range m[series].GetMetric() {
		own := countOf(sample.GetUntyped().GetValue())
		if i > 0 && own != value {
			return 0
		}
		value = own
	}
	return value
}

// countOf returns 0 for a number that no limit could be.
func countOf(number float64) int {
	const most = 1 << 40
	if number >= 1 && number <= most {
		return int(number)
	}
	return 0
}
