// Package collect gathers what servers and devices say happened during a
// cell, and resets their caches. It records; package results judges.
package collect

import (
	"math"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// A Metric is a quantity that servers publish under names of their own.
type Metric string

// The counters, of which a cell keeps the change.
const (
	Requests       Metric = "requests"
	PromptTokens   Metric = "prompt_tokens"
	OutputTokens   Metric = "output_tokens"
	LocalTokens    Metric = "gpu_hit_tokens"
	ExternalTokens Metric = "external_hit_tokens"
	TTFTSeconds    Metric = "ttft_seconds"
	TTFTCount      Metric = "ttft_count"
	QueueSeconds   Metric = "queue_seconds"
	PrefillSeconds Metric = "prefill_seconds"
	Preemptions    Metric = "preemptions"

	LMCacheRequested Metric = "lmcache_requested_tokens"
	LMCacheHit       Metric = "lmcache_hit_tokens"
	LMCacheMemoryHit Metric = "lmcache_l1_hit_tokens"
	LMCacheStorage   Metric = "lmcache_l2_hit_tokens"
	// The in-process LMCache publishes only every ten seconds.
	InProcessRequested Metric = "lmcache_inprocess_requested_tokens"
	InProcessHit       Metric = "lmcache_inprocess_hit_tokens"
	InProcessStored    Metric = "lmcache_inprocess_stored_tokens"

	storesBegun Metric = "stores_begun"
	storesEnded Metric = "stores_ended"
)

// The gauges, of which a cell keeps the peak.
const (
	Running Metric = "running"
	Waiting Metric = "waiting"
	KVUsage Metric = "kv_usage"

	storesInFlight Metric = "stores_in_flight"
)

func (m Metric) gauge() bool {
	return m == Running || m == Waiting || m == KVUsage || m == storesInFlight
}

// A source is a sum of series. A series is a name, with one label's value after a
// question mark if only some count.
type source []string

// sources lists where each metric is found, the best place first.
var sources = map[Metric][]source{
	Requests:     {{"vllm:request_success_total"}, {"sglang:num_requests_total"}},
	PromptTokens: {{"vllm:prompt_tokens_total"}, {"sglang:prompt_tokens_total"}, {"llamacpp:prompt_tokens_total"}},
	OutputTokens: {{"vllm:generation_tokens_total"}, {"sglang:generation_tokens_total"}, {"llamacpp:tokens_predicted_total"}},
	LocalTokens: {
		{"vllm:prompt_tokens_by_source_total?source=local_cache_hit"}, {"vllm:prefix_cache_hits_total"},
		{"sglang:cached_tokens_total?cache_source=device"}, {"sglang:cached_tokens_total?cache_source=total"},
		{"sglang:cached_tokens_total?cache_source="},
	},
	ExternalTokens: {
		{"vllm:prompt_tokens_by_source_total?source=external_kv_transfer"}, {"vllm:external_prefix_cache_hits_total"},
		{"sglang:cached_tokens_total?cache_source=host", "sglang:cached_tokens_total?cache_source=storage*"},
	},
	TTFTSeconds:    {{"vllm:time_to_first_token_seconds_sum"}, {"sglang:time_to_first_token_seconds_sum"}},
	TTFTCount:      {{"vllm:time_to_first_token_seconds_count"}, {"sglang:time_to_first_token_seconds_count"}},
	QueueSeconds:   {{"vllm:request_queue_time_seconds_sum"}, {"sglang:queue_time_seconds_sum"}},
	PrefillSeconds: {{"vllm:request_prefill_time_seconds_sum"}, {"llamacpp:prompt_seconds_total"}},
	Preemptions:    {{"vllm:num_preemptions_total"}, {"sglang:num_retracted_requests_total"}},

	LMCacheRequested:   {{"lmcache_mp_lookup_requested_tokens_total"}},
	LMCacheHit:         {{"lmcache_mp_lookup_hit_tokens_total"}},
	LMCacheMemoryHit:   {{"lmcache_mp_lookup_hit_l1_tokens_total"}},
	LMCacheStorage:     {{"lmcache_mp_lookup_hit_l2_tokens_total"}},
	InProcessRequested: {{"lmcache:num_requested_tokens_total"}, {"lmcache:num_requested_tokens"}},
	InProcessHit:       {{"lmcache:num_hit_tokens_total"}, {"lmcache:num_hit_tokens"}},
	InProcessStored:    {{"lmcache:num_stored_tokens_total"}, {"lmcache:num_stored_tokens"}},

	storesBegun:    {{"lmcache_mp_num_submitted_stores_total", "lmcache_mp_l2_store_submitted_requests_total"}},
	storesEnded:    {{"lmcache_mp_num_finished_stores_total", "lmcache_mp_l2_store_completed_requests_total"}},
	storesInFlight: {{"lmcache_mp_num_inflight_l2_stores"}},

	Running: {{"vllm:num_requests_running"}, {"sglang:num_running_reqs"}, {"llamacpp:requests_processing"}},
	Waiting: {{"vllm:num_requests_waiting"}, {"sglang:num_queue_reqs"}, {"llamacpp:requests_deferred"}},
	KVUsage: {{"vllm:kv_cache_usage_perc"}, {"vllm:gpu_cache_usage_perc"}, {"sglang:token_usage"}},
}

const diskSeries = "node_disk_read_bytes_total"

var wanted = func() map[string]bool {
	names := map[string]bool{diskSeries: true}
	for _, choices := range sources {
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

// values returns the samples of one series.
func (p page) values(series string) (values []float64) {
	name, filter, _ := strings.Cut(series, "?")
	label, want, _ := strings.Cut(filter, "=")
	prefix, open := strings.CutSuffix(want, "*")
	for _, sample := range p[name].GetMetric() {
		var got string
		for _, pair := range sample.GetLabel() {
			if pair.GetName() == label {
				got = pair.GetValue()
			}
		}
		v := sample.GetUntyped().GetValue()
		if (got == want || open && strings.HasPrefix(got, prefix)) && !math.IsNaN(v) && !math.IsInf(v, 0) {
			values = append(values, v)
		}
	}
	return values
}

// A Sample holds the metrics that were found. One that is absent is unknown.
type Sample map[Metric]float64

// add sums engines and instances, except for a share, of which it keeps the fullest.
func (s Sample) add(m Metric, v float64) {
	if m == KVUsage {
		s[m] = max(s[m], v)
	} else {
		s[m] += v
	}
}

func (p page) sample() Sample {
	s := Sample{}
	for m, choices := range sources {
		for _, choice := range choices {
			for _, series := range choice {
				for _, v := range p.values(series) {
					s.add(m, v)
				}
			}
			if _, found := s[m]; found {
				break
			}
		}
	}
	return s
}

// External returns the tokens that came from outside the GPU, by the best
// account that there is.
func (s Sample) External() (tokens float64, known bool) {
	for _, m := range []Metric{ExternalTokens, LMCacheHit, InProcessHit} {
		if tokens, known = s[m]; known {
			break
		}
	}
	return tokens, known
}

// Pool adds another cell's evidence: counters sum, and gauges keep their peak.
func (s Sample) Pool(other Sample) {
	for m, v := range other {
		if m.gauge() {
			s[m] = max(s[m], v)
		} else {
			s[m] += v
		}
	}
}
