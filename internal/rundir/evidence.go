package rundir

import (
	"slices"
	"time"
)

// Evidence is what servers and devices said happened during one cell, over all
// of its phases.
type Evidence struct {
	// Began is when watching began, counted from the run's origin as the records' times are. It
	// is 0 in the first release's runs.
	Began time.Duration `json:"began_ns,omitempty"`
	// Server holds each counter's change and each gauge's peak.
	Server Sample `json:"server,omitempty"`
	// Series holds the main counters' changes up to some moments, and each gauge as it then stood.
	// Zeros are left out, so Server says which metrics are known.
	Series []TimedSample `json:"series,omitempty"`
	// Lost lists the metrics that some page has, and whose totals could not be known.
	Lost []Metric `json:"lost,omitempty"`
	// Workers is set only if there are several.
	Workers []Worker `json:"workers,omitempty"`
	// MaybeSame names pages that were all counted, though they may show one server.
	MaybeSame  []string    `json:"maybe_same,omitempty"`
	Acceptance *Acceptance `json:"acceptance,omitempty"`

	Device *Device `json:"device,omitempty"`
	Energy *Energy `json:"energy,omitempty"`
	// Problems says what could not be read.
	Problems []string `json:"problems,omitempty"`
}

// Rewrite passes all text that came from users and servers through a function, such as one that hides secrets.
func (e *Evidence) Rewrite(rewrite func(string) string) {
	lists := [][]string{e.Problems, e.MaybeSame}
	if d := e.Device; d != nil {
		lists = append(lists, d.Names, d.LeftOut)
		for i, counter := range d.Counters {
			d.Counters[i].Name = rewrite(counter.Name)
		}
	}
	for _, texts := range lists {
		for i, text := range texts {
			texts[i] = rewrite(text)
		}
	}
	for i, worker := range e.Workers {
		e.Workers[i].Name = rewrite(worker.Name)
	}
}

// A Worker is one scheduler with a queue of its own: a server, or one engine or data-parallel rank of one.
type Worker struct {
	// Name is its page's address, and the labels that set it apart there.
	Name string `json:"name"`
	// Sample holds the changes of its main counters and the peaks of its main gauges, but for those in Lost.
	Sample Sample   `json:"sample"`
	Lost   []Metric `json:"lost,omitempty"`
	// ScrapesWithQueue is how many of its Scrapes found requests waiting.
	Scrapes          int `json:"scrapes"`
	ScrapesWithQueue int `json:"scrapes_with_queue"`
}

// Acceptance sums the readings of a server that has gauges of speculative acceptance, and no counters.
type Acceptance struct {
	Readings int `json:"readings"`
	// RateSum is 0 if the server gives only the length.
	RateSum   float64 `json:"rate_sum"`
	LengthSum float64 `json:"length_sum"`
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
	Preemptions    Metric = "preemptions"
	// CachedTokens is the hits of all tiers, from a server that may not say which tier had them.
	CachedTokens Metric = "cached_tokens"
	// These split ExternalTokens, where the server knows its tiers. Another server's memory counts as memory.
	MemoryTokens  Metric = "memory_hit_tokens"
	StorageTokens Metric = "storage_hit_tokens"
	// vLLM's own offloading counts its tiers' hits in chunks too.
	MemoryChunks  Metric = "memory_hit_chunks"
	StorageChunks Metric = "storage_hit_chunks"

	// Drafts counts the steps of speculative decoding, over all requests.
	Drafts         Metric = "drafts"
	DraftTokens    Metric = "draft_tokens"
	AcceptedTokens Metric = "accepted_tokens"

	// vLLM and TensorRT-LLM count a request's queue, prefill and decode when it finishes. SGLang
	// counts the first two as they end, and llama.cpp has no counts beside its seconds.
	QueueSeconds   Metric = "queue_seconds"
	QueueCount     Metric = "queue_count"
	PrefillSeconds Metric = "prefill_seconds"
	PrefillCount   Metric = "prefill_count"
	DecodeSeconds  Metric = "decode_seconds"
	// RenderSeconds is templating and tokenizing, which come before the queue.
	RenderSeconds Metric = "render_seconds"
	// KVLoadSeconds is the time that vLLM's own offloading spent copying KV to the GPU. Those loads
	// are asynchronous, so it is a part of QueueSeconds. vLLM adds up its tensor-parallel ranks before
	// it publishes, so with several ranks it is only an upper bound. LMCache's server times no loads.
	KVLoadSeconds Metric = "kv_load_seconds"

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
	// WaitingForCapacity and WaitingDeferred add up to Waiting. The first lack a slot, KV memory or
	// room in a batch. The second are held by something passing, such as a KV load or a LoRA limit.
	WaitingForCapacity Metric = "waiting_for_capacity"
	WaitingDeferred    Metric = "waiting_deferred"
	// FetchingKV is the waiting requests whose KV is being loaded. It leaves out those whose load
	// has not begun or has ended, since they wait for something else.
	FetchingKV Metric = "fetching_kv"
	// StorageLoads is the loads from storage to memory that LMCache's server has in flight.
	StorageLoads Metric = "storage_loads"
)

