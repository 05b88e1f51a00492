package rundir

import "time"

// Evidence is what servers and devices said happened during one cell, over all
// of its phases.
type Evidence struct {
	// Server holds each counter's change and each gauge's peak.
	Server Sample `json:"server,omitempty"`
	// Series holds each counter's change up to some moments, and each gauge as it then stood.
	Series []TimedSample `json:"series,omitempty"`
	Device *Device       `json:"device,omitempty"`
	// Problems says what could not be read.
	Problems []string `json:"problems,omitempty"`
}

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
)

// The gauges, of which a cell keeps the peak.
const (
	Running Metric = "running"
	Waiting Metric = "waiting"
	KVUsage Metric = "kv_usage"
)

// IsGauge reports whether the metric goes up and down, as a counter does not.
func (m Metric) IsGauge() bool { return m == Running || m == Waiting || m == KVUsage }

// A Sample holds the metrics that were found. One that is absent is unknown.
type Sample map[Metric]float64

// A TimedSample is a sample, at a time counted from when watching began.
type TimedSample struct {
	At     time.Duration `json:"at_ns"`
	Sample Sample        `json:"sample"`
}

// External returns the tokens that came from outside the GPU, by the best
// account that there is.
func (s Sample) External() (tokens float64, known bool) {
	for _, m := range []Metric{ExternalTokens, LMCacheHit, InProcessHit} {
		if tokens, known := s[m]; known {
			return tokens, true
		}
	}
	return 0, false
}

// Pool adds another cell's evidence: counters sum, and gauges keep their peak.
func (s Sample) Pool(other Sample) {
	for m, v := range other {
		if m.IsGauge() {
			s[m] = max(s[m], v)
		} else {
			s[m] += v
		}
	}
}

// A Device is what the named block devices read, together, during a cell.
type Device struct {
	Names     []string `json:"names"`
	ReadBytes float64  `json:"read_bytes"`
	// Peak is the most bytes per second over any span of a second, or over the
	// whole busy window if that is shorter.
	Peak float64 `json:"peak_bytes_per_s"`
	// Busy is the time in which they read at a twentieth of their fastest or
	// more, and BusyBytes what they read in it.
	Busy      time.Duration `json:"busy_ns"`
	BusyBytes float64       `json:"busy_bytes"`
	Series    []Reading     `json:"series"`
}

// A Reading is the bytes read by a time, both counted from when watching began.
type Reading struct {
	At    time.Duration `json:"at_ns"`
	Bytes float64       `json:"bytes"`
}
