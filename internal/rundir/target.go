package rundir

import (
	"slices"
	"strings"
)

// A Target is what was found out about a target before its load.
type Target struct {
	Servers []Server `json:"servers"`
	// Vocabulary is empty for a literal prompt.
	Vocabulary  Vocabulary  `json:"vocabulary"`
	Calibration Calibration `json:"calibration,omitempty"`
	Text        *Text       `json:"text,omitempty"`
	Sessions    *SessionSet `json:"sessions,omitempty"`
	Entries     *Entries    `json:"entries,omitempty"`
	Agents      *Agents     `json:"agents,omitempty"`
	System      System      `json:"system"`
	// Verification is zero without --verify-cache.
	Verification Verification `json:"verification,omitzero"`
}

// ContextLimit returns the smallest among the target's servers, or 0 if none is known.
func (t *Target) ContextLimit() int {
	smallest := 0
	for _, s := range t.Servers {
		if s.ContextLimit > 0 && (smallest == 0 || s.ContextLimit < smallest) {
			smallest = s.ContextLimit
		}
	}
	return smallest
}

// LeastOutput returns the fewest output tokens that all of the target's servers answer with.
func (t *Target) LeastOutput() int {
	least := 1
	for _, s := range t.Servers {
		least = max(least, s.LeastOutput)
	}
	return least
}

// TimeScale returns how much faster than life a simulated target ran, or 0 for a real one.
func (t *Target) TimeScale() float64 {
	if len(t.Servers) == 0 {
		return 0
	}
	return t.Servers[0].TimeScale
}

// A Server is what one server said of itself.
type Server struct {
	URL   string `json:"url"`
	Model string `json:"model"`
	// Models are the names that it lists, or the first MaxModels of them. It is empty if it lists one at most.
	Models []string `json:"models,omitempty"`
	// SentModels are those that a dataset's entries are sent to, unless all go to Model.
	SentModels []string `json:"sent_models,omitempty"`
	// ContextLimit is 0 if it is not known.
	ContextLimit int    `json:"context_limit,omitempty"`
	Software     string `json:"software,omitempty"`
	Version      string `json:"version,omitempty"`
	// LeastOutput is the fewest output tokens that it answers with, or 0 if one will do.
	LeastOutput int `json:"least_output,omitempty"`
	// ClaimsNewHits is set if it reported a probe as cached that it had never been sent.
	ClaimsNewHits bool `json:"claims_new_hits,omitempty"`
	// CacheCounts says how its counts were corrected before they were saved.
	CacheCounts CacheCounts `json:"cache_counts,omitzero"`
	// TimeScale is set only by the simulator: how much faster than life it runs.
	TimeScale float64 `json:"time_scale,omitempty"`

	// Config is its own settings by name, without secrets and without what changes by itself
	// from start to start. It is empty if they are not known.
	Config map[string]string `json:"config,omitempty"`
	Limits
}

// CacheCounts are the ways in which a server's counts of cached tokens depart from its route's reference.
type CacheCounts struct {
	// InsideInput is set if its input tokens include the cached ones, on a route that counts them apart.
	InsideInput bool `json:"inside_input,omitempty"`
	// AbsentIsZero is set if it gives a count only for a hit.
	AbsentIsZero bool `json:"absent_is_zero,omitempty"`
	// ZeroIsUnknown is set if it gives 0 without counting.
	ZeroIsUnknown bool `json:"zero_is_unknown,omitempty"`
}

// Limits are what a server says that it can hold, over all engines behind its URL. A zero field is unknown.
type Limits struct {
	// KVTokens is the capacity of its KV cache, and KVBytesPerToken what a token takes there. The latter
	// is only one GPU's share if the server does not say how many it has.
	KVTokens        int     `json:"kv_tokens,omitempty"`
	KVBytesPerToken float64 `json:"kv_bytes_per_token,omitempty"`
	// MaxRunning is the most requests that it runs at once, and MaxBatchTokens the most tokens in their steps.
	MaxRunning     int `json:"max_running,omitempty"`
	MaxBatchTokens int `json:"max_batch_tokens,omitempty"`
	// KVBlocks is the capacity in blocks, which shows a change even where KVTokens is unknown.
	KVBlocks int `json:"kv_blocks,omitempty"`
	// GPUsPerEngine is how many GPUs share each step.
	GPUsPerEngine int `json:"gpus_per_engine,omitempty"`
}