var gauges = []Metric{Running, Waiting, KVUsage, WaitingForCapacity, WaitingDeferred, FetchingKV, StorageLoads}

// IsGauge reports whether the metric goes up and down, as a counter does not.
func (m Metric) IsGauge() bool { return slices.Contains(gauges, m) }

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
	tokens, known = s[s.ExternalAccount()]
	return tokens, known
}

// ExternalAccount returns the metric that External reads, or "".
func (s Sample) ExternalAccount() Metric {
	for _, m := range []Metric{ExternalTokens, LMCacheHit, InProcessHit} {
		if _, known := s[m]; known {
			return m
		}
	}
	return ""
}

// Cached returns the tokens that came from any cache.
func (s Sample) Cached() (tokens float64, known bool) {
	local, countsLocal := s[LocalTokens]
	external, countsExternal := s.External()
	all, countsAll := s[CachedTokens]
	return max(local+external, all), countsLocal || countsExternal || countsAll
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

// Drop makes some metrics unknown.
func (s Sample) Drop(metrics []Metric) {
	for _, m := range metrics {
		delete(s, m)
	}
}

// A Device is what the named storage read and wrote, together, during a cell.
type Device struct {
	// Names are as the user gave them, and Counters what they led to. LeftOut names other layers of those.
	Names    []string  `json:"names"`
	Counters []Counter `json:"counters,omitempty"`
	LeftOut  []string  `json:"left_out,omitempty"`
	// NeverMoved is set if they have read nothing, and written next to nothing, since the target was reached.
	NeverMoved bool `json:"never_moved,omitempty"`

	ReadBytes float64 `json:"read_bytes"`
	// WrittenBytes is nil if the counters do not say.
	WrittenBytes *float64 `json:"written_bytes,omitempty"`
	// Peak is the most bytes per second over any span of a second, or over the
	// whole busy window if that is shorter.
	Peak float64 `json:"peak_bytes_per_s"`
	// Busy is the time in which they read at a twentieth of their fastest or
	// more, and BusyBytes what they read in it.
	Busy      time.Duration `json:"busy_ns"`
	BusyBytes float64       `json:"busy_bytes"`
	Series    []Reading     `json:"series"`
	// Resolution is nil if nothing was read, and in a run of the first release.
	Resolution *Resolution `json:"resolution,omitempty"`
}

// A Resolution says how finely a device's busy time was seen.
type Resolution struct {
	// Step is the mean time between two readings.
	Step time.Duration `json:"step_ns"`
	// Rises counts the busy readings, and Bursts the unbroken runs of them. They are equal for a counter that jumps.
	Rises  int `json:"rises"`
	Bursts int `json:"bursts"`
	// Blur is the busy time that may come of the bursts' ends, which fall anywhere between two readings.
	Blur time.Duration `json:"blur_ns"`
	// IsRemote is set for a counter on a page, which may be older than the reading.
	IsRemote bool `json:"remote,omitempty"`
	// Lags is set if it has been seen to rise after a cell had ended.
	Lags bool `json:"lags,omitempty"`
}

// A Reading is the bytes read by a time, both counted from when watching began.
type Reading struct {
	At    time.Duration `json:"at_ns"`
	Bytes float64       `json:"bytes"`
}
