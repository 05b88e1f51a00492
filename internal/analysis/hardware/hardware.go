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

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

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

// Resolve parses the model's config, then applies the GPU's preset and the plain numbers.
// Config is the text of the file that h names, if it names one.
func Resolve(h scenario.Hardware, config []byte) (rundir.System, error) {
	model, err := resolveModel(h, config)
	if err != nil {
		return rundir.System{}, exit.With(exit.BadInput, err)
	}
	system, err := onGPUs(model, h)
	return system, exit.With(exit.BadInput, err)
}

func resolveModel(h scenario.Hardware, config []byte) (m rundir.Model, err error) {
	if h.ModelConfig != "" {
		m, err = parseConfig(h.ModelConfig, config, h.Precision)
		if err != nil {
			return m, fmt.Errorf("--model-config: %w", err)
		}
	}
	if h.Params > 0 || h.ActiveParams > 0 {
		if err := overrideParams(&m, h); err != nil {
			return m, err
		}
	}
	m.AttentionSize = cmp.Or(float64(h.AttentionSize), m.AttentionSize)
	m.KVBytesPerToken = cmp.Or(float64(h.KVBytesPerToken), m.KVBytesPerToken)
	if m.Params > 0 && (m.AttentionSize == 0 || m.KVBytesPerToken == 0) {
		m.Caveat = "attention is left out, though it dominates long contexts; " +
			"give --attention-size and --kv-bytes-per-token"
	}
	switch {
	case h.Precision == scenario.FP8:
		m.BytesPerParam = 1
		m.FP8 = true
	case h.Precision != "" || m.Params > 0 && m.BytesPerParam == 0:
		m.BytesPerParam = 2
		m.FP8 = false
	}
	return m, nil
}

func overrideParams(m *rundir.Model, h scenario.Hardware) error {
	total := cmp.Or(h.Params, m.Params)
	active := cmp.Or(h.ActiveParams, total)
	if h.ActiveParams == 0 && m.ExpertParams > 0 {
		// The config says that the model is sparse, so it keeps its share of active parameters.
		active = total * m.ActiveParams() / m.Params
	}
	if active > total {
		return errors.New("--active-params needs --params that are at least as many")
	}
	// With no more to go on, a sparse model is taken to be all experts.
	m.Params = total
	m.ExpertParams = total
	m.ActiveExpertShare = active / total
	m.HeadParams = 0
	m.LookupParams = 0
	return nil
}

func onGPUs(m rundir.Model, h scenario.Hardware) (rundir.System, error) {
	name := strings.Join(strings.Fields(strings.ToLower(h.GPU)), "-")
	gpu, known := presets[strings.TrimSuffix(name, "-sxm")]
	if h.GPU != "" && !known {
		return rundir.System{}, fmt.Errorf("--gpu: %q is not one of %s; or give --peak-tflops and --peak-bandwidth",
			h.GPU, strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
	}
	tflops := gpu.bits16
	if m.FP8 {
		tflops = cmp.Or(gpu.fp8, gpu.bits16)
	}
	s := rundir.System{
		Model:         m,
		GPUs:          h.GPUs,
		PeakFLOPS:     cmp.Or(h.PeakTFLOPS, tflops) * 1e12,
		PeakBandwidth: cmp.Or(float64(h.PeakBandwidth), gpu.bandwidth*1e9),
	}
	if s.PeakFLOPS+s.PeakBandwidth > 0 && s.Params == 0 {
		return s, errors.New("MFU and MBU need the model too; give --model-config or --params")
	}
	return s, nil
}