// MergeConfigs returns the settings of several processes as one, or nil if they have none.
// Where they disagree, a key has each of their values, in an order that is not theirs.
func MergeConfigs(configs ...map[string]string) map[string]string {
	const or = " | "
	values := map[string][]string{}
	for _, config := range configs {
		for key, value := range config {
			values[key] = append(values[key], strings.Split(value, or)...)
		}
	}
	if len(values) == 0 {
		return nil
	}
	merged := map[string]string{}
	for key, all := range values {
		slices.Sort(all)
		merged[key] = strings.Join(slices.Compact(all), or)
	}
	return merged
}

// MaxModels is how many of a server's model names are kept.
const MaxModels = 1000

// Simulator is the Software of the built-in simulator.
const Simulator = "loadgen-sim"

// A Vocabulary is what a target's prompts are made of. It converts to a workload.Vocabulary.
type Vocabulary struct {
	Pieces []string `json:"pieces"`
	// TokensPerPiece is their mean cost. Zero means exactly one.
	TokensPerPiece float64 `json:"tokens_per_piece,omitempty"`
	// Overhead is the tokens that the server adds to a prompt of one message.
	Overhead int `json:"overhead"`
}

// A Calibration is how the cost of a vocabulary was found.
type Calibration string

// The calibrations, from the most exact down.
const (
	ByTokenizer Calibration = "tokenize"
	ByUsage     Calibration = "usage"
	// Assumed takes a word for a token, since the server gives no counts.
	Assumed Calibration = "assumed"
)

// A Model is the sizes that a model's cost follows from. A zero field is unknown.
type Model struct {
	Params float64 `json:"params,omitempty"`
	// Of Params, ExpertParams are in routed experts, of which a token uses
	// ActiveExpertShare; HeadParams turn the last position into logits; and
	// LookupParams are an input embedding of their own, which costs no arithmetic.
	ExpertParams      float64 `json:"expert_params,omitempty"`
	ActiveExpertShare float64 `json:"active_expert_share,omitempty"`
	HeadParams        float64 `json:"head_params,omitempty"`
	LookupParams      float64 `json:"lookup_params,omitempty"`
	// AttentionSize is layers × heads × head size. It and KVBytesPerToken cover every layer with attention.
	AttentionSize   float64         `json:"attention_size,omitempty"`
	KVBytesPerToken float64         `json:"kv_bytes_per_token,omitempty"`
	Window          AttentionWindow `json:"window,omitzero"`
	// KVValueBytes is the size of one cached value that KVBytesPerToken assumes.
	KVValueBytes float64 `json:"kv_value_bytes,omitempty"`
	// StateBytes is what a request keeps in the Mamba or linear layers, whatever its length.
	StateBytes float64 `json:"state_bytes,omitempty"`
	// BytesPerParam is a mean, which covers the routed experts too unless they have their own.
	BytesPerParam       float64 `json:"bytes_per_param,omitempty"`
	BytesPerExpertParam float64 `json:"bytes_per_expert_param,omitempty"`
	// At most one of these is set, if most of the multiplying is not done in 16 bits.
	FP8  bool `json:"fp8,omitempty"`
	FP4  bool `json:"fp4,omitempty"`
	Int8 bool `json:"int8,omitempty"`
	// Caveat says what the sizes are known to leave out.
	Caveat string `json:"caveat,omitempty"`
	// Doubt says why MFU and MBU may be wrong by any amount, and KVDoubt why KVBytesPerToken may. Each has its remedy.
	Doubt   string `json:"doubt,omitempty"`
	KVDoubt string `json:"kv_doubt,omitempty"`
}

// An AttentionWindow is the layers that see only part of the context.
type AttentionWindow struct {
	// Tokens is the size of a sliding window or, if IsChunked, of a chunk.
	Tokens    float64 `json:"tokens"`
	IsChunked bool    `json:"chunked,omitempty"`
	// These are their part of the Model's sizes.
	AttentionSize   float64 `json:"attention_size"`
	KVBytesPerToken float64 `json:"kv_bytes_per_token"`
}

// ActiveParams returns the parameters that one token uses.
func (m Model) ActiveParams() float64 { return m.Params - m.ExpertParams*(1-m.ActiveExpertShare) }

// A System is a model on its GPUs.
type System struct {
	Model
	GPUs int `json:"gpus,omitempty"`
	// The peaks are one GPU's, per second.
	PeakFLOPS     float64 `json:"peak_flops,omitempty"`
	PeakBandwidth float64 `json:"peak_bandwidth,omitempty"`
}
