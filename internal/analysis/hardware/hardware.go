// Package hardware estimates how much of its GPUs' arithmetic (MFU) and memory
// bandwidth (MBU) a level used. docs/capacity.md gives the formulas.
package hardware

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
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
	// AttentionSize is layers × heads × head size.
	AttentionSize   float64 `json:"attention_size,omitempty"`
	KVBytesPerToken float64 `json:"kv_bytes_per_token,omitempty"`
	BytesPerParam   float64 `json:"bytes_per_param,omitempty"`
	FP8             bool    `json:"fp8,omitempty"`
	// Caveat says what the sizes are known to get wrong.
	Caveat string `json:"caveat,omitempty"`
}

// ActiveParams returns the parameters that one token uses.
func (m Model) ActiveParams() float64 { return m.Params - m.ExpertParams*(1-m.ActiveExpertShare) }

func (m *Model) addCaveat(text string) { m.Caveat = strings.TrimPrefix(m.Caveat+"; "+text, "; ") }

// A System is a model on its GPUs.
type System struct {
	Model
	GPUs int `json:"gpus,omitempty"`
	// The peaks are one GPU's, per second.
	PeakFLOPS     float64 `json:"peak_flops,omitempty"`
	PeakBandwidth float64 `json:"peak_bandwidth,omitempty"`
}

// A preset is a GPU's dense peaks in TFLOPS, and its memory bandwidth in GB/s.
// Data sheets often lead with twice these figures, which assume sparsity.
type preset struct{ bits16, fp8, bandwidth float64 }

var presets = map[string]preset{
	"a100-40gb": {312, 0, 1555},
	"a100":      {312, 0, 2039},
	"l4":        {121, 242, 300},
	"l40s":      {362, 733, 864},
	"h100-pcie": {756, 1513, 2000},
	"h100":      {989, 1979, 3350},
	"h20":       {148, 296, 4000},
	"h200":      {989, 1979, 4800},
	"b200":      {2250, 4500, 8000},
	"mi300x":    {1307, 2615, 5300},
	"mi325x":    {1307, 2615, 6000},
}

// Resolve reads the model's config and applies the preset, then the plain numbers.
func Resolve(h scenario.Hardware) (System, error) {
	s, err := resolve(h)
	return s, exit.With(exit.BadInput, err)
}

func resolve(h scenario.Hardware) (s System, err error) {
	if h.ModelConfig != "" {
		if s.Model, err = readConfig(h.ModelConfig, h.Precision); err != nil {
			return s, fmt.Errorf("--model-config: %w", err)
		}
	}
	if h.Params > 0 || h.ActiveParams > 0 {
		total := cmp.Or(h.Params, s.Params)
		active := cmp.Or(h.ActiveParams, total)
		if h.ActiveParams == 0 && s.ExpertParams > 0 {
			active = total * s.ActiveParams() / s.Params // the config says that the model is sparse
		}
		if active > total {
			return s, errors.New("--active-params needs --params that are at least as many")
		}
		// With no more to go on, a sparse model is taken to be all experts.
		s.Params, s.ExpertParams, s.ActiveExpertShare, s.HeadParams, s.LookupParams = total, total, active/total, 0, 0
	}
	s.AttentionSize = cmp.Or(float64(h.AttentionSize), s.AttentionSize)
	s.KVBytesPerToken = cmp.Or(float64(h.KVBytesPerToken), s.KVBytesPerToken)
	if s.Params > 0 && (s.AttentionSize == 0 || s.KVBytesPerToken == 0) {
		s.Caveat = "attention is left out, though it dominates long contexts; give --attention-size and --kv-bytes-per-token"
	}
	switch {
	case h.Precision == scenario.FP8:
		s.BytesPerParam, s.FP8 = 1, true
	case h.Precision != "" || s.Params > 0 && s.BytesPerParam == 0:
		s.BytesPerParam, s.FP8 = 2, false
	}
	gpu, known := presets[strings.TrimSuffix(strings.Join(strings.Fields(strings.ToLower(h.GPU)), "-"), "-sxm")]
	if h.GPU != "" && !known {
		return s, fmt.Errorf("--gpu: %q is not one of %s; or give --peak-tflops and --peak-bandwidth",
			h.GPU, strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
	}
	tflops := gpu.bits16
	if s.FP8 {
		tflops = cmp.Or(gpu.fp8, gpu.bits16)
	}
	s.GPUs = h.GPUs
	s.PeakFLOPS, s.PeakBandwidth = cmp.Or(h.PeakTFLOPS, tflops)*1e12, cmp.Or(float64(h.PeakBandwidth), gpu.bandwidth*1e9)
	if s.PeakFLOPS+s.PeakBandwidth > 0 && s.Params == 0 {
		return s, errors.New("MFU and MBU need the model too; give --model-config or --params")
	}
	return s, nil
}
